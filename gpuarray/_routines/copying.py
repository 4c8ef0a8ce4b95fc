"""Copies, casts, and assignment."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.element import scalar
from gpuarray._core.elementwise import compute, copy_into, evaluate_into
from gpuarray._core.host_copies import upload_into
from gpuarray._core.moving import moved
from gpuarray._core.transfer import (
    already_on_device,
    as_array,
    as_arrays,
    order_in_memory,
    upload,
)
from gpuarray._devices import Device, context_of
from gpuarray._kernels.specs import Expression, Step
from gpuarray._runtime.dtypes import BOOL, REAL_FLOATS, DType, HostArray, host_array, supported
from gpuarray._runtime.fallback import warn_caller

__all__ = ["astype", "copy", "copyto"]


def checked_order(order: str | None, default: str) -> str:
    if order is None:
        return default
    if not isinstance(order, str):
        raise TypeError(f"order must be str, not {type(order).__name__}")
    if order.upper() not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K' (got {order!r})")
    return order.upper()


def axis_order(like: ndarray | HostArray, order: str, ndim: int) -> Sequence[int] | None:
    """A new array's axes from slowest to fastest, or None for C's order."""
    flags = like.flags
    if (
        order == "C"
        or (order != "F" and flags.c_contiguous)
        or (order == "K" and ndim != like.ndim)
    ):
        return None
    if order == "F" or flags.f_contiguous:
        return range(ndim)[::-1]
    return order_in_memory(like) if order == "K" else None


def check_cast(source: DType, target: DType, casting: str) -> None:
    # Older ml_dtypes does not count all of its floats as one kind with NumPy's.
    among_floats = casting == "same_kind" and source in REAL_FLOATS and target in REAL_FLOATS
    if not among_floats and casting != "unsafe" and not np.can_cast(source, target, casting):  # type: ignore[arg-type]
        raise TypeError(
            f"Cannot cast array data from {source!r} to {target!r} "
            f"according to the rule {casting!r}"
        )
    if source.kind == "c" and target.kind not in "cb":
        warn_caller(
            "Casting complex values to real discards the imaginary part",
            np.exceptions.ComplexWarning,
        )


def cast(a: ndarray, dtype: Any, order: str | None, casting: str, copy: bool) -> ndarray:
    dtype, order = supported(dtype), checked_order(order, "K")
    check_cast(a.dtype, dtype, casting)
    if not copy and dtype == a.dtype:
        c, f = a.flags.c_contiguous, a.flags.f_contiguous
        if {"K": True, "C": c, "F": f, "A": c or f}[order]:
            return a
    axes = axis_order(a, order, a.ndim) or range(a.ndim)
    if dtype != a.dtype or a._is_pending:
        return compute(Expression((a.dtype,)), a, dtype=dtype, order=axes, name="astype")
    result = new_array(a._context, a.shape, dtype, axes)
    copy_into(result, a)
    return result


def astype(
    x: Any, dtype: Any, /, *, copy: bool = True, device: Device | str | None = None
) -> ndarray:
    x = as_array(x)
    return cast(x if device is None else to_device(x, device), dtype, "K", "unsafe", copy)


def copy(a: Any, order: str | None = "K", subok: bool = False) -> ndarray:
    a = as_array(a)
    return cast(a, a.dtype, order, "unsafe", True)


def to_device(a: ndarray, device: Device | str, stream: Any = None) -> ndarray:
    """`a` itself if it is there already."""
    context = context_of(Device(device))
    if context is a._context:
        return a
    if stream is None:
        return moved(a, context)
    with stream:
        return moved(a, context)


def assign(target: ndarray, value: Any) -> None:
    """target[...] = value"""
    if not target.flags.writeable:
        raise ValueError("assignment destination is read-only")
    if type(value) is not ndarray and (found := already_on_device(value, target.dtype)) is not None:
        value = found
    if type(value) is ndarray:
        check_cast(value.dtype, target.dtype, "unsafe")
    else:
        if type(value) not in (int, float):
            value = host_array(value, target.dtype)
        if getattr(value, "ndim", 0) == 0:
            evaluate_into(target, Expression((target.dtype,)), scalar(value, target.dtype))
            return
        if upload_into(target, value):
            return
        value = upload(value, target._context)
    copy_into(target, _without_extra_axes(value, target.ndim))


def _without_extra_axes(value: ndarray, ndim: int) -> ndarray:
    extra = value.ndim - ndim
    droppable = extra > 0 and value.shape[:extra] == (1,) * extra
    return value.reshape(value.shape[extra:]) if droppable else value


def copyto(dst: ndarray, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    if type(dst) is not ndarray or dst._is_value:
        raise TypeError(f"copyto() needs a gpuarray.ndarray to write to, not {type(dst).__name__}")
    if type(src) in (int, float, complex):
        # NumPy has rules of its own for Python's numbers.
        number, src = src, np.empty((), dst.dtype)
        np.copyto(src, number, casting)  # type: ignore[arg-type]
    elif type(src) is not ndarray:
        found = already_on_device(src)
        src = host_array(src) if found is None else found
    if casting != "unsafe":
        check_cast(src.dtype, dst.dtype, casting)
    if where is True:
        assign(dst, src)
        return
    mask, values = as_arrays(where, src, beside=dst)
    if hasattr(where, "dtype"):
        check_cast(mask.dtype, BOOL, "safe")
    if not dst.flags.writeable:
        raise ValueError("assignment destination is read-only")
    choice = Step("where", (0, 1, 2), (BOOL, dst.dtype, dst.dtype), dst.dtype)
    expression = Expression((mask.dtype, values.dtype, dst.dtype), (choice,))
    evaluate_into(dst, expression, mask, _without_extra_axes(values, dst.ndim), dst)


def fill(a: ndarray, value: Any) -> None:
    if value.ndim if type(value) is ndarray else np.ndim(value):
        raise ValueError("setting an array element with a sequence.")
    assign(a, value)
