"""FP8 matrix units, for FP8 arrays and for precision="fp8".

The libraries want both operands contiguous along k, and k, n and every address in multiples of
16. One kernel scales, rounds, transposes and pads whichever operand is not so already.
"""

from gpuarray._gemm.calls import is_expressible
from gpuarray._gemm.choice import Choice
from gpuarray._gemm.packing import loads_whole, packer, padded
from gpuarray._gemm.pipeline import blas_choice, why_not_blas
from gpuarray._gemm.precision import Entry, why_no_hardware
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._gemm.staging import Stage, sources
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import BFLOAT16, FLOAT16, DType


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if entry.feature != "fp8":
        return "the operands are not FP8, and are not rounded to it"
    if reason := why_not_blas(problem, capabilities) or why_no_hardware(entry, capabilities):
        return reason

    (a, spread_a), (b, spread_b) = sources(problem)
    left = _stage(a, entry.types[0], problem.m, spread_a, capabilities)
    right = _stage(b.transposed, entry.types[1], padded(problem.n), spread_b, capabilities)
    stages = [left, right._replace(layout=right.layout.transposed)]
    return blas_choice(problem, entry, capabilities, stages, (FLOAT16, BFLOAT16))


def _stage(
    source: Operand, dtype: DType, rows: int, must_copy: bool, capabilities: Capabilities
) -> Stage:
    """`source` has k as its last axis. The staged operand has `rows` rows."""
    layout = Operand.dense(dtype, (*source.shape[:-2], rows, padded(source.shape[-1])))
    if (
        not must_copy
        and (source.dtype, source.shape) == (dtype, layout.shape)
        and loads_whole(source, -1)
        and is_expressible(source, capabilities)
    ):
        return Stage(source)
    return Stage(layout, packer(source, layout))
