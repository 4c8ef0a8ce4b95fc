"""Transfers through pinned buffers, which the emulator reads and writes as late as a device may."""

import ctypes
import os
import threading
from contextlib import ExitStack

import numpy as np
import pytest

import emulator
import gpuarray as ga
from gpuarray._core.launch import copy_from_host
from gpuarray._gpu import staging

from .support import DOWNLOADS, HOST_WAITS, WAVE64, handle_of, named, on

pytestmark = [pytest.mark.pooled, pytest.mark.any_vendor]

MEBIBYTE = 1 << 20
UPLOADS = {"cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync"}
PINNING = {"cuda": "cuMemHostAlloc", "hip": "hipHostMalloc"}
LARGE = np.random.PCG64(0).random_raw(MEBIBYTE + 1)
NVIDIA = {"cuda": True}
each_vendor = pytest.mark.parametrize("machine", [NVIDIA, WAVE64], ids=["cuda", "hip"])


def round_trip(values=LARGE):
    assert np.array_equal(ga.asarray(values).get(), values)


def use_cores(count):
    staging.usable_cores = lambda: count


@pytest.fixture
def lanes(monkeypatch):
    monkeypatch.setattr(staging, "usable_cores", lambda: 4)
    round_trip()
    round_trip()


@pytest.mark.usefixtures("lanes")
def test_small_uploads_do_not_wait():
    with ga.Stream(), emulator.recording() as calls:
        arrays = [ga.asarray([n, n]) for n in range(50)]
    waits = named(calls, HOST_WAITS)
    assert len(waits) <= 1  # for a slot's much earlier use, if these run over the end of the other
    assert [array.get().tolist() for array in arrays] == [[n, n] for n in range(50)]


@pytest.mark.usefixtures("lanes")
def test_every_piece_goes_once_to_the_callers_stream():
    with ga.Stream() as stream, emulator.recording() as calls:
        round_trip()
    for pieces in (named(calls, UPLOADS), named(calls, DOWNLOADS)):
        assert len(pieces) > 4
        assert sum(piece.size for piece in pieces) == LARGE.nbytes
        assert {piece.stream for piece in pieces} == {handle_of(stream)}


@pytest.mark.usefixtures("lanes")
def test_a_transfer_does_not_wait_for_another_streams():
    busy = ga.Stream()
    with busy:
        early = ga.asarray([1, 2])
    with ga.Stream(), emulator.recording() as calls:
        round_trip(np.arange(3))
    assert handle_of(busy) not in {getattr(call, "stream", None) for call in calls}
    assert early.get().tolist() == [1, 2]


def test_pinned_memory_is_copied_directly_and_may_change_afterwards(device):
    library = {"cuda": "cuda", "hip": "amdhip64"}[device.kind]
    driver = ctypes.CDLL(emulator.installed().library_files()[library].name)
    array, memory = ga.zeros(LARGE.shape, LARGE.dtype), ctypes.c_void_p()
    assert driver[PINNING[device.kind]](ctypes.byref(memory), ctypes.c_size_t(LARGE.nbytes), 0) == 0
    pinned = np.ctypeslib.as_array((ctypes.c_uint64 * LARGE.size).from_address(memory.value))
    pinned[...] = LARGE
    with emulator.recording() as calls:
        copy_from_host(array, memory.value)
    pinned[...] = 0
    assert [call.size for call in named(calls, UPLOADS)] == [LARGE.nbytes]
    assert np.array_equal(array.get(), LARGE)


@pytest.mark.usefixtures("lanes")
@pytest.mark.parametrize("values", [LARGE[:3], LARGE[: MEBIBYTE // 2]], ids=["small", "large"])
def test_any_call_may_fail_midway(values):
    with emulator.recording() as calls:
        round_trip(values)
    names = [call.name for call in calls]
    for name in {*names} & {*UPLOADS, *HOST_WAITS, "cuEventRecord", "hipEventRecord"}:
        if "Free" in name:
            continue
        for nth in range(1, min(names.count(name), 3) + 1):
            error = None
            with emulator.failing(name, 999, nth=nth) as failure:
                try:
                    round_trip(values)
                except ga.DeviceError as raised:
                    error = str(raised)
            assert f"{name.removesuffix('_v2')} failed" in error if failure.count else not error
            round_trip(values[::-1])


@each_vendor
@on()
def test_pinned_memory_is_taken_late_and_is_bounded(machine):
    use_cores(64)
    round_trip(np.arange(3))
    assert emulator.live()["pinned"] == 0

    # A failure to pin, as under a limit on locked memory.
    events = emulator.live()["events"]
    with emulator.failing(PINNING[ga.default_device().kind], 2, times=None) as failure:
        round_trip()
        round_trip(np.arange(3))
    assert (failure.count, emulator.live()["events"]) == (2, events)

    for _ in range(10):
        round_trip()
    # More streams with an upload waiting than there are lanes, on two devices.
    arrays = []
    for device in ga.devices()[:2]:
        with device, ExitStack() as streams:
            round_trip()
            for n in range(40):
                streams.enter_context(ga.Stream())
                arrays.append(ga.asarray([n]))
    assert [array.item() for array in arrays] == [*range(40)] * 2
    assert 0 < emulator.live()["pinned"] <= 2 * 32 * MEBIBYTE


def count_threads():
    return len(os.listdir("/proc/self/task"))


@on(NVIDIA)
def test_threads_keep_to_the_cores_and_may_fail_to_start():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    round_trip()
    threads = count_threads()
    round_trip()
    assert count_threads() == threads

    use_cores(3)
    threading.stack_size(1 << 50)  # more than there are addresses
    round_trip()
    assert count_threads() == threads
    threading.stack_size(0)
    round_trip()
    assert count_threads() == threads + 2


def test_a_process_forks_and_exits_with_lanes_in_use():
    script = """
        import atexit, os, warnings
        import gpuarray as ga
        from emulator.test_staging import LARGE, round_trip, use_cores
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
        atexit.register(lambda: print(use_cores(4), round_trip(), round_trip(LARGE[::-1])))
        use_cores(2)
        round_trip()
        array = ga.asarray(LARGE)
        if os.fork() == 0:
            try:
                array.get()
            except ga.DeviceError as error:
                os._exit(7 * ("spawn" in str(error)))
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
    """
    done = emulator.run(script)
    assert (done.stdout, done.stderr) == ("None None None\n", "")
