"""Getting an operand into a type and layout that BLAS takes, in at most one pass."""

from collections.abc import Callable
from math import prod
from typing import NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.element import Scalar, scalar
from gpuarray._core.elementwise import evaluate_into
from gpuarray._gemm.alignment import is_aligned, room_for
from gpuarray._gemm.calls import is_expressible, operands_to_spread
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._kernels.specs import Expression
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import FLOAT32, FLOAT64, DType, arithmetic_type, largest

_LARGEST_TF32 = (2 - 2.0**-10) * 2.0**127
_SMALL = 2**20  # elements


class Stage(NamedTuple):
    """`convert(target, operand, multiplier)` fills a new array; None uses the operand in place."""

    layout: Operand
    convert: Callable[[ndarray, ndarray, ndarray | None], None] | None = None

    def apply(self, operand: ndarray, multiplier: ndarray | None) -> ndarray:
        if self.convert is None:
            return operand
        target = new_array(operand._context, room_for(self.layout), self.layout.dtype)
        self.convert(target, operand, multiplier)
        return target


def sources(problem: Problem) -> list[tuple[Operand, bool]]:
    """Each operand as it is to be read, and whether that spreads it over the whole batch."""
    return [
        (x._replace(shape=(*problem.batch, *x.shape[-2:])) if spread else x, spread)
        for x, spread in zip((problem.a, problem.b), operands_to_spread(problem), strict=True)
    ]


def plain_stages(
    problem: Problem, entry: Entry, stored: DType, capabilities: Capabilities
) -> list[Stage]:
    """Both operands as `entry` has them, held in the type `stored`."""
    stages = []
    for (source, spread), dtype, rounded in zip(
        sources(problem), entry.types, entry.rounded, strict=True
    ):
        ready = source.dtype == dtype == stored and not rounded and not spread
        if ready and is_expressible(source, capabilities):
            stages.append(Stage(source))
        else:
            layout = staged_layout(source, stored)
            if ready and not (problem.batch or problem.symmetry) and _is_better_by_rows(layout):
                layout = Operand.dense(stored, source.shape)
            stages.append(converted(source, layout, dtype, entry if rounded else None))
    return stages


def _is_better_by_rows(layout: Operand) -> bool:
    """BLAS's speed varies either way with the orientation, so use the commonest: by rows."""
    by_rows = Operand.dense(layout.dtype, layout.shape)
    is_small_matrix = min(layout.shape) > 1 and prod(layout.shape) <= _SMALL
    return is_small_matrix and (is_aligned(by_rows) or not is_aligned(layout))


def staged_layout(source: Operand, stored: DType) -> Operand:
    """Keeping the orientation spares the copy a transposition, which BLAS does for free.

    A small 16-bit operand is turned if only that aligns its rows.
    """
    kept = Operand.dense(stored, source.shape, source.by_columns)
    if stored.itemsize == 2 and prod(source.shape) <= _SMALL and not is_aligned(kept):
        turned = Operand.dense(stored, source.shape, not source.by_columns)
        if is_aligned(turned) and min(source.shape[-2:]) > 1:
            return turned
    return kept


def converted(
    source: Operand, layout: Operand, dtype: DType, rounding: Entry | None = None, summed: int = -1
) -> Stage:
    """The operand's values as `dtype` has them, held in `layout`, which may be the larger.

    It is padded with zeros along the axis `summed`. Other padding feeds only unwanted results.
    """
    expression = Expression((source.dtype,))
    limit: Scalar | None = None
    if rounding is not None:
        tf32 = rounding.feature == "tf32"
        if rounding.bound is None:
            limit = scalar(_LARGEST_TF32 if tf32 else largest(dtype), FLOAT32)
            expression = Expression((source.dtype, FLOAT32)).then("saturate", FLOAT32, 1)
        else:
            real = arithmetic_type(source.dtype)
            expression = Expression((source.dtype, FLOAT64)).then("multiply", real, 1)
        if tf32:
            expression = expression.then("round_tf32", FLOAT32)
    if dtype not in (expression.result, layout.dtype):
        expression = expression.then("cast", dtype)

    shape, source_strides, strides = source.shape, source.byte_strides, layout.byte_strides
    gap = list(layout.shape)
    gap[summed] -= source.shape[summed]
    gap_start = source.shape[summed] * strides[summed]
    zero = scalar(0, layout.dtype)

    def convert(target: ndarray, operand: ndarray, multiplier: ndarray | None) -> None:
        second = [x for x in (multiplier, limit) if x is not None]
        values = operand._view(shape, source_strides)
        evaluate_into(target._view(shape, strides), expression, values, *second)
        if gap[summed]:
            padding = target._view(gap, strides, gap_start)
            evaluate_into(padding, Expression((layout.dtype,)), zero)

    return Stage(layout, convert)
