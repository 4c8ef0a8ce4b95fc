"""Streams, events and threads.

A missing wait shows only while earlier work is still running, so on a GPU each test also runs at
a size where the device falls well behind the host.
"""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal
from .data import small_integers

pytestmark = pytest.mark.pooled

STEPS = 96  # exact in FP8


@pytest.fixture(params=[32, pytest.param(8192, marks=pytest.mark.hardware)])
def shape(request):
    return (request.param, request.param)


def count_up(a):
    """Queue a long chain of work that adds STEPS to every element."""
    for _ in range(STEPS):
        a += 1
    return a


def slow_result(shape):
    return count_up(ga.zeros(shape, "float32"))


def assert_filled(a, value):
    assert (a.min().item(), a.max().item()) == (value, value)


def test_a_stream_can_be_waited_for(device, shape):
    stream = ga.Stream()
    assert stream.device == device
    with stream as entered:
        a = slow_result(shape)
    assert entered is stream
    stream.synchronize()
    assert stream.done
    assert_filled(a, STEPS)


def test_synchronize_waits_for_every_stream(shape):
    streams = [ga.Stream(), ga.Stream()]
    for stream in streams:
        with stream:
            slow_result(shape)
    ga.synchronize()
    assert all(stream.done for stream in streams)


def test_events_time_the_work_between_them(shape):
    start, end = ga.Event(), ga.Event()
    with ga.Stream() as stream:
        start.record()
        slow_result(shape)
    end.record(stream)
    end.synchronize()
    assert start.done and end.done
    assert 0 <= start.elapsed_time(end) < 60_000


def test_a_stream_waits_for_an_event(shape):
    first, second = ga.Stream(), ga.Stream()
    with first:
        slow_result(shape)
    event = first.record()
    assert isinstance(event, ga.Event)
    second.wait_event(event)
    second.record().synchronize()
    assert event.done


@pytest.mark.hardware
@pytest.mark.parametrize(
    "work", ["a + a", "a.sum(axis=0)", "a.T.copy()", "a @ a", "ga.dot(a, a, precision='fp8')"]
)
def test_work_runs_on_the_current_stream_without_waiting(work):
    names = {"ga": ga, "a": ga.ones((8192, 8192), "float32")}
    with ga.Stream() as stream:
        ga.evaluate(eval(work, names))
        for _ in range(10):  # a head start for the host, however busy its processor is
            ga.matmul(names["a"], names["a"])
        start = stream.record()
        for _ in range(30):
            ga.evaluate(eval(work, names))
        end = stream.record()
        assert not end.done
    end.synchronize()
    assert start.elapsed_time(end) > 0.5  # 8 GB of reads take at least that many milliseconds


@pytest.mark.parametrize("read", [lambda a: a.get()[-1, -1], lambda a: a[-1, -1].item()])
def test_a_download_waits_for_its_producer(read, shape):
    with ga.Stream():
        a = slow_result(shape)
    assert read(a) == STEPS


@pytest.mark.parametrize(
    "expression",
    [
        "a + 0",
        "a.T.copy()",
        "a.max(axis=0)",
        "a[-16:] @ mean",
        "ga.matmul(a[-16:], mean, precision='fp8')",
    ],
)
def test_a_read_waits_for_a_write_on_another_stream(expression, shape):
    mean = ga.full((shape[0], 16), 1 / shape[0], "float32")
    with ga.Stream():
        a = slow_result(shape)
    with ga.Stream():
        result = eval(expression, {"ga": ga, "a": a, "mean": mean})
    assert_filled(result, STEPS)


@pytest.mark.parametrize(
    "write",
    [
        "a.fill(-1)",
        "a[-1] = np.full(len(a), -1, 'float32')",
        "ga.negative(ones, out=a[-16:, -16:])",
        "ga.matmul(ones, ones, out=a[-16:, -16:])",
    ],
)
def test_a_write_waits_for_reads_on_other_streams(write, shape):
    a, ones = ga.ones(shape, "float32"), ga.ones((16, 16), "float32")
    results = []
    for stream in (ga.Stream(), ga.Stream()):
        with stream:
            results.append(slow_result(shape) + a)
    with ga.Stream():
        exec(write, {"ga": ga, "np": np, "a": a, "ones": ones})
    for result in results:
        assert_filled(result, STEPS + 1)


