"""The two kernels of the tiny route."""

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal
from .data import ALL_DTYPES, FP8, is_inexact, random_values, small_integers, widen
from .layouts import LAYOUTS, lay_out
from .products import assert_accurate_product, assert_exact_product, exact_product
from .routes import answer_of, through

each_kernel = pytest.mark.parametrize("kernel", ["sums", "tiles"])
SHAPES = [
    ((1,), (1,)),
    ((64,), (64,)),
    ((4099,), (4099,)),
    ((5, 300), (300,)),
    ((300,), (300, 5)),
    ((3, 3), (3, 3)),
    ((7, 1), (1, 9)),
    ((33, 70), (70, 35)),
    ((2, 1, 3, 20), (3, 20, 5)),
]


pytestmark = pytest.mark.usefixtures("gpu")


def assert_right(result, a, b):
    if is_inexact(result.dtype):
        assert_accurate_product(result, a, b)
    else:
        assert_equal(result, a @ b)


@each_kernel
@pytest.mark.parametrize("layout", ["contiguous", "transposed", "reversed"])
def test_shapes(rng, kernel, layout):
    for shapes in SHAPES:
        a, b = (small_integers(rng, shape, "float32") for shape in shapes)
        assert_exact_product(through("tiny", ga.array(a), lay_out(b, layout), variant=kernel), a, b)


@pytest.mark.composed
@each_kernel
@pytest.mark.parametrize("left", LAYOUTS)
def test_every_pair_of_layouts(rng, kernel, left):
    for right in LAYOUTS:
        for shapes in SHAPES:
            a, b = (small_integers(rng, shape, "float32") for shape in shapes)
            result = through("tiny", lay_out(a, left), lay_out(b, right), variant=kernel)
            assert_exact_product(result, a, b)


@each_kernel
@pytest.mark.parametrize(
    "dtype",
    [
        pytest.param(dtype, marks=() if dtype in ("bool", "complex128") else pytest.mark.composed)
        for dtype in ALL_DTYPES
        if dtype not in FP8
    ],
    ids=str,
)
def test_dtypes(rng, kernel, dtype):
    for m, k, n in [(1, 600, 1), (9, 2, 9), (34, 67, 3)]:
        a, b = random_values(rng, (m, k), dtype), random_values(rng, (k, n), dtype)
        assert_right(through("tiny", ga.array(a), ga.array(b), variant=kernel), a, b)


@pytest.mark.composed
@each_kernel
@pytest.mark.parametrize(
    ("left", "right", "dtype"),
    [
        ("int8", "uint8", "int16"),
        ("bool", "float16", "float16"),
        ("float64", "complex64", "complex128"),
        ("bfloat16", "bfloat16", "float32"),
        ("float8_e4m3fn", "float32", "float32"),
    ],
)
def test_mixed_dtypes(rng, kernel, left, right, dtype):
    a, b = small_integers(rng, (5, 40), left), small_integers(rng, (40, 6), right)
    result = through("tiny", ga.array(a), ga.array(b), dtype=dtype, variant=kernel)
    assert_equal(result, exact_product(a, b, dtype=dtype))


@pytest.mark.composed
@each_kernel
def test_operands_are_rounded_to_a_narrower_result_first(rng, kernel):
    a = np.array([[1 + 2.0**-12, -1]], "float32")
    result = through("tiny", ga.array(a), ga.ones((2, 1), "f4"), dtype="float16", variant=kernel)
    assert_equal(result, np.zeros((1, 1), "float16"))


@pytest.mark.composed
@each_kernel
def test_more_batch_axes_than_the_usual_kernel_has(rng, kernel):
    a = small_integers(rng, (2, 1, 3, 1, 2, 4, 5), "float32")
    b = small_integers(rng, (3, 1, 2, 1, 5, 3), "float32")
    assert_exact_product(through("tiny", ga.array(a), ga.array(b), variant=kernel), a, b)


@each_kernel
def test_repeated_rows_and_terms(rng, kernel):
    a, b = small_integers(rng, (1, 40), "float32"), small_integers(rng, (1, 6), "float32")
    x, y = ga.broadcast_to(ga.array(a), (5, 40)), ga.broadcast_to(ga.array(b), (40, 6))
    assert_exact_product(through("tiny", x, y, variant=kernel), x.get(), y.get())


@each_kernel
def test_nan_and_infinity_reach_only_their_own_entries(rng, kernel):
    a, b = rng.uniform(1, 2, (2, 35, 35)).astype("float32")
    a[3, 34], a[34, 0], b[34, 33] = np.inf, np.nan, np.inf
    assert_accurate_product(through("tiny", ga.array(a), ga.array(b), variant=kernel), a, b)


@each_kernel
def test_results_repeat(rng, kernel):
    a, b = (ga.array(random_values(rng, shape, "float32")) for shape in [(3, 900), (900, 2)])
    first, second = (through("tiny", a, b, variant=kernel).get() for _ in range(2))
    assert first.tobytes() == second.tobytes()


@pytest.mark.parametrize(
    ("dtype", "conjugated"), [("float32", False), ("complex128", False), ("complex128", True)]
)
def test_a_product_with_its_own_transpose_mirrors_exactly(rng, dtype, conjugated):
    a = ga.array(random_values(rng, (11, 70), dtype))
    b = a.conj().T if conjugated else a.T
    for kernel in answer_of("tiny", a, b).variants:
        result = through("tiny", a, b, variant=kernel)
        assert_accurate_product(result, a.get(), b.get())
        values = result.get()
        np.testing.assert_array_equal(values, values.T.conj() if conjugated else values.T)


@pytest.mark.parametrize(("name", "shape"), [("vdot", (70,)), ("vecmat", (70, 3))])
def test_products_that_conjugate_their_first_operand(rng, name, shape):
    a, b = small_integers(rng, 70, "complex128"), small_integers(rng, shape, "complex128")
    assert_exact_product(getattr(ga, name)(ga.array(a), ga.array(b)), a, b, getattr(np, name))


@pytest.mark.hardware
@each_kernel
@pytest.mark.parametrize("direction", [1, -1])
def test_a_small_view_across_a_huge_array(rng, kernel, direction):
    a, b = random_values(rng, (5, 5), "int8"), random_values(rng, (5, 5), "int8")
    view = ga.empty((5, 2**30 + 8), "int8")[::direction, :5]
    view[...] = ga.array(a)
    assert_equal(through("tiny", view, ga.array(b), variant=kernel), a @ b)
    assert_equal(through("tiny", ga.array(b), view, variant=kernel), b @ a)


@pytest.mark.hardware
@each_kernel
def test_products_that_follow_each_other_closely_see_each_others_results(rng, kernel):
    step = np.eye(96, dtype="float32")[rng.permutation(96)]
    x, y = ga.array(step), ga.array(step)
    for _ in range(999):
        x = x @ y if kernel == "sums" else through("tiny", x, y, variant=kernel)
    assert_equal(x, np.linalg.matrix_power(widen(step), 1000).astype("float32"))
