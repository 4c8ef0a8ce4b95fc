"""precision="fp16x3", by whichever route the device has for it."""

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal
from .data import random_values, small_integers, widen
from .layouts import LAYOUTS, lay_out
from .routes import answer_of, through

pytestmark = pytest.mark.may_fall_back

M, K, N = 129, 131, 136
DTYPES = ["float32", pytest.param("float64", marks=pytest.mark.composed)]
FINE = 1 + 2.0**-12 + 2.0**-23  # two pieces hold all but its last bit


def multiply(a, b, **keywords):
    return ga.matmul(ga.asarray(a), ga.asarray(b), precision="fp16x3", **keywords)


def in_pieces(values, axis):
    """The float64 values that enter the product."""
    values = widen(values)
    largest = np.max(abs(values), axis, keepdims=True, initial=0, where=np.isfinite(values))
    shift = 15 - np.frexp(largest)[1]
    scaled = widen(np.ldexp(values, shift).astype("float32"))
    high = widen(scaled.astype("float16"))
    return np.ldexp(high + widen((scaled - high).astype("float16")), -shift)


def assert_near_in_norm(actual, a, b, dtype):
    exact, actual = widen(a) @ widen(b), actual.get()
    assert (actual.dtype, actual.shape) == (dtype, exact.shape)
    assert np.linalg.norm(actual - exact) < 5e-7 * np.linalg.norm(exact)


def powers_of_two(rng, shape, limit):
    return np.ldexp(1.0, rng.integers(-limit, limit + 1, shape))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("draw", ["standard_normal", "random"])
def test_the_error_in_norm_is_float32s(draw, dtype, rng):
    a, b = (getattr(rng, draw)(shape).astype(dtype) for shape in ((M, K), (K, N)))
    assert_near_in_norm(multiply(a, b), a, b, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_operand_enters_as_two_pieces(dtype, rng):
    a = (rng.standard_normal((M, K)) * powers_of_two(rng, (M, K), 24)).astype(dtype)
    expected = in_pieces(a, 1).astype(dtype)
    assert (expected != a).any()
    assert_equal(multiply(a, np.eye(K, dtype=dtype)), expected)
    assert_equal(multiply(np.eye(K, dtype=dtype), a.T), expected.T)


@pytest.mark.parametrize(
    ("dtype", "limit"), [("float32", 55), pytest.param("float64", 480, marks=pytest.mark.composed)]
)
def test_rows_and_columns_of_very_different_sizes_keep_their_digits(dtype, limit, rng):
    a, b = rng.standard_normal((M, K)).astype(dtype), rng.standard_normal((K, N)).astype(dtype)
    rows, columns = (powers_of_two(rng, shape, limit).astype(dtype) for shape in ((M, 1), N))
    assert_equal(multiply(a * rows, b * columns), multiply(a, b).get() * rows * columns)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_whole_range_and_lines_of_zeros(dtype, rng):
    info = np.finfo(dtype)
    lowest, highest = info.minexp - info.nmant, info.maxexp - 4
    a, b = (rng.integers(-7, 8, shape).astype("float64") for shape in ((M, K), (K, N)))
    a[5] = b[:, 7] = 0
    rows, columns = (rng.choice([lowest, -20, 0, highest], shape) for shape in ((M, 1), N))
    actual = multiply(np.ldexp(a, rows).astype(dtype), np.ldexp(b, columns).astype(dtype))
    assert_equal(actual, np.ldexp(a @ b, rows + columns).astype(dtype))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_nan_and_infinity_reach_exactly_their_outputs(special, dtype, rng):
    a, b = small_integers(rng, (M, K), dtype) * 2.0**20, small_integers(rng, (K, N), dtype)
    a[2, -1] = b[0, 3] = special
    assert_equal(multiply(a, b), (a[:, :, None] * b).sum(axis=1))


@pytest.mark.composed
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, dtype, rng):
    a, b = rng.standard_normal((M, K)).astype(dtype), rng.standard_normal((K, N)).astype(dtype)
    assert_near_in_norm(multiply(lay_out(a, layout), lay_out(b, layout)), a, b, dtype)


@pytest.mark.composed
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((3, M, K), (3, K, N)),
        ((2, M, K), (K, N)),
        ((9, 1, 5, 17), (10, 17, 7)),
        ((9, 17), (17,)),
        ((17,), (17, 9)),
        ((9, 1), (1, 7)),
    ],
    ids=str,
)
def test_float64_of_any_shape(left, right, rng):
    a, b = rng.standard_normal(left), rng.standard_normal(right)
    assert_near_in_norm(multiply(a, b), a, b, "float64")


@pytest.mark.composed
@pytest.mark.parametrize(
    "case",
    ["float16 float32 float32", "float64 bfloat16 float64", "float32 float32 float64"],
)
def test_mixed_types(case, rng):
    left, right, dtype = case.split()
    a, b = rng.standard_normal((M, K)).astype(left), rng.standard_normal((K, N)).astype(right)
    assert_near_in_norm(multiply(a, b, dtype=dtype), a, b, dtype)


def splits(expression, size=128, dtype="float32"):
    """Whether a product drops the last bit of FINE."""
    names = {"ga": ga, "a": ga.full((size, size), FINE, dtype), "b": ga.eye(size, dtype=dtype)}
    values = np.unique(eval(expression, names).get()).tolist()
    assert values in ([FINE], [1 + 2.0**-12])
    return values != [FINE]


@pytest.mark.parametrize(
    "call",
    [
        "a.dot(b",
        "ga.matmul(a, b",
        "ga.tensordot(a, b, 1",
        "ga.einsum('ij,jk->ik', a, b",
        "ga.gemm(a, b",
        "ga.gemm(a, b, activation='relu'",
    ],
)
def test_the_keyword_and_the_block_reach_every_product(call):
    assert not splits(f"{call})")
    assert splits(f"{call}, precision='fp16x3')")
    with ga.precision("fp16x3"):
        assert splits(f"{call})")


@pytest.mark.composed
def test_small_float32_products_and_other_types_are_left_alone(rng):
    with ga.precision("fp16x3"):
        for expression in ("a[:127] @ b", "a @ b[:, :127]", "a[:, :127] @ b[:127, :127]"):
            assert not splits(expression)
        assert not splits("a @ b", dtype="complex64")
        assert splits("a @ b", 4, "float64")
        for dtype in ("float16", "bfloat16", "int32"):
            a = ga.asarray(random_values(rng, (128, 128), dtype))
            assert ga.explain(a, a).compute == ga.explain(a, a, precision="auto").compute


def test_explain_names_the_mode_or_says_why_not():
    a = ga.empty((128, 128), "float32")
    plan = ga.explain(a, a, precision="fp16x3")
    assert plan.compute == ("float32" if plan.fallback else "fp16x3")
    for route in ("fp8", "rounded", "gemm", "float32"):
        assert isinstance(answer_of(route, a, a, precision="fp16x3"), str)


def test_the_fallback_agrees_with_the_device_s_own_route(rng):
    a, b = (rng.standard_normal(shape).astype("float32") for shape in ((M, K), (K, N)))
    portable = through("pieces", ga.asarray(a), ga.asarray(b), precision="fp16x3")
    assert_near_in_norm(portable, a, b, "float32")
    assert_near_in_norm(multiply(a, b), in_pieces(a, 1), in_pieces(b, 0), "float32")
