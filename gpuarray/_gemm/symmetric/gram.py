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
_NARROW_LATENCY = 4.3  # times as long, for 16-bit values that cannot be copied ahead
_NARROW_STORES = 1.8  # times as long, for 16-bit values that are stored one at a time
_NARROW_DOUBT = 1.25  # their times are that far from the model's, and the plain call is close
_STEPPED = 2.5  # times as long, where each value is a fetch of its own
_HOST_TIME, _START = 5, 3


class Tiling(NamedTuple):
    """A performance key: the last fields of a GramSpec, and what they reached on an H100."""

    geometry: tuple[int, int, int, int, int]
    rate: float  # multiply-adds in a microsecond, on one multiprocessor
    gathering_rate: float  # the same where lines of k are put together from single values
    overhead: float  # the values of k that take as long as starting and storing a tile
    latency: float  # microseconds for each step of k, however few tiles there are

    def __str__(self) -> str:
        return f"own kernel, tiles of {self.geometry[0]}"


_TILINGS = {
    FLOAT32: (
        Tiling((64, 32, 32, 4, 5), 135e3, 100e3, 22, 0.48),
        Tiling((32, 16, 16, 8, 8), 84e3, 54e3, 14, 0.55),
    ),
    FLOAT64: (
        Tiling((64, 32, 32, 8, 3), 172e3, 115e3, 12, 0.41),
        Tiling((32, 16, 16, 8, 6), 117e3, 72e3, 5, 0.29),
    ),
    COMPLEX64: (
        Tiling((64, 32, 16, 8, 2), 36e3, 35e3, 6, 0.4),
        Tiling((32, 16, 16, 8, 6), 32e3, 28e3, 2, 0.4),
        Tiling((16, 16, 8, 32, 6), 29e3, 20e3, 24, 0.82),
    ),
    COMPLEX128: (
        Tiling((32, 16, 32, 8, 6), 45e3, 45e3, 10, 0.45),
        Tiling((16, 16, 8, 32, 6), 32e3, 32e3, 10, 0.65),
    ),
}
_FOR_16_BITS = (
    Tiling((128, 64, 32, 4, 2), 870e3, 590e3, 88, 0.2),
    Tiling((32, 16, 16, 8, 8), 445e3, 295e3, 135, 0.29),
)
_INTO_32_BITS = (Tiling((64, 32, 32, 8, 4), 550e3, 350e3, 100, 0.35), _FOR_16_BITS[1])


def tilings(value: DType, output: DType) -> tuple[Tiling, ...]:
    """The largest first. A tile of the output must fit in shared memory."""
    return _TILINGS.get(value, _FOR_16_BITS if output == value else _INTO_32_BITS)


def gram_times(problem: Problem, capabilities: Capabilities) -> dict[Tiling, float]:
    """Microseconds for each tiling that can do it. The operand must need no conversion."""
    a, n, k, count = problem.a, problem.n, problem.k, prod(problem.batch)
    if k > _LONGEST_K or max(map(abs, a.byte_strides[-2:])) >= _LONGEST_STRIDE:
        return {}
    moving = count * n * (n * problem.result.itemsize + k * a.dtype.itemsize) / _BANDWIDTH
    if store_width(problem) * problem.result.itemsize == 2:
        moving *= _NARROW_STORES
    is_quick = _is_packed(problem) or (a.dtype.itemsize > 2 and not a.by_columns)
    doubt = 1 if a.dtype.itemsize > 2 else _NARROW_DOUBT
    if k > 1 and 1 not in map(abs, a.strides[-2:]):
        doubt *= _STEPPED
    times = {}
    for tiling in tilings(a.dtype, problem.result):
        tile, _, _, lines, _ = tiling.geometry
        tiles = count * triangle_tiles(n, tile)
        if tiles <= capabilities.max_blocks:
            turns = ceiling_divide(tiles, capabilities.multiprocessors)
            rate = tiling.rate if is_quick else tiling.gathering_rate
            working = turns * tile**2 * (k + tiling.overhead) / rate
            waiting = k * a.dtype.itemsize / (lines * LINE) * tiling.latency
            waiting *= 1 if is_quick or a.dtype.itemsize > 2 else _NARROW_LATENCY
            times[tiling] = max(_HOST_TIME, doubt * (_START + waiting + hypot(moving, working)))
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
