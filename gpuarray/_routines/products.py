"""NumPy's products. Each is rearranged into `matmul`'s form, and then planned."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarray._core.array import ndarray
from gpuarray._core.product import checked_precision, multiply
from gpuarray._core.transfer import as_arrays
from gpuarray._core.ufunc import checked_output
from gpuarray._core.views import as_shape
from gpuarray._gemm.problem import broadcast_shapes, common_type
from gpuarray._gemm.terms import Request, Terms
from gpuarray._kernels.specs import Expression
from gpuarray._routines import ufuncs
from gpuarray._routines.operands import Factor, as_factors, check_casts, deliver
from gpuarray._routines.shapes import moveaxis, transpose
from gpuarray._runtime.dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, DType

__all__ = ["dot", "inner", "matmul", "matvec", "outer", "tensordot", "vdot", "vecdot", "vecmat"]

# The mode of the products that take no `precision=`, whatever block they are in.
_FULL = "auto"
_CONJUGATING = Terms(Request(conjugates=True))
_WORTH_FUSING = 1 << 20  # elements; for fewer, a reduction costs the host more than it saves
_MOST_DIMENSIONS = 64
_FUSED_TYPES = (FLOAT32, FLOAT64, COMPLEX64, COMPLEX128)

_Axes = tuple[int, ...]


def matmul(
    x1: Any,
    x2: Any,
    /,
    out: ndarray | None = None,
    *,
    axes: Any = None,
    casting: str = "same_kind",
    dtype: Any = None,
    precision: str | None = None,
) -> ndarray:
    """The matrix product of two stacks. `dtype=float32` keeps a 16-bit product's sums unrounded."""
    if type(x1) is not ndarray or type(x2) is not ndarray or out is not None:
        x1, x2 = as_factors(x1, x2, out)
    if axes is not None:
        x1, x2 = as_arrays(x1, x2)
        cores = min(x1.ndim, 2), min(x2.ndim, 2)
        product = partial(matmul, casting=casting, dtype=dtype, precision=precision)
        return _over_axes(product, x1, x2, out, axes, cores)
    if dtype is not None or casting != "same_kind":
        check_casts(x1, x2, dtype, casting)
    if out is None:
        return multiply(x1, x2, None, dtype, precision)
    out = checked_output(out)
    core = (x1.ndim > 1) + (x2.ndim > 1)
    return deliver(multiply(x1, x2, out, dtype, precision), out, core, casting)


def matmul_in_place(a: ndarray, b: Any) -> ndarray:
    _, b = as_factors(a, b)
    if a.ndim < 1 or b.ndim < 2:
        raise ValueError(f"@= needs a matrix on its right: shapes {a.shape} and {b.shape}")
    return matmul(a, b, a)


def dot(a: Any, b: Any, out: ndarray | None = None, *, precision: str | None = None) -> ndarray:
    """Sum over the last axis of `a` and the second to last of `b`."""
    if type(a) is not ndarray or type(b) is not ndarray or out is not None:
        a, b = as_factors(a, b, out)
    if out is not None:
        _check_dot_output(a, b, out)
    if a.ndim == 1 and _is_worth_fusing(a, b) and checked_precision(precision) == _FULL:
        result = _fused_dot(a, b, None, conjugates=False)
    elif a.ndim and 0 < b.ndim <= 2:
        result = multiply(a, b, out, None, precision)
    elif a.ndim and b.ndim:
        result = tensordot(a, b, (-1, -2), precision=precision)
    else:
        checked_precision(precision)
        result = _elementwise_product(a, b)
    return result if out is None else deliver(result, out, 0, "no")


def _check_dot_output(a: Factor, b: Factor, out: ndarray) -> None:
    out, dtype = checked_output(out), common_type(a.dtype, b.dtype)
    shape = a.shape + b.shape
    if a.ndim and b.ndim:
        shape = a.shape[:-1] + b.shape[:-2] + (b.shape[-1:] if b.ndim > 1 else ())
    if out.shape != shape or out.dtype != dtype or not out.flags.c_contiguous:
        raise ValueError(
            f"out must be a C-contiguous {dtype} array of shape {shape}; "
            f"it has type {out.dtype}, shape {out.shape} and strides {out.strides}"
        )


def tensordot(a: Any, b: Any, axes: Any = 2, *, precision: str | None = None) -> ndarray:
    a, b = as_arrays(a, b)
    if type(axes) not in (int, ndarray) and np.iterable(axes):
        summed_a, summed_b = (as_shape(each) for each in axes)
    else:
        summed_a, summed_b = tuple(range(-axes, 0)), tuple(range(axes))
    left, right, shape = _as_matrices(a.shape, a.strides, b.shape, summed_a, summed_b)
    a, b = (
        transpose(a, left.order).reshape(left.shape),
        transpose(b, right.order).reshape(right.shape),
    )
    return multiply(a, b, None, None, precision).reshape(shape)._as_result()


