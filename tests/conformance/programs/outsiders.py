"""Stand-ins for another library, which holds an array's address and tells us of nothing it does."""

import ctypes
from types import SimpleNamespace

import numpy as np

import gpuarray as ga
from gpuarray._runtime.backend import DEFAULT_STREAM

_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def change(values):
    values[...] = ~values if values.dtype == bool else values + 1


class HostOutsider:
    """What the other one means, for NumPy."""

    def __init__(self, array, protocol):
        self.values = array[...]

    def lend(self):
        return self.values[...]

    def read(self):
        return self.values.copy()

    def change(self):
        change(self.values)


class Outsider:
    """It waits for the device through the backend, which knows nothing of pending work."""

    def __init__(self, array, protocol):
        self.backend, self.interface = array._context.backend, None
        if protocol == "interface" and array.device.kind != "cpu":
            self.interface = array.__cuda_array_interface__
            self.address = self.interface["data"][0]
        else:
            self.capsule = array.__dlpack__()
            self.address = ctypes.c_size_t.from_address(
                _pointer_in(self.capsule, b"dltensor")
            ).value
        self.array = array[...]

    def lend(self):
        if self.interface is None:
            return ga.from_dlpack(self)
        return ga.asarray(SimpleNamespace(__cuda_array_interface__=self.interface, owner=self))

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def read(self):
        return self._download()[0]

    def change(self):
        values, memory, address = self._download()
        change(values)
        self.backend.upload(address, memory.ctypes.data, memory.size, DEFAULT_STREAM)
        self.backend.synchronize()

    def _download(self):
        """The values, all the bytes from the lowest of them to the highest, and their address."""
        shape, strides, dtype = self.array.shape, self.array.strides, self.array.dtype
        reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
        before = -sum(reach for reach in reaches if reach < 0)
        memory = np.empty(sum(map(abs, reaches)) + dtype.itemsize, np.uint8)
        address = self.address - before
        self.backend.synchronize()
        self.backend.download(memory.ctypes.data, address, memory.size, DEFAULT_STREAM)
        return np.ndarray(shape, dtype, memory, before, strides), memory, address
