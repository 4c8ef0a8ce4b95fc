"""Any other product with an epilogue: unrounded sums by their own best route, then one pass."""

from math import prod

from gpuarray._core.array import ndarray
from gpuarray._core.product import multiply
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.epilogue import finisher
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.terms import Request, Terms
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import arithmetic_type


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice:
    epilogue, fast_accum = problem.request.epilogue, problem.request.fast_accum
    real = arithmetic_type(problem.result)
    finish = finisher(epilogue, real, problem.result)
    bare = Terms(Request(None, fast_accum)) if fast_accum else None
    # `dtype=` rounds wider operands, as in matmul, though the sums are then kept unrounded.
    narrows = problem.result != real and entry.types[0] == problem.result

    def run(a: ndarray, b: ndarray, result: ndarray, terms: Terms | None) -> None:
        if narrows:
            a, b = (x.astype(problem.result, copy=False) for x in (a, b))
        # The result can hold the sums on their way, unless it may be the addend.
        room = result if terms and terms.addend is None else None
        finish(result, multiply(a, b, room, real, problem.precision, bare), (), terms)

    return Choice(entry.name, lambda context, _: Launcher("map kernel after the product", run))


def sums_bytes(problem: Problem) -> int:
    """What the sums take on their way, where the result cannot hold them."""
    epilogue, real = problem.request.epilogue, arithmetic_type(problem.result)
    has_room = real == problem.result and epilogue is not None and epilogue.addend is None
    return 0 if has_room else prod(problem.shape) * real.itemsize
