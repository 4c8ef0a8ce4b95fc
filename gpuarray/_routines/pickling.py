"""Pickles. They name this module and its two `restore` functions, so those never change."""

from typing import Any

from gpuarray._core.array import ndarray
from gpuarray._core.transfer import download, upload
from gpuarray._devices import adopted_device, context_of
from gpuarray._quant.array import QuantizedArray
from gpuarray._quant.host import HostForm, from_host, to_host
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import HostArray
from gpuarray._runtime.errors import DeviceError


def reduce_array(a: ndarray) -> tuple[Any, ...]:
    return restore_array, (download(a), str(a.device), a._is_value)


def restore_array(values: HostArray, device: str, is_value: bool) -> ndarray:
    array = upload(values, _context(device))
    return array._as_result() if is_value else array


def reduce_quantized(a: QuantizedArray) -> tuple[Any, ...]:
    return restore_quantized, (to_host(a)._asdict(), str(a.device))


def restore_quantized(fields: dict[str, Any], device: str) -> QuantizedArray:
    context = _context(device)
    try:
        return from_host(HostForm(**fields), context)
    except (TypeError, ValueError) as error:
        raise ValueError(f"cannot unpickle a quantized array: {error}") from None


def _context(device: str) -> Context:
    """The device that the array was on, or where there is none such, the default one."""
    try:
        return context_of(adopted_device() or device)
    except (DeviceError, ValueError):
        return context_of(None)
