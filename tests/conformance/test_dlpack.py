"""DLPack, with ourselves and with NumPy."""

import ctypes
import gc
import threading
import weakref
from typing import ClassVar

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal, assert_same_layout
from .data import ALL_DTYPES, NUMPY_DTYPES, counting, random_values

VIEWS = ["a", "a.T", "a[1:, 2:]", "a[::-1, ::-2]", "a[:, 3]", "a[2, 3, ...]", "a[:0]"]


class Exported:
    """A producer that hands out one capsule, however often it is asked."""

    def __init__(self, array, **keywords):
        self.capsule, self.device = array.__dlpack__(**keywords), array.__dlpack_device__()

    def __dlpack__(self, **keywords):
        return self.capsule

    def __dlpack_device__(self):
        return self.device


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_every_dtype_makes_a_round_trip(dtype, device, rng):
    host = random_values(rng, (3, 5), dtype)
    imported = ga.from_dlpack(ga.asarray(host))
    assert imported.device == device
    assert_equal(imported, host)


@pytest.mark.parametrize("dtype", NUMPY_DTYPES, ids=str)
def test_every_numpy_dtype_travels_both_ways(dtype, rng):
    host = random_values(rng, (3, 5), dtype)
    assert_equal(ga.from_dlpack(host), host)
    np.testing.assert_array_equal(np.from_dlpack(ga.asarray(host), device="cpu"), host, strict=True)


@pytest.mark.parametrize("max_version", [None, (1, 0)], ids=str)
@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.shares_memory
def test_views_are_shared_not_copied(view, max_version):
    host = counting(4, 6)
    a = ga.array(host)
    imported = ga.from_dlpack(Exported(eval(view, {"a": a}), max_version=max_version))
    expected = eval(view, {"a": host})
    assert_equal(imported, expected)
    assert imported.flags.c_contiguous == expected.flags.c_contiguous
    a += 1
    host += 1
    assert_equal(imported, expected)


@pytest.mark.parametrize("view", VIEWS)
def test_numpy_views_are_imported_in_place(view):
    host = eval(view, {"a": counting(4, 6)})
    imported = ga.from_dlpack(host)
    assert imported.device == ga.Device("cpu")
    assert_equal(imported, host)
    assert_same_layout(imported, host)
    imported[...] = -1
    assert (host == -1).all()


@pytest.mark.parametrize("view", VIEWS)
def test_views_are_exported_to_numpy(view):
    exported = np.from_dlpack(eval(view, {"a": ga.asarray(counting(4, 6))}), device="cpu")
    np.testing.assert_array_equal(exported, eval(view, {"a": counting(4, 6)}), strict=True)


def test_dlpack_device(device):
    assert ga.zeros(1, device="cpu").__dlpack_device__() == np.zeros(1).__dlpack_device__()
    kind, index = ga.zeros(1).__dlpack_device__()
    assert (kind == 1, index) == (device == ga.Device("cpu"), 0)


@pytest.mark.shares_memory
def test_a_copy_can_be_asked_for():
    a = ga.zeros(4)
    copies = [
        ga.from_dlpack(a, copy=True),
        ga.from_dlpack(Exported(a, max_version=(1, 0), copy=True)),
    ]
    a += 1
    for imported in copies:
        assert_equal(imported, np.zeros(4))


def test_an_import_can_be_placed_on_a_device(device):
    imported = ga.from_dlpack(counting(4), device=device)
    assert imported.device == device
    assert_equal(imported, counting(4))


def test_read_only_memory_stays_read_only():
    host = counting(4)
    host.flags.writeable = False
    for source in (host, ga.broadcast_to(ga.ones(4), (2, 4))):
        with pytest.raises(ValueError, match="read-only"):
            ga.from_dlpack(source)[...] = 0


def test_the_unversioned_protocol_cannot_carry_read_only_memory():
    with pytest.raises(BufferError):
        ga.broadcast_to(ga.ones(4), (2, 4)).__dlpack__()


@pytest.mark.shares_memory
def test_two_imports_of_the_same_memory_are_seen_to_overlap():
    host = counting(4099)
    a = ga.array(host)
    alias = ga.from_dlpack(Exported(a, max_version=(1, 0)))
    assert ga.may_share_memory(a, alias)
    a[...] = alias[::-1]
    assert_equal(a, host[::-1])


