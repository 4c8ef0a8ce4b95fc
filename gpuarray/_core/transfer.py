"""Moving values between NumPy arrays and devices, and making arrays of other things."""

from typing import Any

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.elementwise import copy_into
from gpuarray._core.foreign import borrow_if_on_gpu
from gpuarray._core.host_copies import download, is_on_host, upload
from gpuarray._core.launch import common_context
from gpuarray._devices import context_of
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import DType, HostArray

__all__ = ["already_on_device", "as_array", "as_arrays", "download", "order_in_memory", "upload"]

_DEEPEST = 64


def as_array(values: Any) -> ndarray:
    return values if type(values) is ndarray else as_arrays(values)[0]


def as_arrays(*operands: Any, beside: object = None) -> list[ndarray]:
    """Upload host operands to the device of the others, or of `beside`."""
    found = [x if type(x) is ndarray else already_on_device(x) for x in operands]
    context = common_context(*found, beside) or context_of(None)
    return [upload(x, context) if ours is None else ours for x, ours in zip(operands, found)]  # noqa: B905


def already_on_device(values: Any, dtype: DType | None = None) -> ndarray | None:
    """An array of another library's GPU array, or of nested lists that hold ours. Else None."""
    if is_on_host(values):
        return None
    if not isinstance(values, list | tuple):
        return borrow_if_on_gpu(values)
    placed: list[tuple[tuple[int, ...], ndarray]] = []
    outline = _with_stand_ins(values, (), placed)
    if not placed:
        return None
    context = common_context(*[array for _, array in placed])
    assert context is not None
    result = _filled_from_host(outline, context, dtype, placed)
    for position, array in placed:
        copy_into(result[(*position, ...)], array)
    return result


def _with_stand_ins(
    values: Any, position: tuple[int, ...], placed: list[tuple[tuple[int, ...], ndarray]]
) -> Any:
    """The nested lists with zeros that take no memory for our arrays, which go into `placed`."""
    if type(values) is ndarray:
        placed.append((position, values))
        return np.broadcast_to(np.zeros((), values.dtype), values.shape)
    if not isinstance(values, list | tuple) or len(position) > _DEEPEST:
        return values
    if is_on_host(values):
        return values
    return [_with_stand_ins(item, (*position, i), placed) for i, item in enumerate(values)]


def _filled_from_host(
    outline: list[Any],
    context: Context,
    dtype: DType | None,
    placed: list[tuple[tuple[int, ...], ndarray]],
) -> ndarray:
    """The new array, with whatever values the lists hold beside our arrays."""
    first = placed[0][1]
    if len(placed) == len(outline) and all(
        position == (i,) and array.shape == first.shape
        for i, (position, array) in enumerate(placed)
    ):
        common = np.result_type(*{array.dtype for _, array in placed}) if dtype is None else dtype
        return new_array(context, (len(placed), *first.shape), common)
    return upload(outline, context, dtype)


def order_in_memory(array: ndarray | HostArray) -> list[int]:
    """The axes from slowest to fastest."""
    strides = array.strides
    return sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))
