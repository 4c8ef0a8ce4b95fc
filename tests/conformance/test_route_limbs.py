"""Integer products by limbs: on BLAS's matrix units (`limbs`), and on the warps' own (`tiled`)."""

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._gemm.integers import layout as limb_layout
from gpuarray._gemm.routes import tiled

from .compare import assert_equal
from .data import BOOL, INTEGERS, dtypes, random_values
from .layouts import LAYOUTS, lay_out
from .routes import answer_of, through


@pytest.fixture(autouse=True)
def on_a_gpu(device):
    if "int8" in device._context.capabilities.closed_gates or str(device) == "cpu":
        pytest.skip("needs int8 matrix units")


def by_blas(a, b, dtype=None):
    return through("limbs", a, b, dtype=dtype)


def by_tiles(**tiling):
    def product(a, b, dtype=None):
        tilings = [variant for variant in answer_of("tiled", a, b, dtype).variants if variant]
        if not tilings:
            pytest.skip("needs the warps' matrix instructions")
        return through("tiled", a, b, dtype=dtype, variant=tilings[0]._replace(**tiling))

    return product


def by_portable_tiles(a, b, dtype=None):
    result = ga.ones_like(through("tiled", a, b, dtype=dtype))
    answer_of("tiled", a, b, dtype).bind(a._context, None).run(a, b, result, None)
    return result


WAYS = {
    "blas": by_blas,
    "small tiles": by_tiles(side=32, parts=1),
    "tiles in parts": by_tiles(side=64, parts=3),
    "portable tiles": by_portable_tiles,
}
every_way = pytest.mark.parametrize("product", WAYS.values(), ids=WAYS)


def check(product, a, b, dtype=None, layouts=("contiguous", "contiguous")):
    result = np.result_type(a, b) if dtype is None else dtype
    actual = product(*map(lay_out, (a, b), layouts), dtype)
    assert_equal(actual, a.astype(result) @ b.astype(result))


def operands(rng, left, right, a_type, b_type=None):
    return random_values(rng, left, a_type), random_values(rng, right, b_type or a_type)


def lowest_limbs(shape, dtype):
    """Every limb is -128, which makes the largest sums."""
    size = np.dtype(dtype).itemsize
    value = -int.from_bytes(b"\x80" * size) % 256**size
    return np.full(shape, value, f"u{size}").view(dtype)


@pytest.mark.parametrize("product", [by_blas, WAYS["tiles in parts"]], ids=["blas", "tiles"])
def test_a_stack_of_odd_matrices_in_awkward_layouts(product, rng):
    a, b = operands(rng, (2, 67, 131), (131, 35), "int64")
    check(product, a, b, layouts=("reversed", "padded"))


@pytest.mark.parametrize(
    ("left", "right"), [((3, 9, 20), (3, 20, 5)), ((131, 135), (135, 133))], ids=str
)
def test_panels(left, right, rng, monkeypatch):
    monkeypatch.setattr(limb_layout, "_MOST_SCRATCH", 70_000)
    check(by_blas, *operands(rng, left, right, "int64"))


@pytest.mark.parametrize("dtype", dtypes("int32 int8"), ids=str)
def test_int8_is_read_where_it_lies(dtype, rng):
    a, b = operands(rng, (2, 9, 48), (2, 48, 32), "int8")
    x, y = ga.asarray(a), lay_out(b, "transposed")
    assert answer_of("limbs", x, y, dtype).scratch == (0 if dtype == "int32" else 4 * 2 * 9 * 32)
    assert_equal(by_blas(x, y, dtype), a.astype(dtype) @ b.astype(dtype))


def test_sums_that_would_overflow_32_bits():
    check(by_blas, lowest_limbs((1, 33_001), "int64"), lowest_limbs((33_001, 1), "int64"))


@pytest.mark.parametrize(
    "dtype", ["int32", *(pytest.param(t, marks=pytest.mark.composed) for t in ("int16", "uint64"))]
)
def test_overlapping_tiles_write_every_entry(dtype, rng, monkeypatch):
    monkeypatch.setattr(tiled, "_CACHED", 0)
    for n in (281, 287, 301):
        check(by_portable_tiles, *operands(rng, (2, 67, 3), (3, n), dtype))


@pytest.mark.parametrize("parts", [1, 3])
def test_bools_are_logical(parts):
    a = np.zeros((33, 512), "uint8")
    a[1], a[2, 256:], a[3, -1] = 1, 128, 2
    x = ga.asarray(a).view(bool)
    assert_equal(by_tiles(side=32, parts=parts)(x, x.T), a.astype(bool) @ a.astype(bool).T)


@pytest.mark.composed
@every_way
@pytest.mark.parametrize("dtype", BOOL + INTEGERS, ids=str)
def test_every_dtype_in_every_layout(dtype, product, rng):
    for m, n, k in [(70, 48, 144), (33, 67, 131)]:
        a, b = operands(rng, (m, k), (k, n), dtype)
        if dtype in BOOL:
            a &= rng.random(a.shape) < 0.01
        for layouts in zip(LAYOUTS, LAYOUTS[1:] + LAYOUTS[:1], strict=True):
            check(product, a, b, layouts=layouts)


