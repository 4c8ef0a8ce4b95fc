"""`save_tensors` and `load_tensors`: round trips, the format, other programs' files, bad files."""

import errno
import hashlib
import json
import os
import resource
import stat
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import gpuarray as ga

from . import file_layout
from .compare import assert_equal
from .data import ALL_DTYPES, BFLOAT16, FP8, REAL_FLOATS, counting, every_value, widen
from .file_layout import KEY
from .layouts import LAYOUTS, lay_out

STORED = Path(__file__).parent / "stored" / "version1.safetensors"
NAMEABLE = list(file_layout.DTYPES.values())

SCHEMES = {
    "e4m3 tensor": {"format": "fp8_e4m3", "scaling": "tensor"},
    "e4m3 row": {"format": "fp8_e4m3"},
    "e5m2 row": {"format": "fp8_e5m2"},
    "e4m3 1x128": {"format": "fp8_e4m3", "scaling": "block"},
    "e5m2 128x128": {"format": "fp8_e5m2", "block_size": (128, 128)},
    "int8": {"format": "int8"},
    "int8 outliers": {"format": "int8", "outlier_threshold": 2.5},
    "int8 no outliers": {"format": "int8", "outlier_threshold": 1000},
    "nf4": {"format": "nf4"},
    "fp4": {"format": "fp4", "block_size": 32},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "some.safetensors"


def any_bits(rng, shape, dtype):
    """Random bytes, so NaNs of any payload too."""
    size = np.prod(shape, dtype=int) * dtype.itemsize
    data = rng.integers(0, 2 if dtype.kind == "b" else 256, size, np.uint8)
    return data.view(dtype).reshape(shape)


def assert_same_bits(actual, expected):
    actual = np.asarray(actual)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def assert_round_trip(path, q):
    """The file means `q`, loads as `q`, and is written again as it was."""
    ga.save_tensors(path, {"q": q})
    written, values = path.read_bytes(), q.dequantize().get()
    loaded = ga.load_tensors(path)["q"]
    assert isinstance(loaded, ga.QuantizedArray)
    assert (loaded.format, loaded.device) == (q.format, ga.default_device())
    assert_equal(loaded.dequantize(), values, signed_zeros=True)
    assert_equal(loaded.dequantize(), file_layout.decode(path)["q"])
    ga.save_tensors(path, {"q": loaded})
    assert path.read_bytes() == written
    return loaded


def assert_refused(path, *words):
    with pytest.raises(ValueError) as refusal:
        ga.load_tensors(path)
    for word in (str(path), *words):
        assert word in str(refusal.value)


def host_peak(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


# Plain arrays


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_every_dtype_returns_bit_for_bit(path, rng, dtype):
    shapes = [(), (0,), (3, 0, 2), (5, 7), (1,) * 64]
    arrays = {str(shape): any_bits(rng, shape, dtype) for shape in shapes}
    if dtype.itemsize <= 2:
        arrays["every value"] = every_value(dtype)
    ga.save_tensors(path, {name: ga.asarray(array) for name, array in arrays.items()})
    loaded = ga.load_tensors(path)
    for name, array in arrays.items():
        assert isinstance(loaded[name], ga.ndarray)
        assert_same_bits(loaded[name], array)


@pytest.mark.parametrize("dtype", [FP8[0], BFLOAT16, np.dtype("complex128")], ids=str)
def test_any_layout_is_stored_in_c_order(path, rng, dtype):
    values = any_bits(rng, (3, 9, 20), dtype)
    arrays = {layout: lay_out(values, layout) for layout in [*LAYOUTS, "fortran"]}
    arrays["broadcast"] = ga.broadcast_to(ga.asarray(values[:1]), values.shape)
    ga.save_tensors(path, arrays)
    decoded = file_layout.decode(path)
    for name, array in ga.load_tensors(path).items():
        expected = values[[0, 0, 0]] if name == "broadcast" else values
        assert_same_bits(array, expected)
        assert_same_bits(decoded[name], expected)
        assert array.flags.c_contiguous and array.flags.writeable


def test_host_arrays_are_accepted(path, tmp_path):
    values = counting(4, 6)
    np.save(tmp_path / "mapped.npy", values)
    arrays = {
        "fortran": np.asfortranarray(values),
        "big-endian": values.astype(">f4"),
        "stepped": np.repeat(values[::-1], 2, axis=1)[::-1, ::2],
        "read-only": np.frombuffer(values.tobytes(), values.dtype).reshape(4, 6),
        "mapped": np.load(tmp_path / "mapped.npy", mmap_mode="r"),
    }
    ga.save_tensors(path, {**arrays, "scalar": np.float16(3), "list": [1, 2]})
    loaded = ga.load_tensors(path)
    for name in arrays:
        assert_equal(loaded[name], values)
    assert_equal(loaded["scalar"], np.float16(3))
    assert_equal(loaded["list"], [1, 2])


def test_names_and_their_order_are_kept(path):
    names = ["z", "", "a.b/c", "q", "größe", 'x"\n', "q.scales", "z:codes", KEY]
    mapping = {name: np.full(3, i, f"i{2 ** (i % 4)}") for i, name in enumerate(names)}
    mapping["q"] = ga.quantize(counting(2, 4), "int8")
    ga.save_tensors(path, mapping)
    loaded = ga.load_tensors(path)
    assert type(loaded) is dict and list(loaded) == names
    for name in set(names) - {"q"}:
        assert_equal(loaded[name], mapping[name])


def test_an_empty_mapping(path):
    ga.save_tensors(path, {})
    assert ga.load_tensors(path) == {}


@pytest.mark.parametrize("name", ["no suffix", "é.st", "\udcff", "n" * 255], ids=range(4))
def test_paths_may_be_strings_and_relative(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    ga.save_tensors(name, {"a": counting(3)})
    assert os.listdir() == [name]
    assert_equal(ga.load_tensors(name)["a"], counting(3))


def test_any_devices_are_saved_and_the_default_one_is_loaded_to(path, device, other_device):
    a = ga.asarray(counting(2, 4))
    q = ga.quantize(a, "fp8_e4m3")
    ga.save_tensors(path, {"here": a, "there": a.to_device(other_device), "q": q})
    assert {array.device for array in ga.load_tensors(path).values()} == {device}
    with other_device:
        loaded = ga.load_tensors(path)
    assert {array.device for array in loaded.values()} == {other_device}
    assert_equal(loaded["there"], counting(2, 4))
    assert_equal(loaded["q"].dequantize(), q.dequantize().get())


def test_a_save_waits_for_work_on_another_stream(path):
    with ga.Stream():
        a = ga.asarray(counting(8, 8)) + 1
        q = ga.quantize(a, "int8")
    ga.save_tensors(path, {"a": a, "q": q})
    decoded = file_layout.decode(path)
    assert_same_bits(decoded["a"], counting(8, 8) + 1)
    assert_equal(q.dequantize(), decoded["q"])


def test_loading_holds_one_array_at_a_time_on_the_host(path, empty_pool):
    size = 2**20
    ga.save_tensors(path, {str(i): np.zeros(size, np.uint8) for i in range(8)})
    tracemalloc.start()
    try:
        loaded = ga.load_tensors(path)
        kept, peak = tracemalloc.get_traced_memory()  # The cpu device's own memory is kept.
    finally:
        tracemalloc.stop()
    assert len(loaded) == 8 and peak - kept < 1.5 * size


def test_importing_gpuarray_does_not_import_safetensors():
    script = "import sys, gpuarray; print('safetensors' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


# Quantized arrays


@pytest.mark.parametrize("shape", [(130, 131), (2, 3, 65), (1, 1), (0, 5), (3, 0)], ids=str)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_quantized_arrays_return_as_they_were(path, rng, scheme, shape):
    q = ga.quantize(rng.standard_normal(shape, np.float32), **SCHEMES[scheme])
    for view in (q, q.T, q.mT.T):
        assert_round_trip(path, view)


@pytest.mark.parametrize("scheme", [name for name in SCHEMES if name != "e5m2 128x128"])
def test_quantized_vectors(path, rng, scheme):
    assert_round_trip(path, ga.quantize(rng.standard_normal(133, np.float32), **SCHEMES[scheme]))


@pytest.mark.parametrize("dtype", REAL_FLOATS, ids=str)
def test_a_quantized_array_keeps_its_dtype(path, rng, dtype):
    q = ga.quantize(rng.standard_normal((3, 20)).astype(dtype), **SCHEMES["int8 outliers"])
    assert assert_round_trip(path, q).dtype == dtype


@pytest.mark.parametrize("scheme", SCHEMES)
def test_zero_rows_nan_and_infinity_survive(path, rng, scheme):
    values = rng.standard_normal((5, 70), np.float32)
    values[0], values[1, 3], values[2, 66], values[3, 5] = 0, np.nan, -np.inf, 1e30
    assert_round_trip(path, ga.quantize(values, **SCHEMES[scheme]))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_loaded_array_multiplies_as_the_saved_one(path, rng, scheme):
    q = ga.quantize(rng.standard_normal((20, 150), np.float32), **SCHEMES[scheme])
    x = ga.asarray(rng.standard_normal((3, 150), np.float32) * 2)
    assert_equal(x @ assert_round_trip(path, q).T, (x @ q.T).get())


@pytest.mark.parametrize("scales", [(), (8, 1), (1, 32)], ids=["tensor", "row", "column"])
@pytest.mark.parametrize("dtype", FP8, ids=str)
def test_every_code_of_wrapped_fp8_survives(path, rng, dtype, scales):
    data, scales = every_value(dtype).reshape(8, 32), np.float32(rng.uniform(1, 2, scales))
    q = ga.QuantizedArray.from_fp8(ga.asarray(data), ga.asarray(scales), dtype=ga.float32)
    assert_equal(assert_round_trip(path, q).dequantize(), data.astype(np.float32) * scales)


# The format


def wave(*shape):
    return np.sin(counting(*shape, dtype=np.float64) ** 2).astype(np.float32)


def stored_arrays():
    """What the stored file was saved from. It stands for users' files, so is never written anew."""
    spiked = wave(3, 6) * np.float32([1, 1, 50, 1, 70, 1])
    plain = {dtype.name: counting(2, 3, dtype=dtype) for dtype in ALL_DTYPES}
    plain["complex128"] = plain["complex128"] * (1 - 2j)
    quantized = {
        "e4m3 tensor": (wave(2, 3), (0, 1)),
        "e4m3 row": (wave(2, 3, 5).astype(BFLOAT16), (1, 2, 0)),
        "e4m3 1x128": (wave(2, 130), (0, 1)),
        "e5m2 128x128": (wave(129, 2), (0, 1)),
        "int8": (wave(5).astype(np.float64), (0,)),
        "int8 outliers": (spiked.astype(np.float16), (1, 0)),
        "nf4": (wave(2, 67), (1, 0)),
        "fp4": (wave(3, 35), (0, 1)),
    }
    return plain, {f"{name} weights": (name, *rest) for name, rest in quantized.items()}


def test_the_stored_file_has_not_been_written_anew():
    assert hashlib.sha256(STORED.read_bytes()).hexdigest().startswith("07d67ef7c7391306")


def test_the_stored_file_follows_the_documented_layout():
    plain, quantized = stored_arrays()
    decoded = file_layout.decode(STORED)
    assert list(decoded) == [*plain, *quantized]
    for name, values in plain.items():
        assert_same_bits(decoded[name], values)
    # Half the widest step between codes, for values up to 1, and the rounding to bfloat16.
    steps = {"fp8_e4m3": 1 / 28 + 2**-9, "fp8_e5m2": 1 / 14, "int8": 1 / 254 + 2**-12}
    steps |= {"nf4": 0.152, "fp4": 1 / 6}
    for name, (scheme, values, axes) in quantized.items():
        assert decoded[name].dtype == values.dtype
        error = widen(decoded[name]) - widen(values).transpose(axes)
        assert np.abs(error).max() <= steps[SCHEMES[scheme]["format"]], name


def test_the_stored_file_loads():
    loaded, decoded = ga.load_tensors(STORED), file_layout.decode(STORED)
    assert list(loaded) == list(decoded)
    for name, array in loaded.items():
        assert_equal(array.dequantize() if "weights" in name else array, decoded[name])


def test_saving_still_writes_the_stored_files_layout(path):
    with ga.Device("cpu"):
        ga.save_tensors(path, ga.load_tensors(STORED))
    (tensors, contents), (expected, stored_contents) = map(file_layout.read, (path, STORED))
    assert contents == stored_contents and tensors.keys() == expected.keys()
    for name, tensor in tensors.items():
        assert_same_bits(tensor, expected[name])


def test_the_documented_metadata_is_what_is_written(path):
    weight = ga.quantize(ga.ones((8, 128), dtype=ga.bfloat16), "nf4")
    ga.save_tensors(path, {"weight": weight, "bias": ga.zeros(8)})
    documented = file_layout.PAGE.split("```json")[1].split("```")[0]
    assert file_layout.read(path)[1] == json.loads(documented)


# Other programs


def test_the_library_reads_our_files(path, rng):
    arrays = {dtype.name: any_bits(rng, (3, 5), dtype) for dtype in NAMEABLE}
    ga.save_tensors(path, {**arrays, "q": ga.quantize(counting(2, 5), "nf4")})
    found = dict(safetensors.deserialize(path.read_bytes()))
    assert found.keys() == {*arrays, "q:codes", "q:scales"}
    for name, array in arrays.items():
        dtype, shape, data = (found[name][field] for field in ("dtype", "shape", "data"))
        assert_same_bits(np.frombuffer(data, file_layout.DTYPES[dtype]).reshape(shape), array)
    with safetensors.safe_open(path, "numpy") as file:
        assert json.loads(file.metadata()[KEY])["version"] == 1
        assert_same_bits(file.get_tensor("bfloat16"), arrays["bfloat16"])


@pytest.mark.parametrize("metadata", [None, {"format": "pt", "version": "7", "gpuarray": "{"}])
def test_we_read_the_librarys_files(path, rng, metadata):
    arrays = {dtype.name: any_bits(rng, (3, 5), dtype) for dtype in NAMEABLE}
    arrays |= {"w:codes": counting(2), "w:scales": counting(), "empty": counting(0, 2)}
    safetensors.numpy.save_file(arrays, path, metadata)
    loaded = ga.load_tensors(path)
    assert list(loaded) == sorted(arrays)
    for name, array in arrays.items():
        assert_same_bits(loaded[name], array)


def test_tensors_may_be_misaligned_and_listed_in_any_order(path):
    header = {
        "a": {"dtype": "F64", "shape": [2], "data_offsets": [3, 19]},
        "b": {"dtype": "U8", "shape": [3], "data_offsets": [0, 3]},
        "c": {"dtype": "I16", "shape": [0], "data_offsets": [3, 3]},
    }
    file_layout.join(path, header, b"\1\2\3" + np.array([1.5, -2]).tobytes())
    loaded = ga.load_tensors(path)
    assert_equal(loaded["a"], [1.5, -2])
    assert_equal(loaded["b"], np.uint8([1, 2, 3]))
    assert_equal(loaded["c"], np.int16([]))


@pytest.mark.parametrize(("dtype", "size"), [("F8_E8M0", 4), ("F4", 2), ("F6_E2M3", 3)])
def test_a_dtype_that_we_lack_is_named(path, dtype, size):
    header = {"exotic": {"dtype": dtype, "shape": [4], "data_offsets": [0, size]}}
    file_layout.join(path, header, bytes(size))
    assert_refused(path, "'exotic'", dtype)


# Bad files


def test_a_missing_file_and_a_folder(path, tmp_path):
    with pytest.raises(FileNotFoundError) as refusal:
        ga.load_tensors(path)
    assert refusal.value.filename == str(path)
    with pytest.raises(IsADirectoryError):
        ga.load_tensors(tmp_path)


def test_a_file_cut_anywhere_or_too_long_is_refused(path):
    ga.save_tensors(path, {"a": counting(3), "q": ga.quantize(counting(2, 5), "nf4")})
    whole = path.read_bytes()
    for damaged in [*(whole[:length] for length in range(len(whole))), whole + b"\0"]:
        path.write_bytes(damaged)
        assert_refused(path)


def entry(shape, *offsets, dtype="U8"):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


@pytest.mark.parametrize(
    "header",
    [
        {"a": entry([2**30], 0, 2**30)},
        {"a": entry([2**30], 0, 8)},
        {"a": entry([2**40, 2**40], 0, 8)},
        {"a": entry([-8], 0, 8)},
        {"a": entry([8], 8, 0)},
        {"a": entry([4], 4, 8)},
        {"a": entry([8], 0, 8), "b": entry([8], 0, 8)},
        {"a": entry([8], 0, 8), "b": entry([0, 2**63], 8, 8)},
        {"a": entry([8], 0, 8), "b": entry([0, 2**62, 2**62], 8, 8)},
        {"a": entry([8] + [1] * 64, 0, 8)},
        {"a": entry([8], 0, 8, dtype="object")},
        {"a": entry([8], 0, 8), "__metadata__": {"n": 1}},
        {"a": None},
        [],
    ],
    ids=lambda header: json.dumps(header)[:70],
)
def test_a_lying_header_is_refused_with_little_memory(path, header):
    file_layout.join(path, header, bytes(8))
    assert host_peak(lambda: assert_refused(path))[1] < 2**20


@pytest.mark.parametrize("data", [b"\xff" * 64, b"\0\0\0\4\0\0\0\0{}", b"\x93NUMPY\1\0" * 9])
def test_other_kinds_of_file_are_refused(path, data):
    path.write_bytes(data)
    assert_refused(path, "safetensors file")


def rewrite(path, statement):
    """Save a file of every kind of array, changed by a statement."""
    weights = ga.quantize(np.float32([[1, 9, 2], [0, 1, 9]]), **SCHEMES["int8 outliers"])
    ga.save_tensors(path, {"q": weights, "z": np.ones(3, complex), "a": counting(2)})
    tensors, contents = file_layout.read(path)
    q, z, a = contents["arrays"]
    exec(statement, {"np": np, "tensors": tensors, "contents": contents, "q": q, "z": z, "a": a})
    safetensors.numpy.save_file(tensors, path, {KEY: json.dumps(contents)})


@pytest.mark.parametrize(
    "statement",
    [
        "del contents['version']",
        "contents['version'] = '1'",
        "contents['version'] = 0",
        "contents['arrays'] = {}",
        "contents['arrays'].append(3)",
        "contents['arrays'].append(a)",
        "a['name'] = ['a']",
        "a['kind'] = 'pickle'",
        "a['kind'] = 'complex128'",
        "a['kind'] = 'quantized'",
        "del tensors['a']",
        "tensors['z'] = np.ones((2, 3))",
        "tensors['q'] = np.ones(1)",
        "q['format'] = 'nf4'",
        "q['format'] = 'int3'",
        "q['scaling'] = 'tensor'",
        "q['block_size'] = []",
        "q['block_size'] = [1, 0]",
        "q['dtype'] = 'int32'",
        "q['dtype'] = 'O'",
        "q['shape'] = []",
        "q['shape'] = [2, 3.0]",
        "q['shape'] = [2, -3]",
        "q['shape'] = [2, 2**30]",
        "q['shape'] = [2**70, 3]",
        "q['axes'] = [0, 0]",
        "q['axes'] = [0, 2]",
        "q['axes'] = [0]",
        "q['outlier_threshold'] = None",
        "q['outlier_threshold'] = -1",
        "q['outlier_threshold'] = float('nan')",
        "q['outlier_threshold'] = 10**400",
        "tensors['q:codes'] = np.ones((2, 3), np.uint8)",
        "tensors['q:codes'] = np.ones((3, 2), np.int8)",
        "tensors['q:scales'] = np.ones((2, 1))",
        "tensors['q:scales'] = np.ones((1, 1), np.float32)",
        "tensors['q:outlier_columns'] = np.int64([1, 3])",
        "tensors['q:outlier_columns'] = np.int64([-1, 1])",
        "tensors['q:outlier_columns'] = np.int64([1, 1])",
        "tensors['q:outlier_columns'] = np.int64([2, 1])",
        "tensors['q:outlier_columns'] = np.array(1)",
        "tensors['q:outlier_values'] = np.ones((2, 1), np.float16)",
        "del tensors['q:codes']",
        "del tensors['q:scales']",
        "del tensors['q:outlier_columns']",
        "del tensors['q:outlier_values']",
    ],
)
def test_metadata_and_tensors_must_agree(path, statement):
    rewrite(path, statement)
    assert host_peak(lambda: assert_refused(path))[1] < 2**20


@pytest.mark.parametrize(
    "field", ["format", "scaling", "block_size", "dtype", "shape", "axes", "outlier_threshold"]
)
def test_a_missing_or_mistyped_field_is_named(path, field):
    for statement in ("del q[{!r}]", "q[{!r}] = True", "q[{!r}] = [[1]]", "q[{!r}] = {{}}"):
        rewrite(path, statement.format(field))
        assert_refused(path, "'q'", field)


def test_block_scaling_needs_a_block_size(path):
    ga.save_tensors(path, {"q": ga.quantize(counting(2, 4), "nf4")})
    path.write_bytes(path.read_bytes().replace(b"[1,64]", b"null  "))
    assert_refused(path, "block_size")


@pytest.mark.parametrize("text", ["", "{", "[1]", "null", "[" * 100_000], ids=lambda text: text[:4])
def test_garbled_metadata_is_refused(path, text):
    safetensors.numpy.save_file({"a": counting(2)}, path, {KEY: text})
    assert_refused(path, KEY)


def test_a_newer_version_is_refused_whatever_else_it_holds(path):
    rewrite(path, "contents.update(version=2, arrays=None)")
    assert_refused(path, "version 2", "newer gpuarray")


def test_unknown_fields_are_ignored_and_unlisted_tensors_are_plain(path):
    rewrite(path, "contents['note'] = q['note'] = 1; tensors['added'] = np.ones(2)")
    loaded = ga.load_tensors(path)
    assert list(loaded) == ["q", "z", "a", "added"]
    assert_equal(loaded["added"], np.ones(2))


def test_a_file_replaced_while_it_is_opened_is_not_mixed_up(path, monkeypatch):
    ga.save_tensors(path, {"old": counting(50)})
    safe_open = safetensors.safe_open

    def replace_then_open(*args, **options):
        monkeypatch.undo()
        ga.save_tensors(path, {"new": -counting(4)})
        return safe_open(*args, **options)

    monkeypatch.setattr(safetensors, "safe_open", replace_then_open)
    assert_equal(ga.load_tensors(path)["new"], -counting(4))


def test_a_file_cut_after_its_header_was_checked_is_refused(path, monkeypatch):
    ga.save_tensors(path, {"a": counting(50)})
    safe_open = safetensors.safe_open

    def open_then_cut(*args, **options):
        header = safe_open(*args, **options)
        os.truncate(path, path.stat().st_size - 1)
        return header

    monkeypatch.setattr(safetensors, "safe_open", open_then_cut)
    assert_refused(path, "cut short")


# Saving


@pytest.fixture
def old_file(path):
    """A file that the test must leave as it is, and alone in its folder."""
    path.write_bytes(b"old")
    yield path
    assert path.read_bytes() == b"old" and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("mapping", "error", "words"),
    [
        ([np.ones(2)], TypeError, "mapping"),
        ({3: np.ones(2)}, TypeError, "strings"),
        ({"__metadata__": np.ones(2)}, ValueError, "__metadata__"),
        ({"\udcff": np.ones(2)}, ValueError, "udcff"),
        ({"good": np.ones(2), "bad": np.array(["text"])}, TypeError, "'bad'"),
        ({"bad": None}, TypeError, "'bad'"),
        ({"bad": {"nested": np.ones(2)}}, TypeError, "'bad'"),
        ({"bad": [[1], [2, 3]]}, ValueError, "'bad'"),
    ],
)
def test_what_cannot_be_stored_is_refused(old_file, mapping, error, words):
    with pytest.raises(error, match=words):
        ga.save_tensors(old_file, mapping)


@pytest.mark.parametrize("part", ["codes", "scales", "outlier_columns", "outlier_values"])
def test_the_names_of_parts_are_reserved(old_file, part):
    items = [("w", ga.quantize(counting(2, 4), "nf4")), (f"w:{part}", counting(2))]
    for mapping in (dict(items), dict(items[::-1])):
        with pytest.raises(ValueError, match=f"'w:{part}'.*'w'"):
            ga.save_tensors(old_file, mapping)


def test_a_write_that_fails_part_way_leaves_the_old_file(old_file):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(OSError) as failure:
            ga.save_tensors(old_file, {"a": counting(10_000)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (failure.value.errno, failure.value.filename) == (errno.EFBIG, str(old_file))


def test_an_interrupted_save_leaves_the_old_file(old_file, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ga.save_tensors(old_file, {"a": counting(3)})


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_is_not_replaced(old_file):
    old_file.chmod(0o444)
    with pytest.raises(PermissionError):
        ga.save_tensors(old_file, {})


def test_only_a_file_in_an_existing_folder_is_written(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "folder").mkdir()
    errors = {"absent/a": FileNotFoundError, "folder": IsADirectoryError, "pipe": OSError}
    for name, error in errors.items():
        with pytest.raises(error) as failure:
            ga.save_tensors(tmp_path / name, {})
        assert failure.value.filename == str(tmp_path / name)
    assert sorted(os.listdir(tmp_path)) == ["folder", "pipe"] and (tmp_path / "pipe").is_fifo()


def test_permissions_are_the_umasks_or_the_old_files(path):
    umask = os.umask(0o027)
    try:
        ga.save_tensors(path, {})
    finally:
        os.umask(umask)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    path.chmod(0o604)
    ga.save_tensors(path, {})
    assert stat.S_IMODE(path.stat().st_mode) == 0o604


def test_a_link_is_written_through(path, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(path.name)
    for size in (2, 3):
        ga.save_tensors(link, {"a": counting(size)})
        assert link.is_symlink()
        assert_equal(ga.load_tensors(path)["a"], counting(size))


def test_loaded_arrays_outlive_their_file(path):
    ga.save_tensors(path, {"a": counting(5)})
    loaded = ga.load_tensors(path)
    path.write_bytes(b"")
    assert_equal(loaded["a"], counting(5))
