"""The stand-ins through ctypes, with none of gpuarray in between."""

import ctypes

import ml_dtypes
import numpy as np

import emulator

NOT_READY = 600
NOT_SUPPORTED = 15
N, T, C = 0, 1, 2
COMPUTE_32F, COMPUTE_64F, COMPUTE_32I, COMPUTE_TF32 = 68, 70, 72, 77
BF16, E4M3, E5M2 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
E4M3_FNUZ, E5M2_FNUZ = ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2fnuz
DATA_TYPES = {
    np.dtype(np.float32): 0,
    np.dtype(np.float64): 1,
    np.dtype(np.float16): 2,
    np.dtype(np.int8): 3,
    np.dtype(np.complex64): 4,
    np.dtype(np.complex128): 5,
    np.dtype(np.int32): 10,
    np.dtype(BF16): 14,
    np.dtype(E4M3): 28,
    np.dtype(E5M2): 29,
    np.dtype(E4M3_FNUZ): 1000,
    np.dtype(E5M2_FNUZ): 1001,
}


def small_integers(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).integers(-4, 5, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def caught(text):
    """Whether exactly one rule was broken since the last look, with this text in its report."""
    violations = emulator.take_violations()
    print(violations)
    return len(violations) == 1 and text in violations[0]


def _as_argument(value):
    """Integers go as 64 bits, from which a callee reads as many as it wants."""
    if isinstance(value, int):
        return ctypes.c_longlong(value)
    if isinstance(value, np.ndarray):
        return value.ctypes
    return value


class Libraries:
    def __init__(self):
        files = emulator.installed().library_files()
        self.libraries = [ctypes.CDLL(file.name) for file in files.values()]

    def status(self, name, *arguments):
        library = next(library for library in self.libraries if hasattr(library, name))
        return getattr(library, name)(*map(_as_argument, arguments))

    def call(self, name, *arguments):
        status = self.status(name, *arguments)
        assert status == 0, (name, status, emulator.take_violations())

    def make(self, name, *arguments):
        """Calls a function that returns a handle through its first argument."""
        handle = ctypes.c_void_p()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle.value or 0


class Gpu(Libraries):
    def __init__(self):
        super().__init__()
        self.allocations = []
        self.call("cuInit", 0)

    def use(self, device):
        self.call("cuCtxSetCurrent", self.make("cuDevicePrimaryCtxRetain", device))

    def allocate(self, size):
        self.allocations.append(self.make("cuMemAlloc_v2", size))
        return self.allocations[-1]

    def free(self, address):
        self.allocations.remove(address)
        self.call("cuMemFree_v2", address)

    def upload(self, array, stream=0):
        array = np.ascontiguousarray(array)
        address = self.allocate(array.nbytes)
        self.call("cuMemcpyHtoDAsync_v2", address, array, array.nbytes, stream)
        return address

    def download(self, address, shape, dtype, stream=0):
        array = np.empty(shape, dtype)
        self.call("cuMemcpyDtoHAsync_v2", array, address, array.nbytes, stream)
        return array

    def stream(self):
        return self.make("cuStreamCreate", 1)

    def event(self, stream):
        event = self.make("cuEventCreate", 0)
        self.call("cuEventRecord", event, stream)
        return event

    def compile(self, source, target="sm_90"):
        """The status, the log, and the image if there is one."""
        program = self.make("nvrtcCreateProgram", source.encode(), b"test.cu", 0, None, None)
        options = (ctypes.c_char_p * 1)(f"--gpu-architecture={target}".encode())
        status = self.status("nvrtcCompileProgram", program, 1, options)
        log = self._fetch(program, "ProgramLog").decode()
        kind = "CUBIN" if target.startswith("sm_") else "PTX"
        image = self._fetch(program, kind) if status == 0 else None
        self.call("nvrtcDestroyProgram", ctypes.byref(ctypes.c_void_p(program)))
        return status, log, image

    def _fetch(self, program, kind):
        size = ctypes.c_size_t()
        self.call(f"nvrtcGet{kind}Size", program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        self.call(f"nvrtcGet{kind}", program, buffer)
        return buffer.raw

    def kernel(self, body, parameters="int* out", before=""):
        status, log, image = self.compile(
            f'{before} extern "C" __global__ void __launch_bounds__(256) test({parameters}) '
            f"{{ const int t = threadIdx.x; {body} }}"
        )
        assert status == 0, log
        return self.make("cuModuleGetFunction", self.make("cuModuleLoadData", image), b"test")

    def launch(self, kernel, *values, grid=(1, 1, 1), block=(64, 1, 1), stream=0):
        """Returns the status. An integer among the values is a pointer."""
        values = [ctypes.c_void_p(value) if isinstance(value, int) else value for value in values]
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        return self.status("cuLaunchKernel", kernel, *grid, *block, 0, stream, pointers, None)
