"""Microseconds that each way of multiplying integers takes, as fitted on compute capability 9.0."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

from gpuarray._core.axes import ceiling_divide
from gpuarray._gemm.integers.digits import limbs_of
from gpuarray._gemm.integers.layout import Layout
from gpuarray._gemm.problem import Problem
from gpuarray._kernels.integer_specs import TILE_DEPTH
from gpuarray._kernels.specs import MATMUL_TILE
from gpuarray._runtime.capabilities import Capabilities

_BYTES_PER_MICROSECOND = 2.5e6
_LAUNCH, _ON_DEVICE = 5.5, 2.0  # what a launch costs the host, and the device
# What a tile of each side costs its multiprocessor: once, and then for every TILE_DEPTH steps of k,
# to load them and to multiply each pair of limbs.
_TILE = {32: (0.25, 0.12, 0.013), 64: (0.4, 0.24, 0.043), 128: (0.9, 0.5, 0.17)}
_JOIN_WEIGHT = 4e-5  # for each weight of each entry of a tile
_LOAD_LATENCY = 0.2
_PLAIN_TILE, _PLAIN_STEP, _PLAIN_WIDE_STEP = 0.3, 0.037, 0.19  # wide is 64 bits
_GEMM_SIDE, _GEMM_TILE, _GEMM_STEP = 128, 1.0, 0.003  # BLAS's tile: once, and for a step of k
_GEMM_CALL, _GEMM_START = 11.5, 7.0  # on the host, and on the device


class Tiling(NamedTuple):
    """A performance key of the tiled kernel on limbs."""

    side: int
    parts: int  # of k

    def __str__(self) -> str:
        return f"limbs in tiles of {self.side}, k in {self.parts}"


def count_tiles(problem: Problem, side: int) -> int:
    return prod(problem.batch) * ceiling_divide(problem.m, side) * ceiling_divide(problem.n, side)


def tiled_times(problem: Problem, capabilities: Capabilities) -> dict[Tiling | None, float]:
    """None stands for plain arithmetic."""
    return _tiled_times(problem, capabilities.multiprocessors, capabilities.max_blocks)


@lru_cache(maxsize=1)  # two routes ask in turn
def _tiled_times(problem: Problem, processors: int, max_blocks: int) -> dict[Tiling | None, float]:
    types = (problem.a.dtype, problem.b.dtype, problem.result)
    limbs, size = limbs_of(*types), problem.result.itemsize
    steps = ceiling_divide(problem.k, TILE_DEPTH)

    turns = ceiling_divide(count_tiles(problem, MATMUL_TILE), processors)
    plain = _PLAIN_TILE + problem.k * (_PLAIN_WIDE_STEP if size == 8 else _PLAIN_STEP)
    times: dict[Tiling | None, float] = {None: max((turns + 1) * plain + _ON_DEVICE, _LAUNCH)}
    for side, (start, loading, pair) in _TILE.items():
        if side > 64 and any(dtype.itemsize > 1 for dtype in types):
            continue  # it would not fit in registers or shared memory
        tiles, step = count_tiles(problem, side), loading + limbs.pairs * pair
        once = start + len(limbs.weights) * side**2 * _JOIN_WEIGHT
        filling = (min(each * processors // tiles, steps // 2) for each in (2, 4))
        for parts in {1, *filter(None, filling)}:
            # The kernel needs a block for each, and cuts a very long k unasked.
            if tiles * max(parts, ceiling_divide(problem.k, 2**14)) > max_blocks:
                continue
            length, turns = ceiling_divide(steps, parts), ceiling_divide(tiles * parts, processors)
            device = turns * (once + length * step) + length * _LOAD_LATENCY
            launches = 1 if parts == 1 else 2 if size >= 4 else 3
            times[Tiling(side, parts)] = max(device + launches * _ON_DEVICE, launches * _LAUNCH)
    return times


def blas_time(problem: Problem, layout: Layout, capabilities: Capabilities) -> float:
    limbs, (matrices, m, n, k) = layout.limbs, layout.panel
    weights, (_, of_a, of_both) = len(limbs.weights), layout.starts
    cut = of_both + of_a * problem.a.dtype.itemsize / limbs.a
    cut += (of_both - of_a) * problem.b.dtype.itemsize / limbs.b
    sums = 4 * weights * matrices * m * n
    joined = 0 if layout.writes_result else sums + matrices * m * n * problem.result.itemsize

    tiles = matrices * ceiling_divide(m, _GEMM_SIDE) * ceiling_divide(n, _GEMM_SIDE)
    # With few tiles BLAS splits k, at about half its best speed.
    processors = capabilities.multiprocessors
    turns = min(ceiling_divide(tiles, processors), 2 * tiles / processors)
    each = weights * _GEMM_TILE + limbs.pairs * k * _GEMM_STEP
    multiplying = max(turns * each, sums / _BYTES_PER_MICROSECOND)
    device = (cut + joined) / _BYTES_PER_MICROSECOND + multiplying + weights * _GEMM_START
    return layout.panels * max(device, (weights + 1) * _GEMM_CALL)


def dots_time(problem: Problem) -> float:
    """The reduction kernel reads both factors of every term."""
    terms = prod(problem.batch) * problem.m * problem.n * (problem.k + 8)
    size = max(problem.a.dtype.itemsize, problem.b.dtype.itemsize)
    return 3 * _LAUNCH + 2 * terms * size / _BYTES_PER_MICROSECOND
