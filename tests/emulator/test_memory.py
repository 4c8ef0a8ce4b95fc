"""The pool as the driver sees it."""

import gc

import pytest

import emulator
import gpuarray as ga

from .support import (
    CUDA_ERROR_OUT_OF_MEMORY,
    HOST_WAITS,
    address_of,
    in_new_thread,
    named,
    operand,
    steady_calls,
)

pytestmark = pytest.mark.pooled

MEBIBYTE = 1 << 20


@pytest.fixture(autouse=True)
def _empty_pool(_on_the_emulator):
    """Neither garbage nor cached blocks from earlier tests may move the numbers."""
    gc.collect()
    ga.memory.release()


def test_a_warm_loop_asks_the_driver_for_no_memory():
    a = operand(16, 16)
    _, calls = steady_calls(lambda: [(a @ a + 1).sum() for _ in range(20)])
    assert named(calls, HOST_WAITS | {"cuMemAlloc_v2"}) == []


def test_the_statistics_are_the_drivers():
    before, outside = ga.memory.stats(), emulator.live()["bytes"]
    outside -= before.used + before.cached
    arrays = [ga.empty(size, ga.uint8) for size in [1, 1000, MEBIBYTE, 5 * MEBIBYTE + 1]]
    del arrays[::2]
    stats = ga.memory.stats()
    assert emulator.live()["bytes"] - outside == stats.used + stats.cached
    del arrays
    ga.memory.release()
    assert emulator.live()["bytes"] - outside == before.used + before.cached


def test_a_block_waits_for_another_stream_and_is_then_reused():
    size, other = 3 * MEBIBYTE, ga.Stream()
    a = ga.zeros(size, ga.uint8)
    address = address_of(a)
    with other:
        head = a[:4] + 1
    del a
    with emulator.recording() as calls:
        early = ga.empty(size, ga.uint8)
    assert named(calls, HOST_WAITS) == []
    early[:4] = 9
    assert address_of(early) != address
    assert head.get().tolist() == [1] * 4
    other.synchronize()
    assert address_of(ga.empty(size, ga.uint8)) == address


def test_a_thread_with_no_context_can_drop_arrays_streams_and_events():
    used = ga.memory.stats().used
    with ga.Stream() as stream:
        things = [ga.ones(4), stream, ga.Event().record()]
    del stream
    events = emulator.live()["events"]
    in_new_thread(things.clear)
    assert (ga.memory.stats().used, emulator.live()["events"]) == (used, events - 1)


def test_a_driver_that_stays_out_of_memory_is_asked_a_few_times_and_no_more():
    before = ga.memory.stats()
    full = emulator.failing("cuMemAlloc_v2", CUDA_ERROR_OUT_OF_MEMORY, times=None)
    with full as failure, pytest.raises(ga.OutOfMemoryError, match="8,388,608 bytes on cuda:0"):
        ga.empty(8 * MEBIBYTE, ga.uint8)
    assert 2 <= failure.count <= 4
    assert ga.memory.stats().used == before.used
    assert ga.empty(8 * MEBIBYTE, ga.uint8).size == 8 * MEBIBYTE


@pytest.mark.parametrize(
    "hoard",
    [
        "ga.empty(MOST, 'uint8')",
        "with ga.Stream(): ga.empty(MOST, 'uint8')",
        "cycle = [ga.empty(MOST, 'uint8')]; cycle.append(cycle); del cycle",
        "big = ga.empty(MOST, 'uint8')\nwith ga.Stream(): big[:4] + 1\ndel big",
        "ga.empty(MOST, 'uint8').__dlpack__(stream=-1)",
    ],
    ids=["cache", "cache of another stream", "garbage", "in use on another stream", "exported"],
)
def test_a_full_device_gives_up_what_the_pool_is_hoarding(hoard):
    script = f"""
        import gc
        import gpuarray as ga
        gc.disable()
        MOST = 48 << 20
        exec({hoard!r})
        print(ga.empty(MOST + (1 << 20), "uint8").size >> 20)

        # The first product needs a workspace, which does not come from the pool.
        a = ga.ones((2, 2))
        exec({hoard!r})
        print(ga.matmul(a, a, precision="native").get().sum())
    """
    assert emulator.run(script, memory=64 * MEBIBYTE).stdout.split() == ["49", "8.0"]


def test_no_room_for_a_workspace_is_out_of_memory_until_there_is():
    script = """
        import gpuarray as ga
        a, big = ga.ones((2, 2)), ga.empty(48 << 20, "uint8")
        before = emulator.live()
        try:
            ga.matmul(a, a, precision="native")
        except ga.OutOfMemoryError as error:
            print(error)
        assert emulator.live() == before
        del big
        assert ga.matmul(a, a, precision="native").get().sum() == 8
    """
    message = emulator.run(script, memory=64 * MEBIBYTE).stdout
    assert "bytes" in message
    assert "cuda:0" in message
