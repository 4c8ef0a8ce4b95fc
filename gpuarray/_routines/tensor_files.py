"""Saving and loading named arrays as safetensors. The layout is fixed: docs/details/files.md."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from gpuarray._core.array import ndarray
from gpuarray._core.transfer import download, upload
from gpuarray._devices import context_of
from gpuarray._quant.array import QuantizedArray
from gpuarray._quant.host import from_host, to_host
from gpuarray._routines import quantized_files
from gpuarray._routines.quantized_files import PARTS, REQUIRED_PARTS, part_name
from gpuarray._routines.safetensors_io import METADATA_NAME, Extent, Tensor, open_file, write_file
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import COMPLEX128, FLOAT64, HostArray, host_array

# One entry holds everything, since the library writes several in a different order each time.
_KEY = "gpuarray_format"
_VERSION = 1

_Record: TypeAlias = dict[str, Any]
_Loader: TypeAlias = Callable[[Context], ndarray | QuantizedArray]


def save_tensors(path: str | os.PathLike[str], mapping: Mapping[str, Any]) -> None:
    """Store arrays and quantized arrays, bit for bit, in a safetensors file.

    The values may be on any devices, or be NumPy arrays. A failed save leaves the old file.
    """
    import json  # Here, to keep it out of `import gpuarray`.

    path = os.fsdecode(path)
    if not isinstance(mapping, Mapping):
        raise TypeError(f"expected a mapping of names to arrays, not {type(mapping).__name__}")
    values = dict(mapping)
    _check_names(values)
    records, tensors = [], {}
    for name, value in values.items():
        with _prefixing_errors(f"cannot save {name!r}", TypeError, ValueError):
            record, own_tensors = _encode(name, value)
        records.append({"name": name, **record})
        tensors.update(own_tensors)
    contents = json.dumps({"version": _VERSION, "arrays": records}, separators=(",", ":"))
    write_file(path, tensors, {_KEY: contents})


def load_tensors(path: str | os.PathLike[str]) -> dict[str, ndarray | QuantizedArray]:
    """The arrays of a safetensors file, whoever wrote it, on the default device.

    A damaged file raises ValueError.
    """
    path = os.fsdecode(path)
    context = context_of(None)
    with _prefixing_errors(f"cannot load {path}", ValueError), open_file(path) as (extents, texts):
        arrays = {}
        for name, load in _loaders(_records(texts), extents).items():
            with _prefixing_errors(f"array {name!r}", ValueError):
                arrays[name] = load(context)
        return arrays


@contextlib.contextmanager
def _prefixing_errors(prefix: str, *kinds: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        kind = next(kind for kind in kinds if isinstance(error, kind))
        raise kind(f"{prefix}: {error}") from None


def _check_names(values: dict[str, Any]) -> None:
    for name, value in values.items():
        if not isinstance(name, str):
            raise TypeError(f"the names of arrays must be strings, not {name!r}")
        if name == METADATA_NAME:
            raise ValueError(f"cannot save {name!r}: safetensors reserves that name")
        if isinstance(value, QuantizedArray):
            for part in PARTS:
                if (taken := part_name(name, part)) in values:
                    raise ValueError(
                        f"cannot save {taken!r}: that name is reserved for a part of the "
                        f"quantized array {name!r}"
                    )


def _encode(name: str, value: Any) -> tuple[_Record, dict[str, Tensor]]:
    if isinstance(value, QuantizedArray):
        fields, parts = quantized_files.take_apart(to_host(value))
        tensors = {part_name(name, part): _tensor(array) for part, array in parts.items()}
        return {"kind": "quantized", **fields}, tensors
    tensor = _tensor(download(value) if isinstance(value, ndarray) else host_array(value))
    if tensor.dtype == COMPLEX128:  # safetensors has no name for it.
        return {"kind": "complex128"}, {name: Tensor(FLOAT64, (*tensor.shape, 2), tensor.data)}
    return {"kind": "plain"}, {name: tensor}


def _tensor(array: HostArray) -> Tensor:
    return Tensor(array.dtype, array.shape, np.asarray(array, order="C"))


def _records(metadata: dict[str, str]) -> list[_Record]:
    """What our metadata says of each array; nothing for a file from another program."""
    import json

    if _KEY not in metadata:
        return []
    try:
        contents = json.loads(metadata[_KEY])
    except (ValueError, RecursionError):
        raise ValueError(f"its {_KEY} metadata is not JSON") from None
    version = contents.get("version") if isinstance(contents, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError(f"its {_KEY} metadata has no valid version")
    if version > _VERSION:
        raise ValueError(
            f"it has format version {version}, and this gpuarray reads up to version {_VERSION}; "
            "install a newer gpuarray"
        )
    records = contents.get("arrays")
    if not isinstance(records, list) or not all(
        isinstance(record, dict) and isinstance(record.get("name"), str) for record in records
    ):
        raise ValueError(f"its {_KEY} metadata has no valid list of arrays")
    return records


def _loaders(records: list[_Record], extents: dict[str, Extent]) -> dict[str, _Loader]:
    """Share the tensors out among the arrays, before any is read."""
    unclaimed = dict(extents)
    loaders: dict[str, _Loader] = {}

    def add(record: _Record) -> None:
        name = record["name"]
        with _prefixing_errors(f"array {name!r}", ValueError):
            if name in loaders:
                raise ValueError("two arrays have this name")
            loaders[name] = _loader(record, unclaimed)

    for record in records:
        add(record)
    for name in sorted(unclaimed):
        add({"name": name, "kind": "plain"})
    return loaders


def _loader(record: _Record, unclaimed: dict[str, Extent]) -> _Loader:
    def claim(tensor: str) -> Extent:
        if tensor not in unclaimed:
            raise ValueError(f"the tensor {tensor!r} is missing")
        return unclaimed.pop(tensor)

    name, kind = record["name"], record.get("kind")
    if kind == "quantized":
        fields = quantized_files.parse_fields(record)
        parts = {
            part: claim(part_name(name, part))
            for part in PARTS
            if part in REQUIRED_PARTS or part_name(name, part) in unclaimed
        }
        return lambda context: from_host(quantized_files.put_together(fields, parts), context)
    if kind not in ("plain", "complex128"):
        raise ValueError(f"its kind cannot be {kind!r:.60}")
    extent = claim(name)
    if kind == "complex128":
        if extent.dtype != FLOAT64 or extent.shape[-1:] != (2,):
            raise ValueError("complex128 must be stored as pairs of float64")
        extent = extent._replace(dtype=COMPLEX128, shape=extent.shape[:-1])
    return lambda context: upload(extent.read(), context)
