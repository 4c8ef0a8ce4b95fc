"""How two operands enter a product when one or both are quantized. It is the same on any device."""

from math import prod
from typing import Any, NamedTuple

from gpuarray._core.array import ndarray
from gpuarray._core.axes import Axis, merged
from gpuarray._gemm.problem import Operand, Problem, pose
from gpuarray._gemm.terms import Request
from gpuarray._quant.array import Signature
from gpuarray._quant.formats import Coding
from gpuarray._quant.storage import Geometry
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import INT8, REAL_FLOATS

_LONGEST_INT8 = 2**31 // 128**2 - 1  # the k up to which no sum overflows int32


class Side(NamedTuple):
    """An operand as (*batch, rows, k), so the second is transposed."""

    layout: Operand  # for a quantized one, that of its dequantized values
    coding: Coding | None  # as it enters, if that is as codes
    held: Geometry | None  # as it is stored, if it is quantized already
    flipped: bool = False  # it is stored with k down its columns
    threshold: float | None = None

    @property
    def rows(self) -> int:
        return self.layout.shape[-2]

    @property
    def batches(self) -> int:
        return prod(self.layout.shape[:-2])


class Pairing(NamedTuple):
    problem: Problem
    left: Side
    right: Side
    batch: tuple[int, ...]  # the problem's, or none if that has become more rows of `left`
    unsuited: str | None  # why the operands can be multiplied only when dequantized

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.left, self.right

    @property
    def codings(self) -> tuple[Coding, Coding] | None:
        """Set if both enter as FP8 or int8 codes."""
        left, right = self.left.coding, self.right.coding
        return (left, right) if left and right and self.unsuited is None else None

    @property
    def compute(self) -> str:
        return " x ".join(dict.fromkeys(str(coding.codes) for coding in self.codings or ()))

    @property
    def has_outliers(self) -> bool:
        return self.left.threshold is not None or self.right.threshold is not None

    def result_strides(self, strides: tuple[int, ...]) -> list[int]:
        """Strides over (*batch, rows, rows of `right`), for the shape that the caller sees."""
        problem, (*batch, down, across) = self.problem, strides
        if self.batch != problem.batch:
            batch = [
                down * problem.m * prod(problem.batch[i + 1 :]) for i in range(len(problem.batch))
            ]
        sizes = (*problem.batch, problem.m, problem.n)
        kept = (step for size, step in zip(sizes, (*batch, down, across), strict=True) if size != 1)
        return [0 if size == 1 else next(kept) for size in problem.shape]


def pair(
    a: Operand | Signature,
    b: Operand | Signature,
    dtype: Any,
    request: Request,
    capabilities: Capabilities,
) -> Pairing:
    problem = pose(_layout(a), _layout(b), dtype)
    left, right = _side(a, problem.a, False), _side(b, problem.b.transposed, True)
    unsuited = _why_unsuited(a, left, problem) or _why_unsuited(b, right, problem)
    if unsuited is None:
        left, right = _beside(right, left, capabilities), _beside(left, right, capabilities)
    problem = problem._replace(request=request, codings=(_title(left), _title(right)))
    if right.batches == 1 and (taller := _folded(left, problem, capabilities)):
        return Pairing(problem, taller, _unbatched(right), (), unsuited)
    return Pairing(problem, left, right, problem.batch, unsuited)


def described(operand: Any) -> Operand | Signature:
    return Operand.of(operand) if type(operand) is ndarray else operand._signature


