"""NumPy's RandomState, whose methods are also the module's functions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpuarray._kernels.random_specs import Fill
from gpuarray._runtime.fallback import warn_caller
from gpuarray.random import _choosing, _integers
from gpuarray.random._distributions import Distributions
from gpuarray.random._philox import Philox, as_philox


class RandomState(Distributions):
    """The older interface, on the same generator as `default_rng`: not on the Mersenne Twister."""

    __module__ = "gpuarray.random"

    def __init__(self, seed: Any = None) -> None:
        self._bits = seed._bits if isinstance(seed, Distributions) else as_philox(seed)

    def __repr__(self) -> str:
        return f"RandomState(Philox) at 0x{id(self):X}"

    def seed(self, seed: Any = None) -> None:
        fresh = Philox(seed)
        self._bits.seed_seq, self._bits.state = fresh.seed_seq, fresh.state

    def get_state(self, legacy: bool = True) -> Any:
        state = self._bits.state
        if not legacy:
            return state
        key, stream, counter = state["state"].values()
        return state["bit_generator"], np.array([key, stream], np.uint64), counter, 0, 0.0

    def set_state(self, state: Any) -> None:
        if not isinstance(state, Mapping):
            if not isinstance(state, tuple | list):
                raise TypeError("state must be a dict or a tuple")
            try:
                name, (key, stream, *_), counter, *_ = state
            except (TypeError, ValueError):
                raise ValueError("state must be a tuple as get_state returns it") from None
            words = {"key": key, "stream": stream, "counter": counter}
            state = {"bit_generator": name, "state": words}
        self._bits.state = state

    def random_sample(self, size: Any = None) -> Any:
        return self._scaled(Fill.UNIFORM, size, 0.0, 1.0)

    random = random_sample

    def rand(self, *shape: int) -> Any:
        return self.random_sample(shape or None)

    def standard_normal(self, size: Any = None) -> Any:
        return self._scaled(Fill.NORMAL, size, 0.0, 1.0)

    def randn(self, *shape: int) -> Any:
        return self.standard_normal(shape or None)

    def standard_exponential(self, size: Any = None) -> Any:
        return self.exponential(1.0, size)

    def standard_gamma(self, shape: Any, size: Any = None) -> Any:
        return self.gamma(shape, 1.0, size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return self._uniform(low, high, size, ordered=False)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return _integers.integers(self._bits, low, high, size, dtype, False)

    def random_integers(self, low: Any, high: Any = None, size: Any = None) -> Any:
        warn_caller("random_integers is deprecated; call randint instead", DeprecationWarning)
        low, high = (1, low) if high is None else (low, high)
        return _integers.integers(self._bits, low, high, size, int, True)

    def tomaxint(self, size: Any = None) -> Any:
        return self.randint(2**63, size=size)

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        if (population := _choosing.as_population(a)).ndim > 1:
            raise ValueError("a must be 1-dimensional")
        return _choosing.choice(self._bits, population, size, replace, p, 0)

    def permutation(self, x: Any) -> Any:
        return _choosing.permutation(self._bits, x, 0)

    def shuffle(self, x: Any) -> None:
        _choosing.shuffle(self._bits, x, 0)