def test_writes_through_views_on_several_streams_keep_their_order(shape):
    a = ga.zeros(shape, "float32")
    for view in (a, a.reshape(-1), a.T):
        with ga.Stream():
            count_up(view)
    assert_filled(a, 3 * STEPS)


def test_a_block_is_not_reused_while_another_stream_reads_it(shape):
    a = ga.ones(shape, "float32")
    with ga.Stream():
        result = slow_result(shape) + a
    del a
    newer = [ga.full(shape, -1, "float32") for _ in range(3)]
    assert_filled(result, STEPS + 1)
    assert_filled(newer[0], -1)


def test_a_block_is_not_reused_while_another_stream_writes_it(shape):
    with ga.Stream():
        slow_result(shape)
    with ga.Stream():
        newer = ga.full(shape, -1, "float32")
    ga.synchronize()
    assert_filled(newer, -1)


def test_blocks_nest_and_a_stream_can_be_entered_again(shape):
    outer, inner = ga.Stream(), ga.Stream()
    with outer:
        a = slow_result(shape)
        with inner:
            count_up(a)
            with outer:
                count_up(a)
        count_up(a)
    assert_filled(a, 4 * STEPS)


@pytest.mark.parametrize("first_call", ["a.get()", "a + a", "a @ a", "a.sum()", "ga.array(host)"])
def test_a_thread_that_never_touched_the_device(first_call, rng):
    host = small_integers(rng, (16, 16), "float32")
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(eval, first_call, {"ga": ga, "a": ga.asarray(host), "host": host})
    expected = eval(first_call.removesuffix(".get()"), {"ga": np, "a": host, "host": host})
    np.testing.assert_array_equal(ga.asnumpy(future.result()), expected)


def test_arrays_cross_threads_and_are_freed_there(shape):
    def produce():
        with ga.Stream():
            return [slow_result(shape)]

    with ThreadPoolExecutor(1) as producer, ThreadPoolExecutor(1) as consumer:
        box = producer.submit(produce).result()
        result = consumer.submit(lambda: box.pop() + 1).result()
    assert_filled(result, STEPS + 1)


@pytest.mark.parametrize("own_streams", [False, True])
@pytest.mark.parametrize("k", [48, pytest.param(2**16, marks=pytest.mark.hardware)])
@pytest.mark.usefixtures("either_table")
def test_concurrent_threads_share_no_state(k, own_streams, rng):
    # A long inner axis makes the library split the sum through its workspace.
    modes = ["auto", "tf32", "fp16", "fp8"]
    shared = small_integers(rng, (k, 32), "float32")
    b = ga.asarray(shared)
    barrier = threading.Barrier(len(modes))

    def work(number, mode):
        host = small_integers(np.random.default_rng(number), (16, k), "float32") * 4.0**number
        a = ga.asarray(host)
        barrier.wait(60)
        results = [(ga.matmul(a, b, precision=mode), a.sum()) for _ in range(10)]
        for product, total in results:
            assert_equal(product, host @ shared)
            assert_equal(total, host.sum())

    def on_own_stream(number, mode):
        with ga.Stream():
            work(number, mode)

    with ThreadPoolExecutor(len(modes)) as pool:
        list(pool.map(on_own_stream if own_streams else work, range(len(modes)), modes))


@pytest.mark.parametrize("mode", ["auto", "fp8"])
@pytest.mark.parametrize("k", [48, pytest.param(2**17, marks=pytest.mark.hardware)])
@pytest.mark.usefixtures("either_table")
def test_streams_of_one_thread_share_no_workspace(k, mode, rng):
    hosts = [small_integers(rng, (64, k), "float32") * 4.0**number for number in range(3)]
    arrays, streams = [ga.asarray(host) for host in hosts], [ga.Stream() for _ in hosts]
    others = [small_integers(rng, (k, 16), "float32") for _ in hosts]
    uploaded = [ga.asarray(other) for other in others]
    results = []
    for number in [0, 1, 2] * 5:
        with streams[number]:
            results.append((number, ga.matmul(arrays[number], uploaded[number], precision=mode)))
    for number, result in results:
        assert_equal(result, hosts[number] @ others[number])
