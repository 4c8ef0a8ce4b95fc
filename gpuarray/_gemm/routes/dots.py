"""Each entry as a sum of products, by the reduction kernel, which splits a long k over the device.

It takes whatever is left: thin integer products, and floating ones too large for BLAS's 32-bit
sizes, which are thin too. Those keep their own values whatever the precision mode.
"""

from gpuarray._core.array import ndarray
from gpuarray._core.reduction import Reducer, reduce_into
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.pipeline import why_not_blas
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._kernels.specs import Expression, Step
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import NAMES, arithmetic_type


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if why_not_blas(problem, capabilities) is None:
        return "BLAS takes it"
    total = arithmetic_type(problem.result)
    term = Step("multiply", (0, 1), (problem.result, problem.result), total)
    expression = Expression((problem.a.dtype, problem.b.dtype), (term,))
    shape = (*problem.batch, problem.m, problem.n, problem.k)
    *a_batch, a_down, a_across = problem.a.byte_strides
    *b_batch, b_down, b_across = problem.b.byte_strides

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        rows = a._view(shape, (*a_batch, a_down, 0, a_across))
        columns = b._view(shape, (*b_batch, 0, b_across, b_down))
        reducer, last = Reducer("add", total, 0), (len(shape) - 1,)
        reduce_into(result.reshape(shape[:-1]), reducer, expression, [rows, columns], last)

    return Choice(NAMES[total], lambda context, _: Launcher("reduction kernel", run))
