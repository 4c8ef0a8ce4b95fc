"""A large result from a short k, as in `points @ others.T`, at the speed of writing it.

BLAS pads k to the depth of its tiles, and then spends its time on the padding.
"""

from math import gcd, prod

from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.launch import SingleLaunch
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import EXACT

_DEPTH = 12
_SHALLOW = 8  # a k up to which half a tile still beats BLAS
_NARROWEST = 32
# By the bytes of an entry: a tile's rows, and a thread's rows and columns.
_TILES = {2: (128, 4, 8), 4: (128, 8, 4), 8: (128, 4, 4), 16: (64, 4, 2)}


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    problem = problem.folded()
    a, b, m, n, k = problem.a, problem.b, problem.m, problem.n, problem.k
    if k > _DEPTH or min(m, n) < _NARROWEST:
        return f"it is for a wide result with k up to {_DEPTH}"
    if problem.result in EXACT:
        return "it is for floating types"
    if any(entry.rounded) or entry.feature == "fp8":
        return "it takes the operands' own values, and no FP8"
    # A real multiply-add is the same if its factors change places.
    if problem.symmetry and problem.result.kind == "c":
        return "a complex result would not be exactly symmetric"

    size, slower = problem.result.itemsize, None
    rows, height, width = _TILES[size]
    columns = 32 * width
    forgiving = k <= _SHALLOW and (m >= rows or not problem.batch)
    if n < (columns // 2 if forgiving else columns):
        slower = "too much of a tile would be empty"
    elif k == 1 and size > 4:
        slower = "BLAS writes such an outer product at the speed of memory"

    def bind(context: Context, variant: None) -> Launcher:
        from gpuarray._kernels.skinny_specs import OuterSpec

        a_strides, b_strides = a.byte_strides, b.byte_strides
        axes = merged(map(Axis, problem.batch, zip(a_strides, b_strides, strict=True)), 2)
        piece = gcd(n, width, 16 // size)
        spec = OuterSpec(
            a.dtype, b.dtype, problem.result, _DEPTH, rows, height, width, piece, len(axes)
        )
        grid = (ceiling_divide(m, rows), ceiling_divide(n, columns), prod(problem.batch))
        words = (m, n, k, *grid, *a_strides[-2:], *b_strides[-2:], *space_words(axes))
        return Launcher("outer kernel", SingleLaunch(context, spec, prod(grid), words))

    return Choice(entry.name, bind, slower=slower)
