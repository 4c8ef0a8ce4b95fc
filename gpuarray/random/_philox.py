"""The state behind a generator: which sequence of blocks it reads, and how far it has got."""

import operator
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import SeedSequence

from gpuarray._core.array import ndarray
from gpuarray._runtime.context import current_recorder

_LIMITS = {"key": 2**64, "stream": 2**32, "counter": 2**64}


def signed(word: int) -> int:
    """The low 64 bits, as a kernel is given them."""
    return (word + 2**63) % 2**64 - 2**63


class Philox:
    """Philox4x32-10. Its state is on the host, so it serves any device and any stream.

    It is not NumPy's Philox, which is the 4x64 form, and gives other values for a seed.
    """

    __module__ = "gpuarray.random"

    def __init__(self, seed: Any = None) -> None:
        _note_seeding()
        self.seed_seq = seed if isinstance(seed, SeedSequence) else SeedSequence(_entropy(seed))
        low, high, self._stream = self.seed_seq.generate_state(3).tolist()
        self._key, self._counter = signed(high << 32 | low), 0
        self._lock = threading.Lock()

    @property
    def _seed_seq(self) -> SeedSequence:
        """NumPy's older name for it, which Dask reads."""
        return self.seed_seq

    def _reserve(self, blocks: int) -> tuple[int, int, int]:
        """The place of that many blocks, which no other call will be given."""
        with self._lock:
            first, self._counter = self._counter, signed(self._counter + blocks)
            place = self._key, self._stream, first
        if (recorder := current_recorder()) is not None:
            recorder.note_draw(self, blocks, place)  # each replay reserves its own
        return place

    @property
    def state(self) -> dict[str, Any]:
        words = [word % 2**64 for word in self._reserve(0)]
        return {"bit_generator": "Philox4x32", "state": dict(zip(_LIMITS, words, strict=True))}

    @state.setter
    def state(self, value: Mapping[str, Any]) -> None:
        if not isinstance(value, Mapping):
            raise TypeError("state must be a dict")
        if value.get("bit_generator") != "Philox4x32":
            raise ValueError("state must be for a Philox4x32 generator, as gpuarray's are")
        given = value.get("state")
        if not isinstance(given, Mapping) or _LIMITS.keys() - given:
            raise ValueError(f"state must have a dict of {', '.join(_LIMITS)} under 'state'")
        try:
            words = [operator.index(given[name]) for name in _LIMITS]
        except TypeError:
            raise TypeError(f"state must be made of integers: {given}") from None
        if not all(0 <= word < limit for word, limit in zip(words, _LIMITS.values(), strict=True)):
            raise ValueError(f"state is out of range: {given}")
        _note_seeding()
        with self._lock:
            self._key, self._stream, self._counter = map(signed, words)

    def spawn(self, n_children: int) -> list["Philox"]:
        """Independent generators, other ones at each call."""
        with self._lock:
            seeds = self.seed_seq.spawn(n_children)
        return [Philox(seed) for seed in seeds]

    def advance(self, delta: int) -> "Philox":
        """Skip `delta` blocks of 128 bits."""
        self._reserve(operator.index(delta))
        return self

    def jumped(self, jumps: int = 1) -> "Philox":
        """A copy that is `jumps` times 2**64 blocks further on."""
        key, stream, counter = self._reserve(0)
        other = Philox(self.seed_seq)
        other._key, other._counter = key, counter
        other._stream = (stream + operator.index(jumps)) % 2**32
        return other

    def __getstate__(self) -> tuple[SeedSequence, dict[str, Any]]:
        return self.seed_seq, self.state

    def __setstate__(self, saved: tuple[SeedSequence, dict[str, Any]]) -> None:
        self._lock = threading.Lock()
        self.seed_seq, self.state = saved


def _note_seeding() -> None:
    if (recorder := current_recorder()) is not None:
        recorder.spoil("makes or seeds a random generator")


def as_philox(seed: Any) -> Philox:
    return seed if isinstance(seed, Philox) else Philox(seed)


def _entropy(seed: Any) -> Any:
    """What SeedSequence takes, from whatever else may be a seed."""
    if isinstance(seed, np.random.BitGenerator):
        seed = np.random.Generator(seed)
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        return int.from_bytes(seed.bytes(16), "little")
    if isinstance(seed, list | tuple):
        return [_entropy(part) for part in seed]
    return seed.tolist() if isinstance(seed, ndarray) else seed
