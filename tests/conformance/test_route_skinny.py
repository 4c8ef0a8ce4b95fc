"""Tall matrices times small ones, either way round, and the inner products of two."""

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal
from .data import BFLOAT16, NUMPY_DTYPES, is_inexact, random_values, small_integers, widen
from .layouts import LAYOUTS, lay_out
from .products import assert_accurate_product, exact_product
from .routes import answer_of, through

each_family = pytest.mark.parametrize("family", ["rows", "mirrored", "inner"])


pytestmark = pytest.mark.usefixtures("gpu")


def exact_values(rng, shape, dtype, terms):
    """Whose sums of so many terms are exact, and for bools not all true."""
    if dtype == "bool":
        return rng.random(shape) < 0.8 * terms**-0.5
    return (small_integers if is_inexact(dtype) else random_values)(rng, shape, dtype)


def check(rng, family, shape, width, dtype, layout="contiguous", other=None, other_batch=None):
    """`shape` is the tall operand's, and `width` that of the other."""
    *batch, length, columns = shape
    terms = length if family == "inner" else columns
    batch = batch if other_batch is None else other_batch
    tall = exact_values(rng, shape, dtype, terms)
    second = exact_values(rng, (*batch, terms, width), other or dtype, terms)
    pairs = [(tall, second), (lay_out(tall, layout), lay_out(second, layout))]
    (a, b), operands = [
        {"rows": (x, y), "mirrored": (y.mT, x.mT), "inner": (x.mT, y)}[family] for x, y in pairs
    ]
    expected = exact_product(a, b) if is_inexact(a.dtype) or is_inexact(b.dtype) else a @ b
    for variant in answer_of("skinny", *operands).variants:
        assert_equal(through("skinny", *operands, variant=variant), expected)


@pytest.mark.parametrize(
    ("family", "shape", "width", "dtype", "layout"),
    [
        ("rows", (1501, 3), 3, "float64", "contiguous"),
        ("rows", (2, 301, 24), 19, "float32", "stepped"),
        ("mirrored", (1101, 5), 14, "int8", "transposed"),
        ("inner", (2, 1101, 13), 9, "float16", "padded"),
    ],
)
def test_each_kind_of_tile(rng, family, shape, width, dtype, layout):
    check(rng, family, shape, width, dtype, layout)


@pytest.mark.parametrize("length", [65, 511, 512, 513, 1024, 1537])
def test_lengths_around_a_tile(rng, length):
    check(rng, "rows", (length, 3), 3, "float64")
    check(rng, "inner", (length, 3), 3, "float64")


@pytest.mark.parametrize("length", [1023, 1025, 1031, 1040])
def test_misaligned_columns_that_end_with_their_memory(rng, length):
    small, tall = (random_values(rng, shape, "int8") for shape in [(14, 5), (5, length)])
    on_device = ga.array(np.append(np.int8(0), tall))[1:].reshape(tall.shape)
    assert_equal(through("skinny", ga.array(small), on_device), small @ tall)


def test_stacks_with_a_shared_operand(rng):
    check(rng, "rows", (3, 70, 3), 3, "float64", other_batch=())
    check(rng, "rows", (80, 1, 3), 3, "float64", other_batch=())
    check(rng, "rows", (70, 3), 3, "float64", other_batch=(3,))
    check(rng, "inner", (3, 70, 3), 3, "float64", other_batch=())


def test_a_hermitian_result_is_exactly_so(rng):
    x = random_values(rng, (301, 9), "complex64")
    on_device = ga.array(x)
    result = through("skinny", on_device.conj().T, on_device)
    assert_accurate_product(result, x.conj().T, x)
    assert np.array_equal(result.get(), result.get().conj().T)


def test_special_values_reach_only_what_depends_on_them(rng):
    x, y = (np.abs(small_integers(rng, (1537, 3), "float64")) + 1 for _ in range(2))
    x[-1, 0], x[700, 1], y[1, 2] = np.inf, np.nan, -np.inf
    with np.errstate(invalid="ignore"):
        rows, inner = (x[:, :, None] * y[:3]).sum(1), (x[:, :, None] * y[:, None]).sum(0)
    assert_equal(through("skinny", ga.array(x), ga.array(y[:3])), rows)
    assert_equal(through("skinny", ga.array(x).T, ga.array(y)), inner)


