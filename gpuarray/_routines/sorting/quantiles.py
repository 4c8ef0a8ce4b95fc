"""Medians and quantiles, selected from rows, or read from them once they are sorted."""

from math import prod
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from gpuarray._core.array import ndarray
from gpuarray._core.selection import ranked_values, selection_pays
from gpuarray._core.transfer import as_arrays
from gpuarray._core.ufunc import checked_output
from gpuarray._routines import indexing, reductions, shapes, ufuncs
from gpuarray._routines.copying import copyto
from gpuarray._routines.creation import zeros
from gpuarray._routines.sorting import ranks
from gpuarray._routines.sorting.rows import contiguous, gather, sorted_values, values_and_order
from gpuarray._runtime.dtypes import (
    EXACT,
    FLOAT64,
    INT64,
    arithmetic_type,
    host_array,
)


def median(
    a: Any,
    axis: Any = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    (a,) = as_arrays(a, beside=out)
    axes = _axes(a, axis)
    rows = _rows(a, axes)
    length = rows.shape[1]
    lower, upper = (length - 1) // 2, length // 2
    if selection_pays(a.dtype, length):
        pair = ranked_values(contiguous(rows), [lower], [upper])
        result = reductions.mean(pair[: 1 + upper - lower], 0)
    else:
        ordered = sorted_values(rows)
        result = reductions.mean(ordered[:, lower : upper + 1], 1, keepdims=True)
        result = _spoiled_by_nan(result, ordered)
    return _deliver(result, (), a.shape, axes, keepdims, out)


def nanmedian(
    a: Any,
    axis: Any = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    (a,) = as_arrays(a, beside=out)
    if a.dtype in EXACT or not a.size:
        return median(a, axis, out, keepdims=keepdims)
    axes = _axes(a, axis)
    ordered = sorted_values(_rows(a, axes))
    counts = _numbers_in(ordered)
    dtype = arithmetic_type(a.dtype)
    lower = gather(ordered, ufuncs.maximum(counts - 1, 0) // 2).astype(dtype, copy=False)
    upper = gather(ordered, counts // 2).astype(dtype, copy=False)
    result = ufuncs.where(counts % 2 == 1, lower, (lower + upper) / 2).astype(a.dtype, copy=False)
    return _deliver(result, (), a.shape, axes, keepdims, out)


def _quantile_function(name: str, whole: int, skips_nan: bool) -> Any:
    def function(
        a: Any,
        q: Any,
        axis: Any = None,
        out: ndarray | None = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: Any = None,
    ) -> ndarray:
        a = as_arrays(a, *[x for x in (q, weights, out) if type(x) is ndarray])[0]
        if a.dtype.kind == "c":
            raise TypeError("a must be an array of real numbers")
        fractions, axes = _fractions(q, whole), _axes(a, axis)
        if method not in ranks.METHODS:
            raise ValueError(f"{method!r} is not a valid method. Use one of: {ranks.METHODS}")
        if weights is not None and method != "inverted_cdf":
            raise ValueError(f"Only method 'inverted_cdf' supports weights. Got: {method}.")
        if skips_nan and not a.size:
            return median(a, axis, out, keepdims=keepdims)

        rows, flat, skips = (
            _rows(a, axes),
            fractions.reshape(-1),
            skips_nan and a.dtype not in EXACT,
        )
        if not rows.shape[1]:
            raise IndexError("there is no quantile of an empty axis")
        if weights is None:
            result = _unweighted(rows, flat, method, type(q) in (int, float), skips)
        else:
            spread = _spread(as_arrays(weights, beside=a)[0], a.shape, axis, axes)
            result = _weighted(rows, as_arrays(flat, beside=a)[0], _rows(spread, axes), skips)
        return _deliver(result, fractions.shape, a.shape, axes, keepdims, out, broadcasts=True)

    function.__name__ = function.__qualname__ = name
    return function


quantile = _quantile_function("quantile", 1, skips_nan=False)
percentile = _quantile_function("percentile", 100, skips_nan=False)
nanquantile = _quantile_function("nanquantile", 1, skips_nan=True)
nanpercentile = _quantile_function("nanpercentile", 100, skips_nan=True)


def _fractions(q: Any, whole: int) -> Any:
    """`q` from 0 to 1, on the host unless it was on a device."""
    fractions = q if type(q) is ndarray else host_array(q)
    if whole != 1:
        fractions = fractions / whole
    if not ((fractions >= 0) & (fractions <= 1)).all():
        kind = "Quantiles" if whole == 1 else "Percentiles"
        raise ValueError(f"{kind} must be in the range [0, {whole}]")
    if fractions.ndim > 2:
        raise ValueError("q must have at most two dimensions")
    # A narrow integer would overflow when it is multiplied by a length.
    return fractions.astype(INT64) if fractions.dtype in EXACT else fractions


def _unweighted(rows: ndarray, q: Any, method: str, is_number: bool, skips_nan: bool) -> ndarray:
    """A column for each fraction. If `q` was a Python number, it does not widen the result."""
    if (
        not skips_nan
        and type(q) is not ndarray
        and selection_pays(rows.dtype, rows.shape[1], q.size)
    ):
        lower, upper, share = ranks.locate(method, rows.shape[1], q)
        pairs = ranked_values(contiguous(rows), lower, lower if upper is None else upper)
        if share is None:
            return pairs[0].copy()
        return _interpolated(pairs[0], pairs[1], share, is_number)
    ordered = sorted_values(rows)
    if skips_nan:
        lower, upper, share = ranks.locate(method, _numbers_in(ordered), as_arrays(q, rows)[0])
    else:
        lower, upper, share = ranks.locate(method, rows.shape[1], q)
    result = _columns(ordered, lower)
    if share is not None:
        result = _interpolated(result, _columns(ordered, upper), share, is_number)
    return result if skips_nan else _spoiled_by_nan(result, ordered)


def _columns(ordered: ndarray, positions: Any) -> ndarray:
    if positions.ndim == 2:
        return gather(ordered, positions)
    if type(positions) is not ndarray and positions.size == 1:
        return ordered[:, positions[0] : positions[0] + 1].copy()
    return indexing.take_trusted(ordered, as_arrays(positions, ordered)[0], 1)


def _interpolated(lower: ndarray, upper: ndarray, share: Any, is_number: bool) -> ndarray:
    """From the nearer end, so that the result never leaves the interval."""
    gap = upper - lower
    dtype = FLOAT64 if gap.dtype in EXACT else gap.dtype
    if is_number and type(share) is not ndarray:
        part = float(share[0])
        result = upper - gap * (1 - part) if part >= 0.5 else lower + gap * part
    else:
        share = as_arrays(share, gap)[0]
        parts = [share, 1 - share]
        if is_number:
            parts = [x.astype(dtype, copy=False) for x in parts]
        result = ufuncs.where(share >= 0.5, upper - gap * parts[1], lower + gap * parts[0])
    return result.astype(dtype, copy=False) if is_number else result


def _weighted(rows: ndarray, q: ndarray, weights: ndarray, skips_nan: bool) -> ndarray:
    """The first value at which the weight so far reaches each fraction of the whole."""
    ordered, order = values_and_order(rows)
    weights = gather(weights, order).astype(FLOAT64, copy=False)
    is_negative = (weights < 0).any()
    if skips_nan:
        # A row with nothing but NaN gives NaN, whatever its weights.
        is_empty = ordered[:, :1] != ordered[:, :1]
        weights = ufuncs.where(ordered == ordered, weights, is_empty.astype(FLOAT64))
    reached = reductions.cumsum(weights, 1)
    reached = reached / reached[:, -1:]
    if is_negative:
        raise ValueError("Weights must be non-negative.")
    if (reached[:, -1] != 1).any():
        raise ValueError("Weights included NaN, inf or were all zero.")
    if q.dtype not in EXACT:
        reached = reached.astype(q.dtype, copy=False)

    positions, span = zeros((len(rows), q.size), INT64, device=rows.device), rows.shape[1] - 1
    while span:
        step = (span + 1) // 2
        found = gather(reached, positions + (step - 1))
        # Values of no weight at the start are passed over, even for a fraction of 0.
        positions += ((found < q) | (found == 0)) * step
        span //= 2
    result = gather(ordered, positions)
    return result if skips_nan else _spoiled_by_nan(result, ordered)


def _spread(weights: ndarray, shape: tuple[int, ...], axis: Any, axes: tuple[int, ...]) -> ndarray:
    if weights.shape == shape:
        return weights
    if axis is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    if weights.shape != tuple(shape[i] for i in axes):
        raise ValueError("The shape of weights must be that of a along the given axes.")
    weights = weights.transpose([axes.index(i) for i in sorted(axes)])
    lengths = [length if i in axes else 1 for i, length in enumerate(shape)]
    return shapes.broadcast_to(weights.reshape(lengths), shape)


def _axes(a: ndarray, axis: Any) -> tuple[int, ...]:
    return tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)


def _rows(a: ndarray, axes: tuple[int, ...]) -> ndarray:
    """A matrix with a row for each result."""
    kept = [i for i in range(a.ndim) if i not in axes]
    rows, length = (prod([a.shape[i] for i in some]) for some in (kept, axes))
    return a.transpose([*kept, *sorted(axes)]).reshape(rows, length)


def _numbers_in(ordered: ndarray) -> ndarray:
    return reductions.sum(ordered == ordered, 1, keepdims=True)


def _spoiled_by_nan(result: ndarray, ordered: ndarray) -> ndarray:
    if ordered.dtype in EXACT or not ordered.size:
        return result
    last = ordered[:, -1:]
    return ufuncs.where(last == last, result, last.astype(result.dtype, copy=False))


def _deliver(
    result: ndarray,
    leading: tuple[int, ...],
    shape: tuple[int, ...],
    axes: tuple[int, ...],
    keepdims: bool,
    out: ndarray | None,
    broadcasts: bool = False,
) -> ndarray:
    """`result` has a row for each slice. Its columns become the `leading` axes."""
    kept = [1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes]
    result = contiguous(result.T).reshape((*leading, *kept))
    if out is None:
        return result._as_result()
    out = checked_output(out)
    if out.shape != result.shape and not broadcasts:
        raise ValueError(f"out has shape {out.shape}, but the result has {result.shape}")
    copyto(out, result)
    return out
