"""The arithmetic of products at their default precision."""

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal, check
from .data import (
    ALL_DTYPES,
    BFLOAT16,
    COMPLEX,
    E5M2,
    FLOATS,
    FP8,
    INTEGERS,
    REAL_FLOATS,
    SIXTEEN_BIT,
    eps,
    every_value,
    random_values,
    round_to,
    small_integers,
    widen,
)
from .products import assert_accurate_product, assert_exact_product, exact_product, product_dtype

pytestmark = pytest.mark.usefixtures("either_table")


@pytest.mark.parametrize(("m", "k", "n"), [(19, 37, 11), (32, 64, 48), (1, 131, 1), (23, 131, 1)])
@pytest.mark.parametrize("dtype", REAL_FLOATS + COMPLEX, ids=str)
@pytest.mark.may_fall_back
def test_floating_products_are_accurate(dtype, m, k, n, rng):
    a, b = random_values(rng, (m, k), dtype), random_values(rng, (k, n), dtype)
    assert_accurate_product(ga.asarray(a) @ ga.asarray(b), a, b)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_products_are_exact_and_wrap(dtype, rng):
    a, b = random_values(rng, (19, 37), dtype), random_values(rng, (37, 11), dtype)
    check("a @ b", a=a, b=b)
    check("a[0] @ a[1]", a=a)


@pytest.mark.parametrize("k", [1, 256, 65_536])
def test_bool_products_are_logical(k):
    # Counted in 8 or 16 bits, the matches would wrap to zero.
    a = np.stack([np.ones(k, bool), np.zeros(k, bool), np.arange(k) == k - 1])
    check("a @ a.T", a=a)
    check("a[0] @ a[0]", a=a)


@pytest.mark.parametrize(
    "pair",
    [
        "bool int8",
        "int8 uint8",
        "int64 uint64",
        "int8 float16",
        "int32 float32",
        "float16 float32",
        "float16 bfloat16",
        "bfloat16 float32",
        "float32 float64",
        "float64 complex64",
        "float8_e4m3fn float32",
        "float8_e4m3fn float8_e5m2",
        "float8_e4m3fn float8_e4m3fnuz",
        "float8_e5m2fnuz float8_e4m3fnuz",
    ],
)
@pytest.mark.may_fall_back
def test_mixed_dtypes(pair, rng):
    a, b = (small_integers(rng, (16, 16), dtype) for dtype in pair.split())
    assert_exact_product(ga.asarray(a) @ ga.asarray(b), a, b)
    assert_exact_product(ga.asarray(b) @ ga.asarray(a), b, a)


@pytest.mark.pooled
@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_an_inner_size_of_zero_gives_zeros(dtype):
    result = product_dtype(dtype, dtype)
    ga.ones((3, 7), result)  # freed at once: the next result may be given this block
    assert_equal(ga.empty((3, 0), dtype) @ ga.empty((0, 7), dtype), np.zeros((3, 7), result))


@pytest.mark.parametrize("dtype", FP8, ids=str)
@pytest.mark.may_fall_back
def test_every_finite_fp8_value_enters_a_product_unchanged(dtype):
    values = every_value(dtype).reshape(16, 16).copy()
    values[~np.isfinite(widen(values))] = 0
    identity = np.eye(16).astype(dtype)
    assert_equal(ga.asarray(values) @ ga.asarray(identity), values.astype("float32"))


@pytest.mark.parametrize("precision", [None, "auto", "native"])
@pytest.mark.parametrize("dtype", FLOATS + COMPLEX + [BFLOAT16], ids=str)
def test_no_bit_of_an_operand_is_dropped_unasked(dtype, precision, rng):
    values = random_values(rng, (64, 64), dtype)
    values[0] = round_to(1 + eps(dtype), dtype)
    a, identity = ga.asarray(values), ga.asarray(np.eye(64).astype(dtype))
    keywords = {} if precision is None else {"precision": precision}
    assert_equal(ga.matmul(a, identity, **keywords), values)
    assert_equal(ga.matmul(identity, a, **keywords), values)


