"""The emulator refuses another device's memory, streams, modules and handles."""

import ctypes

import numpy as np
import pytest

import emulator
import gpuarray as ga

from .support import WORK, assert_is_product, in_new_thread, named, operand, whole_numbers

PRECISIONS = ["auto", "native", "fp16", "tf32", "fp8", "bf16"]


def current_context():
    context = ctypes.c_void_p()
    assert ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context)) == 0
    return context.value


def test_both_are_listed():
    assert [str(device) for device in ga.devices()] == ["cuda:0", "cuda:1", "cpu"]
    with pytest.raises(ga.DeviceError, match="cuda:0, cuda:1"):
        ga.Device("cuda:2")


@pytest.mark.parametrize("precision", PRECISIONS)
def test_work_follows_its_operands_from_one_device_to_the_other(precision):
    for index in [0, 1, 0]:
        a = ga.asarray(whole_numbers(16, 16), device=f"cuda:{index}")
        with emulator.recording() as calls:
            result = ga.matmul(a + 0, a, precision=precision)
        assert {call.device for call in named(calls, WORK | {"cuMemAlloc_v2"})} == {index}
        assert_is_product(result, a, a)


def test_a_stream_of_one_device_leaves_work_on_the_other_alone():
    a = operand(8, 8)
    with ga.Stream("cuda:1"), emulator.recording() as calls:
        result = a @ a
    assert [(call.device, call.stream) for call in named(calls, WORK)] == [(0, 0)]
    assert_is_product(result, a, a)


@pytest.mark.pooled
def test_moving_an_array_waits_for_its_producer():
    with ga.Stream():
        a = ga.full((4, 4), 3.0) * 2
    moved = a.T.to_device("cuda:1")
    assert moved.device == ga.Device("cuda:1")
    np.testing.assert_array_equal((moved + 1).get(), np.full((4, 4), 7.0))


@pytest.mark.pooled
def test_a_stream_waits_for_an_event_of_the_other_device():
    first, second = ga.Stream("cuda:0"), ga.Stream("cuda:1")
    with first:
        ga.ones(4)
    event = first.record()
    second.wait_event(event)
    second.synchronize()
    assert event.done


@pytest.mark.pooled
def test_synchronize_covers_both():
    streams = [ga.Stream("cuda:0"), ga.Stream("cuda:1")]
    for stream in streams:
        with stream:
            ga.ones(4)
    ga.synchronize()
    assert [stream.done for stream in streams] == [True, True]


def test_the_context_that_another_library_made_current_is_left_current():
    def work_on_the_second():
        ga.ones(1).get()
        before = current_context()
        with ga.Stream("cuda:1") as stream:
            a = operand(16, 16)
            for precision in PRECISIONS:
                ga.matmul(a, a, precision=precision).sum().get()
            stream.record().synchronize()
            with emulator.failing("cuLaunchKernel", 999), pytest.raises(ga.DeviceError):
                ga.evaluate(a + a)
            ga.memory.release()
        return before, current_context()

    before, after = in_new_thread(work_on_the_second)
    assert before == after


def test_a_device_that_is_not_used_gets_no_context():
    script = """
        import gpuarray as ga
        with emulator.recording() as calls:
            ga.devices()
            ga.ones(2, device="cuda:1").sum().get()
            ga.synchronize()
        print([call.device for call in calls if call.name == "cuDevicePrimaryCtxRetain"])
    """
    assert emulator.run(script).stdout.strip() == "[1]"
