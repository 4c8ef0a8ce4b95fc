"""Checking a call, and posing it as stacks of matrices with the same leading axes."""

import mmap
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from gpuarray._core.array import ndarray
from gpuarray._core.axes import Axis, merged
from gpuarray._core.launch import common_context
from gpuarray._core.transfer import already_on_device, download
from gpuarray._devices import Device, context_of
from gpuarray._gemm.problem import Operand, pose
from gpuarray._out_of_core.copies import lies_by_columns, root_of
from gpuarray._quant.array import QuantizedArray
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import DType, HostArray, host_array, supported

_OVERLAP_EFFORT: Any = 10_000  # the stubs of NumPy 2.4 allow only -1 and 0


class Stacks(NamedTuple):
    """Views of three axes or more. An operand's stride is 0 where it is broadcast."""

    a: HostArray
    b: HostArray
    out: HostArray
    result: DType  # of the product, which `out` may not have


class Request(NamedTuple):
    stacks: Stacks
    out: HostArray
    contexts: list[Context]


def checked(a: Any, b: Any, out: Any, devices: Any) -> Request:
    a, b = _operand(a), _operand(b)
    contexts = _contexts(devices, common_context(a, b))
    left, right = (Operand(supported(x.dtype), x.shape, x.strides) for x in (a, b))
    problem = pose(left, right)
    if out is None:
        out = np.empty(problem.shape, problem.result)
    else:
        _check_output(out, problem.shape, problem.result)
        if any(type(x) is not ndarray and _overlaps(x, out) for x in (a, b)):
            raise ValueError("out shares memory or a file with an operand, which it would destroy")
    a, b = (download(x) if type(x) is ndarray else np.asarray(x) for x in (a, b))
    return Request(_as_stacks(a, b, np.asarray(out), problem.result), out, contexts)


def _operand(value: Any) -> Any:
    """Nothing large is read or copied."""
    if isinstance(value, QuantizedArray | str | os.PathLike):
        raise TypeError(
            f"matmul_out_of_core takes arrays, not {type(value).__name__}; "
            "open a file with numpy.load(path, mmap_mode='r')"
        )
    if isinstance(value, np.ma.MaskedArray):
        return host_array(value)
    if isinstance(value, np.ndarray | ndarray):
        return value
    return host_array(value) if (found := already_on_device(value)) is None else found


def _contexts(devices: Any, operands: Context | None) -> list[Context]:
    if devices is None:
        return [operands or context_of(None)]
    if isinstance(devices, str | Device) or not isinstance(devices, Iterable):
        devices = [devices]
    contexts = list(dict.fromkeys(context_of(Device(device)) for device in devices))
    if not contexts:
        raise ValueError("devices is empty; leave it out to use the default device")
    return contexts


def _check_output(out: Any, shape: tuple[int, ...], result: DType) -> None:
    if not isinstance(out, np.ndarray):
        kind = type(out)
        raise TypeError(f"out must be a NumPy array, not {kind.__module__}.{kind.__name__}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the product has {shape}")
    if not np.can_cast(result, supported(out.dtype), "same_kind"):
        raise TypeError(f"cannot cast the product from {result} to out's {out.dtype}")


def _overlaps(operand: HostArray, out: HostArray) -> bool:
    try:
        if np.shares_memory(operand, out, max_work=_OVERLAP_EFFORT):
            return True
    except np.exceptions.TooHardError:
        return True
    one, other = _place_in_file(operand), _place_in_file(out)
    if one is None or other is None or one.file != other.file:
        return False
    return one.start < other.end and other.start < one.end


class _Place(NamedTuple):
    file: tuple[int, int]
    start: int
    end: int


def _place_in_file(array: HostArray) -> _Place | None:
    """Two mappings of one file have different addresses."""
    root = root_of(array)
    if not (isinstance(root, np.memmap) and isinstance(root.base, mmap.mmap) and root.filename):
        return None
    try:
        status = os.stat(root.filename)
    except OSError:
        return None
    shift = root.offset - root.ctypes.data
    start, end = np.lib.array_utils.byte_bounds(array)
    return _Place((status.st_dev, status.st_ino), start + shift, end + shift)


def _as_stacks(a: HostArray, b: HostArray, out: HostArray, result: DType) -> Stacks:
    if b.ndim == 1:
        b, out = b[:, None], out[..., None]
    if a.ndim == 1:
        a, out = a[None], out[..., None, :]
    batch = out.shape[:-2]
    views = [*(np.broadcast_to(x, batch + x.shape[-2:]) for x in (a, b)), out]
    strides = zip(*(x.strides[:-2] for x in views), strict=True)
    sizes = [axis.size for axis in merged(map(Axis, batch, strides), 3)]
    a, b, out = (x.reshape(*sizes, *x.shape[-2:]) for x in views)
    if lies_by_columns(out):
        a, b, out = b.mT, a.mT, out.mT  # so that the result's rows are contiguous
    return Stacks(a, b, out, result)
