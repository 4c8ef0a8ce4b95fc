"""16-bit products whose rows are not aligned, forced through the route that realigns them."""

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._gemm.routes import ragged

from .compare import assert_equal
from .data import BFLOAT16, random_values, small_integers
from .layouts import LAYOUTS, Layout, Twin, lay_out
from .products import assert_accurate_product, assert_exact_product, exact_product
from .routes import answer_of, bound, through


@pytest.fixture(autouse=True)
def every_scheme(gpu, monkeypatch):
    monkeypatch.setattr(ragged, "QUICKEST", 0)  # or small products are offered only one


def check(
    rng,
    left,
    right,
    layouts=("contiguous",) * 2,
    dtypes=("float16",) * 2,
    dtype=None,
    precision="auto",
):
    a, b = (
        Twin(small_integers(rng, shape, own), layout)
        for shape, own, layout in zip((left, right), dtypes, layouts, strict=True)
    )
    options = {"dtype": dtype, "precision": precision}
    schemes = answer_of("ragged", a.device, b.device, **options).variants
    for scheme in schemes:
        actual = through("ragged", a.device, b.device, variant=scheme, **options)
        assert_equal(actual, exact_product(a.host, b.host, dtype=dtype))
    a.check()
    b.check()
    return schemes


@pytest.mark.parametrize("right", ["contiguous", "transposed"])
@pytest.mark.parametrize("left", ["contiguous", "transposed"])
@pytest.mark.parametrize(
    ("m", "k", "n"), [(9, 17, 33), (3, 2, 5), (16, 9, 24), (9, 16, 24), (16, 24, 9), (6, 12, 10)]
)
def test_each_transposition(m, k, n, left, right, rng):
    if {k if left == "contiguous" else m, n if right == "contiguous" else k, n} <= {16, 24}:
        n += 1
    check(rng, (m, k), (k, n), (left, right))


@pytest.mark.parametrize("offset", range(1, 8))
def test_every_misalignment_of_pointers_and_rows(offset, rng):
    shifted = Layout((0, 1), (1, 1), (0, 0), offset)
    check(rng, (9, 16), (16, 16 + offset), (shifted, "contiguous"))
    check(rng, (9, 16 + offset), (16 + offset, 8), ("contiguous", shifted))


@pytest.mark.parametrize("length", range(9, 16))
def test_operands_that_end_where_their_allocations_do(length, rng):
    a, b = (small_integers(rng, (length, length), "float16") for _ in "ab")
    assert_exact_product(through("ragged", ga.asarray(a), ga.asarray(b)), a, b)


def test_long_rows_and_several_blocks(rng):
    check(rng, (19, 1031), (1031, 21))
    check(rng, (19, 5), (5, 1031), dtypes=(BFLOAT16,) * 2, dtype="float32")


@pytest.mark.parametrize("n", range(121, 128))
@pytest.mark.parametrize("m", [16, 21])
def test_a_wide_result_is_written_in_place_by_phases(m, n, rng):
    assert any(
        scheme.in_phases for scheme in check(rng, (m, 16), (16, n), ("contiguous", "transposed"))
    )
    assert any(scheme.in_phases for scheme in check(rng, (3, m, 9), (9, n)))


@pytest.mark.composed
@pytest.mark.parametrize("layout", ["contiguous", "transposed", "stepped"])
@pytest.mark.parametrize("shapes", [((21, 9), (9, 123)), ((2, 13, 9), (2, 9, 16))], ids=str)
@pytest.mark.parametrize("dtypes", ["float32 float32", "float64 float32", "float16 float32"])
@pytest.mark.parametrize("mode", ["tf32", "fp16", "bf16"])
def test_reduced_precision(mode, dtypes, shapes, layout, rng):
    if (mode, dtypes) != ("bf16", "float16 float32"):
        check(rng, *shapes, (layout, layout), dtypes.split(), precision=mode)


@pytest.mark.parametrize(
    ("left", "right"), [((3, 5, 17), (3, 17, 7)), ((3, 5, 17), (17, 7)), ((5, 17), (2, 3, 17, 7))]
)
def test_stacks(left, right, rng):
    check(rng, left, right)
    check(rng, left, right, ("transposed", "transposed"))


def test_rows_in_reverse_repeated_or_stepped(rng):
    check(rng, (9, 17), (17, 11), (Layout((0, 1), (-1, 1), (0, 0)), "stepped"))
    row, b = small_integers(rng, 17, "float16"), small_integers(rng, (17, 11), "float16")
    actual = through("ragged", ga.broadcast_to(ga.asarray(row), (9, 17)), ga.asarray(b))
    assert_exact_product(actual, np.broadcast_to(row, (9, 17)), b)


