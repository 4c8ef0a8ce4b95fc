"""Products in which one size is long and the other two are small, at the speed of memory.

With a long m or n, the rows of a tall matrix stream past a small one. With a long k, each block
sums the outer products of its share of the rows, and a second kernel adds those in a fixed order.
"""

from math import prod

from gpuarray._gemm.choice import Choice, Launcher, scratch_limit
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.skinny.borders import why_slower
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context

_SHORTEST = 65
# What fits in shared memory.
_WIDEST = 128
_ROW_BYTES = 1280  # of both small sizes together
_SMALL_BYTES = 16384
_MOST_SCRATCH = 32 << 20
# Multiply-adds for each element moved, from which matrix units pay.
_UNITS_REUSE, _UNITS_REUSE_BYTE_ROWS = 4, 8


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    problem = _folded(problem)
    m, n, k = problem.m, problem.n, problem.k
    narrow, wide, length = sorted((m, n, k))
    inner = k == length
    if wide > _WIDEST or length < _SHORTEST or (problem.symmetry and not inner):
        return "it is for one long size and two small ones"
    if any(entry.rounded) or entry.feature == "fp8":
        return "it takes the operands' own values, and no FP8"
    most = max(problem.a.dtype.itemsize, problem.b.dtype.itemsize, problem.result.itemsize)
    if (narrow + wide) * most > _ROW_BYTES or narrow * wide * max(most, 4) > _SMALL_BYTES:
        return "its small sizes do not fit in shared memory"

    each_share = prod(problem.batch) * m * n * max(problem.result.itemsize, 4)
    most_shares = max(min(_MOST_SCRATCH, scratch_limit(capabilities)) // each_share, 1)
    scratch = most_shares * each_share if inner and most_shares > 1 else 0

    size, variants = entry.types[0].itemsize, ["threads"]
    if _suits_units(problem, entry, capabilities):
        reuse = _UNITS_REUSE_BYTE_ROWS if size == 1 and not inner else _UNITS_REUSE
        variants.insert(0 if narrow * wide > reuse * (narrow + wide) else 1, "warps")

    def bind(context: Context, variant: str) -> Launcher:
        from gpuarray._gemm.skinny import launches

        if inner:
            return launches.bind_inner(context, problem, most_shares, variant == "warps")
        return launches.bind_rows(context, problem, n == length, variant == "warps")

    slower = why_slower(problem, size, capabilities)
    return Choice(entry.name, bind, tuple(variants), slower=slower, scratch=scratch)


def _folded(problem: Problem) -> Problem:
    """Matrices of a that follow one another and meet the same b are one taller matrix."""
    while problem.batch and problem.b.strides[-3] == 0 and not problem.symmetry:
        a, b, count, m = problem.a, problem.b, problem.batch[-1], problem.m
        between, down, across = a.strides[-3:]
        if (m > 1 and between != m * down) or max(problem.n, problem.k) > min(count * m, _WIDEST):
            break
        strides = (*a.strides[:-3], down if m > 1 else between, across)
        problem = problem._replace(
            a=a._replace(shape=(*a.shape[:-3], count * m, problem.k), strides=strides),
            b=b._replace(
                shape=b.shape[:-3] + b.shape[-2:], strides=b.strides[:-3] + b.strides[-2:]
            ),
            batch=problem.batch[:-1],
        )
    return problem


def _suits_units(problem: Problem, entry: Entry, capabilities: Capabilities) -> bool:
    a, b, dtype = problem.a.dtype, problem.b.dtype, entry.types[0]
    if "warp_tiles" not in capabilities.shortcuts:
        return False
    return a == b == dtype if entry.feature else a.itemsize == b.itemsize == dtype.itemsize == 1
