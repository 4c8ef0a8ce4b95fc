"""The split route on many layouts, past 2^31 elements, in slabs, and short of memory."""

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._gemm.routes import split

from .routes import through

pytestmark = pytest.mark.hardware


@pytest.fixture(autouse=True)
def _takes_any_size(monkeypatch):
    monkeypatch.setattr(split, "_LEAST_WORK", 0)
    if "warp_groups" not in ga.zeros(1)._context.capabilities.shortcuts:
        pytest.skip("the device has no warp groups")


def integers(rng, shape, dtype=ga.float32):
    """Any sum of their products is exact."""
    values = rng.integers(-7, 8, shape, dtype=ga.int8).astype(dtype)
    return values + 1j * integers(rng, shape) if values.dtype.kind == "c" else values


def view_of(draw, rng, shape, dtype):
    order = draw.permutation(len(shape))
    steps = draw.choice([1, 1, 1, 1, -1, 2], len(shape))
    room = [shape[axis] * abs(steps[axis]) + draw.choice([0, 0, 3]) for axis in order]
    whole = integers(rng, room, dtype).transpose(np.argsort(order).tolist())
    stepped = whole[tuple(slice(None, None, int(step)) for step in steps)]
    return stepped[tuple(slice(-size, None) for size in shape)]


@pytest.mark.parametrize("seed", range(8))
def test_random_shapes_layouts_and_scratch_limits(seed, monkeypatch):
    draw, rng = np.random.default_rng(seed), ga.random.default_rng(seed)
    dtype, precision = [("f", "auto"), ("F", "auto"), ("f", "auto"), ("f", "fp16x3")][seed % 4]
    for _ in range(25):
        m, n, k = (int(2 ** draw.uniform(7, 11.5)) for _ in "mnk")
        a_batch, b_batch = [((), ()), ((), ()), ((3,), (3,)), ((2,), ()), ((2, 1), (2,))][
            draw.integers(5)
        ]
        a = view_of(draw, rng, (*a_batch, m, k), dtype)
        b = [a.mT, a.conj().mT, *[view_of(draw, rng, (*b_batch, k, n), dtype)] * 3][
            draw.integers(5)
        ]
        limit = int(draw.choice([112 << 20, 1 << 32]))
        monkeypatch.setattr(split, "scratch_limit", lambda _, limit=limit: limit)
        expected = ga.matmul(a, b, precision="native")
        assert (through("split", a, b, precision=precision) == expected).all(), (a.shape, b.shape)
        # An infinity sends some tiles another way.
        if dtype == "f":
            a[..., m // 2, k // 3] = np.inf
            result = through("split", a, b, precision=precision)
            expected = ga.matmul(a, b, precision="native")
            assert ga.array_equal(result, expected, equal_nan=True), (a.shape, b.shape)


def test_a_result_past_two_to_the_31_elements():
    rng = ga.random.default_rng(0)
    a, b = integers(rng, (47_000, 256)), integers(rng, (256, 47_001))
    for right in (b, a.T):
        assert ga.explain(a, right).route == "split"
        result = a @ right
        for rows in (slice(0, 40), slice(-140, None)):
            assert (result[rows] == ga.matmul(a[rows], right, precision="native")).all()
        del result


def test_an_operand_past_two_to_the_31_elements():
    rng = ga.random.default_rng(0)
    a, b = integers(rng, (47_000, 47_000)), integers(rng, (47_000, 256))
    for left in (a, a.T):
        assert (through("split", left, b) == ga.matmul(left, b, precision="native")).all()


@pytest.mark.pooled
def test_without_room_for_pieces_the_plain_gemm_is_called():
    a, b = ga.random.default_rng(0).standard_normal((2, 4096, 4096), dtype=ga.float32)
    plain, before = ga.matmul(a, b, precision="native"), ga.memory.stats().limit
    ga.memory.set_limit(ga.memory.stats().used + 2 * a.nbytes)
    try:
        cramped = a @ b
    finally:
        ga.memory.set_limit(before)
    assert (cramped == plain).all()
    assert (a @ b != plain).any()
