"""A large float64 matrix times a bundle of vectors."""

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal
from .data import random_values, small_integers
from .layouts import LAYOUTS, lay_out
from .products import assert_accurate_product, assert_exact_product
from .routes import through

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("m", "k", "n"), [(131, 133, 19), (30, 141, 129)])
def test_shapes_and_layouts(rng, m, k, n, layout):
    a, b = (small_integers(rng, shape, "float64") for shape in [(m, k), (k, n)])
    assert_exact_product(through("bundle", lay_out(a, layout), lay_out(b, layout)), a, b)


def test_special_values_reach_only_what_depends_on_them(rng):
    a, b = (np.abs(small_integers(rng, shape, "float64")) + 1 for shape in [(130, 129), (129, 17)])
    a[-1, -1], a[3, 0], b[-1, -1] = np.inf, np.nan, -np.inf
    with np.errstate(invalid="ignore"):
        expected = (a[:, :, None] * b).sum(1)
    assert_equal(through("bundle", ga.array(a), ga.array(b)), expected)


@pytest.mark.hardware
@pytest.mark.parametrize(("m", "k", "n"), [(3001, 2003, 9), (32, 40001, 200), (70000, 130, 16)])
def test_large_products(rng, m, k, n):
    a, b = (random_values(rng, shape, "float64") for shape in [(m, k), (k, n)])
    for order in "CF":
        left, right = ga.array(a, order=order), ga.array(b, order=order)
        assert_accurate_product(through("bundle", left, right), a, b)
