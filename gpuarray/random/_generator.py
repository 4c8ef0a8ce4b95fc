"""NumPy's Generator."""

from typing import Any

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._devices import context_of
from gpuarray._kernels.random_specs import Fill, Sampler
from gpuarray._runtime.dtypes import FLOAT32, FLOAT64
from gpuarray.random import _choosing, _integers, _vectors
from gpuarray.random._distributions import Distributions
from gpuarray.random._draws import fill_floats, sample
from gpuarray.random._parameters import NON_NEGATIVE, context_for, real, result_shape, returned
from gpuarray.random._philox import Philox, as_philox
from gpuarray.random._single import single_float


class Generator(Distributions):
    """Draws on the device of its array arguments, or else on the default device.

    Given one of NumPy's bit generators, it takes a seed from it.
    """

    __module__ = "gpuarray.random"

    def __init__(self, bit_generator: Philox | np.random.BitGenerator) -> None:
        if not isinstance(bit_generator, Philox | np.random.BitGenerator):
            raise TypeError("Generator takes a bit generator; for a seed, use default_rng")
        self._bits = as_philox(bit_generator)

    def __repr__(self) -> str:
        return f"Generator(Philox) at 0x{id(self):X}"

    @property
    def bit_generator(self) -> Philox:
        return self._bits

    def spawn(self, n_children: int) -> list["Generator"]:
        return [type(self)(bits) for bits in self._bits.spawn(n_children)]

    def _standard(self, kind: Fill, size: Any, dtype: Any, out: ndarray | None) -> Any:
        if size is None and out is None and dtype is np.float64:
            return single_float(self._bits, kind)
        result = fill_floats(self._bits, _target(size, dtype, out), kind)
        return returned(result, size) if out is None else out

    def random(self, size: Any = None, dtype: Any = np.float64, out: ndarray | None = None) -> Any:
        """Multiples of 2**-53, or in float32 of 2**-24, in [0, 1)."""
        return self._standard(Fill.UNIFORM, size, dtype, out)

    def standard_normal(
        self, size: Any = None, dtype: Any = np.float64, out: ndarray | None = None
    ) -> Any:
        return self._standard(Fill.NORMAL, size, dtype, out)

    def standard_exponential(
        self,
        size: Any = None,
        dtype: Any = np.float64,
        method: str = "zig",
        out: ndarray | None = None,
    ) -> Any:
        """By inversion, whatever the method."""
        return self._standard(Fill.EXPONENTIAL, size, dtype, out)

    def standard_gamma(
        self, shape: Any, size: Any = None, dtype: Any = np.float64, out: ndarray | None = None
    ) -> Any:
        shape = real(shape, "shape", NON_NEGATIVE)
        result = _target(size, dtype, out, shape)
        if not result.flags.c_contiguous:
            raise ValueError("Supplied output array must be C-contiguous")
        sample(self._bits, result, Sampler.GAMMA, [shape, 1.0])
        return returned(result, size) if out is None else out

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return self._uniform(low, high, size, ordered=True)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> Any:
        return _integers.integers(self._bits, low, high, size, dtype, endpoint)

    def multivariate_hypergeometric(
        self, colors: Any, nsample: int, size: Any = None, method: str = "marginals"
    ) -> ndarray:
        return _vectors.hypergeometric(self._bits, colors, nsample, size, method)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        """The sample is in random order whatever `shuffle` is, since that costs nothing."""
        return _choosing.choice(self._bits, a, size, replace, p, axis)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        return _choosing.permutation(self._bits, x, axis)

    def permuted(self, x: Any, *, axis: int | None = None, out: ndarray | None = None) -> Any:
        return _choosing.permuted(self._bits, x, axis, out)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        _choosing.shuffle(self._bits, x, axis)


def default_rng(seed: Any = None) -> Generator:
    """A Generator. One of ours is returned as it is; one of NumPy's is used to draw a seed."""
    if isinstance(seed, Generator):
        return seed
    return Generator(seed._bits if isinstance(seed, Distributions) else as_philox(seed))


def _target(size: Any, dtype: Any, out: ndarray | None, parameter: Any = None) -> ndarray:
    """The gapless array of floats that `size`, `dtype` and `out` ask for."""
    dtype = np.dtype(dtype)
    if dtype != FLOAT64 and dtype != FLOAT32:
        raise TypeError(f"Unsupported dtype {dtype!r}; use float32 or float64")
    if out is None and parameter is None and size is not None:
        return new_array(context_of(None), size, dtype)
    if out is None:
        return new_array(context_for(parameter), result_shape(size, parameter), dtype)
    if type(out) is not ndarray:
        raise TypeError(f"out must be a gpuarray.ndarray, not {type(out).__name__}")
    flags = out.flags
    if not (flags.writeable and (flags.c_contiguous or flags.f_contiguous)):
        raise ValueError("Supplied output array must be contiguous and writable")
    if out.dtype != dtype:
        raise TypeError(f"Supplied output array has type {out.dtype}, expected {dtype}")
    if size is not None and result_shape(size) != out.shape:
        raise ValueError("size must match out.shape when used together")
    context_for(out, parameter)
    result_shape(out.shape, parameter)
    return out
