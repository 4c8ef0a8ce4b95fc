"""The `llama` suite: FP8 and NF4 products on the projections of Llama 3, beside PyTorch's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gpuarray._bench.data import HostData
from gpuarray._bench.libraries import Ours
from gpuarray._bench.operands import Operand
from gpuarray._bench.peers import Torch
from gpuarray._bench.results import Result
from gpuarray._bench.schemes import NF4, ROW, TENSOR, Scheme
from gpuarray._bench.timing import Pace
from gpuarray._bench.trials import Entry, compare, release
from gpuarray._bench.works import Linear


@dataclass(frozen=True)
class Projection:
    """Weights of n x k."""

    model: str
    name: str
    n: int
    k: int

    def shrunk(self, divisor: int) -> "Projection":
        return Projection(self.model, self.name, self.n // divisor, self.k // divisor)


PROJECTIONS = (
    Projection("8B", "QKV", 6144, 4096),
    Projection("8B", "output", 4096, 4096),
    Projection("8B", "gate/up", 14336, 4096),
    Projection("8B", "down", 4096, 14336),
    Projection("70B", "QKV", 10240, 8192),
    Projection("70B", "output", 8192, 8192),
    Projection("70B", "gate/up", 28672, 8192),
    Projection("70B", "down", 8192, 28672),
)
ROWS = (1, 16, 32, 64, 128, 256, 1024, 8192)
_MOST_NF4_ROWS = 128
# A model never meets the same weights twice running, so calls go round copies that hold this many
# values together: in 4 bits, still more than a device's cache.
_VALUES_IN_TURN = 250_000_000
_MOST_COPIES = 16


@dataclass(frozen=True)
class Kind:
    """What one table measures. If `ready`, the activations too are quantized beforehand."""

    scheme: Scheme
    ready: bool


KINDS = (
    Kind(TENSOR, ready=True),
    Kind(ROW, ready=True),
    Kind(TENSOR, ready=False),
    Kind(ROW, ready=False),
    Kind(NF4, ready=False),
)
Cells = dict[tuple[Projection, int], Result]  # by weights and m


class Llama:
    """`tables` is filled by `measure`. `results` also has our bfloat16, which is in no table."""

    def __init__(self, data: HostData, ours: Ours, torch: Torch | None, pace: Pace) -> None:
        self.tables: dict[Kind, Cells] = {kind: {} for kind in KINDS}
        self.results: list[Result] = []
        self._data, self._ours, self._pace = data, ours, pace
        self._peers = [torch] if torch else []

    def measure(self, projection: Projection, rows: Sequence[int]) -> None:
        w = Operand(self._data, (projection.n, projection.k), "bfloat16")
        for m in rows:
            x = Operand(self._data, (m, projection.k), "bfloat16", 1)
            for kind, result in (self._ready(x, w) | self._beside_bfloat16(x, w)).items():
                self.tables[kind][projection, m] = result
                self.results.append(result)
            del x
        del w
        release([self._ours, *self._peers])

    def _linear(
        self, x: Operand, w: Operand, x_scheme: Scheme | None = None, w_scheme: Scheme | None = None
    ) -> Linear:
        copies = min(math.ceil(_VALUES_IN_TURN / math.prod(w.shape)), _MOST_COPIES)
        return Linear(x, w, x_scheme, w_scheme, 1 if self._ours.on_host else copies)

    def _ready(self, x: Operand, w: Operand) -> dict[Kind, Result]:
        results = {}
        for kind in (kind for kind in KINDS if kind.ready):
            work = self._linear(x, w, kind.scheme, kind.scheme)
            entries: list[Entry] = [(self._ours, work), *((peer, work) for peer in self._peers)]
            ours, *peers = compare(entries, self._pace)
            results[kind] = Result(None, ours, peers)
        return results

    def _beside_bfloat16(self, x: Operand, w: Operand) -> dict[Kind, Result]:
        """These kinds take their turns together, so that bfloat16 is timed only once."""
        with_nf4 = x.shape[0] <= _MOST_NF4_ROWS
        kinds = [kind for kind in KINDS if not kind.ready and (with_nf4 or kind.scheme != NF4)]
        entries: list[Entry] = [
            (self._ours, self._linear(x, w, None, kind.scheme)) for kind in kinds
        ]
        entries += [(peer, self._linear(x, w)) for peer in self._peers]
        if with_nf4:
            entries.append((self._ours, self._linear(x, w)))
        outcomes = compare(entries, self._pace)
        peers = outcomes[len(kinds) :][: len(self._peers)]
        results = {
            kind: Result(None, ours, [*peers]) for kind, ours in zip(kinds, outcomes, strict=False)
        }
        if with_nf4:
            dense = outcomes[-1]
            dense.library += " bfloat16"
            results[Kind(NF4, ready=False)].peers.append(dense)
            self.results.append(Result(None, dense, []))
        return results
