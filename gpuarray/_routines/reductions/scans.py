"""Running sums and products, and `accumulate` for every binary ufunc."""

from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from gpuarray._core.array import may_overlap, ndarray, new_array
from gpuarray._core.elementwise import copy_into
from gpuarray._core.scan import scan_chain_into, scan_into
from gpuarray._core.transfer import as_arrays
from gpuarray._core.ufunc import checked_output
from gpuarray._routines.copying import assign, axis_order
from gpuarray._routines.reductions.calls import as_axis, check_shape, deliver
from gpuarray._routines.reductions.loops import DROP_SIGNS, binary_ufunc, optional_dtype, ufunc_job
from gpuarray._routines.reductions.totals import check_exponents
from gpuarray._routines.shapes import reshape
from gpuarray._runtime.fallback import warn_caller


def cumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> ndarray:
    return _scan("add", *_flattened(a, axis, out), dtype, out)


def cumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> ndarray:
    return _scan("multiply", *_flattened(a, axis, out), dtype, out)


def nancumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> ndarray:
    return _scan("add", *_flattened(a, axis, out), dtype, out, skips_nan=True)


def nancumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> ndarray:
    return _scan("multiply", *_flattened(a, axis, out), dtype, out, skips_nan=True)


def cumulative_sum(
    x: Any,
    /,
    *,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    include_initial: bool = False,
) -> ndarray:
    return _cumulative("add", x, axis, dtype, out, include_initial)


def cumulative_prod(
    x: Any,
    /,
    *,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    include_initial: bool = False,
) -> ndarray:
    return _cumulative("multiply", x, axis, dtype, out, include_initial)


def ufunc_accumulate(
    name: str, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> ndarray:
    binary_ufunc(name, "accumulate")
    out = None if out is None else checked_output(out)
    (a,) = as_arrays(array, beside=out)
    axis = only_axis("accumulate", a, axis)
    if name == "power":
        check_exponents(a, (axis,), optional_dtype(dtype), has_initial=False)
    return _scan(name, a, axis, dtype, out)


def only_axis(method: str, a: ndarray, axis: Any) -> int:
    if a.ndim == 0:
        raise TypeError(f"cannot {method} on a scalar")
    axes = tuple(range(a.ndim)) if axis is None else axis if type(axis) is tuple else (axis,)
    if len(axes) != 1:
        raise ValueError(f"{method} does not allow multiple axes")
    return normalize_axis_index(as_axis(axes[0]), a.ndim)


def _flattened(a: Any, axis: Any, out: Any) -> tuple[ndarray, int]:
    if type(a) is not ndarray or out is not None:
        (a,) = as_arrays(a, beside=out)
    if a.ndim == 0 or (axis is None and a.ndim > 1):
        a = reshape(a, -1)
    return a, 0 if axis is None else normalize_axis_index(as_axis(axis), a.ndim)


def _cumulative(
    name: str, x: Any, axis: Any, dtype: Any, out: Any, include_initial: bool
) -> ndarray:
    (x,) = as_arrays(x, beside=out)
    if axis is None and x.ndim > 1:
        raise ValueError(
            "For arrays which have more than one dimension ``axis`` argument is required."
        )
    return _scan(name, *_flattened(x, axis, out), dtype, out, include_initial=bool(include_initial))


def _scan(
    name: str,
    a: ndarray,
    axis: int,
    dtype: Any,
    out: Any,
    *,
    skips_nan: bool = False,
    include_initial: bool = False,
) -> ndarray:
    out = None if out is None else checked_output(out)
    wanted = None if out is None else out.dtype
    job = ufunc_job(name, "accumulate", a.dtype, optional_dtype(dtype), wanted, skips_nan)
    shape = a.shape
    if include_initial:
        shape = (*shape[:axis], shape[axis] + 1, *shape[axis + 1 :])
    check_shape(out, shape)
    if job.warning is not None:
        warn_caller(*job.warning)
    result = out
    if result is None or result.dtype != job.dtype or may_overlap(result, a):
        order = None if a.ndim == 1 else axis_order(a, "K", a.ndim)
        result = new_array(a._context, shape, job.dtype, order)

    before, totals = (slice(None),) * axis, result
    if include_initial:
        assign(result[(*before, slice(1))], binary_ufunc(name, "accumulate").identity)
        totals = result[(*before, slice(1, None))]
    if result is out or not scan_chain_into(totals, job.reducer, job.expression, a, axis):
        scan_into(totals, job.reducer, job.expression, a, axis)
    if name in DROP_SIGNS:
        copy_into(totals[(*before, slice(1))], a[(*before, slice(1))])
    return result if result is out else deliver(result, out)
