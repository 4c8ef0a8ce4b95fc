"""Stacks of small matrices, by the kernel that gives a block many of them."""

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal
from .data import ALL_DTYPES, FP8, dtypes, is_inexact, random_values, small_integers, widen
from .layouts import LAYOUTS, Layout, lay_out
from .products import assert_accurate_product, assert_exact_product, exact_product
from .routes import through

pytestmark = pytest.mark.usefixtures("gpu")


def check(a_shape, b_shape, dtype, a_layout="contiguous", b_layout="contiguous"):
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    make = small_integers if is_inexact(dtype) or dtype.kind == "b" else random_values
    a, b = make(rng, a_shape, dtype), make(rng, b_shape, dtype)
    assert_exact_product(through("batched", lay_out(a, a_layout), lay_out(b, b_layout)), a, b)


@pytest.mark.parametrize(
    ("a_shape", "b_shape", "dtype", "a_layout", "b_layout"),
    [
        ((301, 3, 3), (301, 3, 3), "float64", "contiguous", "misaligned"),
        ((19, 8, 16), (19, 16, 8), "float32", "contiguous", "aligned rows"),
        ((3, 27, 8), (3, 8, 30), "float64", "transposed", "transposed"),
        ((35, 13, 5), (5, 11), "float16", "misaligned", "reversed"),
        ((1100, 2, 3), (1100, 3, 1), "int32", "fortran", "stepped"),
        ((2, 1, 5, 3), (2, 401, 3, 3), "int8", "contiguous", "contiguous"),
        ((300, 1, 2, 4), (3, 4, 2), "bool", "contiguous", "padded"),
    ],
)
def test_each_way_of_staging(a_shape, b_shape, dtype, a_layout, b_layout):
    check(a_shape, b_shape, dtype, a_layout, b_layout)


def test_special_values_reach_only_their_own_outputs():
    """The tiles overhang these matrices, and so read their neighbours."""
    rng = np.random.default_rng(1)
    a, b = (small_integers(rng, shape, "float16") for shape in [(35, 13, 5), (5, 11)])
    a[::2, 0, 0], a[1::4, -1, -1], b[1, 0] = np.inf, np.nan, -np.inf
    with np.errstate(invalid="ignore"):
        expected = (widen(a)[..., None] * widen(b)).sum(-2).astype("float16")
    assert_equal(through("batched", lay_out(a, "misaligned"), lay_out(b, "reversed")), expected)


def test_hermitian_products_are_exactly_so_and_repeat():
    values = random_values(np.random.default_rng(2), (70, 7, 3), "complex64")
    a = ga.asarray(values)
    first, second = (through("batched", a, a.conj().mT).get() for _ in range(2))
    assert_accurate_product(ga.asarray(first), values, values.conj().mT)
    assert np.array_equal(first, first.conj().mT)
    assert first.tobytes() == second.tobytes()


@pytest.mark.composed
@pytest.mark.parametrize("dtype", dtypes("bfloat16 float32 complex128"), ids=str)
def test_symmetric_products_are_exactly_so(dtype):
    values = random_values(np.random.default_rng(3), (70, 11, 6), dtype)
    a = ga.asarray(values)
    found = through("batched", a, a.mT)
    assert_accurate_product(found, values, values.mT)
    assert_equal(found, found.get().mT)


@pytest.mark.composed
@pytest.mark.parametrize("dtype", [x for x in ALL_DTYPES if x not in FP8[1:]], ids=str)
def test_dtypes(dtype, device):
    if dtype in FP8:
        dtype = device._context.capabilities.fp8_type  # the other encoding would be converted
    check((1037, 7, 6), (1037, 6, 9), dtype)


@pytest.mark.composed
@pytest.mark.parametrize(
    ("left", "right", "dtype"),
    [("int8", "float64", None), ("float32", "complex64", None), ("float16", "float16", "float32")],
)
def test_mixed_dtypes(left, right, dtype):
    rng = np.random.default_rng(4)
    a, b = small_integers(rng, (500, 4, 8), left), small_integers(rng, (500, 8, 5), right)
    found = through("batched", ga.asarray(a), ga.asarray(b), dtype=dtype)
    assert_equal(found, exact_product(a, b, dtype=dtype))


