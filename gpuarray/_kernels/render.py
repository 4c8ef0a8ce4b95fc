"""Turning a specification into C++: a few definitions, followed by files from source/."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpuarray._kernels import quantized_specs, specs
from gpuarray._kernels.codes import (
    LARGEST_MAGNITUDE,
    NF4_BOUNDARIES,
    NIBBLE_VALUES,
    Code,
    bound_and_floor,
)
from gpuarray._kernels.operations import OPERATIONS
from gpuarray._kernels.quantized_specs import DecodeSpec, DequantizeSpec, QuantizeSpec, ThinSpec
from gpuarray._kernels.specs import Expression, MapSpec, ReduceSpec, Spec
from gpuarray._runtime.dtypes import NAMES, DType

# Each family's own source file comes last, after those that it builds on.
_FAMILIES: dict[type, str] = {
    MapSpec: "map",
    ReduceSpec: "reduce",
    specs.MatmulSpec: "matmul",
    specs.PackSpec: "patch pack",
    specs.ScalesSpec: "scales",
    specs.RescaleSpec: "rescale",
    QuantizeSpec: "patch codes quantize",
    DequantizeSpec: "codes dequantize",
    quantized_specs.ColumnsSpec: "columns",
    DecodeSpec: "codes decode",
    ThinSpec: "codes epilogue thin_layout thin",
}
_CONSTANTS = ("THREADS", "MATMUL_TILE", "PACK_RUN", "PACK_SPAN")


class Source(NamedTuple):
    entry: str  # the kernel's name
    text: str


def render(spec: Spec, prelude: str, warp_size: int) -> Source:
    """`prelude` is the vendor's part: the warp shuffle and any hardware conversions."""
    *shared, family = _FAMILIES[type(spec)].split()
    definitions = {"WARP_SIZE": str(warp_size)}
    definitions |= {name: str(getattr(specs, name)) for name in _CONSTANTS}
    # Each number or dtype in the specification becomes a macro named after its field.
    for field, value in spec._asdict().items():
        if isinstance(value, int):
            definitions[field.upper()] = str(int(value))
        elif isinstance(value, np.dtype):
            definitions[f"{field.upper()}_TYPE"] = _type(value)

    files = ["types", "convert", *shared]
    operations: list[str] = []
    if isinstance(spec, MapSpec | ReduceSpec):
        operations = [step.operation for step in spec.expression.steps]
        if isinstance(spec, ReduceSpec):
            operations.append(spec.operation)
            definitions["COMBINE"] = f"op_{spec.operation}"
        definitions |= _expression_definitions(spec)
        files += ["arithmetic", *(OPERATIONS[name].source for name in operations), "expression"]
    if isinstance(spec, QuantizeSpec | DequantizeSpec | DecodeSpec | ThinSpec):
        definitions |= _code_definitions(spec)
    if isinstance(spec, ThinSpec):
        files.append("thin_bytes" if spec.code is Code.BYTE else "thin_nibbles")
    files.append(family)

    entry = "_".join(["gpuarray", family, *operations[:3]])
    macros = "".join(f"#define {name} {value}\n" for name, value in definitions.items())
    body = "\n".join(_read(name) for name in dict.fromkeys(files))
    return Source(entry, f"{macros}\n{prelude}\n{body}".replace("KERNEL_NAME(", f"{entry}("))


def _expression_definitions(spec: MapSpec | ReduceSpec) -> dict[str, str]:
    expression = spec.expression
    inputs = enumerate(zip(expression.inputs, spec.access, strict=True))
    return {
        "INPUTS": str(len(expression.inputs)),
        "FOR_EACH_INPUT(X)": " ".join(
            f"X({i}, {_type(dtype)}, {access.name})" for i, (dtype, access) in inputs
        ),
        "RESULT_TYPE": _type(expression.result),
        "STEPS": " \\\n  ".join(_statements(expression)),
    }


def _code_definitions(
    spec: QuantizeSpec | DequantizeSpec | DecodeSpec | ThinSpec,
) -> dict[str, str]:
    if not isinstance(spec, QuantizeSpec):
        values = NIBBLE_VALUES.get(spec.code)
        return {} if values is None else {"NIBBLE_VALUES": _floats(values)}
    bound, floor = bound_and_floor(spec.code, spec.codes)
    limits = {"BOUND": bound, "FLOOR": floor, "LARGEST_MAGNITUDE": LARGEST_MAGNITUDE}
    definitions = {name: _floats([value]) for name, value in limits.items()}
    if spec.code is Code.NF4:
        definitions["NF4_BOUNDARIES"] = _floats(NF4_BOUNDARIES)
    return definitions


def _floats(values: Iterable[float]) -> str:
    return ", ".join(f"{float(np.float32(value)).hex()}f" for value in values)


def _statements(expression: Expression) -> list[str]:
    lines = []
    number = 0
    for number, step in enumerate(expression.steps, len(expression.inputs)):
        arguments = ", ".join(
            f"widen(cast<{_type(dtype)}>(value{argument}))"
            for argument, dtype in zip(step.arguments, step.argument_types, strict=True)
        )
        call = f"op_{step.operation}({arguments})"
        lines.append(f"const auto value{number} = cast<{_type(step.result)}>({call});")
    return [*lines, f"return value{number};"]


def _type(dtype: DType) -> str:
    return "boolean" if dtype.kind == "b" else NAMES[dtype]


@cache
def _read(name: str) -> str:
    return (Path(__file__).parent / "source" / f"{name}.cuh").read_text()
