"""The vector route: dots, and a matrix times one vector or a few."""

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._gemm.vector import geometry as vector_geometry, launches as vector_launch

from .compare import assert_equal
from .data import ALL_DTYPES, FP8, eps, random_values, small_integers, widen
from .layouts import LAYOUTS, Layout, lay_out
from .products import assert_exact_product, exact_product
from .routes import answer_of, through

composed, hardware = pytest.mark.composed, pytest.mark.hardware
DTYPES = [dtype for dtype in ALL_DTYPES if dtype not in FP8]
SHAPES = [
    ((1,), (1,)),
    ((40_003,), (40_003,)),
    ((67, 259), (259,)),
    ((259,), (259, 67)),
    ((64, 256), (256,)),
    ((256,), (256, 64)),
    ((1001, 3), (3,)),
    ((3,), (3, 1001)),
    ((3, 9001), (9001,)),
    ((9001,), (9001, 7)),
    ((5, 33, 70), (5, 70, 1)),
    ((5, 1, 70), (5, 70, 33)),
    ((3, 1, 1, 70), (2, 70, 40)),
    ((70, 1, 50), (70, 50, 1)),
    ((130, 129), (129, 3)),
    ((7, 129), (129, 130)),
]


pytestmark = pytest.mark.usefixtures("gpu")


def operands(rng, shapes, dtype):
    return [small_integers(rng, shape, dtype) for shape in shapes]


def call_for(a, b):
    return answer_of("vector", a, b).bind(a._context, None).call


@pytest.mark.parametrize(
    ("shapes", "layout", "call"),
    [
        (((70, 520), (520,)), "contiguous", "along rows"),
        (((70, 523), (523,)), "aligned rows", "along rows"),
        (((2, 21, 523), (2, 523, 1)), "misaligned", "along rows"),
        (((2, 300_001), (300_001,)), "misaligned", "along rows in parts"),
        (((1, 9001), (9001, 1)), "reversed", "along rows"),
        (((4,), (4, 2104)), "contiguous", "across rows"),
        (((60,), (60, 67)), "aligned rows", "across rows"),
        (((3, 1, 71), (3, 71, 131)), "misaligned", "across rows"),
        (((9000,), (9000, 43)), "misaligned", "across rows in parts"),
    ],
)
def test_each_way_through_a_matrix(rng, shapes, layout, call):
    """The gaps hold NaN, and ragged packs read them."""
    a, b = operands(rng, shapes, "float16")
    left, right = lay_out(a, layout), lay_out(b, layout)
    assert call_for(left, right) == f"vector kernel {call}"
    assert_exact_product(through("vector", left, right), a, b)


@pytest.mark.parametrize("step", [1, -1])
def test_a_matrix_whose_memory_ends_inside_a_pack(rng, step):
    matrix, right, left = operands(rng, ((71, 523), (523,), (71,)), "float16")
    on_device = ga.array(matrix)[::step]
    assert_exact_product(through("vector", on_device, ga.array(right)), matrix[::step], right)
    assert_exact_product(through("vector", ga.array(left), on_device), left, matrix[::step])


@pytest.mark.parametrize("side", ["right", "left"])
def test_special_values_reach_only_their_own_results(rng, side):
    matrix, x = np.abs(operands(rng, ((61, 131), (131,)), "float16")[0]) + 1, np.ones(131, "f2")
    matrix[7, 0], matrix[20, -1], matrix[41, 64] = np.inf, np.nan, -np.inf
    for special in (1, np.inf):
        x[[0, -1]] = special
        a, b = (matrix, x) if side == "right" else (x, matrix.T)
        result = through("vector", lay_out(a, "misaligned"), lay_out(b, "misaligned"))
        with np.errstate(invalid="ignore"):
            assert_exact_product(result, a, b)


def test_a_stepped_vector_is_gathered_for_a_large_matrix(rng, monkeypatch):
    monkeypatch.setattr(vector_launch, "_GATHERING_BYTES", 0)
    a, b = operands(rng, ((70, 520), (520,)), "float16")
    matrix, x = ga.array(a), lay_out(b, "stepped")
    assert call_for(matrix, x).endswith("after copying b")
    assert call_for(x, matrix.T).endswith("after copying a")
    assert_exact_product(through("vector", matrix, x), a, b)
    assert_exact_product(through("vector", x, matrix.T), a, b)


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("vdot", ((9001,), (9001,))),
        ("vecmat", ((70,), (70, 40))),
        pytest.param("vecdot", ((40, 70), (40, 70)), marks=composed),
        pytest.param("vecdot", ((40, 70), (70,)), marks=composed),
        pytest.param("vecdot", ((70,), (40, 70)), marks=composed),
        pytest.param("vecmat", ((50, 70), (70, 40)), marks=composed),
        pytest.param("vecmat", ((3, 0), (0, 4)), marks=composed),
    ],
)
def test_the_first_operand_is_conjugated(rng, name, shapes):
    a, b = operands(rng, shapes, "complex64")
    assert_equal(getattr(ga, name)(ga.array(a), ga.array(b)), getattr(np, name)(a, b))


def test_a_vector_times_its_conjugate_is_real(rng):
    x = ga.array(rng.normal(size=(9001, 2)).astype("float32").view("complex64")[:, 0])
    assert through("vector", x.conj(), x).get().imag == 0


