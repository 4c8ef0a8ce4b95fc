"""The precision modes, and what they make of a product's operands."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from gpuarray._core.product import checked_precision, current_precision
from gpuarray._gemm.problem import Problem, common_type
from gpuarray._runtime.capabilities import Capabilities, Feature
from gpuarray._runtime.dtypes import (
    BFLOAT16,
    E4M3,
    E4M3_FNUZ,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    FP8,
    NAMES,
    REAL_FLOATS,
    DType,
    largest,
)

_BITS = {"fp16x3": 27, "tf32": 19, "fp16": 16, "bf16": 16, "fp8": 8}
_FEATURES: dict[DType, Feature] = {FLOAT16: "float16", BFLOAT16: "bfloat16"}
# Types with float32's range are scaled to here, where no sum of products overflows float32.
_ROOMY_BOUND = 2.0**40
_SMALLEST_IN_PIECES = 128  # below this m, n or k, plain float32 is both faster and more accurate


def precision(mode: str) -> AbstractContextManager[None]:
    """Set the precision of `dot`, `matmul`, `tensordot` and `@` inside a `with` block.

    The setting is local to the calling thread or task, and to the Dask arrays that it builds.
    """
    return _precision_block(checked_precision(mode))


@contextmanager
def _precision_block(mode: str) -> Iterator[None]:
    token = current_precision.set(mode)
    try:
        if "dask.array" in sys.modules:
            from gpuarray._gemm.dask_tasks import reaching_tasks

            with reaching_tasks():
                yield
        else:
            yield
    finally:
        current_precision.reset(token)


class Entry(NamedTuple):
    """How the operands enter a product. It is the same whether or not the hardware can help."""

    types: tuple[DType, DType]
    feature: Feature | None  # what multiplying these types needs of the device
    rounded: tuple[bool, bool] = (False, False)  # scaled and rounded on the way in
    bound: float | None = None  # if set, a rounded operand is first scaled to lie within it

    @property
    def name(self) -> str:
        if self.feature in ("tf32", "fp16x3"):
            return self.feature
        return " x ".join(NAMES[dtype] for dtype in dict.fromkeys(self.types))


def why_not_reduced(problem: Problem) -> str | None:
    """Why the precision mode leaves this product alone, or None if it does not."""
    mode, operands = problem.precision, (problem.a.dtype, problem.b.dtype)
    if mode not in _BITS:
        return f"precision {mode!r} keeps the operands' own values"
    if not REAL_FLOATS.issuperset((*operands, problem.result)):
        return f"precision {mode!r} applies to real floating types only"
    if 8 * min(max(dtype.itemsize for dtype in operands), problem.result.itemsize) <= _BITS[mode]:
        return f"the product is no wider than {mode}"
    if (mode == "fp16" and BFLOAT16 in operands) or (mode == "bf16" and FLOAT16 in operands):
        return f"{mode} cannot hold the values of the 16-bit operand, which is not to be rounded"
    is_small = min(problem.m, problem.n, problem.k) < _SMALLEST_IN_PIECES
    if mode == "fp16x3" and problem.result == FLOAT32 and is_small:
        return f"{mode} leaves alone a float32 product with a size under {_SMALLEST_IN_PIECES}"
    return None


def entry_of(problem: Problem, capabilities: Capabilities) -> Entry:
    a, b = problem.a.dtype, problem.b.dtype
    reduced = why_not_reduced(problem) is None
    raw_fp8 = a in FP8 and b in FP8 and problem.result in (FLOAT16, BFLOAT16, FLOAT32)
    if raw_fp8 or (reduced and problem.precision == "fp8"):
        return _fp8_entry(a, b, capabilities)
    if reduced:
        return _reduced_entry(problem.precision, a, b)
    # Matrix units accumulate in float32 anyway, so that result needs no wider operands.
    own = common_type(a, b)
    dtype = own if own in _FEATURES and problem.result == FLOAT32 else problem.result
    return Entry((dtype, dtype), _FEATURES.get(dtype))


def _fp8_entry(a: DType, b: DType, capabilities: Capabilities) -> Entry:
    """Wider operands are rounded to the device's e4m3. FP8 ones keep their values."""
    own = capabilities.fp8_type
    converted = dict.fromkeys(REAL_FLOATS - FP8, own)
    if own == E4M3_FNUZ and "fp8" not in capabilities.closed_gates:
        # Halved, every e4m3fn value is an e4m3fnuz one. No other change of encoding is exact.
        converted[E4M3] = own
    rounded = (a in converted, b in converted)
    types = (converted.get(a, a), converted.get(b, b))
    return Entry(types, "fp8", rounded, largest(own) if any(rounded) else None)


def _reduced_entry(mode: str, a: DType, b: DType) -> Entry:
    if mode == "fp16x3":
        return Entry((FLOAT16, FLOAT16), "fp16x3", (True, True))
    if mode == "fp16":
        return Entry((FLOAT16, FLOAT16), "float16", (a != FLOAT16, b != FLOAT16), largest(FLOAT16))
    bound = _ROOMY_BOUND if FLOAT64 in (a, b) else None
    if mode == "tf32":
        return Entry((FLOAT32, FLOAT32), "tf32", (True, True), bound)
    rounded = (a != BFLOAT16 or bound is not None, b != BFLOAT16 or bound is not None)
    return Entry((BFLOAT16, BFLOAT16), "bfloat16", rounded, bound)


def why_no_hardware(entry: Entry, capabilities: Capabilities) -> str | None:
    """The gate: why the device cannot multiply in these types, or None if it can."""
    if entry.feature and entry.feature in capabilities.closed_gates:
        return capabilities.closed_gates[entry.feature]
    if entry.feature == "fp8" and entry.types not in capabilities.fp8_pairs:
        a, b = entry.types
        return f"{capabilities.label} ({capabilities.name}) does not multiply {a} by {b}."
    return None
