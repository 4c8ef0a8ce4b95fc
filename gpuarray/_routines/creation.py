"""Making arrays, and bringing them back to the host."""

import operator
from typing import Any

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.element import scalar
from gpuarray._core.elementwise import evaluate_into
from gpuarray._core.launch import clear
from gpuarray._core.transfer import already_on_device, download, upload
from gpuarray._core.views import as_shape
from gpuarray._devices import Device, context_of
from gpuarray._kernels.specs import Expression
from gpuarray._routines.copying import assign, axis_order, cast, checked_order, to_device
from gpuarray._runtime.dtypes import FLOAT32, FLOAT64, NAMES, HostArray, supported

__all__ = [
    "array",
    "asanyarray",
    "asarray",
    "ascontiguousarray",
    "asfortranarray",
    "asnumpy",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "identity",
    "ones",
    "ones_like",
    "require",
    "zeros",
    "zeros_like",
]

_CONSTANTS = {dtype: Expression((dtype,)) for dtype in NAMES}
_Device = Device | str | None
_REQUIREMENTS = {
    key: name[0]
    for name in ("C_CONTIGUOUS", "F_CONTIGUOUS", "ALIGNED", "WRITEABLE", "OWNDATA", "ENSUREARRAY")
    for key in (name, name[0])
} | {"CONTIGUOUS": "C", "FORTRAN": "F"}


def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    device: _Device = None,
) -> ndarray:
    """An array of the given values. One of ours stays on its device unless `device` is given."""
    dtype, order = None if dtype is None else supported(dtype), checked_order(order, "K")
    copy = _checked_copy(copy)
    if order == "A" and not copy:
        order = "K"  # any layout will do, which is not so for `astype`
    if type(object) is not ndarray and (found := already_on_device(object, dtype)) is not None:
        if isinstance(object, list | tuple):
            if copy is False:
                raise ValueError("unable to avoid a copy: the arrays of a list must be joined")
            copy = None
        object = found
    if type(object) is ndarray:
        result = object if device is None else to_device(object, device)
        needs_copy = result is object and (copy is True or object._is_value)
        result = cast(result, result.dtype if dtype is None else dtype, order, "unsafe", needs_copy)
        if copy is False and result is not object:
            raise ValueError("unable to avoid a copy while creating an array as requested")
    elif copy is False:
        raise ValueError("unable to avoid a copy: values from the host must be uploaded")
    else:
        plain = np.asarray(object) if isinstance(object, np.ndarray) else object  # less any mask
        result = upload(plain, context_of(device), dtype, order)
    if result.ndim < ndmin:
        result = result.reshape((1,) * (ndmin - result.ndim) + result.shape)
    return result


def _checked_copy(copy: Any) -> bool | None:
    if isinstance(copy, str):
        raise ValueError(f"copy must be True, False or None, not {copy!r}")
    return None if copy is None else bool(copy)


def asarray(
    a: Any,
    dtype: Any = None,
    order: str | None = None,
    *,
    device: _Device = None,
    copy: bool | None = None,
) -> ndarray:
    """Like `array`, but copying only when needed."""
    return array(a, dtype, copy=copy, order=order, device=device)


def asanyarray(
    a: Any,
    dtype: Any = None,
    order: str | None = None,
    *,
    device: _Device = None,
    copy: bool | None = None,
) -> ndarray:
    """The same as `asarray`, since ndarray has no subclasses."""
    return asarray(a, dtype, order, device=device, copy=copy)


def require(a: Any, dtype: Any = None, requirements: Any = None) -> ndarray:
    try:
        wanted = {_REQUIREMENTS[name.upper()] for name in requirements or ()}
    except KeyError as error:
        raise KeyError(f"unknown requirement {error}; valid: {', '.join(_REQUIREMENTS)}") from None
    if {"C", "F"} <= wanted:
        raise ValueError('Cannot specify both "C" and "F" order')
    order = "C" if "C" in wanted else "F" if "F" in wanted else "A"
    result = asarray(a, dtype, None if order == "A" else order)
    return result if all(result.flags[key] for key in wanted & {"W", "O"}) else result.copy(order)


