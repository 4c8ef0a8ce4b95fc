"""Arrays in managed memory. All are small: more than the card has free can hang it."""

import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._core.launch import is_managed

from .compare import assert_equal

pytestmark = pytest.mark.pooled
HOST = np.arange(24.0, dtype="float32").reshape(4, 6)


@pytest.fixture
def offered(device):
    return device._context.backend.paging().has_managed_memory


@pytest.fixture
def with_managed_memory(offered):
    if not offered:
        pytest.skip("needs managed memory")


def test_what_is_made_inside_the_block_is_managed(offered):
    before = ga.asarray(HOST) + 1
    with ga.memory.managed():
        with ga.memory.managed():
            a = ga.asarray(HOST)
        made = [a, ga.zeros(3), before * 2, a @ a.T, a.sum(0), a[[0, 2]]]
        ga.evaluate(before)
        with ThreadPoolExecutor(1) as pool:
            elsewhere = pool.submit(ga.ones, 3).result()
        view = before[1:]
    assert [is_managed(x) for x in made] == [offered] * len(made)
    assert not any(map(is_managed, [before, view, elsewhere, a + 1, a.copy()]))
    expected = [HOST, np.zeros(3), (HOST + 1) * 2, HOST @ HOST.T, HOST.sum(0), HOST[[0, 2]]]
    for actual, wanted in zip(made, expected, strict=True):
        assert_equal(actual, wanted)


def test_an_exception_ends_the_block():
    with pytest.raises(KeyError), ga.memory.managed():
        raise KeyError
    assert not is_managed(ga.ones(2))


@pytest.mark.usefixtures("with_managed_memory", "empty_pool")
def test_it_is_outside_the_limit_and_comes_back(device):
    pool, before = device._context.managed_pool, ga.memory.stats()
    held = pool.statistics()[:2]
    ga.memory.set_limit(before.used + before.cached)
    with ga.memory.managed():
        a = ga.ones(1 << 19, "float32")
        b = a + a
    a += b  # b gets its memory only now, and a dead input of the other kind would not do
    assert ga.memory.stats()[:2] == before[:2]
    assert a.get().min() == 3
    del a, b
    ga.memory.release()
    assert pool.statistics()[:2] == held


@pytest.mark.usefixtures("with_managed_memory")
def test_a_result_never_takes_over_a_block_of_the_other_kind(device):
    pool = device._context.managed_pool
    a, used = ga.asarray(HOST), pool.statistics()[0]
    with ga.memory.managed():
        a = a + 1
    ga.evaluate(a)
    assert pool.statistics()[0] > used
    a = a + 1
    assert_equal(a, HOST + 2)
    assert pool.statistics()[0] == used


@pytest.mark.parametrize("view", ["a", "a[1:, ::-2].T", "a[:0]", "a[1, 2, ...]"])
def test_prefetching_keeps_values_and_devices(view, device):
    with ga.memory.managed():
        a = ga.asarray(HOST) + 1
    part = eval(view)
    for target in ("cpu", device, "cpu", None):
        with ga.Stream():
            assert ga.memory.prefetch(part, target) is None
        a *= 2
    assert part.device == device
    assert_equal(a, (HOST + 1) * 16)


def test_a_quantized_array(offered):
    x = ga.asarray(HOST)
    with ga.memory.managed():
        q = ga.quantize(x, "int8")
    assert [is_managed(part) for part in q._stored.parts] == [offered] * 2
    ga.memory.prefetch(q, "cpu")
    assert_equal(q.dequantize(), ga.quantize(x, "int8").dequantize().get())


def test_bad_prefetches(offered):
    with pytest.raises(TypeError, match="takes an array of gpuarray"):
        ga.memory.prefetch(HOST, "cpu")
    with pytest.raises(ValueError, match="unknown device"):
        ga.memory.prefetch(ga.ones(2), "host")
    if offered:
        with pytest.raises(ValueError, match=r"made under memory\.managed"):
            ga.memory.prefetch(ga.ones(2), "cpu")


@pytest.mark.composed
def test_adam_with_quantized_paged_state_converges_like_float32(offered):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/scale/paged_adam.py"))
    (usual, plain), (losses, paged) = (
        example["train"](example[name], size=256, width=64, steps=150)
        for name in ("Adam", "PagedAdam")
    )
    assert usual[-1] < usual[0] / 50
    np.testing.assert_allclose(losses[10::10], usual[10::10], rtol=0.1)
    ours, theirs = ([part for state in x.state for part in state] for x in (paged, plain))
    assert sum(x.nbytes for x in ours) < sum(x.nbytes for x in theirs) / 3
    assert {is_managed(part) for x in ours for part in x._stored.parts} == {offered}
