"""Products with a transpose or a conjugate transpose: right, and exactly symmetric."""

import contextlib

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._gemm.symmetric.gram import tilings
from gpuarray._gemm.symmetric.triangle import Halves, Panels
from gpuarray._gemm.table import ROUTES
from gpuarray._runtime.errors import DeclinedError

from .compare import assert_equal, is_gpu
from .data import BFLOAT16, COMPLEX, E4M3, FLOATS, random_values, small_integers
from .layouts import LAYOUTS, lay_out
from .products import assert_accurate_product, assert_exact_product, exact_product
from .routes import answer_of, through

FLOATING = [*FLOATS, BFLOAT16, *COMPLEX]


def partner(a, conjugated=True):
    return (a.conj() if conjugated else a).mT


def assert_symmetric(result, conjugated=True):
    values = result.get()
    assert_equal(result, partner(values, conjugated and values.dtype.kind == "c"))


def check(product, values, layout="contiguous", conjugated=True, dtype=None):
    a = lay_out(values, layout)
    b = partner(a, conjugated)
    result = product(a, b)
    assert_accurate_product(result, a.get(), b.get(), dtype)
    assert_symmetric(result, conjugated)
    assert_equal(product(a, b), result.get())


def by(variant, dtype=None):
    return lambda a, b: through("symmetric", a, b, variant=variant, dtype=dtype)


def by_own_kernel(place, dtype=None):
    def product(a, b):
        tiling = tilings(a.dtype, np.dtype(dtype or a.dtype))[place]
        return by(tiling, dtype)(a, b)

    return product


@pytest.mark.parametrize(
    ("dtype", "shape", "layout", "place"),
    [
        ("float64", (2, 70, 18), "contiguous", 0),
        ("float16", (136, 40), "contiguous", 0),
        ("float16", (37, 67), "transposed", -1),
        ("complex128", (2, 1, 2, 35, 9), "reversed", 0),
    ],
)
def test_own_kernel(dtype, shape, layout, place, rng, gpu):
    check(by_own_kernel(place), random_values(rng, shape, dtype), layout)


@pytest.mark.parametrize("cut", [Halves(2, 8), Panels(3, 8)], ids=str)
@pytest.mark.parametrize(
    ("dtype", "shape", "layout"),
    [("complex128", (2, 64, 5), "transposed"), ("complex128", (65, 3), "padded")],
)
@pytest.mark.usefixtures("own_kernels")
def test_blocks(cut, dtype, shape, layout, rng):
    check(by(cut), random_values(rng, shape, dtype), layout)


def test_blocks_of_odd_sized_halves_are_padded(rng, gpu):
    check(by(Halves(1, 8)), random_values(rng, (2, 37, 19), "float16"))


@pytest.mark.parametrize("layout", ["padded", "transposed"])
@pytest.mark.parametrize(
    "dtype",
    ["complex128", *[pytest.param(x, marks=pytest.mark.composed) for x in ("f4", "f8", "c8")]],
)
def test_the_librarys_own_routine(dtype, layout, rng, device):
    if "rank_updates" not in device._context.capabilities.shortcuts:
        pytest.skip("this library's is not used")
    check(by("rank update"), random_values(rng, (35, 7), dtype), layout)


@pytest.mark.parametrize(
    ("dtype", "shape", "layout"),
    [
        ("complex128", (19, 2601), "transposed"),
        pytest.param("float32", (72, 4096), "contiguous", marks=pytest.mark.composed),
        pytest.param("float64", (67, 2065), "padded", marks=pytest.mark.composed),
        pytest.param("complex64", (40, 3000), "stepped", marks=pytest.mark.composed),
    ],
)
def test_a_long_k_goes_in_parts(dtype, shape, layout, rng, device, gpu):
    values = random_values(rng, shape, dtype)
    check(by(Panels(2, 8)), values, layout)
    if "rank_updates" in device._context.capabilities.shortcuts:
        check(by("rank update"), values, layout)


