"""Large results from a short k."""

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal
from .data import BFLOAT16, COMPLEX, FLOATS, random_values, small_integers
from .layouts import LAYOUTS, lay_out
from .products import assert_accurate_product, assert_exact_product
from .routes import answer_of, through

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shapes", [((131, 3), (3, 133)), ((2, 33, 12), (12, 132))])
def test_shapes_and_layouts(rng, shapes, layout):
    a, b = (small_integers(rng, shape, "float32") for shape in shapes)
    assert_exact_product(through("outer", lay_out(a, layout), lay_out(b, layout)), a, b)


def test_special_values_reach_only_what_depends_on_them(rng):
    a, b = (np.abs(small_integers(rng, shape, "float32")) + 1 for shape in [(35, 3), (3, 37)])
    a[-1, 2], a[3, 0], b[1, -1] = np.inf, np.nan, -np.inf
    with np.errstate(invalid="ignore"):
        expected = (a[:, :, None] * b).sum(1)
    assert_equal(through("outer", ga.array(a), ga.array(b)), expected)


def test_a_product_with_its_own_transpose_is_exactly_symmetric(rng):
    x = ga.array(random_values(rng, (141, 7), "float32"))
    result = through("outer", x, x.T)
    assert_accurate_product(result, x.get(), x.get().T)
    assert_equal(result, result.get().T)
    z = ga.empty(x.shape, ga.complex64)
    assert "not be exactly symmetric" in answer_of("outer", z, z.T)


@pytest.mark.composed
@pytest.mark.parametrize("dtype", [*FLOATS, *COMPLEX, BFLOAT16], ids=str)
@pytest.mark.parametrize("n", [263, 272])
def test_every_dtype(rng, dtype, n):
    a, b = (random_values(rng, shape, dtype) for shape in [(2, 1, 130, 5), (2, 5, n)])
    assert_accurate_product(through("outer", ga.array(a), ga.array(b)), a, b)


@pytest.mark.composed
def test_mixed_dtypes(rng):
    a, b = small_integers(rng, (40, 4), "int16"), small_integers(rng, (4, 50), "complex64")
    assert_exact_product(through("outer", ga.array(a), ga.array(b)), a, b)


@pytest.mark.hardware
def test_past_32_bit_offsets(rng):
    a, b = (small_integers(rng, shape, "float16") for shape in [(50001, 2), (2, 50002)])
    assert_exact_product(through("outer", ga.array(a), ga.array(b))[-3:], a[-3:], b)
