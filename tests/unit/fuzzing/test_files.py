"""A damaged file is refused by name, or means what an independent reader makes of it."""

import io
import json
import pickle
import warnings
import zipfile
from collections import Counter

import numpy as np
import pytest
from numpy.lib import format as npy

import gpuarray as ga
from conformance import file_layout
from conformance.compare import assert_equal
from conformance.file_layout import KEY
from conformance.test_tensor_files import SCHEMES, wave
from gpuarray._routines.pickling import reduce_quantized

from .damage import SIZES, about, damaged_bytes, damaged_value, little_memory, same_bits

WORDS = "plain quantized complex128 nf4 fp4 int8 fp8_e4m3 fp8_e5m2 row tensor block tile float16"
WORDS = [*WORDS.split(), "float8_e5m2", *file_layout.DTYPES, [1, 128], [128, 128], [1, 32], [1, 0]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "damaged"


@pytest.fixture(scope="module")
def quantized():
    return [ga.quantize(wave(3, 5) * 3, **scheme).T for scheme in SCHEMES.values()]


@pytest.fixture
def tensor_files(path, quantized):
    files = []
    for q in quantized:
        ga.save_tensors(path, {"q": q, "z": np.complex128([1j, 2]), "a": np.int16([[1, 2, 3]])})
        files.append(path.read_bytes())
    ga.load_tensors(path)  # so that no import counts as memory held
    return files


def read_or_refuse(read, path, most=1 << 23):
    """None if it is refused, which it may be only with a ValueError that names it."""
    with little_memory(most):
        try:
            return read(path)
        except ValueError as error:
            assert type(error) is ValueError and str(path) in str(error)
    return None


def check_tensors(path):
    """Whether it loads."""
    with about(path.read_bytes()), np.errstate(all="ignore"):
        if (loaded := read_or_refuse(ga.load_tensors, path)) is None:
            return False
        expected = file_layout.decode_anyones(path)
        assert loaded.keys() == expected.keys()
        for name, array in loaded.items():
            if isinstance(array, ga.QuantizedArray):
                assert_equal(array.dequantize(), expected[name])
            else:
                assert same_bits(array, expected[name])
        return True


def test_the_bytes_of_a_safetensors_header(rounds, path, tensor_files):
    outcomes = Counter()
    for rng in rounds(400):
        whole = rng.choice(tensor_files)
        path.write_bytes(damaged_bytes(rng, whole, range(8 + int.from_bytes(whole[:8], "little"))))
        outcomes[check_tensors(path)] += 1
    assert outcomes[True] > 2 and outcomes[False] > 200


@pytest.mark.parametrize("part", ["header", "metadata"])
def test_the_fields_of_a_safetensors_file(rounds, path, tensor_files, part):
    outcomes = Counter()
    for rng in rounds(400):
        path.write_bytes(rng.choice(tensor_files))
        header, data = file_layout.split(path)
        if part == "header":
            header = damaged_value(rng, header, WORDS)
        else:
            contents = json.loads(header["__metadata__"][KEY])
            header["__metadata__"][KEY] = json.dumps(damaged_value(rng, contents, WORDS))
        file_layout.join(path, header, data)
        outcomes[check_tensors(path)] += 1
    assert outcomes[True] > 2 and outcomes[False] > 200


def test_an_empty_quantized_array_of_any_shape_takes_no_memory(rounds, path):
    """Its tensors agree with any sizes at all, without being in the file."""
    schemes = [("nf4", [1, 64]), ("fp8_e4m3", [1, 128]), ("fp8_e4m3", [128, 128])]
    schemes += [("fp8_e4m3", None), ("int8", None)]
    loaded = 0
    for rng in rounds(150):
        (format, block), shape = rng.choice(schemes), [0, *rng.choices(SIZES, k=rng.randint(0, 3))]
        rng.shuffle(shape)
        scaling = "block" if block else "row" if format == "int8" else "tensor"
        sides = ([1] * len(shape) + (block or []))[-len(shape) :]
        blocks = [-(-n // side) for n, side in zip(shape, sides, strict=True)]
        scales = {"block": blocks, "row": [*shape[:-1], 1], "tensor": []}[scaling]
        codes = [*shape[:-1], -(-shape[-1] // (2 if format == "nf4" else 1))]
        record = {"name": "q", "kind": "quantized", "format": format, "scaling": scaling}
        record |= {"block_size": block, "dtype": "float32", "outlier_threshold": None}
        record |= {"shape": shape, "axes": list(range(len(shape)))}
        size, code = 4 * (0 not in scales), {"nf4": "U8", "int8": "I8"}.get(format, "F8_E4M3")
        header = {
            "__metadata__": {KEY: json.dumps({"version": 1, "arrays": [record]})},
            "q:codes": {"dtype": code, "shape": codes, "data_offsets": [0, 0]},
            "q:scales": {"dtype": "F32", "shape": scales, "data_offsets": [0, size]},
        }
        file_layout.join(path, header, bytes(size))
        before = ga.memory.stats().used
        with about(record):
            if arrays := read_or_refuse(ga.load_tensors, path):
                assert ga.memory.stats().used - before < 1 << 20
                assert arrays["q"].dequantize().shape == tuple(shape)
                loaded += 1
    assert loaded > 40


def npy_bytes(array, version):
    npy.write_array(stream := io.BytesIO(), array, version)
    return stream.getvalue()


def with_header(text):
    return npy.magic(2, 0) + len(text).to_bytes(4, "little") + text.encode() + bytes(range(96))


DESCRIPTIONS = ["|S0", "|V0", "<U0", "|S999999999", "|O", ">i2", "|b1", "<f16", "<M8[s]", "(2,)f4"]
DESCRIPTIONS += [[("bfloat16", "<u2")], [("a", "<f4", (2**30,))], ("<f4", (0,)), ("<f4", (2,))]


@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_npy_files(rounds, path, mmap_mode):
    files = [npy_bytes(wave(3, 4).T, (major, 0)) for major in (1, 2, 3)]
    outcomes = Counter()
    for rng in rounds(250):
        if rng.random() < 0.5:
            whole = damaged_bytes(rng, rng.choice(files), range(rng.choice([12, 80])))
        else:
            sound = {"descr": "<f4", "fortran_order": False, "shape": [3, 4]}
            header = damaged_value(rng, sound, DESCRIPTIONS)
            if isinstance(header.get("shape"), list):
                header["shape"] = tuple(header["shape"])
            whole = with_header(repr(header))
        path.write_bytes(whole or b"?")  # an empty one is an EOFError, as in NumPy
        with about(whole), warnings.catch_warnings(action="ignore"):
            loaded = read_or_refuse(lambda path: ga.load(path, mmap_mode), path)
            outcomes[loaded is not None] += 1
            if loaded is not None:
                expected = np.load(path, mmap_mode)
                if isinstance(loaded, ga.ndarray) and not expected.dtype.names:
                    assert same_bits(loaded, expected.astype(expected.dtype.newbyteorder("=")))
                assert loaded.shape == expected.shape
    assert min(outcomes[True], outcomes[False]) > 5


@pytest.mark.parametrize("text", ["-" * 9000 + "1", "[" * 9000, "1" + "+1" * 4000], ids=range(3))
def test_an_npy_header_that_overflows_pythons_parser(path, text):
    path.write_bytes(with_header(text))
    assert read_or_refuse(ga.load, path) is None


def test_a_member_that_is_damaged_to_look_shorter_is_refused(path):
    np.savez(stream := io.BytesIO(), a=np.arange(9000))
    path.write_bytes(stream.getvalue().replace(b"(9000,)", b"(1000,)"))
    assert read_or_refuse(members, path) is None


def members(path):
    with ga.load(path) as archive:
        return dict(archive)


@pytest.mark.parametrize("method", ["STORED", "DEFLATED", "BZIP2"])
def test_npz_files(rounds, path, method):
    """They have checksums, so no damage may change a value."""
    arrays = {"small": np.int16([1, 2, 3]), "large": np.arange(3000.0) % 7}
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            archive.writestr(member, npy_bytes(array, None), getattr(zipfile, f"ZIP_{method}"))
    whole, outcomes = stream.getvalue(), Counter()
    headers = [place for place in range(len(whole)) if not 340 < place < len(whole) - 140]
    for rng in rounds(200):
        path.write_bytes((data := damaged_bytes(rng, whole, headers)) or b"?")
        with about(data[:400] + data[-200:]), warnings.catch_warnings(action="ignore"):
            # zipfile expands a block of bzip2 whole, which can come to 46 MB.
            loaded = read_or_refuse(members, path, 1 << (27 if method == "BZIP2" else 23))
            outcomes[loaded is not None] += 1
            for name, array in (loaded or {}).items():
                assert same_bits(array, arrays[name]), (name, array)
    assert min(outcomes[True], outcomes[False]) > 10


def test_the_state_of_a_pickled_quantized_array(rounds, quantized):
    parts = [np.ones((3, 5), "u1"), np.ones((3, 1), "f4"), np.ones((), "f4"), np.int64([0])]
    outcomes = Counter()
    for rng in rounds(400):
        restore, (fields, device) = reduce_quantized(rng.choice(quantized))
        fields = {name: list(x) if type(x) is tuple else x for name, x in fields.items()}
        fields = damaged_value(rng, fields, [*WORDS, *parts, np.dtype("f2"), np.dtype("O")])
        with about(fields):
            try:
                q = restore(fields, device)
            except ValueError as error:
                assert "pickle" in str(error)
                outcomes[False] += 1
            else:
                assert_equal(pickle.loads(pickle.dumps(q)).dequantize(), q.dequantize().get())
                assert q.shape == tuple(fields["shape"][axis] for axis in fields["axes"])
                assert {*map(type, q.shape)} == {int} and isinstance(q.dtype, np.dtype)
                outcomes[True] += 1
    assert outcomes[True] > 10 and outcomes[False] > 200


@pytest.mark.parametrize("legacy", [False, True])
def test_the_state_of_a_random_generator(rounds, legacy):
    generator, outcomes = ga.random.RandomState(1), Counter()
    sound = generator.get_state(legacy)
    sound = [sound[0], sound[1].tolist(), *sound[2:]] if legacy else sound
    for rng in rounds(300):
        state, before = damaged_value(rng, sound), generator.get_state(False)
        with about(state):
            try:
                generator.set_state(state)
            except (TypeError, ValueError) as error:
                assert "state" in str(error) and generator.get_state(False) == before
                outcomes[False] += 1
            else:
                words = [*state[1][:2], state[2]] if legacy else list(state["state"].values())
                assert list(generator.get_state(False)["state"].values()) == words
                outcomes[True] += 1
    assert min(outcomes[True], outcomes[False]) > 30
