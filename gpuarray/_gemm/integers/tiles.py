"""The launch of the kernel that cuts integers into limbs and multiplies them, tile by tile."""

from math import prod

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.elementwise import copy_into
from gpuarray._core.launch import SingleLaunch, clear
from gpuarray._gemm.choice import Launcher
from gpuarray._gemm.integers.costs import Tiling
from gpuarray._gemm.integers.digits import MOST_TERMS, has_whole_quads, limbs_of
from gpuarray._gemm.packing import padded
from gpuarray._gemm.problem import Problem
from gpuarray._kernels.integer_specs import TILE_DEPTH, LimbTilesSpec
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import INT32

_LONGEST_PART = 2**30  # the kernel counts steps in 32 bits
# By a tile's side, and then for up to 1, 2, 4 and more weights, or bytes in an operand's type.
_RESIDENT = {32: (5, 4, 4, 3), 64: (4, 3, 2, 1), 128: (2,)}


def bind_tiles(context: Context, problem: Problem, tiling: Tiling) -> Launcher:
    a, b, m, n, k = problem.a, problem.b.transposed, problem.m, problem.n, problem.k
    limbs = limbs_of(a.dtype, b.dtype, problem.result)
    longest = _LONGEST_PART
    if problem.result.itemsize == 8:
        # From the fifth weight on, only the low 32 bits of a sum reach the result.
        longest = MOST_TERMS // max(map(len, limbs.weights[:4])) // TILE_DEPTH * TILE_DEPTH
    length = padded(ceiling_divide(k, max(tiling.parts, ceiling_divide(k, longest))), TILE_DEPTH)
    down, across = ceiling_divide(m, tiling.side), ceiling_divide(n, tiling.side)
    parts, tiles = ceiling_divide(k, length), prod(problem.batch) * down * across

    a_strides, b_strides = a.byte_strides, b.byte_strides
    axes = merged(map(Axis, problem.batch, zip(a_strides, b_strides, strict=True)), 2)
    types, whole = (a.dtype, b.dtype, problem.result), (has_whole_quads(a), has_whole_quads(b))
    bulk = max(a.dtype.itemsize, b.dtype.itemsize, len(limbs.weights))
    resident = _RESIDENT[tiling.side][(min(bulk, 8) - 1).bit_length()]
    spec = LimbTilesSpec(*types, limbs.a, limbs.b, *whole, tiling.side, resident, len(axes))
    words = (m, *a_strides[-2:], n, *b_strides[-2:], k, length, parts, tiles, down, across)
    words += tuple(space_words(axes))
    multiply = SingleLaunch(context, spec, parts * tiles, words)
    if parts == 1:
        return Launcher("tiled kernel on limbs", multiply)
    is_narrow = problem.result.itemsize < INT32.itemsize

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        sums = new_array(context, problem.shape, INT32) if is_narrow else result
        clear(sums)
        multiply(a, b, sums, None)
        if is_narrow:
            copy_into(result, sums)

    return Launcher(f"tiled kernel on limbs, over {parts} parts of k", run)
