"""The kernels of products so small that the launch is most of their cost.

Neither loops over the grid. The words of both are the addresses of a, b and the contiguous output;
k, and its strides in a and b; some of their own; and a *space*: extents, as in indexing_specs.py,
and then their strides in a, in b and in the output.
"""

from typing import NamedTuple

from gpuarray._kernels.recipe import Recipe
from gpuarray._runtime.dtypes import DType

MOST_THREADS = 512
TILE = 32


class TinySumsSpec(NamedTuple):
    """Each entry of the space is summed by a power of two of threads, its *ways*.

    Own words: the number of entries; the first of the bits of a thread's number that tell its way,
    and how many they are; whether to conjugate a. A block is a power of two of whole warps, and
    holds all those bits.
    """

    a: DType
    b: DType
    output: DType
    ndim: int
    wide: bool  # some offset does not fit 32 bits

    def recipe(self) -> Recipe:
        return Recipe(
            "multiply_add extents tiny tiny_sums",
            {"MOST_THREADS": str(MOST_THREADS)},
            starts_early=True,
        )


class TinyTilesSpec(NamedTuple):
    """A block for each tile of the space, whose last two axes go down and across a matrix.

    Own words: m and n; the strides between rows of a, and between columns of b.
    """

    a: DType
    b: DType
    output: DType
    ndim: int
    wide: bool  # some offset does not fit 32 bits

    def recipe(self) -> Recipe:
        return Recipe(
            "multiply_add extents tiny tiny_tiles", {"TILE": str(TILE)}, starts_early=True
        )
