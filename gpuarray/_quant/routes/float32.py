"""The fallback: the same codes and scales, multiplied in float32."""

from collections.abc import Callable
from typing import Any

from gpuarray._core.array import ndarray
from gpuarray._core.product import multiply
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.epilogue import finisher
from gpuarray._gemm.problem import Operand
from gpuarray._gemm.terms import Terms
from gpuarray._quant.dequantizer import dequantize
from gpuarray._quant.pairing import Pairing, Side, why_no_hardware
from gpuarray._quant.staging import stage
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import FLOAT32


def consider(pairing: Pairing, capabilities: Capabilities) -> Choice | str:
    missing = why_no_hardware(pairing, capabilities) if pairing.codings else None
    if missing is None:
        return "no fallback is needed"
    problem = pairing.problem

    def bind(context: Context, variant: None) -> Launcher:
        left, right = (_expander(context, side) for side in pairing.sides)
        finish = finisher(problem.request.epilogue, FLOAT32, problem.result)
        batch = tuple(map(max, *(side.layout.shape[:-2] for side in pairing.sides)))
        sums = Operand.dense(FLOAT32, (*batch, pairing.left.rows, problem.n))
        strides = pairing.result_strides(tuple(sums.byte_strides))

        def run(a: Any, b: Any, result: ndarray, terms: Terms | None) -> None:
            values = multiply(left(a), right(b).mT, None, None, "auto")
            finish(result, values._view(problem.shape, strides), (), terms)

        return Launcher("float32 product after dequantizing", run)

    return Choice("float32", bind, fallback=missing)


def _expander(context: Context, side: Side) -> Callable[[Any], ndarray]:
    shape = side.layout.shape
    if side.flipped:
        return lambda x: dequantize(x._stored, side.layout.transposed.shape, FLOAT32).mT
    get = stage(context, side).get
    return lambda x: dequantize(get(x), shape, FLOAT32)