@pytest.mark.composed
@pytest.mark.parametrize("layout", ["contiguous", "transposed", "aligned rows"])
def test_special_values_on_matrix_units(rng, layout):
    x, y = (np.abs(small_integers(rng, (1099, 11), "float16")) + 1 for _ in range(2))
    x[-1, 0], x[700, 10], x[8, 0], y[1, 2] = np.inf, np.nan, np.inf, -np.inf
    left, right = lay_out(x, layout), lay_out(y, layout)
    with np.errstate(invalid="ignore"):
        rows = (widen(x)[:, :, None] * y[:11]).sum(1)
        inner = (widen(x)[:, :, None] * y[:, None]).sum(0)
    assert_equal(through("skinny", left, right[:11]), rows.astype("float16"))
    assert_equal(through("skinny", left.T, right), inner.astype("float16"))


@pytest.mark.composed
@pytest.mark.parametrize("width", [3, 16])
def test_float16_operands_with_a_float32_result(rng, width):
    x, y = (random_values(rng, (901, width), "float16") for _ in range(2))
    for a, b in [(x, y[:width]), (x.T, y)]:
        result = through("skinny", ga.array(a), ga.array(b), dtype=ga.float32)
        assert_accurate_product(result, a, b, "float32")


def test_results_repeat(rng):
    x, y = (ga.array(random_values(rng, (4001, 3), "float64")) for _ in range(2))
    assert_equal(through("skinny", x.T, y), through("skinny", x.T, y).get())


@pytest.mark.composed
@each_family
@pytest.mark.parametrize("dtype", [*NUMPY_DTYPES, BFLOAT16], ids=str)
def test_every_dtype(rng, family, dtype):
    check(rng, family, (20001, 3), 5, dtype)
    check(rng, family, (3008, 16), 12, dtype, "transposed")


@pytest.mark.composed
@each_family
@pytest.mark.parametrize("layout", [*LAYOUTS, "fortran"])
def test_every_layout(rng, family, layout):
    check(rng, family, (2, 9001, 7), 2, "float16", layout)
    check(rng, family, (3000, 8), 17, "float32", layout)


@pytest.mark.composed
@each_family
@pytest.mark.parametrize(("columns", "width"), [(1, 1), (2, 128), (128, 32), (31, 33), (64, 64)])
def test_the_extreme_widths(rng, family, columns, width):
    check(rng, family, (2001, columns), width, "float32")
    check(rng, family, (2001, columns), width, "bfloat16")


@pytest.mark.composed
@each_family
@pytest.mark.parametrize(
    ("dtype", "other"), [("uint8", "float32"), ("float64", "complex64"), ("bool", "int8")]
)
def test_mixed_dtypes(rng, family, dtype, other):
    check(rng, family, (201, 3), 4, dtype, other=other)


@pytest.mark.composed
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("shape", [(9001, 1), (2, 9001, 3), (3001, 21)])
def test_products_with_their_own_transpose(rng, dtype, shape):
    x = random_values(rng, shape, dtype)
    on_device = ga.array(x)
    plain, conjugated = (
        through("skinny", left, on_device).get() for left in (on_device.mT, on_device.conj().mT)
    )
    assert_accurate_product(ga.array(plain), x.mT, x)
    assert_accurate_product(ga.array(conjugated), x.conj().mT, x)
    assert np.array_equal(plain, plain.mT)
    assert np.array_equal(conjugated, conjugated.conj().mT)


@pytest.mark.composed
def test_any_nonzero_byte_is_true(rng):
    x = random_values(rng, (300, 6), "uint8") * (rng.random((300, 6)) < 0.1)
    on_device = ga.array(x).view(bool)
    assert_equal(through("skinny", on_device, on_device[:6]), (x != 0) @ (x[:6] != 0))
    assert_equal(through("skinny", on_device.T, on_device), (x != 0).T @ (x != 0))


@pytest.mark.hardware
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("width", [2, 32])
def test_long_sums_stay_accurate(width, dtype):
    """Equal terms all round the same way, which is the worst case."""
    length = 2**27 // width
    x, y = (ga.full((length, width), value, dtype) for value in (0.1, 0.7))
    exact = length * widen(np.array([0.1, 0.7], dtype)).prod()
    assert np.abs(through("skinny", x.T, y, dtype=ga.float32).get() / exact - 1).max() < 1e-5


@pytest.mark.hardware
def test_past_32_bit_offsets(rng):
    pattern, small = random_values(rng, (1001, 2), "int8"), random_values(rng, (2, 2), "int8")
    repeats = 2**31 // len(pattern) + 2
    x = ga.tile(ga.array(pattern), (repeats, 1))
    last = slice(-len(pattern), None)
    assert_equal(through("skinny", x, ga.array(small))[last], pattern @ small)
    assert_equal(through("skinny", ga.array(small), x.T)[:, last], small @ pattern.T)
    total = pattern.T.astype(int) @ pattern * repeats
    assert_equal(through("skinny", x.T, x), total.astype("int8"))
