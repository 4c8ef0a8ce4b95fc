"""A quantized array in a file: a few tensors, and the fields that say what they mean."""

import sys
from typing import Any

from gpuarray._quant.host import HostForm
from gpuarray._routines.safetensors_io import Extent
from gpuarray._runtime.dtypes import NAMES, REAL_FLOATS, HostArray

REQUIRED_PARTS = ("codes", "scales")
PARTS = (*REQUIRED_PARTS, "outlier_columns", "outlier_values")

_DTYPES = {name: dtype for dtype, name in NAMES.items() if dtype in REAL_FLOATS}


def part_name(name: str, part: str) -> str:
    return f"{name}:{part}"


def take_apart(form: HostForm) -> tuple[dict[str, Any], dict[str, HostArray]]:
    """The fields for the metadata, and the parts."""
    fields = {
        "format": form.format,
        "scaling": form.scaling,
        "block_size": form.block_size,
        "dtype": NAMES[form.dtype],
        "shape": form.shape,
        "axes": form.axes,
        "outlier_threshold": form.outlier_threshold,
    }
    parts = {part: getattr(form, part) for part in PARTS}
    return fields, {part: array for part, array in parts.items() if array is not None}


def put_together(fields: dict[str, Any], parts: dict[str, Extent]) -> HostForm:
    """Read the parts. `fields` comes from `parse_fields`."""
    arrays: dict[str, Any] = {part: extent.read() for part, extent in parts.items()}
    return HostForm(**fields, **arrays)


def parse_fields(record: dict[str, Any]) -> dict[str, Any]:
    """The fields in the types that `HostForm` has. Whether they agree is for `from_host` to say."""

    def field(name: str, *types: type) -> Any:
        if name not in record:
            raise ValueError(f"its {name} is missing")
        if type(record[name]) not in types:
            raise ValueError(f"its {name} cannot be {record[name]!r:.60}")
        return record[name]

    def integers(name: str) -> tuple[int, ...]:
        values = field(name, list)
        if any(type(value) is not int for value in values):
            raise ValueError(f"its {name} cannot be {values!r:.60}")
        return tuple(values)

    dtype = field("dtype", str)
    if dtype not in _DTYPES:
        raise ValueError(f"its dtype cannot be {dtype!r:.60}")
    threshold = field("outlier_threshold", float, int, type(None))
    if threshold is not None and abs(threshold) > sys.float_info.max:  # JSON's integers can be.
        raise ValueError(f"its outlier_threshold cannot be {threshold!r:.60}")
    unblocked = field("block_size", list, type(None)) is None
    if unblocked and record.get("scaling") == "block":  # A file may not lean on our defaults.
        raise ValueError("its block_size is missing")
    return {
        "format": field("format", str),
        "scaling": field("scaling", str),
        "block_size": None if unblocked else integers("block_size"),
        "dtype": _DTYPES[dtype],
        "shape": integers("shape"),
        "axes": integers("axes"),
        "outlier_threshold": threshold,
    }
