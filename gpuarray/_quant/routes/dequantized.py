"""Dequantize, then take the best dense route: many rows by 4-bit weights, and unsuited scales."""

from typing import Any

from gpuarray._core.array import ndarray
from gpuarray._core.elementwise import copy_into
from gpuarray._core.product import multiply
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.plan import plan
from gpuarray._gemm.terms import Request, Terms
from gpuarray._quant.pairing import Pairing
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import arithmetic_type


def consider(pairing: Pairing, capabilities: Capabilities) -> Choice | str:
    problem = pairing.problem
    if pairing.codings and not problem.is_empty:
        return "the codes can be multiplied as they are"

    # A narrow `dtype=` is for the result alone, as on the routes that read codes.
    same_type = problem.a.dtype == problem.b.dtype == problem.result
    dtype = problem.result if same_type else arithmetic_type(problem.result)

    def run(a: Any, b: Any, result: ndarray, terms: Terms | None) -> None:
        a, b = (x if type(x) is ndarray else x.dequantize() for x in (a, b))
        if terms and terms.request.epilogue and dtype != problem.result:
            terms = terms._replace(request=terms.request._replace(epilogue=unfused))
        copy_into(result, multiply(a, b, result, dtype, "auto", terms))

    epilogue = problem.request.epilogue
    unfused = epilogue and epilogue._replace(plain=False)  # its terms have the narrow type
    dense = plan(problem._replace(result=dtype, request=Request()), capabilities)
    launcher = Launcher("dense product after dequantizing", run)
    return Choice(dense.compute, lambda context, _: launcher, fallback=dense.fallback)
