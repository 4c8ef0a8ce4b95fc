"""Coordinate grids."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gpuarray._core.array import ndarray
from gpuarray._core.elementwise import copy_into
from gpuarray._core.launch import common_context
from gpuarray._core.transfer import as_arrays
from gpuarray._devices import context_of
from gpuarray._routines.creation import empty
from gpuarray._routines.ranges import arange
from gpuarray._routines.shapes import broadcast_to
from gpuarray._runtime.dtypes import INT64


def _along(line: ndarray, axis: int, ndim: int) -> ndarray:
    return line.reshape([line.size if i == axis else 1 for i in range(ndim)])


def _filled(grid: ndarray, lines: Iterable[ndarray]) -> ndarray:
    for axis, line in enumerate(lines):
        copy_into(grid[axis], line)
    return grid


def meshgrid(
    *xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[ndarray, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    grids = [_along(x, axis, len(xi)) for x, axis in zip(as_arrays(*xi), axes, strict=True)]
    if not sparse:
        shape = tuple([grids[axis].size for axis in axes])
        grids = [x if x.shape == shape else broadcast_to(x, shape) for x in grids]
    return tuple([x.copy() if copy else x for x in grids])


def indices(dimensions: Any, dtype: Any = int, sparse: bool = False) -> Any:
    shape = tuple(dimensions)
    lines = (_along(arange(n, dtype=dtype), axis, len(shape)) for axis, n in enumerate(shape))
    return tuple(lines) if sparse else _filled(empty((len(shape), *shape), dtype), lines)


def fromfunction(
    function: Callable[..., Any], shape: Any, *, dtype: Any = float, **kwargs: Any
) -> Any:
    return function(*indices(shape, dtype), **kwargs)


def slice_terms(key: slice) -> tuple[Any, Any, Any]:
    return 0 if key.start is None else key.start, key.stop, 1 if key.step is None else key.step


def counts_points(step: Any) -> bool:
    """An imaginary step is a number of points, the last of which is the stop."""
    return isinstance(step, complex | np.complexfloating)


class Grid:
    """Index with a slice for each axis, as in `mgrid[0:1:5j, :3]`, to get their coordinates."""

    def __init__(self, sparse: bool) -> None:
        self.sparse = sparse

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return self[(key,)][0] if counts_points(key.step) else arange(*slice_terms(key))
        terms = [slice_terms(each) for each in key]
        numbers = [abs(x) if counts_points(x) else x for each in terms for x in each]
        dtype = np.result_type(0, *[getattr(x, "dtype", x) for x in numbers])
        device = (common_context(*numbers) or context_of(None)).device
        lines = []
        for axis, (start, stop, step) in enumerate(terms):
            if counts_points(step):
                count = int(abs(step))
                step = (stop - start) / float(count - 1) if count != 1 else 1
            else:
                count = math.ceil((stop - start) / step)
            if count < 0 and not self.sparse:
                raise ValueError(f"{key[axis]} gives a negative number of points")
            counts = arange(count, dtype=INT64, device=device).astype(dtype, copy=False)
            lines.append(_along(counts * step + start, axis, len(terms)))
        if self.sparse:
            return tuple(lines)
        return _filled(empty((len(lines), *[x.size for x in lines]), dtype, device=device), lines)


mgrid = Grid(sparse=False)
ogrid = Grid(sparse=True)
