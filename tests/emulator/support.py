"""What the tests of gpuarray on the emulator share."""

import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import emulator
import gpuarray as ga

GEMM, BATCHED, LIGHT = "cublasGemmEx", "cublasGemmStridedBatchedEx", "cublasLtMatmul"
HIP_LIGHT, HIP_HEURISTIC = "hipblasLtMatmul", "hipblasLtMatmulAlgoGetHeuristic"
HIP_GEMMS = {
    f"hipblasGemm{form}Ex{version}" for form in ("", "StridedBatched") for version in ("", "_v2")
}
PRODUCTS = {GEMM, BATCHED, LIGHT, HIP_LIGHT, *HIP_GEMMS}
DOWNLOADS = {"cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync"}
STREAM_WAITS = {"cuStreamSynchronize", "hipStreamSynchronize"}
WORK = {
    *PRODUCTS,
    *DOWNLOADS,
    *("cuLaunchKernel", "cuLaunchKernelEx", "cuMemcpyHtoDAsync_v2", "cuMemsetD8Async"),
    *("hipModuleLaunchKernel", "hipMemcpyHtoDAsync", "hipMemsetD8Async"),
}
HOST_WAITS = {
    *DOWNLOADS,
    *STREAM_WAITS,
    *("cuCtxSynchronize", "cuEventSynchronize", "cuMemFree_v2"),
    *("hipDeviceSynchronize", "hipEventSynchronize", "hipFree"),
}

CUDA_ERROR_OUT_OF_MEMORY = 2
CUBLAS_STATUS_ARCH_MISMATCH = 8
CUBLAS_STATUS_NOT_SUPPORTED = 15
HIPBLAS_STATUS_NOT_SUPPORTED = 7
HIPBLAS_STATUS_ARCH_MISMATCH = 8

WAVE64, WAVE32 = emulator.SETUPS["emulator-wave64"], emulator.SETUPS["emulator-wave32"]


def on(machine=None):
    """Runs a test in a process of its own, on this machine or else on its `machine` parameter."""

    def decorate(test):
        @functools.wraps(test)
        def run_elsewhere(**parameters):
            script = f"from {test.__module__} import {test.__name__} as test\n"
            emulator.run(
                f"{script}test.__wrapped__(**{parameters!r})", **machine or parameters["machine"]
            )

        return run_elsewhere

    return decorate


def machine_id(value):
    """Names an AMD machine in a test's id."""
    if not isinstance(value, dict) or "rocm" not in value:
        return None
    return "{}-rocm{}.{}".format("+".join(dict.fromkeys(value["amd_devices"])), *value["rocm"])


def whole_numbers(*shape, dtype=np.float32, seed=0):
    """Small enough that every type and precision mode multiplies them exactly."""
    return np.random.default_rng([seed, *shape]).integers(-2, 3, shape).astype(dtype)


def operand(*shape, dtype=np.float32, seed=0):
    return ga.asarray(whole_numbers(*shape, dtype=dtype, seed=seed))


def noise(*shape, dtype="float32"):
    return ga.asarray(np.random.default_rng(shape).standard_normal(shape).astype(dtype))


def assert_is_product(result, a, b):
    expected = a.get().astype(np.complex128) @ b.get().astype(np.complex128)
    np.testing.assert_array_equal(result.get().astype(np.complex128), expected)


def named(calls, names):
    return [call for call in calls if call.name in names]


def steady_calls(function):
    """A function's result and its vendor calls, once its kernels and handles exist."""
    function()
    with emulator.recording() as calls:
        result = function()
    return result, calls


def address_of(array):
    """Where a contiguous array lies, learned from the driver's side."""
    with emulator.recording() as calls:
        array.get()
    return min(download.address for download in named(calls, DOWNLOADS))


def handle_of(stream):
    with emulator.recording() as calls:
        stream.synchronize()
    (wait,) = named(calls, STREAM_WAITS)
    return wait.stream


def in_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()
