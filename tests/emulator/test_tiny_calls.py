"""A tiny product is one launch, on the caller's stream, and nothing else."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import emulator
import gpuarray as ga
from gpuarray._kernels.tiny_specs import TinySumsSpec

from .support import WORK, assert_is_product, handle_of, named, operand, steady_calls

EARLY_LAUNCH = "cuLaunchKernelEx"


@pytest.mark.pooled
@pytest.mark.parametrize(("left", "right"), [("x", "x"), ("x[0]", "x[:, 1]"), ("x[::-2]", "x.T")])
def test_a_repeated_product_makes_one_call(left, right):
    # The pool would poll for blocks that earlier tests left in use on other streams.
    gc.collect()
    ga.memory.release()
    arrays = {"x": operand(16, 16)}
    a, b = eval(left, arrays), eval(right, arrays)
    result, calls = steady_calls(lambda: a @ b)
    assert [call.name for call in calls if call.name != "cuCtxGetCurrent"] == [EARLY_LAUNCH]
    assert_is_product(result, a, b)


@pytest.mark.pooled
def test_it_waits_for_operands_from_another_stream():
    stream, a = ga.Stream(), operand(8, 8)
    doubled = a + a
    with stream, emulator.recording() as calls:
        result = doubled @ a
        values = result.get()
    assert {call.stream for call in named(calls, WORK)} == {handle_of(stream)}
    assert (values == 2 * a.get() @ a.get()).all()


def test_explain_compiles_nothing(fresh_plans):
    a, b = operand(8, 8, dtype="uint16"), operand(8, 8, dtype="complex64")
    with emulator.recording() as calls:
        assert ga.explain(a, b).route == "tiny"
    assert calls == []


def test_a_failed_launch_is_raised_and_leaks_nothing():
    a = operand(8, 8)
    used = ga.memory.stats().used
    with emulator.failing(EARLY_LAUNCH, 999), pytest.raises(ga.DeviceError, match="cuLaunchKernel"):
        a @ a
    assert ga.memory.stats().used == used
    assert_is_product(a @ a, a, a)


def test_threads_that_compile_a_kernel_at_once_all_get_the_one_that_is_kept(monkeypatch):
    context, both = operand(8, 8)._context, threading.Barrier(2)
    spec = TinySumsSpec(*[np.dtype("float32")] * 3, 5, True)  # which no other test has loaded
    load = type(context.backend).kernel

    def load_together(backend, spec):
        both.wait(60)
        return load(backend, spec)

    monkeypatch.setattr(type(context.backend), "kernel", load_together)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(context.kernel, [spec, spec])
    assert first is second is context.kernel(spec)