def test_conjugating_a_conjugate_gives_the_square(rng):
    (host,) = operands(rng, [(9001,)], "complex64")
    x = ga.array(host)
    assert_exact_product(ga.vdot(x.conj(), x), host, host)


@composed
@pytest.mark.parametrize("dtype", ["float16", "complex64"])
@pytest.mark.parametrize("left", LAYOUTS)
def test_every_pair_of_layouts(rng, left, dtype):
    for shapes in SHAPES:
        a, b = operands(rng, shapes, dtype)
        for right in LAYOUTS:
            assert_exact_product(through("vector", lay_out(a, left), lay_out(b, right)), a, b)


@composed
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type(rng, dtype):
    for shapes in SHAPES[1:6]:
        a, b = operands(rng, shapes, dtype)
        if a.dtype.kind in "iu":  # so that sums wrap
            a, b = (random_values(rng, shape, dtype) for shape in shapes)
        elif a.dtype.kind == "b":
            a, b = (rng.random(shape) < max(shapes[0]) ** -0.5 for shape in shapes)
        expected = a @ b if a.dtype.kind in "iub" else exact_product(a, b)
        assert_equal(through("vector", ga.array(a), ga.array(b)), expected)


@composed
@pytest.mark.parametrize(
    ("left", "right", "dtype"),
    [
        ("float16", "float16", "float32"),
        ("int8", "float64", None),
        ("complex64", "float32", None),
        ("bool", "int16", None),
        ("float64", "float64", "float16"),
        ("int64", "int64", "int8"),
    ],
)
def test_mixed_types(rng, left, right, dtype):
    for shapes in SHAPES[1:6]:
        a, b = small_integers(rng, shapes[0], left), small_integers(rng, shapes[1], right)
        result = through("vector", ga.array(a), ga.array(b), dtype=dtype)
        assert_equal(result, np.matmul(a, b, dtype=dtype))


@composed
@pytest.mark.parametrize("dtype", ["float16", "complex128"])
def test_stacks_whose_batch_axis_is_the_fastest(rng, dtype):
    layout = Layout((2, 1, 0), (1, 1, 1), (0, 0, 0))
    for shapes in [((96, 1, 200), (96, 200, 1)), ((37, 5, 40), (37, 40, 1))]:
        a, b = operands(rng, shapes, dtype)
        assert_exact_product(through("vector", lay_out(a, layout), lay_out(b, layout)), a, b)


@composed
def test_zero_strides(rng):
    row, x = operands(rng, ((300,), (300,)), "float32")
    for matrix in (row[None, :], row[:, None]):
        spread = ga.broadcast_to(ga.array(matrix), (300, 300))
        expected = np.broadcast_to(matrix, (300, 300))
        assert_exact_product(through("vector", spread, ga.array(x)), expected, x)
        assert_exact_product(through("vector", ga.array(x), spread), x, expected)


@composed
def test_wide_indices_and_a_small_grid(rng, monkeypatch):
    single_launch = vector_launch.SingleLaunch
    monkeypatch.setattr(vector_geometry, "_NARROW_REACH", 0)
    monkeypatch.setattr(
        vector_launch,
        "SingleLaunch",
        lambda context, spec, blocks, *rest: single_launch(context, spec, min(blocks, 2), *rest),
    )
    for shapes in [*SHAPES, ((21, 33_001), (33_001,)), ((5000,), (5000, 131))]:
        a, b = operands(rng, shapes, "float16")
        assert_exact_product(through("vector", ga.array(a), ga.array(b)), a, b)


@hardware
@pytest.mark.parametrize(
    "shapes",
    [
        ((2**27,), (2**27,)),
        ((3, 10**7), (10**7,)),
        ((10**7,), (10**7, 3)),
        ((10**6,), (10**6, 100)),
        ((4096, 16384), (16384,)),
        ((16384,), (16384, 4096)),
    ],
)
def test_long_sums_are_accurate_and_repeat(shapes):
    generator = ga.random.default_rng(0)
    a, b = (generator.random(shape, dtype=ga.float32) for shape in shapes)
    exact = ga.matmul(a, b, dtype=ga.float64, precision="native").get()
    result = through("vector", a, b).get()
    assert np.max(np.abs(widen(result) / exact - 1)) < 3 * eps("float32")
    assert_equal(through("vector", a, b), result)


@hardware
def test_past_32_bit_offsets():
    rows, columns = 65_539, 65_541
    matrix = ga.zeros((rows, columns), ga.int8)
    matrix[:, -1], matrix[-1, :] = 3, 5
    row_sums = np.append(np.full(rows - 1, 3), 5 * columns)
    column_sums = np.append(np.full(columns - 1, 5), 3 * (rows - 1) + 5)
    ones, flat = ga.ones(columns, ga.int8), matrix.reshape(-1)
    assert_equal(through("vector", matrix, ones), row_sums.astype("int8"))
    assert_equal(through("vector", ones[:rows], matrix), column_sums.astype("int8"))
    squares = np.int32(9 * (rows - 1) + 25 * columns)
    assert_equal(through("vector", flat, flat, dtype=ga.int32), squares)
