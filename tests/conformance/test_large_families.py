"""Arrays past 2**31 elements, for the kernel families that have no such test beside their others.

An operand repeats PERIOD rows, an odd number, so an offset that wraps lands on other values. Each
whole result is compared on the device with NumPy's for one period. The same cases run small on any
device, and unit/test_large_families.py shows which kernels they launch when large.
"""

import math

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._quant.outliers import put_columns, take_columns
from gpuarray.linalg import _library, _structure

from .compare import is_gpu
from .routes import answer_of, through

PERIOD = 127
LARGE, SMALL = 2**31 + 2**20, 40_000
CASES = {}


def case(function):
    """It takes a number of elements, and yields results with what they repeat and a tolerance."""
    CASES[function.__name__] = function
    return function


def pattern(*shape, dtype="int8"):
    return np.random.default_rng(shape).integers(-5, 6, shape).astype(dtype)


def repeated(rows, size):
    """At least `size` elements."""
    return ga.tile(ga.asarray(rows), (size // rows.size + 1, *[1] * (rows.ndim - 1)))


def by_route(route, a, b, **options):
    """A small product may be refused, and so may any on a device that lacks the route."""
    if isinstance(answer_of(route, a, b), str):
        return a @ b
    return through(route, a, b, **options)


@case
def fused_chains(size):
    rows = pattern(PERIOD, 16)
    a = repeated(rows, size)
    yield (
        ga.where(a > 0, a * 3, ga.roll(a, 1, 1) - a),
        np.where(rows > 0, rows * 3, np.roll(rows, 1, 1) - rows),
        0,
    )
    yield (a * a + 1).max(axis=1), (rows * rows + 1).max(axis=1), 0
    yield (a * a - 1).cumsum(1, "int8"), (rows * rows - 1).cumsum(1, "int8"), 0


@case
def padding(size):
    rows, widths = pattern(PERIOD, 64), ((0, 0), (3, 2))
    yield ga.pad(repeated(rows, size), widths, "reflect"), np.pad(rows, widths, "reflect"), 0


@case
def cross_products(size):
    rows, other = pattern(PERIOD, 3), np.int8([1, -2, 3])
    yield ga.cross(repeated(rows, size), other), np.cross(rows, other), 0


@case
def interpolation(size):
    points, table = pattern(PERIOD, dtype="float32"), ([-4.0, 0, 4], [8.0, 0, 2])
    yield ga.interp(repeated(points, size), *table), np.interp(points, *table), 0


@case
def searching(size):
    values, row = pattern(PERIOD), np.int8([-3, 0, 0, 4])
    yield ga.searchsorted(row, repeated(values, size)), np.searchsorted(row, values), 0
    row = ga.zeros(size, "int8")
    row[-9:] = 1
    yield ga.searchsorted(row, np.int8([0, 1, 2])), np.array([0, size - 9, size]), 0


@case
def selection(size):
    rows = pattern(PERIOD, 2**15 + 1 if size == LARGE else 301, dtype="float32")
    a, ordered = repeated(rows, size), np.sort(rows)
    yield ga.median(a, axis=1), np.median(rows, axis=1), 0
    parted = ga.partition(a, 100)
    yield parted[:, 100], ordered[:, 100], 0
    yield parted[:, :100].sum(axis=1), ordered[:, :100].sum(axis=1), 0
    yield parted[:, 100:].sum(axis=1), ordered[:, 100:].sum(axis=1), 0


@case
def counting(size):
    values = abs(pattern(PERIOD))
    a = repeated(values, size)
    counts = np.bincount(values) * (len(a) // PERIOD)
    yield ga.histogram(a, 6, (0, 6))[0], counts, 0
    yield ga.bincount(a), counts, 0


@case
def scattered_updates(size):
    a, places = ga.zeros(size, "int32"), ga.asarray([size - 1, 3, size - 1, size - 9])
    ga.add.at(a, places, 2)
    yield a[places], np.int32([4, 2, 4, 2]), 0
    yield a.sum(keepdims=True), np.array([8]), 0
    many = ga.asarray(size - 1 - np.arange(40_000) % 9)
    a[many] = ga.arange(40_000, dtype="int32")
    yield a[-9:][::-1], np.int32([39_996, 39_997, 39_998, 39_999, *range(39_991, 39_996)]), 0


@case
def sampling(size):
    """Element i has block i to itself, so a twin that has skipped the rest draws the last ones."""
    rng, twin = ga.random.default_rng(3), ga.random.default_rng(3)
    drawn = rng.standard_gamma(2.5, size, "float32")
    twin.bit_generator.advance(size - 64)
    yield drawn[-64:] == twin.standard_gamma(2.5, 64, "float32"), np.array([True]), 0
    yield drawn > 0, np.array([True]), 0


@case
def permuting(size):
    order = ga.random.default_rng(3).permutation(size)
    # With a value missing and another twice, these would differ.
    yield (
        ga.stack([order.min(), order.max(), order.sum()]),
        np.array([0, size - 1, size * (size - 1) // 2]),
        0,
    )
    yield (order[-1000:] < size - 1000).any(keepdims=True), np.array([True]), 0


@case
def small_matrices(size):
    matrices = pattern(PERIOD, 4, 4, dtype="float32") + 24 * np.eye(4, dtype="float32")
    stack = repeated(matrices, size)
    yield ga.linalg.inv(stack), np.linalg.inv(matrices), 1e-7
    yield ga.linalg.eigvalsh(stack), np.linalg.eigvalsh(matrices), 1e-4


@case
def passes_around_the_solver(size):
    """Called directly, since the library would take minutes over so many matrices."""
    matrices = pattern(PERIOD, 16, 16, dtype="float32")
    matrices[::3] = np.triu(matrices[::3])
    matrices[::5, 2, 7] = np.inf
    stack = repeated(matrices, size)
    flaws = _structure.find_flaws(ga.asarray(matrices)).get()
    yield _structure.find_flaws(stack), flaws, 0
    stack[..., 2, 7] = matrices[..., 2, 7] = 1
    _structure.keep_upper(stack, False)
    yield stack, np.triu(matrices), 0
    if not is_gpu(stack.device):
        return
    pivots = ga.tile(ga.asarray(np.int32([16, *range(2, 17)])), (len(stack), 1))
    _library._start_inverse(stack.mT, pivots)
    yield stack, np.eye(16, dtype="float32")[None, [15, *range(1, 15), 0]], 0


@case
def tall_qr(size):
    rows = pattern(PERIOD, 8, dtype="float32")
    q, r = ga.linalg.qr(repeated(rows, size))
    signs, root = ga.sign(ga.diagonal(r)), math.sqrt(len(q) // PERIOD)
    small_q, small_r = np.linalg.qr(rows)
    small_signs = np.sign(np.diagonal(small_r))
    yield r * signs[:, None] / root, small_r * small_signs[:, None], 1e-2
    q *= signs * root
    yield q, small_q * small_signs, 1e-3


@case
def real_transforms(size):
    spectra = (pattern(PERIOD, 33) + 1j * pattern(33, PERIOD).T).astype("complex64")
    stack = ga.broadcast_to(ga.asarray(spectra), (size // (PERIOD * 64) + 1, PERIOD, 33))
    yield ga.fft.irfft(stack), np.fft.irfft(spectra)[None].astype("float32"), 1e-5


@case
def outlier_columns(size):
    rows, columns = pattern(PERIOD, 64), ga.asarray([3, 63])
    a = repeated(rows, size)
    picked = take_columns(a, columns)
    yield picked, rows[:, [3, 63]], 0
    put_columns(a, columns, picked + 1)
    rows[:, [3, 63]] += 1
    yield a, rows, 0


@case
def integer_products(size):
    rows, b = pattern(PERIOD, 64), pattern(64, 64)
    a, on_device = repeated(rows, size), ga.asarray(b)
    yield by_route("limbs", a, on_device), rows @ b, 0
    variants = answer_of("tiled", a, on_device).variants
    # The plain kernel is the variant None.
    for variant in {variants[0], None}:
        run = answer_of("tiled", a, on_device).bind(a._context, variant).run
        run(a, on_device, result := ga.empty_like(a), None)
        yield result, rows @ b, 0


@case
def bundles(size):
    rows = pattern(PERIOD, 2048 if size == LARGE else 256, dtype="f8")
    b = pattern(rows.shape[1], 12, dtype="f8")
    yield by_route("bundle", repeated(rows, size), ga.asarray(b)), rows @ b, 0


@case
def tiny_products_of_rows_far_apart(size):
    rows = pattern(8, 16)
    a = ga.empty((8, size // 7), "int8")[:, :16]
    a[...] = rows
    for variant in ("sums", "tiles"):
        yield by_route("tiny", a, a.T, variant=variant), rows @ rows.T, 0


@case
def symmetric_products(size):
    rows = pattern(PERIOD, 16, dtype="float16")
    a = repeated(rows, 16 * math.isqrt(size))
    yield by_route("symmetric", a, a.T), np.tile(rows @ rows.T, len(a) // PERIOD), 0
    rows = (rows + 1j * rows[::-1]).astype("complex64")
    a = repeated(rows, 16 * math.isqrt(size))
    yield through("gemm", a, a.conj().T), np.tile(rows @ rows.conj().T, len(a) // PERIOD), 0


@case
def products_whose_scale_is_not_a_float32(size):
    rows, b = (pattern(*shape, dtype="float32") / 2**60 for shape in [(PERIOD, 16), (16, 256)])
    yield ga.matmul(repeated(rows, size // 16), ga.asarray(b), precision="fp8"), rows @ b, 0


@case
def staged_products(size):
    rows, b = pattern(PERIOD, 251, dtype="float16"), pattern(251, 33, dtype="float16")
    a, exact = repeated(rows, size), rows.astype("float32") @ b
    yield by_route("ragged", a, ga.asarray(b)), exact.astype("float16"), 0
    yield ga.matmul(a, ga.asarray(b), dtype="float32", precision="fp8"), exact, 0


@case
def decoded_products(size):
    """NF4 holds -1, 0 and 1 exactly."""
    rows, x = pattern(PERIOD, 256, dtype="float16").clip(-1, 1), pattern(2, 256, dtype="float32")
    weights = ga.quantize(repeated(rows, size), "nf4")
    yield (ga.asarray(x) @ weights.T).T, rows @ x.T, 0


def assert_repeats(result, expected, tolerance):
    assert result.dtype == expected.dtype
    assert result.shape[1:] == expected.shape[1:]
    periods = result.reshape(-1, *expected.shape)
    expected = ga.asarray(expected)
    assert (abs(periods - expected) <= tolerance if tolerance else periods == expected).all()


def check(name, size):
    for result, expected, tolerance in CASES[name](size):
        assert_repeats(result, expected, tolerance)
        del result


@pytest.mark.composed
@pytest.mark.usefixtures("own_kernels")
@pytest.mark.parametrize("name", CASES)
def test_at_a_small_size(name):
    check(name, SMALL)


@pytest.mark.hardware
@pytest.mark.xdist_group("large")
@pytest.mark.usefixtures("empty_pool")
@pytest.mark.parametrize("name", CASES)
def test_past_2_to_the_31_elements(name):
    check(name, LARGE)
