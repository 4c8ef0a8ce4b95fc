"""Differences, derivatives and integrals of sampled values."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from gpuarray._core.array import ndarray
from gpuarray._core.element import scalar
from gpuarray._core.transfer import as_array, as_arrays
from gpuarray._kernels.specs import Expression
from gpuarray._routines import reductions, ufuncs
from gpuarray._routines.arranging import concatenate
from gpuarray._routines.arranging.spans import span, with_length
from gpuarray._routines.copying import assign
from gpuarray._routines.creation import empty_like
from gpuarray._routines.shapes import broadcast_to, moveaxis
from gpuarray._runtime.dtypes import BOOL, EXACT, FLOAT64, INTEGERS


def _neighbours(a: ndarray, axis: int) -> tuple[ndarray, ndarray]:
    """All but the first along an axis, and all but the last."""
    length = a.shape[axis]
    pairs = max(length - 1, 0)
    return span(a, axis, length - pairs, length), span(a, axis, 0, pairs)


def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> ndarray:
    if n < 0:
        raise ValueError(f"the order must not be negative, but is {n}")
    result = as_arrays(a, beside=prepend if type(prepend) is ndarray else append)[0]
    if n == 0:
        return result
    if result.ndim == 0:
        raise ValueError("diff needs at least 1 dimension")
    axis = normalize_axis_index(axis, result.ndim)
    if prepend is not None or append is not None:
        slab = with_length(result.shape, axis, 1)
        parts = as_arrays(*[x for x in (prepend, result, append) if x is not None])
        result = concatenate([x if x.ndim else broadcast_to(x, slab) for x in parts], axis)
    subtract = ufuncs.not_equal if result.dtype == BOOL else ufuncs.subtract
    for _ in range(n):
        result = subtract(*_neighbours(result, axis))
    return result


def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> ndarray:
    steps = ufuncs.subtract(*_neighbours(as_array(ary).reshape(-1), 0))
    if to_begin is None and to_end is None:
        return steps
    parts = as_arrays(*[x for x in (to_begin, steps, to_end) if x is not None])
    return concatenate(parts, None, dtype=steps.dtype)


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> ndarray:
    y = as_arrays(y, beside=x)[0]
    along = normalize_axis_index(axis, y.ndim)
    if x is not None:
        x = as_arrays(x, beside=y)[0]
        if x.ndim == 1:
            dx = diff(x).reshape(with_length((1,) * y.ndim, along, max(x.size - 1, 0)))
        else:
            dx = diff(x, axis=axis)
    weak = type(dx) in (int, float, complex)
    dx = dx if weak else as_arrays(dx, beside=y)[0]
    product = np.multiply.resolve_dtypes((type(dx) if weak else dx.dtype, y.dtype, None))[2]
    area = np.divide.resolve_dtypes((product, float, None))[2]
    heights = Expression((y.dtype, y.dtype, product if weak else dx.dtype, area))
    areas = heights.then("add", y.dtype, 1).then("multiply", product, 2).then("multiply", area, 3)
    widths = scalar(dx, product) if weak else dx
    return reductions.reduce_expression(
        areas, [*_neighbours(y, along), widths, scalar(0.5, area)], axis
    )


def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    f = as_array(f)
    axes = range(f.ndim) if axis is None else normalize_axis_tuple(axis, f.ndim)
    given = [x if type(x) in (int, float, complex, ndarray) else np.asarray(x) for x in varargs]
    if len(given) <= 1 and not any(getattr(x, "ndim", 0) for x in given):
        given = (given or [1.0]) * len(axes)
    if len(given) != len(axes):
        raise TypeError(f"{len(given)} spacings were given for {len(axes)} axes")
    spacings = [_spacing(x, f, i) for x, i in zip(given, axes, strict=True)]
    if edge_order > 2:
        raise ValueError(f"edge_order must be 1 or 2, not {edge_order}")
    if f.dtype in INTEGERS:
        f = f.astype(FLOAT64)

    results = []
    for i, spacing in zip(axes, spacings, strict=True):
        if f.shape[i] < edge_order + 1:
            raise ValueError(
                f"axis {i} of shape {f.shape} is too short for edges of order {edge_order}"
            )
        results.append(empty_like(f, FLOAT64 if f.dtype in EXACT else None))
        derive = _derive_uneven if getattr(spacing, "ndim", 0) else _derive_even
        derive(moveaxis(results[-1], i, -1), moveaxis(f, i, -1), spacing, edge_order)
    return results[0] if len(results) == 1 else tuple(results)


def _spacing(given: Any, f: ndarray, axis: int) -> Any:
    """One step, or a vector of them if coordinates are given whose steps differ."""
    if not getattr(given, "ndim", 0):
        return given
    if given.shape != (f.shape[axis],):
        raise ValueError(f"coordinates of shape {given.shape} do not fit axis {axis} of {f.shape}")
    coordinates = given.astype(FLOAT64) if given.dtype in INTEGERS else given
    steps = coordinates[1:] - coordinates[:-1]
    return steps[0] if (steps == steps[0]).all() else as_arrays(steps, beside=f)[0]


def _derive_even(out: ndarray, f: ndarray, h: Any, edge_order: int) -> None:
    ufuncs.divide(f[..., 2:] - f[..., :-2], 2.0 * h, out=out[..., 1:-1], casting="unsafe")
    if edge_order == 1:
        # The two ends at once: a step of n - 2 picks the first and the last pair.
        n = f.shape[-1]
        leap = max(n - 2, 1)
        assign(out[..., :: n - 1], (f[..., 1::leap] - f[..., : n - 1 : leap]) / h)
    else:
        _combine(out[..., :1], f[..., :3], -1.5 / h, 2.0 / h, -0.5 / h)
        _combine(out[..., -1:], f[..., -3:], 0.5 / h, -2.0 / h, 1.5 / h)


def _derive_uneven(out: ndarray, f: ndarray, steps: ndarray, edge_order: int) -> None:
    """Slopes of the parabola through three points, which lie p and then q apart."""
    p, q = steps[:-1], steps[1:]
    _combine(out[..., 1:-1], f, -q / (p * (p + q)), (q - p) / (p * q), p / (q * (p + q)))
    if edge_order == 1:
        assign(out[..., :1], (f[..., 1:2] - f[..., :1]) / steps[:1])
        assign(out[..., -1:], (f[..., -1:] - f[..., -2:-1]) / steps[-1:])
        return
    p, q = steps[:1], steps[1:2]
    weights = -(2.0 * p + q) / (p * (p + q)), (p + q) / (p * q), -p / (q * (p + q))
    _combine(out[..., :1], f[..., :3], *weights)
    p, q = steps[-2:-1], steps[-1:]
    weights = q / (p * (p + q)), -(p + q) / (p * q), (2.0 * q + p) / (q * (p + q))
    _combine(out[..., -1:], f[..., -3:], *weights)


def _combine(out: ndarray, f: ndarray, left: Any, middle: Any, right: Any) -> None:
    partial = f[..., :-2] * left + f[..., 1:-1] * middle
    ufuncs.add(partial, f[..., 2:] * right, out=out, casting="unsafe")
