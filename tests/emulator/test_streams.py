"""Order between streams and threads. Emulated streams are lazy, so a missing wait always shows."""

import ctypes
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import emulator
import gpuarray as ga

from .support import (
    HOST_WAITS,
    PRODUCTS,
    WORK,
    assert_is_product,
    handle_of,
    in_new_thread,
    named,
    operand,
    steady_calls,
    whole_numbers,
)

pytestmark = [pytest.mark.pooled, pytest.mark.any_vendor]

EXPRESSIONS = [
    "ga.zeros(8)",
    "ga.asarray([1, 2])",
    "a.get()",
    "a.T.copy()",
    "a + 1",
    "a.sum(0)",
    "a @ a",
    "ga.matmul(a, a, precision='native')",
    "a[:, :0] @ a[:0]",
    "a.astype('int32') @ a.astype('int32')",
    "ga.matmul(a, a, precision='fp16')",
    "ga.matmul(a, a, precision='fp8')",
]


@pytest.fixture
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_all_work_goes_to_the_current_stream(expression):
    names, stream = {"ga": ga, "a": operand(16, 16)}, ga.Stream()
    with stream, emulator.recording() as calls:
        ga.evaluate(eval(expression, names))
    assert {call.stream for call in named(calls, WORK)} == {handle_of(stream)}


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_a_new_thread_gets_a_context_and_its_own_current_stream(expression):
    names = {"ga": ga, "a": operand(16, 16)}
    expected = ga.asnumpy(eval(expression, names))
    with ga.Stream(), emulator.recording() as calls:
        result = in_new_thread(lambda: eval(expression, names))
        in_new_thread(lambda: ga.evaluate(result))
    assert {call.stream for call in named(calls, WORK)} == {0}
    np.testing.assert_array_equal(ga.asnumpy(result), expected)


@pytest.mark.usefixtures("without_own_routes")
def test_a_new_thread_can_begin_by_changing_a_handles_mode():
    a = operand(16, 16)
    ga.matmul(a, a, precision="fp16")  # leaves the handle expecting alpha on the device
    assert_is_product(in_new_thread(lambda: a @ a), a, a)


def test_streams_are_ordered_on_the_device_without_stopping_the_host():
    a, first, second = operand(16, 16), ga.Stream(), ga.Stream()

    def pass_it_on():
        with first:
            doubled = a + a
        with second:
            return doubled @ a, doubled

    (result, doubled), calls = steady_calls(pass_it_on)
    assert named(calls, HOST_WAITS) == []
    assert_is_product(result, doubled, a)


def test_streams_that_only_read_the_same_array_do_not_wait_for_each_other():
    a, first, second = operand(16, 16), ga.Stream(), ga.Stream()
    with first:
        a @ a
    with second:
        (a @ a).get()
    assert not first.done


@pytest.mark.usefixtures("without_own_routes")
def test_each_stream_has_its_own_workspace():
    a, streams = operand(16, 16), [ga.Stream() for _ in range(3)]
    with emulator.recording() as calls:
        for stream in streams * 2:
            with stream:
                a @ a
                ga.matmul(a, a, precision="fp8")
    # hipBLAS is given none, and uses its handle's own.
    pairs = {(call.stream, call.workspace) for call in named(calls, PRODUCTS) if call.workspace}
    assert len(pairs) == len({workspace for _, workspace in pairs}) == 3


@pytest.mark.usefixtures("without_own_routes")
def test_short_lived_streams_and_events_do_not_pile_up():
    a = operand(16, 16)

    def churn():
        for _ in range(30):
            with ga.Stream() as stream:
                doubled = a + a
                doubled @ a
            doubled + 1
            stream.record().synchronize()
        del doubled
        ga.memory.release()
        return emulator.live()

    assert churn() == churn()


@pytest.mark.parametrize("own_streams", [False, True])
@pytest.mark.usefixtures("without_own_routes")
def test_threads_never_share_a_handle_or_a_workspace(own_streams, eager_switching):
    start, shared = threading.Barrier(4), operand(16, 16)

    def multiply(seed):
        # Another scale in each thread, so that taking a neighbour's would show.
        a = operand(16, 16, seed=seed) * 4.0**seed
        start.wait(timeout=60)
        modes = ["auto", "fp16", "fp8"] * 8
        for result in [ga.matmul(a, shared, precision=mode) for mode in modes]:
            assert_is_product(result, a, shared)

    def run(seed):
        with ga.Stream() if own_streams else ga.default_device():
            multiply(seed)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(4)))
    assert emulator.take_violations() == []


