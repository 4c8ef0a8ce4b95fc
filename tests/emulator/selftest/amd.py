"""The HIP stand-ins through ctypes. Their tests run in processes of their own."""

import ctypes

import numpy as np

from .gpu import Libraries


class Amd(Libraries):
    def has(self, name):
        return any(hasattr(library, name) for library in self.libraries)

    def upload(self, array):
        array = np.ascontiguousarray(array)
        address = self.make("hipMalloc", array.nbytes)
        self.call("hipMemcpyHtoDAsync", address, array, array.nbytes, 0)
        return address

    def download(self, address, count, dtype):
        array = np.empty(count, dtype)
        self.call("hipMemcpyDtoHAsync", array, address, array.nbytes, 0)
        return array.tolist()

    def compile(self, body, target, before=""):
        """The code object, or None if it does not compile."""
        source = f'{before} extern "C" __global__ void test(int* out) {{ {body} }}'
        program = self.make("hiprtcCreateProgram", source.encode(), b"test", 0, None, None)
        options = (ctypes.c_char_p * 1)(f"--offload-arch={target}".encode())
        if self.status("hiprtcCompileProgram", program, 1, options) != 0:
            return None
        size = ctypes.c_size_t()
        self.call("hiprtcGetCodeSize", program, ctypes.byref(size))
        code = ctypes.create_string_buffer(size.value)
        self.call("hiprtcGetCode", program, code)
        return code

    def launch(self, code, out, blocks=1):
        """Returns the status."""
        kernel = self.make("hipModuleGetFunction", self.make("hipModuleLoadData", code), b"test")
        pointer = ctypes.c_void_p(out)
        parameters = (ctypes.c_void_p * 1)(ctypes.addressof(pointer))
        geometry = (blocks, 1, 1, 64, 1, 1)
        return self.status("hipModuleLaunchKernel", kernel, *geometry, 0, 0, parameters, None)

    def square(self, name, handle, value, data_type, compute, operation=111):
        """The status and the result of a float32 product of two 1 by 1 matrices."""
        a, c = self.upload(np.float32([value])), self.upload(np.float32([0]))
        status = self.status(
            name,
            *(handle, operation, operation, 1, 1, 1, np.float32([1])),
            *(a, data_type, 1) * 2,
            *(np.float32([0]), c, data_type, 1, compute, 160),
        )
        return status, self.download(c, 1, np.float32)[0]
