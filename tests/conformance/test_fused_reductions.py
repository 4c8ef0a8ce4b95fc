"""Reductions of pending arrays: the same bits as of stored ones, and no temporary."""

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._core import fusion


@pytest.fixture(autouse=True)
def everything_is_hot(monkeypatch):
    monkeypatch.delenv("GPUARRAY_FUSE", raising=False)
    before = fusion.insist(True)
    yield
    fusion.insist(before)


def agree(chain, fold, fuses=True, **hosts):
    """`fold` is source that reduces `t`, which `chain` makes."""
    names = {name: ga.asarray(host) for name, host in hosts.items()} | {"xp": ga}
    t = names["t"] = eval(chain, names)
    fused = eval(fold, names)
    assert t._is_pending == fuses
    ga.evaluate(t)
    stored = eval(fold, names)
    assert (fused.dtype, fused.shape, fused.strides) == (stored.dtype, stored.shape, stored.strides)
    assert fused.tobytes() == stored.tobytes()

    terms = t.get()
    single = terms.dtype.kind in "fc" and np.finfo(terms.dtype).eps > 1e-10
    exact = eval(fold, hosts | {"xp": np, "t": terms + np.float64(0) if single else terms})
    bound = 16 * np.finfo(fused.dtype).eps if fused.dtype.kind in "fc" else 0
    np.testing.assert_allclose(fused.get(), exact, rtol=bound)


def positive(rng, shape, dtype="float32"):
    return (1 + rng.random(shape)).astype(dtype)


def test_packs_that_run_on_from_row_to_row(rng):
    agree("a[1:, 1:] * a[:-1, :-1]", "t.sum()", a=positive(rng, (200, 338)))


def test_a_long_expression_of_ragged_rows(rng):
    a, b = positive(rng, (7, 1027)), positive(rng, 1027)
    agree("xp.exp(xp.sqrt(a) / b) + xp.log(a * b)", "t.sum(1)", a=a, b=b)


def test_the_middle_axis_beside_a_short_one(rng):
    agree("a[:, None] * a", "t.sum(1)", a=positive(rng, (150, 3)))


def test_a_scan(rng):
    agree("a * b + 1", "t.cumsum(1)", a=positive(rng, (40, 128)), b=positive(rng, (40, 1)))


FOLDS = ["sum", "mean", "var", "max", "argmin", "nansum", "nanstd", "ptp", "count_nonzero"]


@pytest.mark.composed
@pytest.mark.parametrize("fold", FOLDS)
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_each_fold(fold, axis, rng):
    a, b = positive(rng, (301, 516)), positive(rng, 516)
    agree("a * b + 1", f"xp.{fold}(t, axis={axis})", a=a, b=b)


@pytest.mark.composed
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("length", [2, 3, 16, 50, 128, 131])
def test_distances_of_all_pairs(length, dtype, rng):
    side = 1101 if length < 50 else 603
    a, b = positive(rng, (side, length), dtype), positive(rng, (side + 2, length), dtype)
    agree("(a[:, None] - b) ** 2", "t.sum(-1)", a=a, b=b)


@pytest.mark.composed
@pytest.mark.parametrize(
    ("chain", "fold"),
    [
        ("a.ravel()[1:] * a.ravel()[:-1]", "t.sum()"),
        ("a[:, ::2] / a[::-1, 1::2]", "t.sum(1)"),
        ("a[:, 1:-3] * a[:, 4:]", "t.mean(0)"),
        ("a.T * 2 + a[:, 0]", "t.sum(0, keepdims=True)"),
        ("a.T * 2 + a[:, 0]", "t.argmax()"),
        ("a[:, 1:] - a[:, :1]", "t.std()"),
        ("a.reshape(7, 43, 516) * a[:43]", "t.sum((0, 2))"),
        ("(a.astype('float64') * 3).astype('float16')", "t.mean(1)"),
        ("a * 1j + a", "t.sum(1)"),
        ("a > 1.5", "t.mean(1)"),
        ("a > 1.9999", "t.any(0)"),
        ("(a * 100).astype('int8')", "t.sum()"),
        ("a * 2", "t.sum(1, where=a > 1.5, initial=a[0, 0])"),
        ("a * 2", "t.var(1, mean=a[:, :1])"),
        ("a * 2 + 1", "t.cumsum(0)"),
        ("a.ravel()[:-1] * 2", "t.cumsum()"),
        ("a.reshape(-1, 12) * a[0, :12]", "xp.maximum.accumulate(t)"),
        ("a > 1.5", "t.cumsum(1)"),
        ("a[:, :5] * 2", "xp.divide.reduce(t, 1)"),
        ("sum(a[:, i : i + 500] * i for i in range(1, 11))", "t.sum(1)"),
    ],
)
def test_layouts_and_types(chain, fold, rng):
    agree(chain, fold, a=positive(rng, (301, 516)))


@pytest.mark.composed
def test_a_transposed_input_is_left_to_the_map(rng):
    agree("a * a.T", "t.sum(1)", fuses=False, a=positive(rng, (600, 600)))


@pytest.mark.composed
def test_all_pairs_take_no_temporary(rng):
    a = ga.asarray(positive(rng, (500, 64)))
    before = ga.memory.stats().used
    ga.memory.set_limit(before + 2**24)
    try:
        distances = ((a[:, None] - a) ** 2).sum(-1)
    finally:
        ga.memory.set_limit(None)
    host = a.get()
    np.testing.assert_allclose(distances[7].get(), ((host[7] - host) ** 2).sum(-1), rtol=1e-6)
