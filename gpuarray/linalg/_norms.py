"""Norms of vectors and of matrices."""

from functools import cache
from math import inf
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from gpuarray._core.array import ndarray
from gpuarray._core.transfer import as_array
from gpuarray._kernels.specs import Expression
from gpuarray._routines import ufuncs
from gpuarray._routines.reductions import reduce_expression
from gpuarray._routines.shapes import moveaxis
from gpuarray._runtime.dtypes import EXACT, FLOAT64, DType, arithmetic_type
from gpuarray.linalg._factors import svdvals
from gpuarray.linalg._operands import REAL

_FROBENIUS = (None, "fro", "f")


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> ndarray:
    """Of the vectors along one axis or the matrices over two; by default, of all the values."""
    a = as_array(x)
    if ord is None and axis is None and not keepdims and a.dtype in REAL:
        return ufuncs.sqrt(sum_of_squares(a, None, REAL[a.dtype]))
    if axis is None:
        axes = tuple(range(a.ndim))
    elif isinstance(axis, tuple):
        axes = normalize_axis_tuple(axis, a.ndim)
    else:
        try:
            axis = int(axis)
        except (TypeError, ValueError):
            raise TypeError("axis must be None, an integer or a tuple of integers") from None
        axes = normalize_axis_tuple(axis, a.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        result = _of_vectors(a, ord, axes)
    elif len(axes) == 2:
        result = _of_matrices(a, ord, *axes)
    else:
        raise ValueError(f"a norm is taken over one axis or two, not {len(axes)}")
    return _shaped(result, a, axes, keepdims)


def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> ndarray:
    """Of the values over any axes, taken as vectors."""
    a = as_array(x)
    axes = tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)
    return _shaped(_of_vectors(a, ord, axes), a, axes, keepdims)


def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> ndarray:
    return norm(x, ord, (-2, -1), keepdims)


def _shaped(result: ndarray, a: ndarray, axes: tuple[int, ...], keepdims: bool) -> ndarray:
    if keepdims:
        result = result.reshape([1 if axis in axes else n for axis, n in enumerate(a.shape)])
    return result._as_result()


def _norm_type(dtype: DType) -> DType:
    return FLOAT64 if dtype in EXACT else REAL.get(dtype, dtype)


def _sizes(a: ndarray) -> ndarray:
    return abs(a.astype(FLOAT64) if a.dtype in EXACT else a)


def _of_vectors(a: ndarray, order: Any, axes: tuple[int, ...]) -> ndarray:
    dtype = _norm_type(a.dtype)
    wide = arithmetic_type(dtype)
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order {order!r} for vectors")
    if order is None or order == 2:
        result: ndarray = ufuncs.sqrt(sum_of_squares(a, axes, wide))
    elif order == inf:
        result = _sizes(a).max(axes, initial=0)
    elif order == -inf:
        result = _sizes(a).min(axes)
    elif order == 0:
        result = (a != 0).sum(axes)
    elif order == 1:
        result = _sizes(a).sum(axes)
    else:
        order = float(order)
        result = (_sizes(a).astype(wide, copy=False) ** order).sum(axes) ** (1 / order)
    return result.astype(dtype, copy=False)


def _of_matrices(a: ndarray, order: Any, rows: int, columns: int) -> ndarray:
    if order in _FROBENIUS:
        return _of_vectors(a, 2, (rows, columns))
    a = moveaxis(a, (rows, columns), (-2, -1))
    if order == "nuc":
        return svdvals(a).sum(-1)
    if order in (2, -2):
        candidates = svdvals(a)
    elif order in (1, -1, inf, -inf):
        candidates = _sizes(a).sum(-2 if abs(order) == 1 else -1)
    else:
        raise ValueError(f"Invalid norm order {order!r} for matrices")
    return candidates.max(-1, initial=0) if order > 0 else candidates.min(-1)


def sum_of_squares(a: ndarray, axes: tuple[int, ...] | None, dtype: DType) -> ndarray:
    """Of the magnitudes, in one pass."""
    return reduce_expression(_squares(a.dtype), [a], axes, dtype=dtype)


@cache
def _squares(given: DType) -> Expression:
    real = arithmetic_type(_norm_type(given))
    if given.kind != "c":
        return Expression((given,)).then("multiply", real, 0)
    return (
        Expression((given,)).then("conjugate", given).then("multiply", given, 0).then("cast", real)
    )
