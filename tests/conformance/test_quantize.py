"""`quantize` and `QuantizedArray`: values bit for bit, size, and errors."""

import ml_dtypes
import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal, assert_within
from .data import BFLOAT16, E4M3, eps, random_values, widen
from .layouts import LAYOUTS, Twin
from .quantized import (
    BLOCK_SIZES,
    E4M3_SCHEMES,
    EACH_FORMAT,
    EACH_SCALING,
    FOUR_BIT_SCHEMES,
    LARGEST_CODE,
    SCHEMES,
    THRESHOLD,
    Quantized,
    around_every_tie,
    every_code,
    format_of,
    quantize,
    reference,
    sample,
)


def round_trip(host, scheme):
    return quantize(ga.asarray(host), scheme).dequantize()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_format_and_scaling(scheme, rng):
    Quantized.of(sample(rng, (130, 272)), scheme).check()


@pytest.mark.parametrize("size", BLOCK_SIZES)
@pytest.mark.parametrize("name", ["nf4", "fp4"])
def test_every_block_size_with_a_partial_block_in_each_row(name, size, rng):
    Quantized.of(sample(rng, (3, 2 * size + 17), BFLOAT16), f"{name} {size}").check()


@pytest.mark.parametrize(
    ("dtype", "scheme"),
    [
        ("bfloat16", "fp8_e4m3 row"),
        ("bfloat16", "fp8_e4m3 tensor"),
        ("bfloat16", "int8 outliers"),
        ("bfloat16", "nf4 64"),
        ("float16", "fp8_e4m3 block"),
        ("float16", "int8 row"),
        ("float16", "fp4 64"),
        ("float64", "fp8_e4m3 row"),
        ("float64", "nf4 64"),
        ("float8_e5m2", "int8 row"),
    ],
)
def test_an_array_dequantizes_to_the_dtype_it_was_made_from(dtype, scheme, rng):
    Quantized.of(sample(rng, (5, 144), dtype), scheme).check()


@pytest.mark.parametrize(
    ("name", "options", "scheme"),
    [
        ("fp8_e4m3", {}, "row"),
        ("fp8_e5m2", {}, "row"),
        ("int8", {}, "row"),
        ("nf4", {}, "64"),
        ("fp4", {"scaling": "block"}, "64"),
        ("fp8_e4m3", {"block_size": 128}, "block"),
        ("fp8_e4m3", {"scaling": "block", "block_size": (1, 128)}, "block"),
        ("fp8_e4m3", {"block_size": (128, 128)}, "tile"),
    ],
    ids=str,
)
def test_defaults_and_spellings(name, options, scheme, rng):
    host = sample(rng, (3, 131))
    expected = reference(host, f"{name} {scheme}").astype("float32")
    assert_equal(ga.quantize(ga.asarray(host), name, **options).dequantize(), expected)


