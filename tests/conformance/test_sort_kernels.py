"""The sorting and searching kernels, at the edges of their tiles."""

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._core import sort as planner

from .compare import assert_equal
from .sorting import assert_sorts, tied_values


@pytest.fixture
def patch_planner(monkeypatch):
    planner._plan.cache_clear()
    yield lambda name, value: monkeypatch.setattr(planner, name, value)
    planner._plan.cache_clear()


@pytest.mark.parametrize(
    "shape", [(3, 1), (300, 2), (257, 9), (260, 17), (130, 18), (45, 100), (2, 2177), (4352,)]
)
def test_rows_that_fit_in_a_block(rng, shape):
    assert_sorts(tied_values(rng, shape, "float32"))


@pytest.mark.parametrize("dtype", ["complex64", "float16"])
def test_other_widths_in_a_block(rng, dtype):
    assert_sorts(tied_values(rng, (7, 700), dtype), descending=True)


@pytest.mark.parametrize("shape", [(4353,), (2, 8192), (9216,)])
def test_long_rows(rng, shape):
    assert_sorts(tied_values(rng, shape, "float32"), descending=len(shape) > 1)


@pytest.mark.parametrize("mask", [0, 0xFF << 40, 0xFF_0000_FF00, 0x7F << 56 | 0xFFFF])
def test_places_where_no_keys_differ(rng, mask):
    values = rng.integers(0, 2**63, (2, 4400)) & mask
    values[0] = 5
    assert_equal(ga.argsort(values), np.argsort(values, stable=True))


def test_many_tiles_with_the_counters_of_the_longest_rows(rng, patch_planner):
    patch_planner("_NARROW_COUNTS", 0)
    patch_planner("_NARROW_POSITIONS", 0)
    values = tied_values(rng, 36000, "int16")
    assert_equal(ga.argsort(values), np.argsort(values, stable=True))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("length", [0, 1, 2, 7, 8, 250, 251, 300, 753, 5003])
def test_searches(rng, side, length):
    row, sought = np.sort(tied_values(rng, length, "float32")), tied_values(rng, 300, "float32")
    backwards = ga.array(row[::-1].copy())
    assert_equal(ga.searchsorted(backwards[::-1], sought, side), row.searchsorted(sought, side))


@pytest.mark.parametrize("length", [501, 502, 1300])
def test_a_search_finds_every_place(length):
    row, sought = np.arange(length, dtype="float32"), np.arange(-1, length, dtype="float32") + 0.5
    assert_equal(ga.searchsorted(row, sought), np.arange(length + 1))
