"""FP8 or int8 codes on matrix units as they are, then one pass for row scales and the epilogue.

A scale that is the same all along k comes out of the sum, so this needs no scales of the library.
"""

from typing import Any

from gpuarray._core.array import ndarray, new_array
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.epilogue import finisher
from gpuarray._gemm.packing import padded
from gpuarray._gemm.pipeline import ALGORITHMS, Algorithm, BlasCalls
from gpuarray._gemm.problem import Operand
from gpuarray._gemm.terms import Terms
from gpuarray._quant.outliers import outlier_product
from gpuarray._quant.pairing import Pairing, why_not_codes
from gpuarray._quant.staging import stage
from gpuarray._runtime.backend import Options
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import FLOAT32, INT8, INT32


def consider(pairing: Pairing, capabilities: Capabilities) -> Choice | str:
    if reason := why_not_codes(pairing, capabilities):
        return reason
    assert pairing.codings is not None
    if any(coding.block for coding in pairing.codings):
        return "the scales change along k"
    if all(coding.scaling == "tensor" for coding in pairing.codings):
        return "the library applies tensor scales for nothing"

    def bind(context: Context, algorithm: Algorithm | None) -> Launcher:
        return _bind(context, pairing, algorithm)

    if pairing.codings[0].codes == INT8:
        return Choice(pairing.compute, bind, needs="int8")
    return Choice(pairing.compute, bind, ALGORITHMS, "fp8")


def _bind(context: Context, pairing: Pairing, algorithm: Algorithm | None) -> Launcher:
    problem, multiple = pairing.problem, context.capabilities.fp8_rows
    (epilogue, fast_accum, _), shape = problem.request, problem.shape
    m, n = pairing.left.rows, padded(problem.n, multiple)
    left, right = stage(context, pairing.left), stage(context, pairing.right, multiple)
    options = algorithm and Options(fast_accum=fast_accum, algorithm=algorithm.place)
    sums = Operand.dense(INT32 if algorithm is None else FLOAT32, (*pairing.batch, m, n))
    calls = BlasCalls(
        context, left.codes(m), right.codes(n).transposed, pairing.batch, sums.dtype, options
    )

    *right_batch, right_row = right.scale_strides()
    sum_strides = pairing.result_strides(tuple(sums.byte_strides))
    left_strides = pairing.result_strides((*left.scale_strides(), 0))
    right_strides = pairing.result_strides((*right_batch, 0, right_row))
    finish, finish_with_outliers = (
        finisher(epilogue, sums.dtype, problem.result, True, added) for added in (False, True)
    )
    stacks = [side.layout.shape[:-1] for side in pairing.sides]
    has_outliers = pairing.has_outliers

    def run(a: Any, b: Any, result: ndarray, terms: Terms | None) -> None:
        x, y = left.get(a), right.get(b)
        target = new_array(context, sums.shape, sums.dtype)
        calls.run(x.codes, y.codes, target)
        values = target._view(shape, sum_strides)
        scales = x.scales._view(shape, left_strides), y.scales._view(shape, right_strides)
        rest = outlier_product(x, y, *stacks) if has_outliers else None
        if rest is None:
            finish(result, values, scales, terms)
        else:
            rest = rest._view(shape, pairing.result_strides(_broadcasting(rest)))
            finish_with_outliers(result, values, (*scales, rest), terms)

    return Launcher(f"{calls.name} before scaling", run)


def _broadcasting(array: ndarray) -> tuple[int, ...]:
    return tuple(step * (size > 1) for size, step in zip(array.shape, array.strides, strict=True))