@pytest.mark.parametrize("scheme", EACH_FORMAT)
def test_every_code_and_every_tie(scheme):
    # The largest code in each row makes the scale a power of two, which keeps the ties exact.
    name = format_of(scheme)
    values = around_every_tie(name)
    rows = np.resize(values, (len(values) // 31 + 1, 31))
    host = np.insert(rows, 0, LARGEST_CODE[name], axis=1) / 8
    Quantized.of(host, scheme).check()
    codes = every_code(name)
    np.testing.assert_array_equal(np.unique(round_trip(host, scheme).get()), codes / 8)


@pytest.mark.parametrize("scheme", ["fp8_e4m3 tensor", "fp8_e4m3 block", "int8 outliers", "nf4 64"])
def test_every_layout(scheme, rng):
    host = sample(rng, (5, 144))
    expected = reference(host, scheme).astype("float32")
    for layout in LAYOUTS:
        x = Twin(host, layout)
        assert_equal(quantize(x.device, scheme).dequantize(), expected)
        x.check()


@pytest.mark.parametrize("scheme", ["fp8_e4m3 tile", "int8 outliers", "nf4 64"])
def test_stacks_in_any_order_and_broadcasts(scheme, rng):
    host = sample(rng, (2, 3, 5, 131))
    for layout in ("contiguous", "fortran"):
        Quantized.of(host, scheme, layout).check()
    for part in (host[0, 0, 0], host[0, :, :, :1]):
        q = quantize(ga.broadcast_to(ga.asarray(part), host.shape), scheme)
        expected = reference(np.broadcast_to(part, host.shape), scheme)
        assert_equal(q.dequantize(), expected.astype("float32"))


def test_tiles_start_again_in_each_matrix_of_a_stack(rng):
    host = sample(rng, (2, 130, 5)) * np.float32([1, 100])[:, None, None]
    Quantized.of(host, "fp8_e4m3 tile").check()


@pytest.mark.parametrize("scheme", EACH_SCALING)
def test_odd_and_empty_shapes(scheme, rng):
    shapes = [(1, 1), (7, 1), (1, 15), (2, 129), (0, 16), (3, 0), (0, 0), (2, 0, 5)]
    vectors = [] if scheme.endswith("tile") else [(1,), (0,), (77,)]
    for shape in shapes + vectors:
        Quantized.of(sample(rng, shape), scheme).check()


@pytest.mark.parametrize("scheme", ["fp8_e4m3 tensor", "fp8_e4m3 row", "int8 row", "nf4 4096"])
def test_the_largest_value_is_found_anywhere_in_a_very_long_row(scheme, rng):
    host = sample(rng, (3, 70_001))
    host[[0, 1, 2], [0, 40_000, -1]] = [-50, 70, -90]
    Quantized.of(host, scheme).check()


@pytest.mark.parametrize("scheme", ["fp8_e4m3 row", "fp8_e4m3 block", "int8 outliers", "nf4 64"])
def test_very_many_short_rows(scheme, rng):
    Quantized.of(sample(rng, (3001, 3)), scheme).check()


@pytest.mark.parametrize("scheme", EACH_SCALING)
def test_zeros_stay_zeros(scheme, rng):
    zeros = np.zeros((3, 131), "float32")
    assert_equal(round_trip(zeros, scheme), zeros)
    host = sample(rng, zeros.shape)
    host[1] = host[:, :128] = 0
    Quantized.of(host, scheme).check()


@pytest.mark.parametrize("scheme", [*EACH_FORMAT, "fp8_e4m3 tensor", "fp8_e4m3 block"])
def test_tiny_and_huge_values(scheme, rng):
    # From subnormals, past where a scale meets its floor, to where its reciprocal is subnormal.
    for exponent in (-149, -135, -126, -119, -110, -60, 60, 125):
        Quantized.of(random_values(rng, (3, 131), "float32") * 2.0**exponent, scheme).check()


@pytest.mark.parametrize(
    ("dtype", "scheme"),
    [
        *(("float32", scheme) for scheme in [*EACH_SCALING, "fp8_e5m2 row", "fp4 64"]),
        *(("bfloat16", s) for s in ("fp8_e4m3 row", "fp8_e4m3 tensor", "int8 outliers", "nf4 64")),
        *(("float16", s) for s in ("fp8_e4m3 block", "int8 row", "fp4 64")),
    ],
)
def test_the_largest_value_of_a_dtype_stays_finite(dtype, scheme):
    host = np.zeros((5, 144), dtype)
    host[:, 7] = ml_dtypes.finfo(dtype).max
    host[1::2] *= -1
    q = Quantized.of(host, scheme)
    q.check()
    assert_within(q.device.dequantize(), widen(host), eps(BFLOAT16) * np.abs(widen(host)), dtype)


@pytest.mark.parametrize("scheme", ["fp8_e4m3 row", "nf4 64"])
def test_float64_saturates_at_the_end_of_float32(scheme):
    host = np.zeros((5, 144))
    host[:, 3] = [1e300, -1e39, np.finfo("float64").max, 1e-300, 1]
    expected = np.clip(host.astype("float32"), -3.4e38, 3.4e38).astype("float64")
    assert_within(round_trip(host, scheme), expected, 3e-7 * np.abs(expected), "float64")


@pytest.mark.parametrize("scheme", [*EACH_SCALING, "fp8_e5m2 row", "fp4 64"])
def test_nan_and_infinity_never_become_finite_and_spoil_only_what_they_must(scheme, rng):
    host = sample(rng, (5, 131))
    host[[0, 1, 2], [0, 70, 130]] = [np.nan, np.inf, -np.inf]
    host.view("uint32")[3, 5] = 0xFF800001  # negative, with only the lowest bit set
    q = Quantized.of(host, scheme)
    q.check()
    values = q.device.dequantize().get()
    assert not np.isfinite(values[~np.isfinite(host)]).any()
    assert np.isfinite(values[4]).all()


@pytest.mark.parametrize("scheme", EACH_SCALING)
def test_an_array_with_nothing_finite(scheme):
    host = np.full((3, 131), np.nan, "float32")
    assert_equal(round_trip(host, scheme), host)


@pytest.mark.parametrize(
    ("scheme", "limit"),
    [
        *((scheme, 0.04) for scheme in E4M3_SCHEMES),
        ("fp8_e5m2 row", 0.06),
        ("int8 row", 0.015),
        ("nf4 64", 0.1),
        ("fp4 64", 0.12),
    ],
)
def test_error_in_norm_on_normal_data(scheme, limit, rng):
    host = rng.standard_normal((8, 4096), "float32")
    error = round_trip(host, scheme).get() - host
    assert np.linalg.norm(error) < limit * np.linalg.norm(host)


@pytest.mark.parametrize("columns", [[], [0], [3, 64, 130], range(131)], ids=len)
def test_outlier_columns_keep_16_bits_and_leave_the_scales_to_the_rest(columns, rng):
    host, columns = random_values(rng, (2, 3, 131), "float32"), list(columns)
    host[1, 2, columns] = -1000.3
    values = round_trip(host, "int8 outliers").get()
    np.testing.assert_array_equal(values[..., columns], host[..., columns].astype("float16"))
    assert np.abs(np.delete(values - host, columns, axis=-1)).max(initial=0) <= 4 / 254
    Quantized.of(host, "int8 outliers").check()


def test_a_value_at_the_threshold_is_an_outlier(rng):
    host = random_values(rng, (3, 131), "float32")
    host[0, :3] = [THRESHOLD, -THRESHOLD, np.nextafter(np.float32(THRESHOLD), 0)]
    Quantized.of(host, "int8 outliers").check()


def test_outliers_beyond_float16_are_kept_in_bfloat16(rng):
    host = random_values(rng, (3, 131), "float32")
    host[1, 9] = 1e20
    assert_equal(round_trip(host, "int8 outliers")[:, 9], np.float32(host[:, 9].astype(BFLOAT16)))


@pytest.mark.usefixtures("empty_pool")
def test_nbytes_is_what_the_array_holds():
    before = ga.memory.stats().used
    for scheme in [*E4M3_SCHEMES, "int8 row", *FOUR_BIT_SCHEMES]:
        q = quantize(np.ones((16, 4096), "float32"), scheme)
        least, most = (0.5625, 0.57) if scheme in FOUR_BIT_SCHEMES else (1, 1.04)
        assert least * q.size <= q.nbytes == q.T.nbytes <= most * q.size, scheme
        assert q.nbytes <= ga.memory.stats().used - before <= q.nbytes + 1024, scheme
        del q
        assert ga.memory.stats().used == before


def test_nbytes_counts_the_outliers():
    host = np.ones((32, 272), "float32")
    host[0, :100] = 50
    extra = quantize(host, "int8 outliers").nbytes - quantize(host, "int8 row").nbytes
    assert extra >= 32 * 100 * 2


@pytest.mark.parametrize("scheme", EACH_SCALING)
def test_attributes_and_transposes(scheme, device, rng):
    q = Quantized.of(sample(rng, (2, 5, 131)), scheme)
    for view in (q, q.T, q.mT, q.T.T, q.mT.T, q.T.mT):
        array = view.device
        assert isinstance(array, ga.QuantizedArray)
        assert (array.ndim, array.size, array.device) == (3, 1310, device)
        assert array.format == format_of(scheme)
        assert array.format in repr(array) and str(array.shape) in repr(array)
        view.check()


def test_a_vector_is_its_own_transpose_and_has_no_matrix_transpose(rng):
    q = Quantized.of(sample(rng, (77,)), "int8 row")
    q.T.check()
    with pytest.raises(ValueError):
        _ = q.device.mT


def test_host_arrays_and_lists_are_uploaded(device, rng):
    host = sample(rng, (5, 144), "float64")
    expected = widen(reference(host, "nf4 64").astype("float32"))
    for given in (host, host.tolist(), np.asfortranarray(host), host.astype(">f8")):
        q = ga.quantize(given, "nf4")
        assert q.device == device
        assert_equal(q.dequantize(), expected)


@pytest.mark.parametrize("scheme", ["fp8_e4m3 row", "int8 outliers"])
def test_neither_the_source_nor_a_dequantized_copy_is_shared(scheme, rng):
    host = 4 * sample(rng, (3, 131))
    x = ga.array(host)
    q = quantize(x, scheme)
    x.fill(0)
    q.dequantize().fill(0)
    assert_equal(q.dequantize(), reference(host, scheme).astype("float32"))


@pytest.mark.parametrize("scheme", [*EACH_SCALING, "fp8_e5m2 row"])
def test_moving_between_devices_keeps_every_value(scheme, device, other_device, rng):
    host = sample(rng, (3, 131))
    expected = reference(host, scheme).astype("float32").T
    for source, target in [(device, other_device), (device, "cpu"), ("cpu", device)]:
        q = quantize(ga.asarray(host, device=source), scheme)
        moved = q.T.to_device(target)
        assert (str(q.device), str(moved.device)) == (str(source), str(target))
        assert moved.dequantize().device == moved.device
        assert_equal(moved.dequantize(), expected)


@pytest.mark.parametrize(
    ("name", "options", "valid"),
    [
        ("fp6", {}, list(LARGEST_CODE)),
        (None, {}, list(LARGEST_CODE)),
        ("fp8_e4m3", {"scaling": "column"}, ["tensor", "row", "block"]),
        ("int8", {"scaling": "tensor"}, ["row"]),
        ("int8", {"block_size": 128}, ["row"]),
        ("nf4", {"scaling": "row"}, ["block"]),
        ("fp8_e5m2", {"block_size": 64}, ["128"]),
        ("fp8_e4m3", {"block_size": (128, 1)}, ["(128, 128)"]),
        ("fp8_e4m3", {"scaling": "row", "block_size": 128}, ["block"]),
        *(("nf4", {"block_size": size}, ["32", "4096"]) for size in (0, 16, 48, 8192, -64, 64.5)),
        ("fp4", {"block_size": (128, 128)}, ["32", "4096"]),
        ("nf4", {"outlier_threshold": 6}, ["int8"]),
        ("fp8_e4m3", {"outlier_threshold": 6}, ["int8"]),
        *(("int8", {"outlier_threshold": t}, ["outlier_threshold"]) for t in (0, -1, np.nan)),
    ],
    ids=str,
)
def test_a_bad_option_is_refused_with_the_valid_ones(name, options, valid):
    for shape in [(2, 128), (0, 128)]:
        with pytest.raises(ValueError) as refusal:
            ga.quantize(ga.empty(shape, "float32"), name, **options)
        assert all(word in str(refusal.value) for word in valid)


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "complex64"])
def test_only_real_floats_are_quantized(dtype):
    with pytest.raises(TypeError, match=dtype):
        ga.quantize(ga.empty((2, 64), dtype), "int8")


@pytest.mark.parametrize(("shape", "scheme"), [((), "fp8_e4m3 tensor"), ((256,), "fp8_e4m3 tile")])
def test_too_few_dimensions_are_refused(shape, scheme):
    with pytest.raises(ValueError):
        quantize(ga.empty(shape, "float32"), scheme)


@pytest.mark.parametrize(
    "statement",
    [
        "ga.QuantizedArray()",
        "ga.QuantizedArray(x)",
        "ga.QuantizedArray(codes, x)",
        "q + 1",
        "x * q",
        "np.ones(2) + q",
        "-q",
        "q[0]",
        "x[...] = q",
        "ga.asarray(q)",
        "np.asarray(q)",
        "ga.sum(q)",
        "ga.quantize(q, 'int8')",
        "ga.tensordot(x, q)",
        "ga.matmul(x, x, out=q)",
    ],
)
def test_any_other_use_is_a_type_error(statement):
    x = ga.ones((2, 2), "float32")
    names = {"ga": ga, "np": np, "x": x, "q": ga.quantize(x, "int8")}
    with pytest.raises(TypeError):
        exec(statement, {**names, "codes": ga.empty((2, 2), E4M3)})