class _Matrix(NamedTuple):
    order: _Axes
    shape: tuple[int, int]


@lru_cache(maxsize=1024)
def _as_matrices(
    a: _Axes, strides: _Axes, b: _Axes, summed_a: _Axes, summed_b: _Axes
) -> tuple[_Matrix, _Matrix, _Axes]:
    """How to pose the tensordot of these shapes, and the shape of its result. `strides` are a's."""
    summed_a = tuple(normalize_axis_index(axis, len(a)) for axis in summed_a)
    summed_b = tuple(normalize_axis_index(axis, len(b)) for axis in summed_b)
    sizes = [a[axis] for axis in summed_a]
    if sizes != [b[axis] for axis in summed_b]:
        raise ValueError(f"shapes {a} and {b} not aligned: axes {summed_a} against {summed_b}")
    if len({*summed_a}) < len(sizes) or len({*summed_b}) < len(sizes):
        raise ValueError(f"repeated axis in {summed_a} or {summed_b}")
    free_a = [axis for axis in range(len(a)) if axis not in summed_a]
    free_b = [axis for axis in range(len(b)) if axis not in summed_b]
    shape_a, shape_b = [a[axis] for axis in free_a], [b[axis] for axis in free_b]
    # Any order of the summed axes will do, and a's order in memory is likeliest to need no copy.
    pairs = sorted(zip(summed_a, summed_b, strict=True), key=lambda pair: -abs(strides[pair[0]]))
    left = _Matrix((*free_a, *[axis for axis, _ in pairs]), (prod(shape_a), prod(sizes)))
    right = _Matrix((*[axis for _, axis in pairs], *free_b), (prod(sizes), prod(shape_b)))
    return left, right, (*shape_a, *shape_b)


