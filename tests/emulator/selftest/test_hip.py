"""The rules that are AMD's own. Those of memory, streams and products are shared with CUDA."""

import ctypes

import numpy as np
import pytest

import emulator
from emulator import amd
from emulator.support import machine_id, on

from .amd import Amd
from .gpu import Gpu, caught

OLD, NEW = (151, 151), (0, 2)  # float32 as a data type and as a compute type
INVALID_VALUE, INTERNAL_ERROR, NOT_SUPPORTED, INVALID_ENUM = 3, 6, 7, 10
BOTH_WAVES = amd((7, 2), "gfx942", "gfx1201")


@pytest.mark.parametrize(
    ("machine", "takes", "others"),
    [
        (amd((5, 7), "gfx90a"), {"hipblasGemmEx": OLD}, []),
        (
            amd((6, 0), "gfx90a"),
            {"hipblasGemmEx": OLD, "hipblasGemmEx_v2": NEW},
            ["hipGetDevicePropertiesR0600"],
        ),
        (BOTH_WAVES, {"hipblasGemmEx": NEW}, ["hipGetDevicePropertiesR0600", "hipblasSetMathMode"]),
    ],
    ids=machine_id,
)
@on()
def test_each_release_has_its_own_symbols_and_types(machine, takes, others):
    gpu = Amd()
    for name in ["hipblasGemmEx_v2", "hipGetDevicePropertiesR0600", "hipblasSetMathMode"]:
        assert gpu.has(name) == (name in [*takes, *others]), name
    handle = gpu.make("hipblasCreate")
    for name, types in takes.items():
        assert gpu.square(name, handle, 3, *types) == (0, 9)
        assert gpu.square(name, handle, 3, *(NEW if types == OLD else OLD)) == (INVALID_ENUM, 0)
        assert caught("is not a hip")
        assert gpu.square(name, handle, 3, *types, operation=0) == (INVALID_ENUM, 0)
        assert caught("0 is not an operation")


@on(BOTH_WAVES)
def test_tf32_is_a_math_mode_that_only_gfx942_heeds():
    gpu, value = Amd(), 1 + 2.0**-12
    for device, square in enumerate([1, np.float32(value**2)]):
        gpu.call("hipSetDevice", device)
        handle = gpu.make("hipblasCreate")
        fast_tf32 = 6
        assert gpu.square("hipblasGemmEx", handle, value, 0, fast_tf32) == (NOT_SUPPORTED, 0)
        gpu.call("hipblasSetMathMode", handle, 1)
        assert gpu.square("hipblasGemmEx", handle, value, *NEW) == (0, square)
    assert gpu.status("hipblasSetMathMode", handle, 16) == INVALID_ENUM
    assert caught("16 is not a math mode")


@on(BOTH_WAVES)
def test_an_error_that_was_not_cleared_spoils_a_product():
    gpu = Amd()
    handle = gpu.make("hipblasCreate")
    assert gpu.status("hipMalloc", ctypes.byref(ctypes.c_void_p()), 1 << 40) == 2
    assert gpu.square("hipblasGemmEx", handle, 3, *NEW) == (INTERNAL_ERROR, 0)
    assert caught("never cleared")
    assert gpu.status("hipGetLastError") == 2
    assert gpu.square("hipblasGemmEx", handle, 3, *NEW) == (0, 9)


@on(BOTH_WAVES)
def test_one_kernel_runs_with_each_devices_wavefront():
    gpu = Amd()
    body = "out[threadIdx.x] = __shfl_down(int(threadIdx.x), 16) + 1000 * warpSize;"
    for device, (target, expected) in enumerate([("gfx942", 64036), ("gfx1201", 32020)]):
        gpu.call("hipSetDevice", device)
        out = gpu.make("hipMalloc", 256)
        assert gpu.launch(gpu.compile(body, target), out) == 0
        assert gpu.download(out, 64, np.int32)[20] == expected
    assert gpu.launch(gpu.compile(body, target), out, blocks=2**26) != 0
    assert caught("do not fit in 32 bits")


@on(BOTH_WAVES | {"cuda": True})
def test_code_is_for_one_vendor_and_one_architecture():
    gpu, module = Amd(), ctypes.byref(ctypes.c_void_p())
    for target, status in [("gfx942", 0), ("gfx90a", 209), ("gfx942:xnack-", 209)]:
        assert gpu.status("hipModuleLoadData", module, gpu.compile("", target)) == status
    # Even where nothing calls it, and the rest of the kernel is already compiled.
    unused = "__device__ __forceinline__ int unused() {{ return {}; }}"
    assert gpu.compile("", "gfx942", unused.format("__shfl_down_sync(~0u, 1, 1)")) is None
    hip_only = unused.format("__shfl_down(1, 1)")
    assert gpu.compile("", "gfx942", hip_only) is not None
    status, log, _ = Gpu().compile(f'{hip_only} extern "C" __global__ void test(int* out) {{}}')
    assert status != 0 and "__shfl_down" in log


@on(BOTH_WAVES)
def test_kernels_that_differ_in_a_function_they_call_are_not_shared():
    gpu = Amd()
    out = gpu.make("hipMalloc", 4)
    for number in [1, 2]:
        inner = f"__device__ __forceinline__ int inner() {{ return {number}; }}\n"
        outer = "__device__ __forceinline__ int outer() { return inner(); }\n"
        assert gpu.launch(gpu.compile("*out = outer();", "gfx942", inner + outer), out) == 0
        assert gpu.download(out, 1, np.int32) == [number]


@pytest.mark.parametrize(
    ("machine", "abis"),
    [
        (amd((6, 4), "gfx942"), {"hipblasGemmEx": (160, 162, 162), "hipblasGemmEx_v2": (3, 10, 9)}),
        (amd((7, 2), "gfx1201"), {"hipblasGemmEx": (3, 10, 9)}),
    ],
    ids=machine_id,
)
@on()
def test_int8_products_on_each_abi(machine, abis):
    gpu = Amd()
    handle, a = gpu.make("hipblasCreate"), gpu.upload(np.int8([-128, 127, 3]))
    for name, (int8, int32, compute) in abis.items():
        c = gpu.upload(np.int32([5]))
        inputs = (handle, 112, 111, 1, 1, 3, np.int32([2]), *(a, int8, 3) * 2, np.int32([-1]))
        gpu.call(name, *inputs, c, int32, 1, compute, 160)
        assert gpu.download(c, 1, np.int32) == [2 * (128**2 + 127**2 + 9) - 5]
        in_float32 = OLD[1] if int8 == 160 else NEW[1]
        assert gpu.status(name, *inputs, c, int32, 1, in_float32, 160) == NOT_SUPPORTED


def test_hipblaslt_ends_a_process_that_has_no_device():
    script = "from emulator.selftest.amd import Amd; Amd().make('hipblasLtCreate')"
    result = emulator.run(script, check=False, **amd((7, 2)))
    assert result.returncode == 1
    assert result.stderr.startswith("hipblasLtCreate")
