"""What precision="fp16x3" means, on any device: its float16 pieces, multiplied in float32.

Each row of a and column of b is scaled by the power of two that brings its largest finite
magnitude into [2^14, 2^15). A value x, rounded to float32, then enters as high + low, where
high = float16(x) and low = float16(x - high). The scales are undone exactly.
"""

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.element import scalar
from gpuarray._core.elementwise import evaluate_into
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.pipeline import BlasCalls, why_not_blas
from gpuarray._gemm.precision import Entry, why_no_hardware
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._gemm.scales import largest_magnitudes
from gpuarray._gemm.staging import sources
from gpuarray._kernels.specs import Expression, Step
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, INT32, DType, arithmetic_type

_TOP_EXPONENT = 15


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if entry.feature != "fp16x3":
        return "the operands are not split into float16 pieces"
    if reason := why_not_blas(problem, capabilities):
        return reason

    def bind(context: Context, variant: None) -> Launcher:
        return _launcher(context, problem)

    device = f"{capabilities.label} ({capabilities.name})"
    refused = f"The kernel for fp16x3 did not take this product on {device}."
    return Choice("float32", bind, fallback=why_no_hardware(entry, capabilities) or refused)


def _launcher(context: Context, problem: Problem) -> Launcher:
    (left, _), (right, _) = sources(problem)
    layouts = [Operand.dense(FLOAT32, x.shape, x.by_columns) for x in (left, right)]
    calls = BlasCalls(context, layouts[0], layouts[1], problem.batch, FLOAT32, None)
    shape = (*problem.batch, problem.m, problem.n)
    top, both_tops = (scalar(times * _TOP_EXPONENT, INT32) for times in (1, 2))
    splits = [_split(x.dtype) for x in (left, right)]
    unscale = _unscale(problem.result)

    def stage(side: int, operand: ndarray) -> tuple[ndarray, ndarray]:
        largest = largest_magnitudes(operand, operand.ndim - 1 - side)
        staged = new_array(context, layouts[side].shape, FLOAT32)
        evaluate_into(layouts[side].view(staged), splits[side], operand, largest, top)
        return staged, largest

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        a, of_rows = stage(0, left.view(a))
        b, of_columns = stage(1, right.view(b))
        result = result.reshape(shape)
        sums = result if problem.result == FLOAT32 else new_array(context, shape, FLOAT32)
        calls.run(a, b, sums)
        evaluate_into(result, unscale, sums, of_rows, of_columns, both_tops)

    return Launcher(f"{calls.name} after splitting a and b", run)


def _split(dtype: DType) -> Expression:
    """high + low, from a value, the largest magnitude of its line and the top exponent."""
    real = arithmetic_type(dtype)
    value, largest, top, exponent, shift, x, high, rest, low, both, finite = range(11)
    steps = (
        Step("exponent", (largest,), (FLOAT64,), INT32),
        Step("subtract", (top, exponent), (INT32, INT32), INT32),
        Step("ldexp", (value, shift), (real, INT32), FLOAT32),
        Step("cast", (x,), (FLOAT16,), FLOAT16),
        Step("subtract", (x, high), (FLOAT32, FLOAT32), FLOAT32),
        Step("cast", (rest,), (FLOAT16,), FLOAT16),
        Step("add", (high, low), (FLOAT32, FLOAT32), FLOAT32),
        # An infinity's low piece is NaN.
        Step("isfinite", (x,), (FLOAT32,), BOOL),
        Step("where", (finite, both, high), (BOOL, FLOAT32, FLOAT32), FLOAT32),
    )
    return Expression((dtype, FLOAT64, INT32), steps)


def _unscale(result: DType) -> Expression:
    """From a sum, the largest magnitudes of its row and column, and twice the top exponent."""
    total, of_row, of_column, tops, row_exponent, column_exponent, exponents, shift = range(8)
    steps = (
        Step("exponent", (of_row,), (FLOAT64,), INT32),
        Step("exponent", (of_column,), (FLOAT64,), INT32),
        Step("add", (row_exponent, column_exponent), (INT32, INT32), INT32),
        Step("subtract", (exponents, tops), (INT32, INT32), INT32),
        Step("ldexp", (total, shift), (result, INT32), result),
    )
    return Expression((FLOAT32, FLOAT64, FLOAT64, INT32), steps)