def why_no_hardware(pairing: Pairing, capabilities: Capabilities) -> str | None:
    """The gate, for a pairing of codes: why the device cannot multiply them, or None if it can."""
    assert pairing.codings is not None
    (left, right), closed = pairing.codings, capabilities.closed_gates
    device = f"{capabilities.label} ({capabilities.name})"
    if max(pairing.left.rows, pairing.right.rows, pairing.problem.k) > capabilities.max_gemm_size:
        return f"The matrix units of {device} take sizes up to {capabilities.max_gemm_size:,}."
    if left.codes == right.codes == INT8:
        too_long = f"INT8 sums fit in 32 bits only for an inner size up to {_LONGEST_INT8:,}."
        return closed.get("int8") or (too_long if pairing.problem.k > _LONGEST_INT8 else None)
    if "fp8" in closed:
        return closed["fp8"]
    if (left.codes, right.codes) not in capabilities.fp8_pairs:
        return f"{device} does not multiply {left.codes} by {right.codes}."
    return closed.get("fp8_blocks") if left.block or right.block else None


def why_not_codes(pairing: Pairing, capabilities: Capabilities) -> str | None:
    """Why matrix units cannot take both operands as FP8 or int8 codes."""
    if pairing.codings is None:
        return pairing.unsuited or "4-bit codes have to be decoded"
    return why_no_hardware(pairing, capabilities)


def _layout(operand: Operand | Signature) -> Operand:
    if isinstance(operand, Operand):
        return operand
    shape = operand.shape
    strides = [prod(shape[axis + 1 :]) for axis in operand.axes]
    return Operand(operand.dtype, tuple([shape[axis] for axis in operand.axes]), tuple(strides))


def _side(operand: Operand | Signature, layout: Operand, is_second: bool) -> Side:
    if isinstance(operand, Operand):
        return Side(layout, None, None)
    axes = operand.axes
    k_axis = axes[-2] if is_second and len(axes) > 1 else axes[-1]
    flipped = k_axis != len(axes) - 1
    return Side(layout, operand.geometry.coding, operand.geometry, flipped, operand.threshold)


def _why_unsuited(operand: Operand | Signature, side: Side, problem: Problem) -> str | None:
    if problem.result not in REAL_FLOATS or side.layout.dtype.kind == "c":
        return "the product is not one of real floats"
    if isinstance(operand, Operand):
        return None
    if operand.axes[:-2] != tuple(range(len(operand.axes) - 2)):
        return "an operand's matrices are not the ones that were quantized"
    coding = operand.geometry.coding
    if side.flipped and coding.scaling in ("row", "block") and not coding.is_nibbles:
        return "an operand's scales do not run along k"
    return None


def _beside(other: Side, side: Side, capabilities: Capabilities) -> Side:
    """A dense operand is quantized as its partner is, but to e4m3 and never in tiles."""
    if side.held is not None or other.held is None or other.held.coding.is_nibbles:
        return side
    coding = other.held.coding
    if coding.codes != INT8:
        coding = coding._replace(format="fp8_e4m3", codes=capabilities.fp8_type)
        coding = coding.scaled_by("block") if coding.block else coding
    return side._replace(coding=coding, threshold=other.threshold)


def _folded(side: Side, problem: Problem, capabilities: Capabilities) -> Side | None:
    """A stack as one taller matrix, if its rows and their scales are evenly spaced."""
    layout, held = side.layout, side.held
    axes = merged(map(Axis, layout.shape[:-1], zip(layout.strides)), 1)
    rows = axes[0].size
    if side.batches != prod(problem.batch):
        return None  # it is broadcast, and is not to be copied out
    if side.batches == 1:
        return _unbatched(side)
    if len(axes) > 1 or rows > capabilities.max_gemm_size:
        return None
    if held is not None:
        if side.flipped or held.coding.block or held.held_rows != held.rows:
            return None
        held = held._replace(batches=1, rows=rows, held_rows=rows)
    strides = (*axes[0].strides, layout.strides[-1])
    return side._replace(
        layout=layout._replace(shape=(rows, layout.shape[-1]), strides=strides), held=held
    )


def _unbatched(side: Side) -> Side:
    return side._replace(layout=side.layout.first_matrix)


def _title(side: Side) -> str:
    if side.held is None:
        return ""
    outliers = "" if side.threshold is None else "+outliers"
    return f"{side.layout.dtype}({side.held.coding}{outliers}{', flipped' * side.flipped})"
