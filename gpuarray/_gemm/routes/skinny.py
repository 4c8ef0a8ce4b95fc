"""Products in which one size is long and the other two are small, at the speed of memory.

With a long m or n, the rows of a tall matrix stream past a small one. With a long k, each block
sums the outer products of its share of the rows, and a second kernel adds those in a fixed order.
"""

from math import prod

from gpuarray._gemm.choice import Choice, Launcher, scratch_limit
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context

_WIDEST = 64
_WIDEST_BYTES = 512
_MOST_SCRATCH = 32 << 20


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    m, n, k = problem.m, problem.n, problem.k
    narrow, wide, length = sorted((m, n, k))
    if wide > _WIDEST or length <= _WIDEST:
        return f"it is for one size over {_WIDEST} and two within that"
    if any(entry.rounded) or entry.feature == "fp8":
        return "it takes the operands' own values, and no FP8"
    size = max(problem.a.dtype.itemsize, problem.b.dtype.itemsize, problem.result.itemsize)
    if wide * size > _WIDEST_BYTES or narrow * wide * max(size, 4) > 16384:
        return "the small matrix does not fit beside a tile"

    each_share = prod(problem.batch) * m * n * max(problem.result.itemsize, 4)
    most_shares = max(min(_MOST_SCRATCH, scratch_limit(capabilities)) // each_share, 1)

    def bind(context: Context, variant: None) -> Launcher:
        from gpuarray._gemm import skinny_launch

        if k == length:
            return skinny_launch.bind_inner(context, problem, most_shares)
        return skinny_launch.bind_rows(context, problem, mirrored=n == length)

    scratch = most_shares * each_share if k == length and most_shares > 1 else 0
    return Choice(entry.name, bind, slower="it is not yet measured", scratch=scratch)