@pytest.mark.parametrize("seed", range(20))
def test_a_random_program_over_streams_means_what_it_would_on_one(seed):
    rng = np.random.default_rng(seed)
    scopes = [ga.default_device(), ga.Stream(), ga.Stream(), ga.Stream()]
    statements = [
        "x[i] = x[j] + x[k]",
        "x[i] = x[j] @ swap",
        "x[i] -= x[j]",
        "x[i] @= swap",
        "x[i][1::2] = x[j].T[::2]",
        "x[i] = xp.zeros((4, 4))",
        "x[i] = xp.full((4, 4), float(j + 1))",
        "xp.matmul(x[j], swap, out=x[i])",
        "x[i] = xp.broadcast_to(x[j].max(0), (4, 4)).copy()",
    ]
    values = whole_numbers(5, 4, 4, dtype=np.float64, seed=seed)
    host, device = (
        {"xp": xp, "x": [xp.array(x) for x in values], "swap": xp.array(np.eye(4)[::-1])}
        for xp in (np, ga)
    )
    for _ in range(120):
        statement, (i, j, k) = str(rng.choice(statements)), rng.integers(5, size=3).tolist()
        with scopes[rng.integers(4)]:
            for names in (host, device):
                exec(statement, names, {"i": i, "j": j, "k": k})
            if rng.random() < 0.1:
                np.testing.assert_array_equal(device["x"][k].get(), host["x"][k])
    np.testing.assert_array_equal([x.get() for x in device["x"]], host["x"])


CONSUMER_CALLS = {
    "cuda": "cuda cuStreamCreate cuMemcpyDtoHAsync_v2 cuMemsetD8Async cuStreamSynchronize",
    "hip": "amdhip64 hipStreamCreateWithFlags hipMemcpyDtoHAsync hipMemsetD8Async "
    "hipStreamSynchronize",
}


class Consumer:
    """Another library, with a stream of its own, that reads what DLPack gave it."""

    def __init__(self, array, stream):
        library, *names = CONSUMER_CALLS[array.device.kind].split()
        driver = ctypes.CDLL(emulator.installed().library_files()[library].name)
        create, self.download, self.fill, self.wait = (driver[name] for name in names)
        self.stream = ctypes.c_void_p(stream)
        if stream is None:
            assert create(ctypes.byref(self.stream), 1) == 0
        self.capsule = array.__dlpack__(stream=self.stream.value or 0)
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(self.capsule, b"dltensor")
        self.data = ctypes.c_void_p(ctypes.c_void_p.from_address(tensor).value)
        self.size = ctypes.c_size_t(array.nbytes)

    def read(self):
        host = np.empty(self.size.value, np.uint8)
        assert self.download(host.ctypes, self.data, self.size, self.stream) == 0
        return host

    def overwrite(self):
        assert self.fill(self.data, 9, self.size, self.stream) == 0

    def synchronize(self):
        assert self.wait(self.stream) == 0


@pytest.fixture(params=["own", "default", "thread"])
def stream(request, device):
    """DLPack's number for the consumer's stream, or None for one that it has yet to create."""
    numbers = {"own": None, "default": 1, "thread": 2}
    if device.kind == "hip":
        numbers = {"own": None, "default": 0}
    if request.param not in numbers:
        pytest.skip("DLPack has no number for this stream on ROCm")
    return numbers[request.param]


def test_a_consumers_stream_waits_for_our_work(stream):
    with ga.Stream():
        a = ga.full(64, 3, ga.uint8) + 1
    assert Consumer(a, stream).read().tolist() == [4] * 64


@pytest.mark.parametrize("write_after_export", [False, True])
def test_exported_memory_is_not_reused_under_a_consumers_queued_work(stream, write_after_export):
    with ga.Stream() as ours:
        a = ga.zeros(64, ga.uint8)
        consumer = Consumer(a, stream)
        if write_after_export:
            a += 1
            ours.synchronize()
        consumer.overwrite()
        del a, consumer.capsule
        # Enough allocations for the pool to poll its events to completion.
        others = [ga.full(64, 5, ga.uint8) for _ in range(8)]
        ours.synchronize()
        consumer.synchronize()
        assert [other.get().tolist() for other in others] == [[5] * 64] * 8
