"""Sorting and partitioning. Every kind of sort is the stable one."""

from math import prod
from operator import index
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.bounds import note_range
from gpuarray._core.elementwise import copy_into
from gpuarray._core.selection import partitioned_rows, selection_pays
from gpuarray._core.transfer import as_array, as_arrays
from gpuarray._routines.copying import axis_order
from gpuarray._routines.sorting.rows import contiguous, lexical_order, sorted_values, sorting_order
from gpuarray._runtime.dtypes import COMPLEX64, COMPLEX128, INT64


def sort(
    a: Any,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> ndarray:
    _check_options(kind, order, stable, descending)
    a = as_array(a)
    if axis is None:
        a, axis = a.reshape(-1), 0
    return _laid_out_like(a, _swapped(sorted_values(_swapped(a, axis), bool(descending)), axis))


def _laid_out_like(a: ndarray, values: ndarray) -> ndarray:
    if values.strides == a.strides:
        return values
    layout = axis_order(a, "K", a.ndim)
    if layout is None:
        return contiguous(values)
    result = new_array(a._context, a.shape, a.dtype, layout)
    copy_into(result, values)
    return result


def argsort(
    a: Any,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> ndarray:
    _check_options(kind, order, stable, descending)
    a = as_array(a)
    if axis is None or a.ndim == 0:
        a, axis = a.reshape(-1), 0 if axis is None else axis
    return _order_along(axis, sorting_order(_swapped(a, axis), bool(descending)))


def lexsort(keys: Any, axis: int = -1) -> ndarray:
    axis = index(axis)
    if isinstance(keys, np.ndarray):
        keys = as_array(keys)
    if not hasattr(keys, "__len__") or not len(keys):
        raise TypeError("need sequence of keys with len > 0 in lexsort")
    keys = as_arrays(*keys)
    first = keys[0]
    if any(key.shape != first.shape for key in keys):
        raise ValueError("all keys need to be the same shape")
    if first.ndim == 0 and axis in (0, -1):
        result = new_array(first._context, (), INT64)
        result.fill(0)
        return result._as_result()
    return _order_along(axis, lexical_order([_swapped(key, axis) for key in keys]))


def sort_complex(a: Any) -> ndarray:
    values = sort(a)
    if values.dtype.kind == "c":
        return values
    is_short = values.dtype.kind in "iu" and values.itemsize <= 2
    return values.astype(COMPLEX64 if is_short else COMPLEX128)


def partition(
    a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> ndarray:
    a = as_array(a)
    rank = _checked_rank(a.shape, kth, axis, kind, order)
    if axis is None:
        a, axis = a.reshape(-1), 0
    if rank is None or not selection_pays(a.dtype, a.shape[axis]):
        return sort(a, axis)
    rows = partitioned_rows(contiguous(_swapped(a, axis)), rank, indexed=False)
    return _laid_out_like(a, _swapped(rows, axis))


def argpartition(
    a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> ndarray:
    a = as_array(a)
    rank = _checked_rank(a.shape or (1,), kth, axis, kind, order)
    if axis is None or a.ndim == 0:
        a, axis = a.reshape(-1), 0
    if rank is None or not selection_pays(a.dtype, a.shape[axis]):
        return argsort(a, axis)
    rows = partitioned_rows(contiguous(_swapped(a, axis)), rank, indexed=True)
    return _order_along(axis, rows)


def _order_along(axis: int, rows: ndarray) -> ndarray:
    """Each of the rows is a permutation."""
    length = rows.shape[-1]
    return note_range(contiguous(_swapped(rows, axis)), 0, length - 1, rows.size == length)


def _swapped(a: ndarray, axis: int) -> ndarray:
    """With `axis` and the last one exchanged."""
    return a if normalize_axis_index(axis, a.ndim) == a.ndim - 1 else a.swapaxes(axis, -1)


def _check_options(kind: object, order: object, stable: object, descending: object) -> None:
    if order is not None:
        raise ValueError("Cannot specify order when the array has no fields.")
    if kind is None:
        return
    if not isinstance(kind, str):
        raise TypeError(f"sort kind must be str, not {type(kind).__name__}")
    if kind[:1].lower() not in ("q", "h", "m", "s"):
        raise ValueError(f"sort kind must be one of 'quick', 'heap', or 'stable' (got {kind!r})")
    if stable is not None or descending is not None:
        raise ValueError("kind cannot be given together with stable or descending")


def _checked_rank(
    shape: tuple[int, ...], kth: Any, axis: int | None, kind: object, order: object
) -> int | None:
    """`kth` from 0, if it names just one place of an array that is not empty."""
    _check_options(None, order, None, None)
    if not isinstance(kind, str):
        raise TypeError(f"select kind must be str, not {type(kind).__name__}")
    if kind != "introselect":
        raise ValueError(f"select kind must be 'introselect' (got {kind!r})")
    length = prod(shape) if axis is None else shape[normalize_axis_index(axis, len(shape))]
    places = kth if type(kth) is ndarray else np.asarray(kth)
    if places.ndim > 1:
        raise ValueError("kth must be an integer or a sequence of integers")
    if places.dtype.kind == "b":
        raise ValueError("Booleans unacceptable as partition index")
    if places.dtype.kind not in "iu":
        raise TypeError("Partition index must be integer")
    if not places.size or 0 in shape:
        return None
    low, high = (kth, kth) if type(kth) is int else (int(places.min()), int(places.max()))
    for place in (low, high):
        if not -length <= place < length:
            raise ValueError(f"kth(={place}) out of bounds ({length})")
    return low % length if low == high else None
