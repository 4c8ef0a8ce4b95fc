"""The way that `to_device` takes between each two kinds of device."""

import itertools

import numpy as np
import pytest

import emulator
import gpuarray as ga
from gpuarray._core import moving

from .support import DOWNLOADS, HOST_WAITS, WAVE64, named, on, whole_numbers

pytestmark = pytest.mark.pooled

PEER_COPIES = {"cuMemcpyPeerAsync", "hipMemcpyPeerAsync"}
BOTH_VENDORS = WAVE64 | {"cuda": True}


@pytest.mark.any_vendor
def test_a_peer_copy_never_waits_and_is_ordered_on_both_devices(device):
    host, peer = whole_numbers(8, 8), ga.Device(f"{device.kind}:1")
    first, second = ga.Stream(), ga.Stream(peer)
    a = ga.asarray(host)
    (a + 0).to_device(peer).get()
    with emulator.recording() as calls:
        with first:
            a += 1
        with second:
            moved = a.T.to_device(peer)
        with first:
            a += 1
    assert [(call.device, call.size) for call in named(calls, PEER_COPIES)] == [(1, 256)]
    assert named(calls, HOST_WAITS) == []
    np.testing.assert_array_equal(a.get(), host + 2)  # which runs all that it must follow
    np.testing.assert_array_equal(moved.get(), host.T + 1)
    assert moved.strides == (4, 32)


@on({"peers": False})
def test_without_peer_access_the_values_pass_through_the_host_in_pieces():
    moving._MOST_ON_HOST = 100
    host = whole_numbers(8, 8)
    a = ga.asarray(host)
    with emulator.recording() as calls:
        moved = a.to_device("cuda:1")
    assert named(calls, PEER_COPIES) == []
    assert [call.size for call in named(calls, DOWNLOADS)] == [100, 100, 56]
    np.testing.assert_array_equal(moved.get(), host)


@on(BOTH_VENDORS)
def test_between_any_two_devices_of_any_vendor():
    host, devices = whole_numbers(5, 7), ga.devices()
    assert len(devices) == 5
    for source, target in itertools.permutations(devices, 2):
        with emulator.recording() as calls:
            moved = ga.asarray(host, device=source).to_device(target)
        assert len(named(calls, PEER_COPIES)) == (source.kind == target.kind)
        assert moved.device == target
        np.testing.assert_array_equal(moved.get(), host)
    with ga.memory.managed(), pytest.raises(ValueError, match="cannot move to hip:0"):
        ga.memory.prefetch(ga.asarray(host), "hip:0")


@on(BOTH_VENDORS)
def test_one_product_out_of_core_on_all_of_them():
    a, b = whole_numbers(70, 20), whole_numbers(20, 30)
    with emulator.recording() as calls:
        result = ga.matmul_out_of_core(a, b, devices=ga.devices(), precision="native")
    np.testing.assert_array_equal(result, a @ b)
    working = {(call.name[:2], call.device) for call in calls if "Gemm" in call.name}
    assert working == {("cu", 0), ("cu", 1), ("hi", 0), ("hi", 1)}


def test_each_device_has_its_own_pool_and_limit():
    with ga.Device("cuda:1"):
        before = ga.memory.stats()
        ga.memory.set_limit(0)
    try:
        a = ga.ones(1 << 20)
        with pytest.raises(ga.OutOfMemoryError, match="cuda:1"):
            a.to_device("cuda:1")
    finally:
        with ga.Device("cuda:1"):
            assert ga.memory.stats().used == before.used
            ga.memory.set_limit(before.limit)
