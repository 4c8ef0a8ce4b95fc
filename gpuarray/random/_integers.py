"""Integers between bounds, for every integer type."""

from typing import Any

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._kernels.random_specs import Sampler
from gpuarray._runtime.dtypes import BOOL, INT64, INTEGERS, DType
from gpuarray.random._draws import fill_integers, sample
from gpuarray.random._parameters import context_for, refuse, result_shape, returned
from gpuarray.random._philox import Philox
from gpuarray.random._single import single_integer

_OBJECT = np.dtype(object)
_RANGES = {dtype: (np.iinfo(dtype).min, np.iinfo(dtype).max) for dtype in INTEGERS} | {BOOL: (0, 1)}


def integers(bits: Philox, low: Any, high: Any, size: Any, dtype: Any, endpoint: bool) -> Any:
    """With no size, NumPy gives a Python number just where `dtype` is one of Python's types."""
    as_number = size is None and (dtype is int or dtype is bool)
    dtype, endpoint = _checked_type(dtype), bool(endpoint)
    low, high = (0, low) if high is None else (low, high)
    least, most = _RANGES[dtype]
    if type(low) is type(high) is int and size is not None and least <= low < high <= most:
        out = new_array(context_for(), size, dtype)
        return fill_integers(bits, out, low, high - low + endpoint)
    low, high = _bound(low), _bound(high)
    if size is not None and 0 in (shape := result_shape(size)):
        return new_array(context_for(low, high), shape, dtype)
    shape = result_shape(size, low, high)

    complaint = "low > high" if endpoint else "low >= high"
    if getattr(high, "dtype", None) == _OBJECT and not endpoint:
        high, endpoint = high - 1, True  # 2**64 fits no type
    low, high = _typed(low, dtype), _typed(high, dtype)
    outside = (low < least) | (high > most + (not endpoint))
    wrong = outside | (low > high if endpoint else low >= high)
    if wrong is not False and (wrong is True or wrong.any()):
        refuse(outside, f"low or high is out of bounds for {dtype}")
        raise ValueError(complaint)

    are_numbers = type(low) is int and type(high) is int
    if as_number and are_numbers and dtype == INT64:
        return low + single_integer(bits, high - low + endpoint)
    out = new_array(context_for(low, high), shape, dtype)
    if are_numbers:
        fill_integers(bits, out, low, high - low + endpoint)
    else:
        wide = out if dtype == INT64 else new_array(out._context, out.shape, INT64)
        bounds = [x if type(x) is int else x.astype(INT64, copy=False) for x in (low, high)]
        sample(bits, wide, Sampler.INTEGERS, [*bounds, int(endpoint)])
        out = wide.astype(dtype, copy=False)
    if as_number:
        return returned(out, size)
    return out._as_result() if size is None else out


def _checked_type(dtype: Any) -> DType:
    asked: DType = np.dtype(dtype)
    if not asked.isnative:
        raise ValueError("Providing a dtype with a non-native byteorder is not supported")
    if asked not in _RANGES:
        raise TypeError(f"Unsupported dtype {asked!r} for integers")
    return asked


def _bound(value: Any) -> Any:
    """An int, or an array of integers or of ints. Like NumPy, this truncates floats."""
    if type(value) is int:
        return value
    if type(value) is ndarray:
        # The bounds have to be checked, and one value is the least that can be waited for.
        if value.ndim == 0:
            return int(value)
        return value if value.dtype in INTEGERS else value.astype(INT64)
    array = np.asarray(value)
    if array.ndim == 0:
        return int(array)
    if array.dtype in INTEGERS:
        return array
    # A list of both small integers and those past int64 would have become floats.
    return np.frompyfunc(int, 1, 1)(np.asarray(value, object))


def _typed(bound: Any, dtype: DType) -> Any:
    """An array of Python's ints as one that a device can hold."""
    if type(bound) is int or bound.dtype != _OBJECT:
        return bound
    least, most = _RANGES[dtype]
    refuse((bound < least) | (bound > most), f"low or high is out of bounds for {dtype}")
    return bound.astype(dtype)