@pytest.mark.composed
@pytest.mark.parametrize("layout", [*LAYOUTS, "fortran"])
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_layouts(layout, dtype):
    check((3, 200, 5, 8), (3, 200, 8, 4), dtype, layout, layout)


@pytest.mark.composed
@pytest.mark.parametrize("seed", range(30))
def test_random_shapes_and_layouts(seed):
    rng = np.random.default_rng(seed)
    m, n, k = rng.choice([1, 1, 2, 3, 4, 4, 5, 6, 8, 8, 12, 15, 16, 17, 24, 26], 3).tolist()
    batch = rng.permutation([rng.choice([48, 131, 400]), *rng.integers(2, 5, rng.integers(3))])
    shapes = [[size if rng.random() < 0.8 else 1 for size in batch.tolist()] for _ in range(2)]
    shapes[rng.integers(2)][0] = int(batch[0])

    def layout():
        ndim = len(batch) + 2
        order = rng.permutation(ndim).tolist() if rng.random() < 0.5 else range(ndim)
        steps = rng.choice([1] * 14 + [-1, 2], ndim).tolist()
        padding = rng.choice([0] * 10 + [1, 4], ndim).tolist()
        return Layout(tuple(order), tuple(steps), tuple(padding), int(rng.choice([0, 0, 0, 1, 3])))

    dtype = rng.choice(["uint8", "bfloat16", "float32", "float32", "int64", "complex128"])
    check((*shapes[0], m, k), (*shapes[1], k, n), dtype, layout(), layout())


@pytest.mark.composed
@pytest.mark.parametrize(
    ("m", "k", "n", "dtype"),
    [(37, 42, 43, "float64"), (64, 16, 62, "float32"), (3, 256, 5, "bool"), (255, 3, 2, "int16")],
)
def test_the_largest_matrices(m, k, n, dtype):
    check((5, m, k), (5, k, n), dtype, b_layout="transposed")


@pytest.mark.composed
def test_any_nonzero_byte_is_true():
    rng = np.random.default_rng(8)
    a, b = (rng.choice([0] * 9 + [2, 128, 255], (300, 9, 9)).astype("uint8") for _ in range(2))
    found = through("batched", ga.asarray(a).view(bool), ga.asarray(b).view(bool))
    assert_equal(found.view("uint8"), ((a != 0) @ (b != 0)).astype("uint8"))


@pytest.mark.composed
def test_matrices_with_zero_strides_and_overlapping_ones():
    rng = np.random.default_rng(5)
    rows, line = small_integers(rng, (700, 1, 4), "float32"), small_integers(rng, 711, "float32")
    a = ga.broadcast_to(ga.asarray(rows), (700, 5, 4))
    b = ga.lib.stride_tricks.sliding_window_view(ga.asarray(line), 12).reshape(700, 4, 3)
    assert_exact_product(through("batched", a, b), a.get(), b.get())


@pytest.mark.composed
@pytest.mark.parametrize("order", "KC")
@pytest.mark.parametrize(
    "subscripts", ["nij,njk->nik", "ij,njk->nik", "ijn,jkn->ikn", "npji,nkj->npki", "nij,nkj->kni"]
)
def test_einsum_of_small_matrices(subscripts, order):
    rng, sizes = np.random.default_rng(7), {"n": 5000, "p": 2, "i": 4, "j": 5, "k": 3}
    shapes = [[sizes[x] for x in term] for term in subscripts.split("->")[0].split(",")]
    hosts = [small_integers(rng, shape, "float32") for shape in shapes]
    found = ga.einsum(subscripts, *map(ga.asarray, hosts), order=order)
    assert_equal(found, np.einsum(subscripts, *hosts))
    assert order == "K" or found.flags.c_contiguous


@pytest.mark.hardware
def test_more_than_2_to_the_31_elements():
    count, period = 2**31 // 9 + 1000, 1009
    rng = np.random.default_rng(6)
    a, b = random_values(rng, (period, 3, 3), "int8"), random_values(rng, (3, 3), "int8")
    stack = ga.tile(ga.asarray(a), (count // period + 1, 1, 1))
    found = through("batched", stack, ga.asarray(b)).reshape(-1, period, 3, 3)
    assert (found == ga.asarray(a @ b)).all()
