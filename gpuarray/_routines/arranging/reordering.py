"""Flips, quarter turns and rolls."""

import itertools
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from gpuarray._core.array import ndarray
from gpuarray._core.elementwise import copy_into, rolled
from gpuarray._core.transfer import as_array
from gpuarray._routines.arranging.spans import on_host
from gpuarray._routines.copying import axis_order
from gpuarray._routines.creation import empty_like
from gpuarray._routines.shapes import swapaxes

_FORWARD, _BACKWARD = slice(None), slice(None, None, -1)


def flip(m: Any, axis: Any = None) -> ndarray:
    a = as_array(m)
    axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
    return a[tuple([_BACKWARD if i in axes else _FORWARD for i in range(a.ndim)])]


def flipud(m: Any) -> ndarray:
    a = as_array(m)
    if a.ndim < 1:
        raise ValueError("flipud needs at least 1 dimension")
    return a[::-1]


def fliplr(m: Any) -> ndarray:
    a = as_array(m)
    if a.ndim < 2:
        raise ValueError(f"fliplr needs at least 2 dimensions, not shape {a.shape}")
    return a[:, ::-1]


def rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> ndarray:
    a, axes = as_array(m), tuple(axes)
    if len(axes) != 2:
        raise ValueError(f"axes must name the two axes of a plane, not {axes}")
    first, second = normalize_axis_tuple(axes, a.ndim)
    turns = int(k % 4)
    flipped = flip(a, [(), second, (first, second), first][turns])
    return swapaxes(flipped, first, second) if turns % 2 else flipped


def roll(a: Any, shift: Any, axis: Any = None) -> ndarray:
    a = as_array(a)
    if axis is None:
        return roll(a, shift, 0) if a.ndim == 1 else roll(a.ravel(), shift, 0).reshape(a.shape)
    shape, distances = a.shape, _distances(shift, axis, a.ndim)
    if len(distances) == 1:
        ((i, distance),) = distances.items()
        order = axis_order(a, "K", a.ndim) or range(a.ndim)
        if (deferred := rolled(a, i, distance % (shape[i] or 1), order)) is not None:
            return deferred
    result = empty_like(a)
    # An axis that rolls has two runs, each a length, a place in `a` and a place in the result.
    runs = [[(length, 0, 0)] for length in shape]
    for i, distance in distances.items():
        if wrapped := distance % (shape[i] or 1):
            rest = shape[i] - wrapped
            runs[i] = [(rest, 0, wrapped), (wrapped, rest, 0)]
    if not result.size:
        return result
    source, target = a.strides, result.strides
    for box in itertools.product(*runs):
        lengths, sources, targets = zip(*box, strict=True) if box else ((), (), ())
        copy_into(
            result._view(lengths, target, sum(map(operator.mul, targets, target))),
            a._view(lengths, source, sum(map(operator.mul, sources, source))),
        )
    return result


def _distances(shift: Any, axis: Any, ndim: int) -> dict[int, int]:
    """How far each named axis rolls in all."""
    if type(shift) is int and type(axis) is int:
        return {normalize_axis_index(axis, ndim): shift}
    axes = normalize_axis_tuple(axis, ndim, allow_duplicate=True)
    pairs = np.broadcast(on_host(shift), np.array(axes, int))
    if pairs.ndim > 1:
        raise ValueError("shift and axis must be scalars or flat sequences")
    distances = dict.fromkeys(axes, 0)
    for distance, i in pairs:
        distances[int(i)] += int(distance)
    return distances