@pytest.mark.shares_memory
def test_a_capsule_is_consumed_once():
    producer = Exported(ga.ones(4), max_version=(1, 0))
    first = ga.from_dlpack(producer)
    with pytest.raises((ValueError, BufferError)):
        ga.from_dlpack(producer)
    assert_equal(first, np.ones(4))


def test_an_object_without_the_protocol_is_refused():
    with pytest.raises((AttributeError, TypeError)):
        ga.from_dlpack([1, 2])


class Relabelled(Exported):
    """Exports as a library does that gives `byte_offset`, and counts the calls of its deleter."""

    Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
    deleters: ClassVar = []  # kept for good, since a failed test's arrays may call theirs late

    def __init__(self, array, versioned, bits=None):
        super().__init__(array, max_version=(1, 0) if versioned else None)
        locate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        start = locate(self.capsule, b"dltensor_versioned" if versioned else b"dltensor")
        words = ctypes.cast(start, ctypes.POINTER(ctypes.c_uint64))
        data, deleter = (4, 2) if versioned else (0, 7)
        words[data] -= 256
        words[data + 5] += 256
        if bits:
            ctypes.cast(start, ctypes.POINTER(ctypes.c_uint8))[8 * data + 21] = bits
        self.deletions = deletions = []
        delete = self.Deleter(words[deleter])
        self.deleters.append(self.Deleter(lambda tensor: deletions.append(delete(tensor))))
        words[deleter] = ctypes.cast(self.deleters[-1], ctypes.c_void_p).value


@pytest.mark.parametrize("versioned", [False, True])
@pytest.mark.shares_memory
def test_byte_offset_is_honoured_and_the_deleter_runs_once(versioned):
    producer = Relabelled(ga.array(counting(4, 60))[2:, ::-2], versioned)
    views = list(ga.from_dlpack(producer))
    assert_equal(views.pop(), counting(4, 60)[3, ::-2])
    assert producer.deletions == []
    del views, producer.capsule
    assert len(producer.deletions) == 1


@pytest.mark.parametrize("versioned", [False, True])
@pytest.mark.shares_memory
def test_the_deleter_of_a_refused_tensor_runs_once(versioned):
    producer = Relabelled(ga.array(counting(4)), versioned, bits=24)
    with pytest.raises(BufferError, match="24 bits"):
        ga.from_dlpack(producer)
    del producer.capsule
    gc.collect()
    assert len(producer.deletions) == 1


@pytest.mark.pooled
@pytest.mark.shares_memory
def test_a_producer_is_told_the_stream_that_will_read():
    with ga.Stream():
        a = ga.array(counting(4))
    told = []

    class Producer:
        __dlpack_device__ = a.__dlpack_device__

        def __dlpack__(self, **keywords):
            told.append(keywords["stream"])
            return a.__dlpack__(**keywords)

    for reader in (a.device, ga.Stream()):
        with ga.Stream():
            a += 1
        with reader:
            found = ga.from_dlpack(Producer()).get()
        np.testing.assert_array_equal(found, counting(4) + len(told))
    # The default stream has a number of its own, and `cpu` has no streams.
    assert told[0] == {"cuda": 1, "hip": 0}.get(a.device.kind)
    assert told[1] is None if told[0] is None else told[1] > 2


def drop_in_another_thread(box):
    thread = threading.Thread(target=box.clear)
    thread.start()
    thread.join()


@pytest.mark.parametrize("drop", [list.clear, drop_in_another_thread])
def test_imported_memory_lives_until_its_last_view_goes(drop):
    host = counting(100).copy()
    alive = weakref.ref(host)
    box = [ga.from_dlpack(host)[50:]]
    del host
    gc.collect()
    assert alive() is not None
    assert_equal(box[0], counting(100)[50:])
    drop(box)
    assert alive() is None


@pytest.mark.pooled
@pytest.mark.usefixtures("empty_pool")
@pytest.mark.parametrize("drop", [list.clear, drop_in_another_thread])
@pytest.mark.parametrize("max_version", [None, (1, 0)], ids=str)
@pytest.mark.parametrize("consume", [False, True])
@pytest.mark.shares_memory
def test_exported_memory_lives_until_its_last_user_goes(consume, max_version, drop):
    before = ga.memory.stats().used
    box = [Exported(ga.full(1024, 7, "uint8"), max_version=max_version)]
    if consume:
        box = [ga.from_dlpack(box.pop())]
        assert_equal(box[0], np.full(1024, 7, "uint8"))
    assert ga.memory.stats().used == before + 1024
    drop(box)
    assert ga.memory.stats().used == before
