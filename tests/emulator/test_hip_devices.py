"""Devices that differ in one process: in wavefront size, in FP8 encoding and in vendor."""

import ctypes
import os
import tempfile
import warnings

import numpy as np
import pytest

import emulator
import gpuarray as ga
from emulator import amd

from .support import (
    HIP_LIGHT,
    WAVE64,
    WORK,
    assert_is_product,
    in_new_thread,
    named,
    on,
    whole_numbers,
)

BOTH_WAVES = amd((7, 2), "gfx942", "gfx1201")
PRECISIONS = ["auto", "fp16", "tf32", "fp8", "bf16"]


@on(BOTH_WAVES)
def test_each_device_gets_kernels_for_its_own_wavefront_and_target():
    with tempfile.TemporaryDirectory() as cache:
        os.environ["GPUARRAY_CACHE_DIR"] = cache
        for name, wave, target in [
            ("hip:0", 64, "gfx942:sramecc+:xnack+"),
            ("hip:1", 32, "gfx1201"),
        ]:
            assert ga.Device(name)._context.capabilities.warp_size == wave
            with emulator.recording() as calls:
                for length in [31, 33, 63, 65, 1000]:
                    values = whole_numbers(70, length)
                    for axis in [None, 0, 1]:
                        total = ga.asarray(values, device=name).sum(axis)
                        np.testing.assert_array_equal(total.get(), values.sum(axis))
            (options,) = {call.options for call in named(calls, {"hiprtcCompileProgram"})}
            assert {f"--offload-arch={target}", "-ffp-contract=off"} <= set(options.split())


@on(BOTH_WAVES)
def test_work_follows_its_operands_and_their_devices_encoding():
    warnings.simplefilter("ignore", ga.FallbackWarning)
    for index in [0, 1, 0]:
        a = ga.asarray(whole_numbers(16, 16), device=f"hip:{index}")
        with emulator.recording() as calls:
            results = [ga.matmul(a + 0, a, precision=precision) for precision in PRECISIONS]
        assert {call.device for call in named(calls, WORK | {"hipMalloc"})} == {index}
        (light,) = named(calls, {HIP_LIGHT})
        assert light.a_type == ["float8_e4m3fnuz", "float8_e4m3fn"][index]
        assert a.__dlpack_device__() == (10, index)
        for result in results:
            assert_is_product(result, a, a)


@on(BOTH_WAVES | {"cuda": True, "devices": 1})
def test_cuda_and_hip_devices_work_side_by_side():
    assert [str(device) for device in ga.devices()] == ["cuda:0", "hip:0", "hip:1", "cpu"]
    values = whole_numbers(16, 80)
    a = ga.asarray(values)
    for name in ["hip:0", "hip:1", "cuda:0", "hip:1"]:
        with ga.Stream(name):
            a = a.to_device(name) * 1
            assert_is_product(ga.matmul(a, a.T, precision="fp8"), a, a.T)
            np.testing.assert_array_equal(a.sum(1).get(), values.sum(1))
        assert str(ga.from_dlpack(a).device) == name
    with pytest.raises(ValueError, match="device"):
        a + ga.asarray(values, device="cuda:0")


@on(BOTH_WAVES | {"cuda": True, "devices": 1})
def test_a_stream_waits_for_the_other_vendors_event():
    ours, theirs = ga.Stream("cuda:0"), ga.Stream("hip:0")
    with theirs:
        ga.ones(4)
    event = theirs.record()
    ours.wait_event(event)
    ours.synchronize()
    assert event.done


@on(WAVE64)
def test_the_device_that_another_library_made_current_is_left_current():
    runtime, current = ctypes.CDLL("libamdhip64.so.6"), ctypes.c_int()

    def work_on_the_first():
        assert runtime.hipSetDevice(1) == 0
        with ga.Stream("hip:0") as stream:
            a = ga.asarray(whole_numbers(16, 16))
            for precision in PRECISIONS:
                assert_is_product(ga.matmul(a, a, precision=precision), a, a)
            stream.record().synchronize()
            for name in ["hipModuleLaunchKernel", "hipSetDevice"]:
                with emulator.failing(name, 999), pytest.raises(ga.DeviceError, match=name):
                    ga.evaluate(a + a)
            ga.memory.release()
        assert runtime.hipGetDevice(ctypes.byref(current)) == 0

    in_new_thread(work_on_the_first)
    assert current.value == 1


@on(amd((5, 7), "gfx90a"))
def test_dlpack_refuses_the_stream_numbers_that_only_cuda_has():
    for number in [1, 2]:
        with pytest.raises(ValueError, match="not a stream"):
            ga.ones(1).__dlpack__(stream=number)


def test_one_kernel_cache_serves_machines_that_differ(tmp_path):
    script = """
        import gpuarray as ga
        with emulator.recording() as calls:
            assert ga.asarray([1.0, 2.0]).astype("int32").get().tolist() == [1, 2]
        print(any(call.name == "hiprtcCompileProgram" for call in calls))
    """
    settings = {"GPUARRAY_CACHE_DIR": str(tmp_path)}
    machines = [WAVE64, amd((6, 4), "gfx90a"), amd((6, 3), "gfx942"), WAVE64]
    compiled = [
        emulator.run(script, env=settings, **machine).stdout.strip() for machine in machines
    ]
    assert compiled == ["True", "True", "True", "False"]