def ascontiguousarray(a: Any, dtype: Any = None) -> ndarray:
    return array(a, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(a: Any, dtype: Any = None) -> ndarray:
    return array(a, dtype, copy=None, order="F", ndmin=1)


def asnumpy(a: Any) -> HostArray:
    """The values as a NumPy array, after waiting for them."""
    return download(a) if type(a) is ndarray else np.asarray(a)


def empty(shape: Any, dtype: Any = None, order: str = "C", *, device: _Device = None) -> ndarray:
    if order == "C":
        return new_array(context_of(device), shape, dtype)
    if (order := checked_order(order, "C")) not in "CF":
        raise ValueError("only 'C' or 'F' order is permitted")
    axes = range(len(as_shape(shape)))[::-1] if order == "F" else None
    return new_array(context_of(device), shape, dtype, axes)


def zeros(shape: Any, dtype: Any = None, order: str = "C", *, device: _Device = None) -> ndarray:
    return _cleared(empty(shape, dtype, order, device=device))


def ones(shape: Any, dtype: Any = None, order: str = "C", *, device: _Device = None) -> ndarray:
    return _filled(empty(shape, dtype, order, device=device), 1)


def full(
    shape: Any, fill_value: Any, dtype: Any = None, order: str = "C", *, device: _Device = None
) -> ndarray:
    if type(fill_value) is float:
        return _filled(empty(shape, dtype, order, device=device), fill_value)
    given = _on_either_side(fill_value)
    if type(given) is ndarray:
        fill_value, device = given, given.device if device is None else device
    dtype = given.dtype if dtype is None else dtype
    return _filled(empty(shape, dtype, order, device=device), fill_value)


def empty_like(
    prototype: Any,
    /,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: _Device = None,
) -> ndarray:
    prototype = _on_either_side(prototype)
    beside = type(prototype) is ndarray and device is None
    context = prototype._context if beside else context_of(device)
    shape = prototype.shape if shape is None else as_shape(shape)
    axes = axis_order(prototype, checked_order(order, "K"), len(shape))
    return new_array(context, shape, prototype.dtype if dtype is None else dtype, axes)


def zeros_like(
    a: Any,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: _Device = None,
) -> ndarray:
    return _cleared(empty_like(a, dtype, order, subok, shape, device=device))


def ones_like(
    a: Any,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: _Device = None,
) -> ndarray:
    return full_like(a, 1, dtype, order, subok, shape, device=device)


def full_like(
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: _Device = None,
) -> ndarray:
    return _filled(empty_like(a, dtype, order, subok, shape, device=device), fill_value)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: Any = float,
    order: str = "C",
    *,
    device: _Device = None,
) -> ndarray:
    result = zeros((N, N if M is None else M), dtype, order, device=device)
    k = operator.index(k)
    corner = result[max(-k, 0) :, max(k, 0) :] if k else result
    _filled(corner._view((min(corner.shape),), (sum(corner.strides),)), 1)
    return result


def identity(n: int, dtype: Any = None, *, device: _Device = None) -> ndarray:
    return eye(n, dtype=dtype, device=device)


def _on_either_side(values: Any) -> ndarray | HostArray:
    """An array of `values`, on a device if they are on one, and otherwise on the host."""
    found = values if type(values) is ndarray else already_on_device(values)
    return np.asarray(values) if found is None else found


def _cleared(result: ndarray) -> ndarray:
    clear(result)
    return result


def _filled(result: ndarray, value: Any) -> ndarray:
    dtype = result.dtype
    if type(value) is int or (type(value) is float and (dtype is FLOAT64 or dtype is FLOAT32)):
        evaluate_into(result, _CONSTANTS[dtype], scalar(value, dtype))
        return result
    # Unlike assignment, NumPy's `full` casts what the type cannot hold, but for a Python int.
    is_cast = isinstance(value, float | complex | list | tuple)
    assign(result, _on_either_side(value) if is_cast else value)
    return result