@pytest.mark.composed
def test_a_long_and_odd_k_of_16_bit_values(rng, gpu):
    for layout in "contiguous", "transposed":
        values = random_values(rng, (21, 2077), "float16")
        check(by(Panels(2, 8), "float32"), values, layout, dtype="float32")


def test_the_plain_call_is_mirrored(rng):
    check(lambda a, b: through("gemm", a, b), random_values(rng, (2, 35, 7), "complex128"))


@pytest.mark.parametrize("product", [by_own_kernel(0), by(Halves(1, 8))], ids=["kernel", "blocks"])
def test_special_values_reach_only_their_rows_and_columns(product, rng, gpu):
    values = small_integers(rng, (70, 18), "float64")
    values[3, 17], values[69, 0], values[40, 9] = np.inf, np.nan, -np.inf
    a = ga.array(values)
    assert_equal(product(a, a.T), (values[:, None] * values).sum(-1))


@pytest.mark.composed
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", FLOATING, ids=str)
def test_own_kernel_in_every_type_and_layout(dtype, layout, rng, gpu):
    place, conjugated = -LAYOUTS.index(layout) % 2 - 1, layout != "padded"
    for shape in (2, 136, 72), (131, 45):
        check(by_own_kernel(place), random_values(rng, shape, dtype), layout, conjugated)


@pytest.mark.composed
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", FLOATING, ids=str)
@pytest.mark.usefixtures("own_kernels")
def test_blocks_in_every_type_and_layout(dtype, layout, rng, device):
    if not is_gpu(device) and dtype.itemsize == 2:
        pytest.skip("cpu multiplies these in float32")
    for cut, shape in (Halves(2, 8), (77, 21)), (Panels(2, 8), (2, 3, 40, 1)):
        check(by(cut), random_values(rng, shape, dtype), layout, layout != "padded")


@pytest.mark.composed
@pytest.mark.parametrize("dtype", ["float16", BFLOAT16], ids=str)
def test_sums_of_16_bit_values_kept_in_float32(dtype, rng, gpu):
    for product in by_own_kernel(0, "float32"), by(Halves(1, 8), "float32"):
        check(product, random_values(rng, (75, 40), dtype), dtype="float32")


SHAPES = [(1, 9), (2, 1), (5, 3), (31, 32), (33, 1), (70, 200), (300, 5), (3, 5000), (20, 3000)]
SHAPES += [(300, 40), (300, 1, 300), (400, 3, 3), (40, 16, 9), (7, 50, 70), (2, 3, 6, 700)]


@pytest.mark.composed
@pytest.mark.may_fall_back
@pytest.mark.filterwarnings("ignore::gpuarray.FallbackWarning")
@pytest.mark.parametrize("layout", ["contiguous", "transposed", "stepped"])
@pytest.mark.parametrize("dtype", [*FLOATING, E4M3], ids=str)
def test_whichever_route_is_planned_is_exact(dtype, layout, rng):
    for shape in SHAPES:
        for conjugated in {True, dtype.kind != "c"}:
            check(ga.matmul, random_values(rng, shape, dtype), layout, conjugated)


