"""Any other product whose first operand is to be conjugated: a copy, then the best route."""

from gpuarray._core.array import ndarray
from gpuarray._core.elementwise import copy_into
from gpuarray._core.product import multiply
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        product = multiply(a.conj(), b, result, problem.result, problem.precision)
        if product is not result:
            copy_into(result, product)

    return Choice(entry.name, lambda context, _: Launcher("the product of a conjugated copy", run))
