"""Stacks of small matrices or vectors, at the speed of memory.

BLAS gives each matrix a block and a tile far larger than it. Our kernel gives a block many.
"""

from gpuarray._core.launch import SingleLaunch
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context

_LONGEST_SIDE = 128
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

    def bind(context: Context, variant: None) -> Launcher:
        from gpuarray._gemm.groups import plan_launch

        spec, blocks, words = plan_launch(problem)
        return Launcher("batched kernel", SingleLaunch(context, spec, blocks, words, spec.block))

    return Choice(entry.name, bind, slower=_why_slower(problem))


def _why_slower(problem: Problem) -> str | None:
    if max(problem.m, problem.n, problem.k) > 32:
        return "the matrices are large enough for BLAS"
    return None