@pytest.mark.composed
@pytest.mark.parametrize("layout", ["contiguous", "transposed"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", *COMPLEX], ids=str)
def test_whichever_route_tuning_might_pick_is_exact(dtype, layout, rng, gpu):
    for shape in SHAPES:
        a = lay_out(random_values(rng, shape, dtype), layout)
        for conjugated in {True, a.dtype.kind != "c"}:
            b = partner(a, conjugated)
            for route in ROUTES:
                choice = answer_of(route, a, b)
                for variant in () if isinstance(choice, str) else choice.variants[:2]:
                    with contextlib.suppress(DeclinedError):
                        values = through(route, a, b, variant=variant).get()
                        assert (values == partner(values, conjugated)).all(), (
                            route,
                            variant,
                            shape,
                        )


@pytest.mark.composed
@pytest.mark.parametrize(
    ("given", "asked"), [("i2", "f4"), ("f4", "f8"), ("f8", "c16"), ("c16", "c8")]
)
def test_another_type_asked_for(given, asked, rng):
    for shape in (9, 4), (300, 40):
        values = small_integers(rng, shape, given)
        a = ga.array(values)
        expected = exact_product(values, partner(values), dtype=np.dtype(asked))
        assert_equal(ga.matmul(a, partner(a), dtype=asked), expected)


@pytest.mark.composed
def test_a_tuned_product_stays_exact_and_apart_from_general_ones(rng, tmp_path, monkeypatch):
    monkeypatch.setenv("GPUARRAY_CACHE_DIR", str(tmp_path))
    values = random_values(rng, (71, 33), "complex64")
    a = ga.array(values)
    assert "tuned" in str(ga.tune(a, partner(a)))
    assert "tuned" not in str(ga.explain(a, partner(a.copy())))
    check(ga.matmul, values)


@pytest.mark.composed
def test_broadcast_operands(rng):
    a = ga.array(small_integers(rng, (300, 40), "complex64"))
    stack = ga.broadcast_to(a, (2, *a.shape))
    for left, right in (stack, partner(a)), (stack, partner(stack)), (partner(stack), stack):
        assert_exact_product(left @ right, left.get(), right.get())
    rows = ga.broadcast_to(a[0], a.shape)
    assert_exact_product(rows @ partner(rows), rows.get(), partner(rows).get())


@pytest.mark.hardware
@pytest.mark.parametrize("dtype", FLOATING, ids=str)
@pytest.mark.parametrize(
    "shape", [(2500, 24), (4097, 1031), (3072, 2048), (700, 30000), (50, 200, 130)], ids=str
)
@pytest.mark.parametrize("transposed", [False, True])
def test_large_products_agree_with_the_plain_call(dtype, shape, transposed):
    generator = ga.random.default_rng(0)
    a = generator.integers(-3, 4, shape).astype(dtype)
    if dtype.kind == "c":
        a.imag = generator.integers(-3, 4, shape)
    a = a.mT.copy().mT if transposed else a
    wide = "float32" if dtype.itemsize == 2 else dtype
    expected = ga.matmul(a, partner(a), dtype=wide, precision="native").astype(dtype)
    assert (a @ partner(a) == expected).all()
    a *= generator.random(shape).astype(dtype) / 4
    result = a @ partner(a)
    assert (result == partner(result)).all()


@pytest.mark.hardware
@pytest.mark.parametrize(
    "product", [by_own_kernel(0), by(Halves(2, 128))], ids=["kernel", "blocks"]
)
def test_past_2_to_the_31_elements(product):
    a = ga.random.default_rng(0).integers(-3, 4, (47104, 16)).astype("float16")
    result = product(a, a.T)
    for rows in slice(0, 64), slice(23500, 23600), slice(-64, None):
        assert (result[rows] == ga.matmul(a[rows], a.T, precision="native")).all()


@pytest.mark.hardware
@pytest.mark.parametrize("dtype", [*FLOATS, BFLOAT16], ids=str)
def test_the_plain_call_is_symmetric_where_it_is_not_mirrored(dtype, rng, device):
    if "even_sums" not in device._context.capabilities.shortcuts:
        pytest.skip("it is always mirrored here")
    memory = ga.random.default_rng(0).standard_normal(2**25, dtype="float32").astype(dtype)
    tried = 0
    while tried < 150:
        unit = int(rng.choice([1, 8, 8, 64]))
        n, k = (unit * int(1 + 2 ** rng.uniform(1, most) // unit) for most in (12.5, 18))
        count = int(2 ** rng.uniform(1, 10)) if rng.random() < 0.25 else 1
        start, gap = (int(x) for x in rng.choice([0, 0, 1, 8], 2))
        by_rows = rng.random() < 0.5
        rows, length = (n, k) if by_rows else (k, n)
        size = count * rows * (length + gap)
        if start + size <= memory.size and count * n * n <= min(2**25, 2**34 // k) and n > 1:
            a = memory[start : start + size].reshape(count, rows, -1)[..., :length]
            a = a if by_rows else a.mT
            result = through("gemm", a, a.mT)
            assert (result == result.mT).all(), (a.shape, a.strides, start)
            tried += 1