def inner(a: Any, b: Any, /) -> ndarray:
    a, b = as_arrays(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return _elementwise_product(a, b)
    if a.ndim == b.ndim == 1:
        return dot(a, b, precision=_FULL)
    return tensordot(a, b, (-1, -1), precision=_FULL)


def outer(a: Any, b: Any, out: ndarray | None = None) -> ndarray:
    a, b = as_arrays(a, b, beside=out)
    return _elementwise_product(a.reshape(a.size, 1), b.reshape(1, b.size), out)


def vdot(a: Any, b: Any, /) -> ndarray:
    """The dot product of both arrays flattened, the first conjugated."""
    a, b = as_arrays(a, b)
    if a.size != b.size:
        raise ValueError(f"vdot needs arrays of one size: shapes {a.shape} and {b.shape}")
    if _is_worth_fusing(a, b):
        return _fused_dot(a, b, None, conjugates=True)
    return multiply(a.reshape(-1), b.reshape(-1), None, None, _FULL, _conjugating(a))


def vecdot(
    x1: Any,
    x2: Any,
    /,
    out: ndarray | None = None,
    *,
    axes: Any = None,
    casting: str = "same_kind",
    dtype: Any = None,
    axis: int = -1,
    keepdims: bool = False,
) -> ndarray:
    """Dot products of the vectors along `axis`, the first conjugated."""
    a, b = as_arrays(x1, x2, beside=out)
    _check_ranks("vecdot", a, b, 1, 1)
    if axes is not None:
        if axis != -1 or keepdims:
            raise TypeError("give vecdot either axes, or axis and keepdims")
        return _over_axes(partial(vecdot, casting=casting, dtype=dtype), a, b, out, axes, (1, 1))
    if out is None and dtype is None and _is_worth_fusing(a, b):
        return _fused_dot(a, b, normalize_axis_index(axis, a.ndim), True, keepdims)
    vectors = moveaxis(a, axis, -1), moveaxis(b, axis, -1)
    result = _stacked(a, b, vectors, (1, 1), dtype, casting, _conjugating(a))
    if keepdims:
        result = moveaxis(result[..., None], -1, axis)
    return result._as_result() if out is None else deliver(result, out, 0, casting)


def matvec(
    x1: Any,
    x2: Any,
    /,
    out: ndarray | None = None,
    *,
    axes: Any = None,
    casting: str = "same_kind",
    dtype: Any = None,
) -> ndarray:
    a, b = as_arrays(x1, x2, beside=out)
    _check_ranks("matvec", a, b, 2, 1)
    if axes is not None:
        return _over_axes(partial(matvec, casting=casting, dtype=dtype), a, b, out, axes, (2, 1))
    result = _stacked(a, b, (a, b), (2, 1), dtype, casting)
    return result if out is None else deliver(result, out, 1, casting)


def vecmat(
    x1: Any,
    x2: Any,
    /,
    out: ndarray | None = None,
    *,
    axes: Any = None,
    casting: str = "same_kind",
    dtype: Any = None,
) -> ndarray:
    """Vectors, conjugated, times matrices."""
    a, b = as_arrays(x1, x2, beside=out)
    _check_ranks("vecmat", a, b, 1, 2)
    if axes is not None:
        return _over_axes(partial(vecmat, casting=casting, dtype=dtype), a, b, out, axes, (1, 2))
    result = _stacked(a, b, (a, b), (1, 2), dtype, casting, _conjugating(a))
    return result if out is None else deliver(result, out, 1, casting)


def _over_axes(
    product: Callable[..., ndarray],
    a: ndarray,
    b: ndarray,
    out: ndarray | None,
    axes: Any,
    cores: tuple[int, int],
) -> ndarray:
    """NumPy's `axes=`: which axes of a, b and the result are the matrix or vector ones."""
    if not isinstance(axes, list):
        raise TypeError("axes should be a list")
    counts = (*cores, max(sum(cores) - 2, 0))
    entries = [as_shape(entry) for entry in axes] + [()] * (len(axes) == 2 and counts[2] == 0)
    if len(entries) != 3:
        raise ValueError("axes should be a list with an entry for each operand and the result")
    if tuple(map(len, entries)) != counts:
        raise np.exceptions.AxisError(f"axes {axes} should have {counts} entries")
    last = [tuple(range(-count, 0)) for count in counts]
    a, b = moveaxis(a, entries[0], last[0]), moveaxis(b, entries[1], last[1])
    if out is None:
        return moveaxis(product(a, b), last[2], entries[2])._as_result()
    out = checked_output(out)
    product(a, b, moveaxis(out, entries[2], last[2]))
    return out


def _stacked(
    a: ndarray,
    b: ndarray,
    stacks: tuple[ndarray, ndarray],
    cores: tuple[int, int],
    dtype: Any,
    casting: str,
    terms: Terms | None = None,
) -> ndarray:
    """The product of stacks of vectors or matrices, as `cores` says; errors name `a` and `b`."""
    (left, right), (of_left, of_right) = stacks, cores
    batch = broadcast_shapes(left.shape[:-of_left], right.shape[:-of_right])
    if batch is None or left.shape[-1] != right.shape[-of_right]:
        raise ValueError(f"shapes {a.shape} and {b.shape} not aligned")
    check_casts(a, b, dtype, casting)
    shape = batch + left.shape[-of_left:-1] + right.shape[-of_right:][1:]
    if len(batch) + 2 > _MOST_DIMENSIONS:
        units = [axis - len(batch) for axis, size in enumerate(batch) if size == 1]
        left, right = (
            x.squeeze(tuple(axis - core for axis in units if core - axis <= x.ndim))
            for x, core in zip(stacks, cores, strict=True)
        )
    rows = left[..., None, :] if of_left == 1 else left
    columns = right[..., None] if of_right == 1 else right
    return multiply(rows, columns, None, dtype, _FULL, terms).reshape(shape)


def _is_worth_fusing(a: Any, b: Any) -> bool:
    """Whether a dot product should take its terms as they are computed."""
    return (
        type(a) is type(b) is ndarray
        and (a._is_pending or b._is_pending)
        and a.size >= _WORTH_FUSING
        and (a.shape, a.dtype) == (b.shape, b.dtype)
        and a.dtype in _FUSED_TYPES
    )


def _fused_dot(
    a: Any, b: Any, axis: int | None, conjugates: bool, keepdims: bool = False
) -> ndarray:
    # Imported late, so that a program with no use for it starts sooner.
    from gpuarray._routines.reductions import reduce_expression

    return reduce_expression(_term(a.dtype, conjugates), [a, b], axis, keepdims=keepdims)


@cache
def _term(dtype: DType, conjugates: bool) -> Expression:
    first = Expression((dtype, dtype))
    if conjugates and dtype.kind == "c":
        first = first.then("conjugate", dtype)
    return first.then("multiply", dtype, 1)


def _conjugating(a: ndarray) -> Terms | None:
    """Asks the planner to conjugate `a`, which a route may do as it reads."""
    return _CONJUGATING if a.dtype.kind == "c" else None


def _elementwise_product(a: ndarray, b: ndarray, out: ndarray | None = None) -> ndarray:
    """A product with one term in each sum, in the type that products have."""
    return ufuncs.multiply(a, b, out=out, dtype=common_type(a.dtype, b.dtype))


def _check_ranks(name: str, a: ndarray, b: ndarray, least_a: int, least_b: int) -> None:
    if a.ndim < least_a or b.ndim < least_b:
        raise ValueError(
            f"{name} needs at least {least_a} and {least_b} dimensions: "
            f"shapes {a.shape} and {b.shape}"
        )
