"""Managed memory as the vendors' runtimes see it, with and without paging."""

import warnings

import pytest

import emulator
import gpuarray as ga

from .support import WAVE32, WAVE64, address_of, handle_of, machine_id, named, on

pytestmark = pytest.mark.pooled

MANAGED = {"cuMemAllocManaged", "hipMallocManaged"}
PREFETCHES = {"cuMemPrefetchAsync", "hipMemPrefetchAsync"}


@pytest.mark.any_vendor
def test_a_prefetch_covers_the_view_on_the_callers_stream(device):
    ga.memory.release()
    with emulator.recording() as calls, ga.memory.managed():
        a = ga.zeros((1000, 300), "float32")
    assert [call.size for call in named(calls, MANAGED)] == [1_200_128]
    assert len(named(calls, {"hipMemAdvise"})) == (device.kind == "hip")
    with ga.Stream() as stream, emulator.recording() as calls:
        for target in ("cpu", None, f"{device.kind}:1"):
            ga.memory.prefetch(a[3:1:-1, :10], target)
    expected = (address_of(a) + 2400, 1240, handle_of(stream))
    assert [(x.target, (x.address, x.size, x.stream)) for x in named(calls, PREFETCHES)] == [
        (target, expected) for target in ("host", "0", "1")
    ]


@on({"memory": 64 << 20})
def test_arrays_may_outgrow_the_device_but_not_the_host():
    with ga.memory.managed():
        a = ga.empty(128 << 20, "uint8")
        a[-4:] = 7
        with pytest.raises(ga.OutOfMemoryError, match="of managed memory"):
            ga.empty(1 << 50, "uint8")
    assert a[-2:].tolist() == [7, 7]


def test_the_cache_stays_bounded_as_sizes_grow():
    before = emulator.live()["bytes"]
    with ga.memory.managed():
        for megabytes in range(100, 140):
            ga.empty(megabytes << 20, "uint8")
    assert emulator.live()["bytes"] - before < 512 << 20
    ga.memory.release()


@pytest.mark.parametrize(
    "machine", [{"paging": False}, WAVE64 | {"paging": False}, WAVE32], ids=machine_id
)
@on()
def test_a_device_that_cannot_page_says_so_once(machine):
    with warnings.catch_warnings(record=True, action="always") as caught:
        with ga.memory.managed(), emulator.recording() as calls:
            a = ga.asarray([1.0, 2.0])
            ga.memory.prefetch(a, "cpu")
        assert a.tolist() == [1, 2]
    (warning,) = caught
    assert warning.category is ga.FallbackWarning
    assert "cannot page managed memory" in str(warning.message)
    assert ("HSA_XNACK=1" in str(warning.message)) == ("rocm" in machine)
    assert (len(named(calls, MANAGED)), named(calls, PREFETCHES)) == (1, [])
