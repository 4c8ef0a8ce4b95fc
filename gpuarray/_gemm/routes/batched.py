"""Stacks of small matrices or vectors, at the speed of memory.

BLAS gives each matrix a block and a tile far larger than it. Our kernel gives a block many.
"""

from gpuarray._core.launch import SingleLaunch
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import DType

_LONGEST_SIDE = 256
_MOST_BYTES = 40 << 10  # of one product's three matrices, which must fit in shared memory


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if not problem.batch:
        return "it is for stacks"
    m, n, k = problem.m, problem.n, problem.k
    a, b, result = problem.a.dtype, problem.b.dtype, problem.result
    size = m * k * a.itemsize + k * n * b.itemsize + m * n * result.itemsize
    if max(m, n, k) > _LONGEST_SIDE or size > _MOST_BYTES:
        return "it is for small matrices"
    if any(entry.rounded):
        return "it does not round its operands"

    slower = None if is_small(m, n, k, result) else "the matrices are large enough for BLAS"

    def bind(context: Context, variant: None) -> Launcher:
        from gpuarray._gemm.groups import plan_launch

        spec, blocks, words = plan_launch(problem)
        return Launcher("batched kernel", SingleLaunch(context, spec, blocks, words, spec.block))

    return Choice(entry.name, bind, slower=slower)


def is_small(m: int, n: int, k: int, dtype: DType) -> bool:
    """Whether stacks of such products are quickest here."""
    return max(m, n, k) <= 64 and m * n * k <= 7 * (m * k + k * n + m * n)
