"""Dequantize, then take the best dense route: many rows by 4-bit weights, and unsuited scales."""

from typing import Any

from gpuarray._core.array import ndarray
from gpuarray._core.product import multiply
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.plan import plan
from gpuarray._gemm.terms import Request, Terms
from gpuarray._quant.pairing import Pairing
from gpuarray._runtime.capabilities import Capabilities


def consider(pairing: Pairing, capabilities: Capabilities) -> Choice | str:
    problem = pairing.problem
    if pairing.codings and not problem.is_empty:
        return "the codes can be multiplied as they are"

    def run(a: Any, b: Any, result: ndarray, terms: Terms | None) -> None:
        a, b = (x if type(x) is ndarray else x.dequantize() for x in (a, b))
        values = multiply(a, b, result, problem.result, "auto", terms)
        assert values is result

    dense = plan(problem._replace(request=Request()), capabilities)
    launcher = Launcher("dense product after dequantizing", run)
    return Choice(dense.compute, lambda context, _: launcher, fallback=dense.fallback)
