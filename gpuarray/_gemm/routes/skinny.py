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

_SHORTEST = 65
# What fits in shared memory.
_WIDEST = 128
_ROW_BYTES = 1280  # of both small sizes together
_SMALL_BYTES = 16384
_MOST_SCRATCH = 32 << 20


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    m, n, k = problem.m, problem.n, problem.k
    narrow, wide, length = sorted((m, n, k))
    if wide > _WIDEST or length < _SHORTEST or (problem.symmetry and k < length):
        return "it is for one long size and two small ones"
    if any(entry.rounded) or entry.feature == "fp8":
        return "it takes the operands' own values, and no FP8"
    size = max(problem.a.dtype.itemsize, problem.b.dtype.itemsize, problem.result.itemsize)
    if (narrow + wide) * size > _ROW_BYTES or narrow * wide * max(size, 4) > _SMALL_BYTES:
        return "its small sizes do not fit in shared memory"

    each_share = prod(problem.batch) * m * n * max(problem.result.itemsize, 4)
    most_shares = max(min(_MOST_SCRATCH, scratch_limit(capabilities)) // each_share, 1)

    def bind(context: Context, variant: str) -> Launcher:
        from gpuarray._gemm import skinny_launch

        if k == length:
            return skinny_launch.bind_inner(context, problem, most_shares, variant == "warps")
        return skinny_launch.bind_rows(context, problem, n == length, variant == "warps")

    variants = ("threads",)
    if _fits_units(problem, entry, capabilities):
        variants = (
            ("warps", "threads") if narrow * wide > 4 * (narrow + wide) else ("threads", "warps")
        )
    scratch = most_shares * each_share if k == length and most_shares > 1 else 0
    most = {"f": 24 if size < 8 else 10, "V": 24, "c": 8}.get(problem.result.kind, 16)
    slower = "arithmetic outweighs memory" if narrow * wide > most * (narrow + wide) else None
    return Choice(entry.name, bind, variants, slower=slower, scratch=scratch)


def _fits_units(problem: Problem, entry: Entry, capabilities: Capabilities) -> bool:
    a, b, dtype = problem.a.dtype, problem.b.dtype, entry.types[0]
    if "warp_tiles" not in capabilities.shortcuts:
        return False
    return a == b == dtype if entry.feature else a.itemsize == b.itemsize == dtype.itemsize == 1