@pytest.mark.parametrize(
    "shape",
    [
        (19, 19),
        (3, 70, 70),
        *(
            pytest.param(shape, marks=pytest.mark.hardware)
            for shape in [(300, 300), (1024, 1024), (2047, 2047), (40, 128, 128)]
        ),
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_an_imaginary_part_far_below_the_real_one_keeps_its_digits(dtype, shape, rng):
    """Complex-step derivatives rely on it. Forming a product from three real ones would lose it."""
    real, imaginary = rng.uniform(1, 2, (2, 2, *shape))
    a, b = (real + 1e-20j * imaginary).astype(dtype)
    x, y = ga.asarray(a), ga.asarray(b)
    for found, expected in [
        (x @ y, widen(a) @ widen(b)),
        (x @ x.mT, widen(a) @ widen(a).swapaxes(-1, -2)),
        (ga.gemm(x, y, x, beta=1), widen(a) @ widen(b) + a),
    ]:
        np.testing.assert_allclose(found.get().imag, expected.imag, rtol=shape[-1] * eps(dtype))


def test_subnormal_operands_are_not_flushed():
    for dtype, tiny, large in [("float16", 2.0**-24, 2.0**12), ("float32", 2.0**-140, 2.0**100)]:
        a, b = np.full((16, 16), tiny, dtype), np.full((16, 16), large, dtype)
        assert_exact_product(ga.asarray(a) @ ga.asarray(b), a, b)


@pytest.mark.parametrize(
    ("left", "right"),
    [((), ()), ((3,), ()), ((), (3,)), ((8,), (8,)), ((2, 3), (3,)), ((4, 1), (1,))],
    ids=str,
)
@pytest.mark.parametrize("dtype", SIXTEEN_BIT, ids=str)
def test_16_bit_products_accumulate_in_float32(dtype, left, right):
    # The running sum passes the largest float16, and partial sums over any split of the inner
    # axis need more than 11 bits. The exact answer is 21.
    terms = np.concatenate([np.full(16_387, 7), np.full(16_384, -7), np.zeros(5)]).astype(dtype)
    a = np.broadcast_to(terms, (*left, terms.size)).copy()
    b = np.ones((terms.size, *right), dtype)
    assert_exact_product(ga.asarray(a) @ ga.asarray(b), a, b)


@pytest.mark.parametrize("name", ["dot", "vdot", "inner", "vecdot"])
@pytest.mark.parametrize("dtype", SIXTEEN_BIT, ids=str)
def test_16_bit_vector_products_do_not_round_their_terms(name, dtype):
    # (1 + eps)**2 - (1 + 2 eps) is eps**2, which a rounded square loses.
    step = eps(dtype)
    a = np.tile([1 + step, 1 + 2 * step], 64).astype(dtype)
    b = np.tile([1 + step, -1], 64).astype(dtype)
    assert_equal(getattr(ga, name)(ga.asarray(a), ga.asarray(b)), round_to(64 * step**2, dtype))


@pytest.mark.parametrize(
    ("left", "right"),
    [((19, 37), (37, 11)), ((16, 32), (32, 16)), ((3, 8, 16), (3, 16, 8)), ((37,), (37,))],
    ids=str,
)
@pytest.mark.parametrize("dtype", SIXTEEN_BIT, ids=str)
def test_a_float32_result_of_16_bit_operands_is_not_rounded_to_16_bits(dtype, left, right, rng):
    a, b = (rng.integers(0, 200, shape).astype(dtype) for shape in (left, right))
    actual = ga.matmul(ga.asarray(a), ga.asarray(b), dtype=ga.float32)
    assert_equal(actual, exact_product(a, b, dtype="float32"))


@pytest.mark.parametrize("dtype", SIXTEEN_BIT, ids=str)
def test_fp8_operands_can_give_a_16_bit_result(dtype, rng):
    a, b = small_integers(rng, (2, 32, 32), FP8[0])
    actual = ga.matmul(ga.asarray(a), ga.asarray(b), dtype=dtype)
    assert_equal(actual, exact_product(a, b, dtype=dtype))


@pytest.mark.parametrize(("m", "k", "n"), [(16, 32, 16), (7, 9, 5), (7, 9, 1), (7, 1, 5)])
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dtype", [*FLOATS, BFLOAT16, E5M2], ids=str)
@pytest.mark.may_fall_back
def test_nan_and_infinity_reach_exactly_their_outputs(dtype, special, m, k, n, rng):
    a, b = small_integers(rng, (2, m, k), dtype), small_integers(rng, (2, k, n), dtype)
    b[0, -1, 0] = 0  # zero times a special value is NaN, so a zero may not be skipped
    a[0, 2, -1] = b[1, 0, -1] = special

    def term_by_term(x, y):
        return (x[..., None] * y[..., None, :, :]).sum(axis=-2)

    assert_exact_product(ga.asarray(a) @ ga.asarray(b), a, b, term_by_term)


def test_a_float16_result_overflows_to_infinity():
    a = np.full((16, 16), 100, "float16")
    assert_equal(ga.asarray(a) @ ga.asarray(-a), np.full((16, 16), -np.inf, "float16"))
