"""Finding values in a sorted array, and so in any array."""

from typing import Any

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.bounds import note_range
from gpuarray._core.launch import launch
from gpuarray._core.transfer import as_arrays
from gpuarray._kernels.sorting_specs import POST_BYTES, SEARCH_UNROLL, SearchSpec
from gpuarray._kernels.specs import THREADS
from gpuarray._routines import indexing
from gpuarray._routines.sorting.rows import contiguous, sorted_values
from gpuarray._runtime.dtypes import BOOL, INT64, UINT64, DType, arithmetic_type

_BLOCKS_PER_MULTIPROCESSOR = 5
_FEWEST_POSTS = 250


def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> ndarray:
    if not isinstance(side, str):
        raise TypeError(f"search side must be str, not {type(side).__name__}")
    if side not in ("left", "right"):
        raise ValueError(f"search side must be 'left' or 'right' (got {side!r})")
    a, v = as_arrays(a, v, beside=sorter)
    if a.ndim != 1:
        raise ValueError(f"searchsorted needs a one-dimensional array, not one of shape {a.shape}")
    if sorter is not None:
        a = _in_order(*as_arrays(a, sorter))
    if a.dtype != v.dtype:
        dtype = _common_type(a.dtype, v.dtype)
        a, v = a.astype(dtype, copy=False), v.astype(dtype, "C", copy=False)
    return _positions(a, v, side == "right")._as_result()


def isin(
    element: Any,
    test_elements: Any,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> ndarray:
    if kind not in (None, "sort", "table"):
        raise ValueError(f"Invalid kind: {kind!r}. Please use None, 'sort' or 'table'.")
    sought, among = as_arrays(element, test_elements)
    kinds = sought.dtype.kind + among.dtype.kind
    if kind == "table" and not set(kinds) <= set("biu"):
        raise ValueError("The 'table' method is only supported for boolean or integer arrays.")
    if not among.size or not sought.size:
        result = new_array(sought._context, sought.shape, BOOL)
        result.fill(bool(invert))
        return result

    dtype = _common_type(sought.dtype, among.dtype)
    # Their common type would round. So search by bits, and let the exact comparison mind the sign.
    by_bits = kinds in ("iu", "ui") and dtype.kind == "f"
    if by_bits:
        dtype = UINT64
    table = sorted_values(among.astype(dtype, "C", copy=False).reshape(-1))
    flat = sought.reshape(-1)
    # Leaving out the last entry keeps every position within the table.
    positions = _positions(table[:-1], flat.astype(dtype, copy=False), False)
    nearest = indexing.take_trusted(table, positions)
    if by_bits and among.dtype.kind == "i":
        nearest = nearest.view(INT64)
    return (nearest != flat if invert else nearest == flat).reshape(sought.shape)


def _positions(row: ndarray, sought: ndarray, right: bool) -> ndarray:
    context, count = row._context, sought.size
    positions = new_array(context, sought.shape, INT64)
    if count:
        most = context.capabilities.multiprocessors * _BLOCKS_PER_MULTIPROCESSOR
        blocks = min(ceiling_divide(count, THREADS * SEARCH_UNROLL), most)
        posts = min(POST_BYTES // max(row.itemsize, 4), max(count // blocks // 3, _FEWEST_POSTS))
        gap = row.size // (posts + 1) + 1
        words = (row, contiguous(sought), positions, row.strides[0], row.size, count, right, gap)
        launch(context.kernel(SearchSpec(row.dtype)), blocks, positions, words)
    return note_range(positions, 0, row.size)


def _common_type(a: DType, b: DType) -> DType:
    # NumPy cannot promote some pairs of narrow floats, and float32 holds each exactly.
    return a if a == b else np.promote_types(arithmetic_type(a), arithmetic_type(b))


def _in_order(a: ndarray, sorter: ndarray) -> ndarray:
    if sorter.ndim != 1 or sorter.dtype.kind not in "iu":
        raise TypeError("sorter must be a one-dimensional array of integers")
    if sorter.size != a.size:
        raise ValueError("sorter.size must equal a.size")
    if a.size and ((sorter < 0) | (sorter >= a.size)).any():
        raise ValueError("Sorter index out of range.")
    return indexing.take_trusted(a, sorter)
