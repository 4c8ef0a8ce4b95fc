"""The file format as docs/details/files.md gives it, in NumPy, sharing no code with gpuarray."""

import json
import re
from pathlib import Path

import numpy as np

from .data import dtypes

KEY = "gpuarray_format"
CODES = "BOOL I8 I16 I32 I64 U8 U16 U32 U64 F16 BF16 F32 F64 C64 "
CODES += "F8_E4M3 F8_E5M2 F8_E4M3FNUZ F8_E5M2FNUZ"
NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64 "
NAMES += "complex64 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz"
DTYPES = dict(zip(CODES.split(), dtypes(NAMES), strict=True))

PAGE = (Path(__file__).parents[2] / "docs" / "details" / "files.md").read_text()
_NF4 = {int(code): float(value) for code, value in re.findall(r"\| (\d+) \| (-?[\d.]+) ", PAGE)}
_E2M1 = np.float32([0, 0.5, 1, 1.5, 2, 3, 4, 6])
TABLES = {"nf4": np.float32([_NF4[code] for code in range(16)]), "fp4": np.r_[_E2M1, -_E2M1]}


def split(path):
    """A file's header and the bytes after it."""
    whole = Path(path).read_bytes()
    end = 8 + int.from_bytes(whole[:8], "little")
    return json.loads(whole[8:end]), whole[end:]


def join(path, header, data=b""):
    text = json.dumps(header).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + data)


def read(path):
    """A file's tensors, and its parsed metadata."""
    header, data = split(path)
    contents = json.loads((header.pop("__metadata__", None) or {}).get(KEY, "null"))
    tensors = {
        name: np.frombuffer(data[slice(*t["data_offsets"])], DTYPES[t["dtype"]]).reshape(t["shape"])
        for name, t in header.items()
    }
    return tensors, contents


def decode(path):
    """The values of each array in a file."""
    tensors, contents = read(path)
    assert contents["version"] == 1
    values = {record["name"]: _values(record, tensors) for record in contents["arrays"]}
    assert tensors == {}, "tensors that belong to no array"
    return values


def decode_anyones(path):
    """The same, for a file that may have tensors or metadata of another program's."""
    tensors, contents = read(path)
    records = contents["arrays"] if contents else []
    return {record["name"]: _values(record, tensors) for record in records} | tensors


def _values(record, tensors):
    name = record["name"]
    if record["kind"] == "plain":
        return tensors.pop(name)
    if record["kind"] == "complex128":
        return tensors.pop(name).view(np.complex128)[..., 0]
    assert record["kind"] == "quantized"
    values = _codes(record, tensors.pop(f"{name}:codes"))
    values = values * _scales(record, tensors.pop(f"{name}:scales"))
    if record["outlier_threshold"] is not None:
        columns = tensors.pop(f"{name}:outlier_columns")
        assert columns.dtype == np.int64 and (np.diff(columns) > 0).all()
        assert not np.nan_to_num(values[..., columns]).any()
        values[..., columns] = tensors.pop(f"{name}:outlier_values").astype(np.float32)
    return values.astype(record["dtype"]).transpose(record["axes"])


def _codes(record, codes):
    *leading, k = record["shape"]
    if record["format"] not in TABLES:
        assert codes.shape == (*leading, k)
        assert record["format"].removeprefix("fp8_") in codes.dtype.name
        return codes.astype(np.float32)
    assert (codes.dtype, codes.shape) == (np.uint8, (*leading, (k + 1) // 2))
    nibbles = np.stack([codes & 15, codes >> 4], -1).reshape(*leading, k + k % 2)
    assert not nibbles[..., k:].any()
    return TABLES[record["format"]][nibbles[..., :k]]


def _scales(record, scales):
    shape = record["shape"]
    assert scales.dtype == np.float32
    if record["scaling"] != "block":
        assert record["block_size"] is None
        assert scales.shape == {"tensor": (), "row": (*shape[:-1], 1)}[record["scaling"]]
        return scales
    block = ([1] * len(shape) + record["block_size"])[-len(shape) :]
    assert list(scales.shape) == [-(-n // size) for n, size in zip(shape, block, strict=True)]
    return scales[np.ix_(*(np.arange(n) // size for n, size in zip(shape, block, strict=True)))]
