"""Kernels that multiply integers by limbs: signed 8-bit digits, which matrix units take.

Lines are the rows of a or the columns of b. Three words give them: how many, and the strides
between them and along k. `whole` says that they are contiguous along k, in aligned runs of four.
"""

from typing import NamedTuple

from gpuarray._kernels.recipe import Recipe
from gpuarray._runtime.dtypes import DType

CUT_DEPTH = 128  # steps of k that a block cuts, and the multiple to which it pads k
TILE_DEPTH = 32  # steps of k that one matrix instruction covers
JOIN_ROWS, JOIN_COLUMNS = 8, 256  # of the result, for a block


class CutLimbsSpec(NamedTuple):
    """Cast a stack of matrices to `output` and write each line as its limbs, one after another.

    Words: addresses of the source and the target; an offset into each; the lines; k; padded lines;
    whether the highest limb is first; the first matrix, and how many; the batch shape and strides.
    """

    source: DType
    output: DType
    limbs: int
    whole: bool
    block_lines: int
    batch_ndim: int

    def recipe(self) -> Recipe:
        return Recipe("limbs cut_limbs", {"DEPTH": str(CUT_DEPTH)}, starts_early=True)


class JoinLimbsSpec(NamedTuple):
    """Shift and add a matrix of int32 sums for each weight.

    Words: addresses of the sums and the output; an offset into each; rows, columns; elements
    between the rows of each; whether to add to what the output holds.
    """

    output: DType
    weights: int

    def recipe(self) -> Recipe:
        return Recipe(
            "limbs join_limbs",
            {"ROWS": str(JOIN_ROWS), "COLUMNS": str(JOIN_COLUMNS)},
            starts_early=True,
        )


class LimbTilesSpec(NamedTuple):
    """A whole product on the warps' matrix instructions, in square tiles of `side`.

    It needs a block for each part of each tile. With several parts of k, each adds atomically to a
    cleared output of at least 32 bits.

    Words: addresses of a, b and the output; the lines of a, then of b; k, the length of a part,
    parts; tiles in all, down a matrix and across it; the batch shape; batch strides of a, then b.
    """

    a: DType
    b: DType
    output: DType
    a_limbs: int
    b_limbs: int
    a_whole: bool
    b_whole: bool
    side: int
    resident: int  # blocks that a multiprocessor should have registers for
    batch_ndim: int

    def recipe(self) -> Recipe:
        return Recipe("limbs limb_tiles", {"DEPTH": str(TILE_DEPTH)}, starts_early=True)
