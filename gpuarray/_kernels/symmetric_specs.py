"""The kernels of symmetric and Hermitian products."""

from typing import NamedTuple

from gpuarray._kernels.recipe import Recipe
from gpuarray._runtime.dtypes import DType


class MirrorSpec(NamedTuple):
    """Fills a C-contiguous stack of n x n matrices from the lower triangles of another, or its own.

    Words: addresses of the source, of nothing, and of the output; n; the side of the source's
    matrices, which may be larger; the parts; the tiles in a triangle; the tiles in all.
    """

    output: DType
    hermitian: bool
    width: int  # elements in an access: it divides both sides
    tile: int
    block: int  # threads
    adds: bool = False  # the source is a stack of parts, whose sum is the one output

    def recipe(self) -> Recipe:
        return Recipe("multiply_add mirror_tile mirror", starts_early=True)


class GramSpec(NamedTuple):
    """A stack of n x k matrices times their transposes, conjugated if `hermitian`.

    Words: addresses of the stack, of nothing, and of the C-contiguous output; n; k; the strides of
    a row and along k; the tiles in a triangle; the stack's shape and strides. It needs a block
    for each tile, and strides that take it over less than 2**31 bytes in a tile.

    It does not start early: a few waves of waiting blocks settle unevenly, and run a third slower.
    """

    value: DType
    output: DType
    hermitian: bool
    ndim: int
    by_columns: bool
    packed: bool  # rows are contiguous, and start and end at multiples of 16 bytes
    width: int  # elements in a store: it divides n
    tile: int
    warp_rows: int
    warp_columns: int
    lines: int  # of 16 bytes, in a step of k
    resident: int  # blocks on a multiprocessor

    @property
    def block(self) -> int:
        return 32 * (self.tile // self.warp_rows) * (self.tile // self.warp_columns)

    def recipe(self) -> Recipe:
        return Recipe("multiply_add mirror_tile gram", {"BLOCK": str(self.block)})