@pytest.mark.parametrize("n", [16, 123])
def test_the_result_may_start_anywhere_and_nothing_else_is_written(n, rng):
    a, b = small_integers(rng, (21, 9), "float16"), small_integers(rng, (9, n), "float16")
    left, right = ga.asarray(a), ga.asarray(b)
    choice = answer_of("ragged", left, right)
    for scheme in choice.variants:
        out = Twin(np.full((21, n), np.nan, "float16"), "misaligned")
        choice.bind(left._context, scheme).run(left, right, out.device, None)
        out.host[...] = exact_product(a, b)
        out.check()


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_nan_and_infinity_reach_exactly_their_outputs(special, rng):
    a, b = small_integers(rng, (9, 17), "float16"), small_integers(rng, (17, 11), "float16")
    a[2, -1] = a[4, 0] = b[-1, 3] = b[5, -1] = special
    expected = (a[:, :, None].astype("float32") * b).sum(axis=1).astype("float16")
    assert_equal(through("ragged", lay_out(a, "padded"), ga.asarray(b)), expected)


@pytest.mark.parametrize(
    ("left", "right", "limit"),
    [
        ((513, 9), (9, 515), 150_000),
        ((513, 9), (9, 16), 10_000),
        ((8, 16), (16, 513), 14_000),
        ((5, 9, 17), (5, 17, 11), 3000),
        ((2, 2, 257, 9), (2, 2, 9, 3), 13_000),
    ],
    ids=str,
)
def test_work_beyond_the_scratch_limit_goes_in_panels(left, right, limit, rng, monkeypatch):
    a, b = (ga.empty(shape, "float16") for shape in (left, right))
    assert answer_of("ragged", a, b).scratch > limit
    monkeypatch.setattr(ragged, "scratch_limit", lambda _: limit)
    assert answer_of("ragged", a, b).scratch <= limit
    check(rng, left, right)
    monkeypatch.setattr(ragged, "scratch_limit", lambda _: 100)
    assert "scratch" in answer_of("ragged", a, b)


@pytest.mark.composed
@pytest.mark.parametrize("right", LAYOUTS)
@pytest.mark.parametrize("left", LAYOUTS)
@pytest.mark.parametrize("batches", [((), ()), ((2, 1), (3,)), ((9, 1), (10,))], ids=str)
def test_layouts(batches, left, right, rng):
    check(rng, (*batches[0], 13, 35), (*batches[1], 35, 19), (left, right))


@pytest.mark.composed
@pytest.mark.parametrize(
    "case",
    [
        "bfloat16 bfloat16 bfloat16",
        "float16 float16 float32",
        "float64 float64 float64",
        "float32 int32 float64",
        "int8 float16 float16",
        "bfloat16 bool float32",
        "float32 float64 float16",
    ],
)
def test_types(case, rng):
    *dtypes, dtype = case.split()
    check(rng, (13, 35), (35, 123), dtypes=dtypes, dtype=dtype)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("gaps", [(1, 0), (0, 3), (3, 1)], ids=str)
def test_complex128_rows_an_odd_number_apart(gaps, turned, rng):
    hosts, views = [], []
    for (rows, columns), gap in zip(((6, 10), (10, 4)), gaps, strict=True):
        lines, length = (columns, rows) if turned else (rows, columns)
        whole = small_integers(rng, (lines, length + gap), "complex128")
        whole[:, length:] = np.nan
        for kept, array in ((hosts, whole), (views, ga.asarray(whole))):
            kept.append(array[:, :length].T if turned else array[:, :length])
    assert_equal(through("ragged", *views), exact_product(*hosts))


@pytest.mark.hardware
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
@pytest.mark.parametrize("right", ["contiguous", "transposed"])
@pytest.mark.parametrize("left", ["contiguous", "transposed"])
def test_large_products_are_accurate_and_repeat(left, right, dtype, rng):
    a, b = random_values(rng, (1025, 1031), dtype), random_values(rng, (1031, 1283), dtype)
    product = bound("ragged", lay_out(a, left), lay_out(b, right))
    first = product()
    assert_accurate_product(first, a, b)
    assert_equal(product(), first.get())


@pytest.mark.hardware
def test_a_result_of_more_than_2_to_the_31_elements(rng):
    a, b = (
        small_integers(rng, (46_411, 17), "float16"),
        small_integers(rng, (17, 46_411), "float16"),
    )
    left, right = ga.asarray(a), ga.asarray(b)
    for scheme in answer_of("ragged", left, right).variants:
        actual = through("ragged", left, right, variant=scheme)
        for part in (slice(9), slice(46_265, 46_275), slice(-9, None)):
            assert_exact_product(actual[part], a[part], b)
            assert_exact_product(actual[:, part], a, b[:, part])
        actual.fill(np.nan)  # its memory serves the next
        del actual
