"""Evenly spaced values, made on the device."""

import math
from typing import Any

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.bounds import note_range
from gpuarray._core.element import scalar
from gpuarray._core.launch import common_context, launch
from gpuarray._core.transfer import download, upload
from gpuarray._devices import Device, context_of
from gpuarray._kernels.specs import THREADS, RangeSpec
from gpuarray._runtime.dtypes import INT64, INTEGERS, REAL_FLOATS, DType, supported

__all__ = ["arange"]

_EACH_THREAD = 8
_LIMITS = {dtype: (np.iinfo(dtype).min, np.iinfo(dtype).max) for dtype in INTEGERS}


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: Any = None,
    *,
    device: Device | str | None = None,
) -> ndarray:
    """NumPy's values: the first two are rounded to the dtype, and their difference repeats."""
    if type(start) is int and stop is step is dtype is None and 0 < start < 2**53:
        result = _launched(new_array(context_of(device), start, INT64), 0, 1)
        return note_range(result, 0, start - 1, distinct=True)
    context = (device is None and common_context(start, stop, step)) or context_of(device)
    if stop is None:
        start, stop = 0, start
    if stop is None:
        raise TypeError("arange() requires stop to be specified.")
    bounds = [_number(0 if start is None else start), _number(stop)]
    start, stop, step = *bounds, _number(1 if step is None else step)
    dtype = _common_type(start, stop, step) if dtype is None else supported(dtype)
    if dtype not in INTEGERS and dtype not in REAL_FLOATS:
        return upload(np.arange(start, stop, step, dtype=dtype), context)  # bool or complex

    count = _length(start, stop, step)
    result = new_array(context, count, dtype)
    if count:
        first = _word(start, dtype)
        _launched(result, first, _word(start + step, dtype) if count > 1 else first)
        if dtype in INTEGERS:
            _note_integers(result, int(start), int(start + step) if count > 1 else int(start) + 1)
    return result


def _launched(result: ndarray, first: int, second: int) -> ndarray:
    count, kernel = result.size, result._context.kernel(RangeSpec(result.dtype))
    blocks = ceiling_divide(count, THREADS * _EACH_THREAD)
    launch(kernel, blocks, result, (result, count, first, second))
    return result


def _note_integers(result: ndarray, first: int, second: int) -> None:
    last = first + (result.size - 1) * (second - first)
    least, most = _LIMITS[result.dtype]
    if least <= first <= most and least <= last <= most:
        note_range(result, min(first, last), max(first, last), first != second)


def _number(value: Any) -> Any:
    return download(value)[()] if type(value) is ndarray else value


def _common_type(*numbers: Any) -> DType:
    if all(type(number) is int and abs(number) < 2**63 for number in numbers):
        return INT64
    return supported(np.result_type(INT64, *[np.asarray(number).dtype for number in numbers]))


def _length(start: Any, stop: Any, step: Any) -> int:
    span = stop - start
    steps = float(span / step)
    if math.isnan(steps):
        raise ValueError("arange: cannot compute length")
    if steps == 0 and span != 0:  # the quotient underflowed, but its sign is left
        return int(math.copysign(1, steps) > 0)
    if abs(steps) >= 2**63:
        raise ValueError("Maximum allowed size exceeded")
    return max(math.ceil(steps), 0)


def _word(value: Any, dtype: DType) -> int:
    return scalar(int(value) if dtype in INTEGERS else value, dtype).slot[0]
