"""Integer and bool matrices, by our own tiled kernel: exact, wrapping, in any layout."""

from math import prod

from gpuarray._core.array import ndarray
from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.launch import launch
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._kernels.specs import MATMUL_TILE, MatmulSpec
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import EXACT

_THINNEST = 8  # below this, nearly all of a tile would be padding
_LONG = 4096  # a k from which a few tiles would keep the rest of the device idle for long


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if problem.result not in EXACT:
        return "it is for integers and bools"
    a, b, m, n, k = problem.a, problem.b, problem.m, problem.n, problem.k
    batches = prod(problem.batch)
    tiles = batches * ceiling_divide(m, MATMUL_TILE) * ceiling_divide(n, MATMUL_TILE)
    slower = None
    if capabilities.multiprocessors > 1:
        if min(m, n) < _THINNEST:
            slower = f"the result is under {_THINNEST} wide"
        elif k >= _LONG and 16 * tiles <= capabilities.multiprocessors:
            slower = "there are too few tiles to share out so long a k"

    def bind(context: Context, variant) -> Launcher:
        if variant is not None:
            return bind_tiles(context, problem, variant)
        a_strides, b_strides = a.byte_strides, b.byte_strides
        axes = merged(map(Axis, problem.batch, zip(a_strides, b_strides, strict=True)), 2)
        spec = MatmulSpec(a.dtype, b.dtype, problem.result, len(axes))
        words = (m, n, k, batches, *a_strides[-2:], *b_strides[-2:], *space_words(axes))

        def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
            launch(context.kernel(spec), tiles, result, (a, b, result, *words))

        return Launcher("tiled kernel", run)

    variants = (None,)
    if "warp_tiles" in capabilities.shortcuts:
        from gpuarray._gemm.limb_tiles import bind_tiles, tilings

        variants = (None, *tilings(problem, capabilities))
    return Choice(entry.name, bind, variants, slower=slower)
