"""Sharing memory with other libraries' arrays, through DLPack or the array interface for GPUs."""

from typing import Any

import numpy as np

from gpuarray._core import dlpack
from gpuarray._core.array import ndarray
from gpuarray._core.launch import address_to_write
from gpuarray._core.moving import follow
from gpuarray._devices import context_for_address, context_for_dlpack
from gpuarray._runtime.backend import DEFAULT_STREAM
from gpuarray._runtime.dtypes import supported

_DLPACK_HOST = (1, 3, 11)  # ordinary memory, and each vendor's pinned memory


def borrow_if_on_gpu(x: Any) -> ndarray | None:
    """An array sharing the memory of another library's GPU array; None for anything else."""
    if hasattr(type(x), "__dlpack_device__"):
        return None if int(x.__dlpack_device__()[0]) in _DLPACK_HOST else borrow(x)
    interface = getattr(x, "__cuda_array_interface__", None)
    return None if interface is None else _from_interface(interface, x)


def borrow(x: Any) -> ndarray:
    kind, index = x.__dlpack_device__()
    context = context_for_dlpack((int(kind), int(index)))
    # The producer makes this stream wait for its own work.
    default = context.capabilities.dlpack_default_stream
    stream = None if default is None else context.queue().stream or default
    try:
        capsule = x.__dlpack__(stream=stream, max_version=dlpack.VERSION)
    except TypeError:
        capsule = x.__dlpack__(stream=stream)  # a producer from before DLPack had versions
    return dlpack.from_capsule(capsule)


def _from_interface(interface: dict[str, Any], owner: object) -> ndarray:
    if interface.get("mask") is not None:
        raise BufferError("a masked array cannot be shared")
    if not np.dtype(interface["typestr"]).isnative:
        raise BufferError("a big-endian array cannot be shared")
    dtype, (address, read_only) = supported(interface["typestr"]), interface["data"]
    context = context_for_address(address)
    if (stream := interface.get("stream")) == 0:
        raise BufferError("stream 0 is ambiguous, so the array interface forbids it")
    if stream is not None:
        follow(context.queue(), context.backend, DEFAULT_STREAM if stream == 1 else stream)
    shape, strides = tuple(interface["shape"]), interface.get("strides")
    return dlpack.from_address(context, address, dtype, shape, strides, not read_only, owner)


def interface_of(a: ndarray) -> dict[str, Any]:
    """Version 3 of the array interface. AttributeError where it cannot describe the array."""
    context = a._context
    default = context.capabilities.dlpack_default_stream
    if default is None:
        raise AttributeError(f"an array on {a.device} has no __cuda_array_interface__")
    if a.dtype.kind not in "biufc" or a.dtype.isbuiltin == 2:
        raise AttributeError(f"__cuda_array_interface__ has no {a.dtype}; use DLPack")
    address_to_write(a)  # so that the caller's stream comes after all of our work on it
    stream = context.queue().stream or default or None
    if stream is None:  # this vendor's default stream has no number here
        context.backend.synchronize_stream(DEFAULT_STREAM)
    address = dlpack.hand_over(a, -1)
    return {
        "version": 3,
        "shape": a.shape,
        "typestr": a.dtype.str,
        "strides": None if a.flags.c_contiguous else a.strides,
        # Some consumers refuse a read-only array, and a value is one only by convention.
        "data": (address if a.size else 0, not (a.flags.writeable or a._is_value)),
        "stream": stream,
    }
