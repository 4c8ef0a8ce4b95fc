"""Triangular parts, their indices, and Vandermonde matrices."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.element import scalar
from gpuarray._core.elementwise import copy_into, evaluate_into
from gpuarray._core.transfer import as_array
from gpuarray._devices import context_of
from gpuarray._kernels.specs import Expression, Step
from gpuarray._routines import indexing, reductions
from gpuarray._routines.creation import ones
from gpuarray._routines.ranges import arange
from gpuarray._runtime.dtypes import BOOL, INT32, INT64, DType, supported


def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = float) -> ndarray:
    shape = [max(operator.index(size), 0) for size in (N, N if M is None else M)]
    result = new_array(context_of(None), shape, dtype)
    return keep_side(result, scalar(1, result.dtype), k, "less_equal")


def tril(m: Any, k: int = 0) -> ndarray:
    return _triangle(as_array(m), k, "less_equal")


def triu(m: Any, k: int = 0) -> ndarray:
    return _triangle(as_array(m), k, "greater_equal")


def _triangle(a: ndarray, k: int, side: str) -> ndarray:
    if a.ndim == 0:
        raise TypeError("a 0-d array has no triangles")
    shape = a.shape * 2 if a.ndim == 1 else a.shape
    return keep_side(new_array(a._context, shape, a.dtype), a, k, side)


def keep_side(result: ndarray, values: Any, k: int, side: str) -> ndarray:
    """Write `values` where column - row compares with k as `side` says, and zeros elsewhere."""
    if result.size:
        rows, columns = result.shape[-2:]
        index = INT32 if max(rows, columns) < 2**31 else INT64
        places = arange(max(rows, columns), dtype=index, device=result.device)
        evaluate_into(
            result,
            _masking(result.dtype, index, side),
            places._view((columns,), (index.itemsize,)),
            places._view((rows, 1), (index.itemsize, 0)),
            scalar(min(max(operator.index(k), -rows), columns), index),
            values,
            scalar(0, result.dtype),
        )
    return result


@cache
def _masking(dtype: DType, index: DType, side: str) -> Expression:
    return Expression(
        (index, index, index, dtype, dtype),
        (
            Step("subtract", (0, 1), (index, index), index),
            Step(side, (5, 2), (index, index), BOOL),
            Step("where", (6, 3, 4), (BOOL, dtype, dtype), dtype),
        ),
    )


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ...]:
    return indexing.nonzero(tri(n, m, k, BOOL))


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ...]:
    return indexing.nonzero(~tri(n, m, operator.index(k) - 1, BOOL))


def tril_indices_from(arr: Any, k: int = 0) -> tuple[ndarray, ...]:
    return _indices_from(arr, k, tril_indices)


def triu_indices_from(arr: Any, k: int = 0) -> tuple[ndarray, ...]:
    return _indices_from(arr, k, triu_indices)


def _indices_from(
    a: Any, k: int, find: Callable[[int, int, int], tuple[ndarray, ...]]
) -> tuple[ndarray, ...]:
    if a.ndim != 2:
        raise ValueError(f"expected a matrix, not shape {a.shape}")
    with a.device if type(a) is ndarray else context_of(None).device:
        return find(a.shape[0], k, a.shape[1])


def mask_indices(n: int, mask_func: Callable[..., Any], k: int = 0) -> tuple[ndarray, ...]:
    return indexing.nonzero(mask_func(ones((n, n), INT64), k))


def vander(x: Any, N: int | None = None, increasing: bool = False) -> ndarray:
    x = as_array(x)
    if x.ndim != 1:
        raise ValueError(f"x must be a vector, not shape {x.shape}")
    dtype = supported(np.promote_types(x.dtype, INT64))
    result = new_array(x._context, (x.size, x.size if N is None else N), dtype)
    powers = result if increasing else result[:, ::-1]
    powers[:, :1] = 1
    if powers[:, 1:].size:
        factors = x._view(powers[:, 1:].shape, (x.strides[0], 0))
        copy_into(powers[:, 1:], reductions.cumprod(factors, 1, dtype))
    return result
