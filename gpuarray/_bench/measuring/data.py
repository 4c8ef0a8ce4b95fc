"""Random normal operands: made once on the host as float32, and converted on the device."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpuarray as ga
from gpuarray._runtime.cores import host_memory

Shape = tuple[int, ...]
HostArray = NDArray[Any]

# float32 values widened to 64 bits end in zeros, on which hardware draws less power and runs
# faster than on real data. Multiplying by this fills those bits, identically on every device.
FILL = 1 + math.pi * 1e-8
FILLED_DTYPES = ("float64", "complex128")

# How far each operand starts after the one before: aligned, and no multiple of a likely row.
_SHIFT = 16 * 1009


class HostData:
    """One growing run of random numbers. Every operand is a window on it, so costs nothing new."""

    def __init__(self) -> None:
        self._generator = np.random.default_rng(0)
        self._values: HostArray = np.empty(0, np.float32)

    def sources(self, shapes: Sequence[Shape], dtype: str, first: int = 0) -> list[HostArray]:
        """Views, float32 or complex64, from which operands of these shapes and type are made.

        Each starts at its own place in the run, counted from the `first`.
        """
        source_dtype = np.dtype(np.complex64 if dtype_named(dtype).kind == "c" else np.float32)
        counts = [math.prod(shape) * source_dtype.itemsize // 4 for shape in shapes]
        self._grow(max(counts) + _SHIFT * (first + len(shapes)))
        return [
            self._values[index * _SHIFT :][:count].view(source_dtype).reshape(shape)
            for index, (shape, count) in enumerate(zip(shapes, counts, strict=True), first)
        ]

    def integers(self, shapes: Sequence[Shape], dtype: str) -> list[HostArray]:
        """Operands that span the type's whole range, so that no route can skip their high bits."""
        generator, limits = np.random.default_rng(0), np.iinfo(dtype)
        kind = dtype_named(dtype)
        return [generator.integers(limits.min, limits.max, s, kind, endpoint=True) for s in shapes]

    def _grow(self, count: int) -> None:
        old = self._values
        if count > old.size:
            new = np.empty(count + 2 * _SHIFT, np.float32)  # spares the next operands a copy
            new[: old.size] = old
            self._generator.standard_normal(dtype=np.float32, out=new[old.size :])
            self._values = new


def require_host_memory(nbytes: int, host_libraries: int) -> None:
    # A device refuses what it cannot hold, but the host overcommits and then kills the process.
    # The source data and each library on the host take up to about twice the work's own bytes.
    needed = 2 * nbytes * (1 + host_libraries)
    present = host_memory()
    if needed > present:
        raise MemoryError(f"needs about {needed >> 30} GiB on a host that has {present >> 30} GiB")


def dtype_named(name: str) -> np.dtype[Any]:
    """Like `numpy.dtype`, which knows the name bfloat16 only once ml_dtypes is imported."""
    dtype: np.dtype[Any] = np.dtype(getattr(ga, name))
    return dtype


def widen(values: HostArray) -> HostArray:
    """The same values as float64, or complex128."""
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)


def as_operand(source: HostArray, dtype: str) -> HostArray:
    """The values that `Library.operand` makes from this source, widened unless integers."""
    if source.dtype.kind in "iu":
        return source
    values = widen(source.astype(dtype_named(dtype), copy=False))
    return values * FILL if dtype in FILLED_DTYPES else values
