"""The pool, over a backend whose memory is limited and whose streams finish when told to."""

import gc
import itertools
import random
import threading

import numpy as np
import pytest

from gpuarray import OutOfMemoryError
from gpuarray._core.array import new_array
from gpuarray._core.launch import clear
from gpuarray._cpu.backend import CpuBackend
from gpuarray._runtime.context import Context, enter_scope, leave_scope

MIB = 1 << 20


class Watched(CpuBackend):
    def __init__(self, capacity=64 * MIB):
        super().__init__()
        self.capacity, self.segments, self.requests = capacity, {}, 0
        self.finished = True
        self.during_allocation = None

    def allocate(self, nbytes):
        self.requests += 1
        if self.during_allocation:
            self.during_allocation()
        if sum(self.segments.values()) + nbytes > self.capacity:
            raise OutOfMemoryError("full")
        address = super().allocate(nbytes)
        self.segments[address] = nbytes
        return address

    def free(self, address):
        del self.segments[address]
        super().free(address)

    def event_done(self, event):
        return self.finished

    def synchronize(self):
        self.finished = True


@pytest.fixture
def context():
    return Context(Watched(), "watched")


def allocate(context, nbytes):
    return new_array(context, nbytes, np.uint8)


def address(array):
    return np.from_dlpack(array).ctypes.data


def on_new_stream(context, action):
    enter_scope(context, context.take_queue())
    try:
        return action()
    finally:
        leave_scope()


def test_small_arrays_share_a_segment_and_join_up_again(context):
    arrays = [allocate(context, 1000) for _ in range(2000)]
    assert context.backend.requests == 1
    random.Random(0).shuffle(arrays)
    arrays.clear()
    halves = allocate(context, MIB), allocate(context, MIB)
    assert (context.backend.requests, len(halves)) == (1, 2)


def test_live_arrays_never_overlap_and_everything_returns(context):
    rng, live = random.Random(1), []
    for _ in range(3000):
        if len(live) > 25:
            live.pop(rng.randrange(len(live)))
        live.append(allocate(context, int(2 ** rng.uniform(0, 22))))
        spans = sorted((address(array), array.nbytes) for array in live)
        assert all(start % 256 == 0 for start, _ in spans)
        assert all(a + size <= b for (a, size), (b, _) in itertools.pairwise(spans))
    live.clear()
    context.pool.release()
    assert (context.backend.segments, context.pool.statistics()[:2]) == ({}, (0, 0))


def test_a_small_array_does_not_pin_a_huge_block(context):
    allocate(context, 48 * MIB)
    small = allocate(context, 2 * MIB)
    context.pool.release()
    assert list(context.backend.segments.values()) == [small.nbytes]


def test_a_block_waits_for_the_other_streams_that_used_it(context):
    array = allocate(context, 4 * MIB)
    first = address(array)
    on_new_stream(context, lambda: clear(array))  # noqa: F821
    context.backend.finished = False
    del array
    other = allocate(context, 4 * MIB)
    assert address(other) != first
    context.backend.finished = True
    assert address(allocate(context, 4 * MIB)) == first


def test_streams_do_not_share_cached_blocks_until_memory_is_short(context):
    allocate(context, 30 * MIB)
    kept = on_new_stream(context, lambda: allocate(context, 30 * MIB))
    assert len(context.backend.segments) == 2
    more = on_new_stream(context, lambda: allocate(context, 30 * MIB))
    assert context.pool.statistics()[:2] == (kept.nbytes + more.nbytes, 0)


def test_garbage_is_collected_before_giving_up(context):
    gc.disable()
    try:
        cycle = [allocate(context, 40 * MIB)]
        cycle.append(cycle)
        del cycle
        assert allocate(context, 40 * MIB).nbytes == 40 * MIB
    finally:
        gc.enable()


def test_failure_names_the_sizes_and_leaves_the_pool_usable(context):
    held = allocate(context, 40 * MIB)
    with pytest.raises(OutOfMemoryError, match=f"{30 * MIB:,} bytes.*{held.nbytes:,}"):
        allocate(context, 30 * MIB)
    assert allocate(context, 20 * MIB).nbytes == 20 * MIB


def test_a_free_in_the_middle_of_an_allocation_is_kept_for_later(context):
    victims = [allocate(context, 4 * MIB)]
    first = address(victims[0])
    context.backend.during_allocation = victims.clear
    second = allocate(context, 8 * MIB)
    assert context.pool.statistics()[:2] == (second.nbytes, 4 * MIB)
    assert address(allocate(context, 4 * MIB)) == first


def test_a_limit_below_one_segment_still_allows_small_arrays(context):
    context.pool.set_limit(4096)
    arrays = [allocate(context, 1024) for _ in range(4)]
    with pytest.raises(OutOfMemoryError, match="limit is 4,096"):
        allocate(context, 1)
    assert sum(context.backend.segments.values()) == 1024 * len(arrays)


def test_threads_allocating_at_once_keep_the_books_straight(context):
    context.backend.capacity = 2**40
    context.backend.during_allocation = lambda: threading.Event().wait(1e-4)  # yields the GIL

    def work(seed):
        rng = random.Random(seed)
        for turn in range(300):
            allocate(context, rng.randrange(1, 4 * MIB))
            if turn % 20 == 0:
                context.pool.release()

    threads = [threading.Thread(target=work, args=(seed,)) for seed in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    context.pool.release()
    assert (context.backend.segments, context.pool.statistics()[:2]) == ({}, (0, 0))


def test_a_growing_array_does_not_leave_every_size_cached(context):
    context.backend.capacity = 2**40
    for size in range(2, 200):
        array = allocate(context, size * MIB)
        _, cached, peak, _ = context.pool.statistics()
        assert cached <= max(peak, 256 * MIB) + array.nbytes


def test_a_loop_over_growing_sizes_stops_asking_the_device(context):
    context.backend.capacity = 2**40
    requests = []
    for _ in range(6):
        for size in range(2, 400, 3):
            pair = allocate(context, size * MIB), allocate(context, size * MIB // 3)
        del pair
        requests.append(context.backend.requests)
    assert requests[2] == requests[-1]
