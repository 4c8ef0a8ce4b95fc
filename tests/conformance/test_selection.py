"""Partitions and quantiles of rows that are long enough to be selected from."""

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal
from .data import random_values, widen
from .sorting import tied_values


def assert_partitions(values, rank):
    """Each side keeps its order, so there is one right answer."""
    numbers = widen(values)
    found = ga.argpartition(values, rank).get()
    moved = np.take_along_axis(numbers, found, -1)
    np.testing.assert_array_equal(np.sort(found), np.indices(values.shape)[-1])
    ordered = np.sort(numbers)
    np.testing.assert_array_equal(moved[..., rank], ordered[..., rank])
    np.testing.assert_array_equal(np.sort(moved[..., :rank]), ordered[..., :rank])
    assert ((np.diff(found) < 0).sum(-1) <= 2).all()
    expected = np.take_along_axis(values, found, -1)
    assert ga.partition(values, rank).get().tobytes() == expected.tobytes()


def assert_selects(values, fractions):
    for method in ("lower", "higher", "midpoint"):
        expected = np.quantile(values, fractions, -1, method=method)
        assert_equal(ga.quantile(values, fractions, -1, method=method), expected)


def misleading(rng, length):
    """The sample sees none but the least values, and the rest differ only in their last bits."""
    values = 1 + rng.integers(0, 3, length) * 2.0**-52
    gap = max(-(-length // 4096), 16)
    stretch = np.arange(length // gap)
    values[stretch * gap + (stretch * 0x9E3779B9 % 2**32 * gap >> 32)] = -stretch
    return values


ROWS = {
    "normal": lambda rng, length: rng.standard_normal(length),
    "tied": lambda rng, length: tied_values(rng, length, "float64"),
    "sorted": lambda rng, length: np.arange(length) * 0.5,
    "constant": lambda rng, length: np.full(length, 3.0),
    "misleading": misleading,
    "misleading the other way": lambda rng, length: -misleading(rng, length),
}


@pytest.mark.parametrize(("length", "rank"), [(1025, 0), (5000, -9), (33000, 16000)])
def test_partitions(rng, length, rank):
    rows = [ROWS[kind](rng, length) for kind in ("normal", "tied")]
    assert_partitions(np.array(rows[: 1 if length > 5000 else 2]), rank)


@pytest.mark.parametrize(("kind", "length"), [("normal", 6000), ("misleading", 33000)])
def test_quantiles(rng, kind, length):
    values = ROWS[kind](rng, length)
    assert_equal(ga.median(values), np.median(values))


def test_a_nan_spoils_only_its_row(rng):
    values = rng.standard_normal((2, 4100))
    values[1, 77] = -np.nan
    fractions = [0, 0.3, 1]
    assert_equal(ga.quantile(values, fractions, 1), np.quantile(values, fractions, 1))


@pytest.mark.composed
@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("shape", [(3, 1024), (2, 4096), (5, 4097), (2, 32769), (1, 300_001)])
def test_every_kind_of_row(rng, kind, shape):
    values = np.array([ROWS[kind](rng, shape[1]) for _ in range(shape[0])])
    for rank in (0, 7, shape[1] // 2, shape[1] - 1):
        assert_partitions(values, rank)
    assert_selects(np.nan_to_num(values).clip(-1e300, 1e300), [0, 0.37, 0.5, 1])


@pytest.mark.composed
@pytest.mark.parametrize(
    "dtype", ["float16", "bfloat16", "float32", "int16", "uint16", "int32", "int64", "uint64"]
)
@pytest.mark.parametrize("length", [2000, 40_001])
def test_every_width(rng, dtype, length):
    for make in (tied_values, random_values):
        values = make(rng, (2, length), dtype)
        assert_partitions(values, length // 3)
        ordered = np.sort(widen(values))
        expected = np.where(
            ordered[:, -1] == ordered[:, -1], ordered[:, length // 2], ordered[:, -1]
        )
        found = ga.quantile(values, 0.5, 1, method="higher")
        np.testing.assert_array_equal(widen(found.get()), expected)


@pytest.mark.composed
@pytest.mark.parametrize("axis", [0, 1, None])
def test_other_axes_and_layouts(rng, axis):
    values = rng.standard_normal((1100, 1030), np.float32)
    a = ga.array(values.T).T[::-1]
    expected = np.partition(values[::-1], 5, axis).take(5, axis)
    assert_equal(ga.partition(a, 5, axis).take(5, axis), expected)
    assert_equal(ga.take_along_axis(a, ga.argpartition(a, 5, axis), axis).take(5, axis), expected)
    assert_equal(ga.median(a, axis, keepdims=True), np.median(values[::-1], axis, keepdims=True))


@pytest.mark.hardware
@pytest.mark.parametrize("shape", [(1, 20_000_003), (40, 200_000), (3000, 5000)])
def test_enough_to_fill_a_device(rng, shape):
    values = rng.standard_normal(shape, np.float32)
    assert_selects(values, [0.01, 0.5])
    rank = shape[1] // 3
    found = ga.partition(values, rank).get()
    np.testing.assert_array_equal(found[:, rank], np.partition(values, rank)[:, rank])
    assert (found[:, :rank].max(1) <= found[:, rank]).all()
    assert (found[:, rank:].min(1) == found[:, rank]).all()