@pytest.mark.composed
@every_way
@pytest.mark.parametrize(
    "types",
    [
        "int8 int8 int32",
        "int8 int8 uint64",
        "uint8 uint8 int32",
        "uint8 int8 int16",
        "int16 int16 int64",
        "uint16 int32 int32",
        "uint32 int32 int64",
        "bool bool int32",
        "int64 bool int64",
        "int64 int32 int8",
        "int16 int8 bool",
    ],
)
def test_mixed_types_at_their_extremes(types, product, rng):
    a_type, b_type, dtype = dtypes(types)
    a, b = operands(rng, (40, 96), (96, 48), a_type, b_type)
    for lines in (a, b.T):
        if lines.dtype not in BOOL:
            info = np.iinfo(lines.dtype)
            lines[0], lines[1], lines[2] = info.min, info.max, 0
    check(product, a, b, dtype, ("contiguous", "transposed"))


@pytest.mark.composed
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@every_way
@pytest.mark.parametrize(
    "types", ["complex128 int32", "complex128 int64", "complex64 bool", "float16 int16"]
)
def test_floating_operands_are_cast_first(types, product, rng):
    source, dtype = dtypes(types)
    check(product, *operands(rng, (40, 96), (96, 48), source), dtype)


@pytest.mark.composed
@every_way
@pytest.mark.parametrize("dtype", dtypes("int8 uint32"), ids=str)
def test_broadcasting(dtype, product, rng):
    for left, right in [((3, 1), (1, 2)), ((3, 2), (2,)), ((), (4,)), ((4,), ())]:
        a, b = operands(rng, (*left, 20, 32), (*right, 32, 16), dtype)
        for layouts in [("contiguous", "transposed"), ("fortran", "reversed")]:
            check(product, a, b, layouts=layouts)
    row, column = operands(rng, (32,), (32, 1), dtype)
    x, y = ga.broadcast_to(ga.asarray(row), (20, 32)), ga.broadcast_to(ga.asarray(column), (32, 16))
    assert_equal(product(x, y), np.broadcast_to(row @ column, (20, 16)))


@pytest.mark.hardware
@pytest.mark.parametrize("product", [by_blas, by_tiles(side=64, parts=1)], ids=["blas", "tiles"])
@pytest.mark.parametrize(
    "types", ["int8 int8", "int8 int32", "int8 int64", "int16 int16", "int32 int32", "int64 int64"]
)
@pytest.mark.parametrize("k", [16_256, 32_640, 32_768, 130_944, 131_072, 400_001])
def test_the_largest_sums_on_a_long_k(k, types, product, rng):
    source, dtype = dtypes(types)
    a = lowest_limbs((16, k), source)
    a[1:, :5] = random_values(rng, (15, 5), source)  # odd sums, which a float would round
    check(product, a, a.T, dtype, ("contiguous", "transposed"))


@pytest.mark.hardware
@pytest.mark.parametrize("dtype", dtypes("int8 uint16 int32 int64"), ids=str)
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((2048, 2048), (2048, 2048)),
        ((2051, 1537), (1537, 1799)),
        ((300, 500), (500, 200)),
        ((100, 50_000), (50_000, 90)),
        ((2000, 9), (9, 2001)),
        ((5003, 2), (2, 5101)),
        ((500, 70, 80), (500, 80, 90)),
        ((3, 1, 700, 900), (2, 900, 800)),
    ],
    ids=str,
)
def test_the_planner_s_choice(left, right, dtype, rng):
    a, b = operands(rng, left, right, dtype)
    x, y = ga.asarray(a), ga.asarray(b)
    result = (x @ y).get()
    # A wrong entry changes its row's product with any odd vector, up to the wrap.
    probes = random_values(rng, (right[-1], 4), dtype) | 1
    assert np.array_equal(result @ probes, a @ (b @ probes))
    assert_equal(x @ y, result)


@pytest.mark.hardware
@pytest.mark.parametrize("product", [by_blas, by_tiles(side=64, parts=1)], ids=["blas", "tiles"])
@pytest.mark.parametrize(("n", "k"), [(1025, 17), (17, 1025)])
def test_past_32_bit_offsets(n, k, product, rng):
    m = 2**21 + 3
    a, b = (
        ga.random.default_rng(0).integers(-128, 128, (m, k), "int8"),
        operands(rng, k, (k, n), "int8")[1],
    )
    result = product(a, ga.asarray(b))
    for rows in (slice(None, None, 9973), slice(-70, None)):
        assert_equal(result[rows], a[rows].get() @ b)


@pytest.mark.hardware
def test_a_stack_taller_than_one_call_takes(rng):
    check(by_blas, *operands(rng, (70_000, 3, 4), (70_000, 4, 5), "int16"))
