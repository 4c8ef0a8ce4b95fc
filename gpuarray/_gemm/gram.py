"""Our kernel for a matrix times its own transpose: its tilings, their times, and its launch."""

from math import hypot, prod
from typing import NamedTuple

from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.launch import SingleLaunch
from gpuarray._gemm.alignment import LINE, is_aligned
from gpuarray._gemm.choice import Launcher
from gpuarray._gemm.mirror import is_hermitian, store_width, triangle_tiles
from gpuarray._gemm.problem import Problem
from gpuarray._kernels.symmetric_specs import GramSpec
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, DType

_LONGEST_K = 4096
_LONGEST_STRIDE = 2**23  # bytes: the kernel steps through a tile in 32 bits
_BANDWIDTH = 2.6e6  # bytes in a microsecond
_STEP_LATENCY = 0.4
_HOST_TIME = 5


class Tiling(NamedTuple):
    """A performance key: the last fields of a GramSpec, and what they reached on an H100."""

    geometry: tuple[int, int, int, int, int]
    rates: tuple[
        float, float
    ]  # multiply-adds a microsecond, a multiprocessor: slow and quick layouts
    overhead: int  # the steps of k that take as long as starting and storing a tile

    def __str__(self) -> str:
        return f"own kernel, tiles of {self.geometry[0]}"


_TILINGS = {
    FLOAT32: (
        Tiling((64, 32, 32, 4, 5), (95e3, 137e3), 16),
        Tiling((32, 16, 16, 8, 8), (53e3, 87e3), 16),
    ),
    FLOAT64: (
        Tiling((64, 32, 32, 8, 3), (120e3, 175e3), 25),
        Tiling((32, 16, 16, 8, 6), (77e3, 123e3), 17),
    ),
    COMPLEX64: (
        Tiling((64, 32, 16, 8, 2), (35e3, 37e3), 10),
        Tiling((32, 16, 16, 8, 6), (29e3, 32e3), 4),
        Tiling((16, 16, 8, 32, 6), (20e3, 24e3), 24),
    ),
    COMPLEX128: (
        Tiling((32, 16, 32, 8, 6), (45e3, 45e3), 17),
        Tiling((16, 16, 8, 32, 6), (21e3, 29e3), 10),
    ),
}
_FOR_16_BITS = (
    Tiling((128, 64, 32, 4, 2), (500e3, 1000e3), 80),
    Tiling((32, 16, 16, 8, 8), (220e3, 440e3), 90),
)
_INTO_32_BITS = (Tiling((64, 32, 32, 8, 4), (300e3, 600e3), 90), _FOR_16_BITS[1])


def tilings(value: DType, output: DType) -> tuple[Tiling, ...]:
    """The largest first. A tile of the output must fit in shared memory."""
    return _TILINGS.get(value, _FOR_16_BITS if output == value else _INTO_32_BITS)


def gram_times(problem: Problem, capabilities: Capabilities) -> dict[Tiling, float]:
    """Microseconds for each tiling that can do it. The operand must need no conversion."""
    a, n, k, count = problem.a, problem.n, problem.k, prod(problem.batch)
    if k > _LONGEST_K or max(map(abs, a.byte_strides[-2:])) >= _LONGEST_STRIDE:
        return {}
    moving = count * n * (n * problem.result.itemsize + k * a.dtype.itemsize) / _BANDWIDTH
    is_quick = _is_packed(problem) or (a.dtype.itemsize > 2 and not a.by_columns)
    times = {}
    for tiling in tilings(a.dtype, problem.result):
        tile, _, _, lines, _ = tiling.geometry
        tiles = count * triangle_tiles(n, tile)
        if tiles <= capabilities.max_blocks:
            turns = ceiling_divide(tiles, capabilities.multiprocessors)
            working = turns * tile**2 * (k + tiling.overhead) / tiling.rates[is_quick]
            waiting = ceiling_divide(k * a.dtype.itemsize, lines * LINE) * _STEP_LATENCY
            times[tiling] = max(_HOST_TIME, 2 + waiting + hypot(moving, working))
    return times


def bind_gram(context: Context, problem: Problem, tiling: Tiling) -> Launcher:
    a, n, k = problem.a, problem.n, problem.k
    *batch_strides, row_stride, k_stride = a.byte_strides
    axes = merged(map(Axis, problem.batch, zip(batch_strides)), 1)
    spec = GramSpec(
        a.dtype,
        problem.result,
        is_hermitian(problem),
        len(axes),
        a.by_columns and k > 1,
        _is_packed(problem),
        store_width(problem),
        *tiling.geometry,
    )
    each = triangle_tiles(n, spec.tile)
    words = (n, k, row_stride, k_stride, each, *space_words(axes))
    launch = SingleLaunch(context, spec, each * prod(problem.batch), words, spec.block)
    return Launcher("gram kernel", launch)


def _is_packed(problem: Problem) -> bool:
    a = problem.a
    return a.strides[-1] == 1 and not a.by_columns and is_aligned(a)
