"""Launching the kernel that multiplies each matrix by its own transpose."""

from math import prod
from typing import NamedTuple

from gpuarray._core.axes import Axis, merged, space_words
from gpuarray._core.launch import SingleLaunch
from gpuarray._gemm.choice import Launcher
from gpuarray._gemm.mirror import is_hermitian, store_width, triangle_tiles
from gpuarray._gemm.problem import Problem
from gpuarray._kernels.symmetric_specs import GramSpec
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, DType


class Tiling(NamedTuple):
    tile: int
    warp_rows: int
    warp_columns: int
    lines: int
    resident: int

    def __str__(self) -> str:
        return f"own kernel, tiles of {self.tile}"


_HALVES = Tiling(32, 16, 16, 8, 8)
_TILINGS = {
    FLOAT32: (Tiling(64, 32, 32, 4, 5), Tiling(32, 16, 16, 8, 8)),
    FLOAT64: (Tiling(64, 32, 32, 8, 3), Tiling(32, 16, 16, 8, 6)),
    COMPLEX64: (Tiling(64, 32, 16, 8, 2), Tiling(32, 16, 16, 8, 6), Tiling(16, 16, 8, 32, 6)),
    COMPLEX128: (Tiling(32, 16, 32, 8, 6), Tiling(16, 16, 8, 32, 6)),
}


def tilings(value: DType, output: DType) -> tuple[Tiling, ...]:
    """The largest first. A tile of the output must fit in shared memory."""
    if value in _TILINGS:
        return _TILINGS[value]
    return (Tiling(128, 64, 32, 4, 2) if output == value else Tiling(64, 32, 32, 8, 4), _HALVES)


def bind_gram(context: Context, problem: Problem, tiling: Tiling) -> Launcher:
    a, n, k = problem.a, problem.n, problem.k
    *batch_strides, row_stride, k_stride = a.byte_strides
    axes = merged(map(Axis, problem.batch, zip(batch_strides)), 1)
    distances = (*batch_strides, row_stride, k * k_stride)
    packed = a.aligned and a.strides[-1] == 1 and not any(each % 16 for each in distances)
    spec = GramSpec(
        a.dtype,
        problem.result,
        is_hermitian(problem),
        len(axes),
        a.by_columns,
        packed,
        store_width(problem),
        "warp_tiles" in context.capabilities.shortcuts,
        *tiling,
    )
    each = triangle_tiles(n, tiling.tile)
    tiles = each * prod(problem.batch)
    words = (n, k, row_stride, k_stride, each, *space_words(axes))
    return Launcher("gram kernel", SingleLaunch(context, spec, tiles, words, spec.block))
