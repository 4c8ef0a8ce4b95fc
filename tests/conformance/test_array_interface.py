"""`__cuda_array_interface__`, from ourselves to ourselves. test_peers.py has other libraries."""

from types import SimpleNamespace

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal, is_gpu

A = np.arange(12, dtype="float32").reshape(3, 4)


@pytest.fixture
def gpu(device):
    if not is_gpu(device):
        pytest.skip("needs a GPU")


def described(a, **changes):
    return SimpleNamespace(__cuda_array_interface__=a.__cuda_array_interface__ | changes, owner=a)


@pytest.mark.parametrize("view", ["a", "a.T", "a[::-1, 1::2]", "a[1, 2, ...]", "a[:0]"])
def test_any_view_is_shared(view, gpu):
    a, expected = ga.array(A), A.copy()
    shared = ga.asarray(described(eval(view)))
    shared += 1
    eval(view, {"a": expected})[...] += 1
    assert_equal(a, expected)


def test_the_device_is_found_from_the_address(gpu, other_device):
    if not is_gpu(other_device):
        pytest.skip("needs a second GPU")
    assert ga.asarray(described(ga.ones(3, device=other_device))).device is other_device


@pytest.mark.pooled
def test_the_producers_stream_is_waited_for(gpu):
    with ga.Stream():
        a = ga.array(A)
        a += 1
        lent = described(a)
    with ga.Stream():
        assert_equal(ga.asarray(lent), A + 1)


def test_read_only_memory_stays_so(gpu):
    shared = ga.asarray(described(ga.broadcast_to(ga.array(A), (2, 3, 4))))
    with pytest.raises(ValueError, match="read-only"):
        shared[0] = 1


@pytest.mark.parametrize(
    "change",
    [{"mask": 1}, {"typestr": ">f4"}, {"stream": 0}, {"strides": (3, 4)}, {"data": (256, False)}],
    ids=str,
)
def test_what_cannot_be_shared_is_refused(change, gpu):
    with pytest.raises(BufferError):
        ga.asarray(described(ga.array(A), **change))


def test_it_is_absent_where_it_would_mislead():
    assert not hasattr(ga.ones(1, device="cpu"), "__cuda_array_interface__")
    assert not hasattr(ga.ones(1, ga.bfloat16), "__cuda_array_interface__")
