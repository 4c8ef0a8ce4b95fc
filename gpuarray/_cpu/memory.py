"""Host memory, given by address, seen as NumPy arrays."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from gpuarray._runtime.dtypes import DType, HostArray

Fetch = Callable[[int, int], int]  # brings so many bytes at an address to the host, and says where
_redirection: ContextVar[Fetch | None] = ContextVar("gpuarray redirection", default=None)


def array_at(
    address: int, dtype: DType, shape: Sequence[int] = (), strides: Sequence[int] = ()
) -> HostArray:
    if 0 in shape:
        return np.empty(shape, dtype)
    reach = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    below = -sum(distance for distance in reach if distance < 0)
    nbytes = sum(map(abs, reach)) + dtype.itemsize
    fetch = _redirection.get()
    start = address - below if fetch is None else fetch(address - below, nbytes)
    return np.ndarray(shape, dtype, bytes_at(start, nbytes), below, strides)


def bytes_at(address: int, nbytes: int) -> memoryview:
    view: memoryview = _memory_view(address, nbytes, _WRITABLE)
    return view


@contextmanager
def redirected(fetch: Fetch) -> Iterator[None]:
    """Inside, `array_at` takes another device's addresses."""
    token = _redirection.set(fetch)
    try:
        yield
    finally:
        _redirection.reset(token)


_WRITABLE = 0x200  # PyBUF_WRITE
_memory_view = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)
