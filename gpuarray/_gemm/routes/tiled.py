"""Integer and bool matrices, by our own tiled kernels: exact, wrapping, in any layout.

One is plain arithmetic, for any device and for a very short k. The other cuts its tiles into limbs
for the warps' matrix instructions, and can share out a long k.
"""

from math import prod
from typing import TYPE_CHECKING

from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.launch import SingleLaunch
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._kernels.specs import MATMUL_TEAM, MATMUL_TILE, MatmulSpec
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import EXACT, INT32

if TYPE_CHECKING:
    from gpuarray._gemm.integers.costs import Tiling

_THINNEST = 8  # below this, nearly all of a tile would be padding
_LONG = 4096  # a k from which a few tiles would keep the rest of the device idle for long
_SECTOR, _CACHED = 32, 32 << 20  # bytes
_WRITE_BOUND = {1: 0, 2: 3, 4: 12, 8: 4}  # by an entry's bytes, the longest k that waits for memory


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if problem.result not in EXACT:
        return "it is for integers and bools"
    m, n, batches = problem.m, problem.n, prod(problem.batch)
    tiles = batches * ceiling_divide(m, MATMUL_TILE) * ceiling_divide(n, MATMUL_TILE)

    def bind(context: Context, tiling: "Tiling | None") -> Launcher:
        if tiling is None:
            return _bind_plain(context, problem)
        from gpuarray._gemm.integers.tiles import bind_tiles

        return bind_tiles(context, problem, tiling)

    slower = _why_plain_is_slower(problem, tiles, capabilities)
    if "warp_tiles" not in capabilities.shortcuts:
        return Choice(entry.name, bind, slower=slower)
    from gpuarray._gemm.integers.costs import dots_time, tiled_times

    times = tiled_times(problem, capabilities)
    variants = tuple(times)
    if "own_routes" in capabilities.shortcuts:
        variants = tuple(sorted(times, key=times.__getitem__))
        is_slower = dots_time(problem) < times[variants[0]]
        slower = "nearly all of a tile would be padding" if is_slower else None
    # Parts of k are added atomically, which takes 32 bits.
    widens = problem.result.itemsize < INT32.itemsize and any(v and v.parts > 1 for v in variants)
    scratch = batches * m * n * INT32.itemsize if widens else 0
    return Choice(entry.name, bind, variants, slower=slower, scratch=scratch)


def _why_plain_is_slower(problem: Problem, tiles: int, capabilities: Capabilities) -> str | None:
    if capabilities.multiprocessors == 1:
        return None
    if min(problem.m, problem.n) < _THINNEST:
        return f"the result is under {_THINNEST} wide"
    if problem.k >= _LONG and 16 * tiles <= capabilities.multiprocessors:
        return "there are too few tiles to share out so long a k"
    return None


def _overlap(problem: Problem, capabilities: Capabilities) -> int:
    """Past the cache, writing is a third slower if two blocks share a sector of memory."""
    size = problem.result.itemsize
    is_write_bound = problem.k <= _WRITE_BOUND[size] and prod(problem.shape) * size > _CACHED
    shares_sectors = problem.n * size % _SECTOR and problem.n > 2 * MATMUL_TILE
    pays = is_write_bound and shares_sectors and "own_routes" in capabilities.shortcuts
    return _SECTOR // size if pays else 0


def _bind_plain(context: Context, problem: Problem) -> Launcher:
    overlap, batches = _overlap(problem, context.capabilities), prod(problem.batch)
    across = ceiling_divide(problem.n, MATMUL_TILE - overlap)
    tiles = batches * ceiling_divide(problem.m, MATMUL_TILE) * across
    a_strides, b_strides = problem.a.byte_strides, problem.b.byte_strides
    axes = merged(map(Axis, problem.batch, zip(a_strides, b_strides, strict=True)), 2)
    spec = MatmulSpec(problem.a.dtype, problem.b.dtype, problem.result, len(axes), overlap)
    sizes = (problem.m, problem.n, problem.k, batches)
    words = (*sizes, *a_strides[-2:], *b_strides[-2:], *space_words(axes))
    return Launcher("tiled kernel", SingleLaunch(context, spec, tiles, words, MATMUL_TEAM))
