"""The kernels of a float32 product on matrix units.

Each row of a and column of b, a *line*, is scaled by a power of two and split into three bfloat16
pieces, which hold every bit of it, or two float16 ones. A *panel* is PANEL lines, and a *unit* is
the pieces of CHUNK values of k of a panel.
"""

from typing import NamedTuple

from gpuarray._kernels.recipe import Recipe
from gpuarray._runtime.dtypes import DType

PANEL = 128
CHUNK = 32
PIECE_BYTES = PANEL * CHUNK * 2
RECORD_BYTES = 4 * PANEL + 16  # for a panel: the size of each line, and a Survey
PACK_LINES = 64  # that a block of the pack kernel takes
PACK_CHUNKS = 4  # of each of them
MULTIPLY_THREADS = 384
_SHARED_BYTES = 227 << 10  # the most that a block may have
_STAGING_WIDTH = 40  # 32, and enough to spread the rows over the banks
_SIZES = {"PANEL": str(PANEL), "CHUNK": str(CHUNK), "PACK_CHUNKS": str(PACK_CHUNKS)}


class SplitPackSpec(NamedTuple):
    """Two passes over both operands: one that `measures` each line, and one that stores its pieces.

    For bfloat16 the first stores them too, at the scale that suits all but huge lines, and the
    second redoes only those.
    """

    pieces: int
    real: DType
    is_complex: bool
    batch_ndim: int
    a: DType
    b: DType
    measures: bool

    def recipe(self) -> Recipe:
        return Recipe("split_layout split_source split_pack", _SIZES, starts_early=True)


class SplitMultiplySpec(NamedTuple):
    """Sums the products of pieces that matter, six or three, and undoes the scales."""

    pieces: int
    real: DType
    is_complex: bool
    batch_ndim: int

    def recipe(self) -> Recipe:
        stage_bytes = 3 * self.pieces * PIECE_BYTES + 16  # three units and two barriers
        staging_bytes = 8 * 8 * _STAGING_WIDTH * self.real.itemsize  # 8 rows for each of 8 warps
        stages = (_SHARED_BYTES - staging_bytes) // stage_bytes
        definitions = _SIZES | {"STAGES": str(stages), "STAGING_WIDTH": str(_STAGING_WIDTH)}
        files = "split_layout split_tiles split_store split_multiply"
        return Recipe(
            files, definitions, group_memory=stages * stage_bytes + staging_bytes, starts_early=True
        )


class SplitWholeSpec(NamedTuple):
    """Multiplies, unsplit, the panels with values that pieces cannot stand for."""

    pieces: int
    real: DType
    is_complex: bool
    batch_ndim: int
    a: DType
    b: DType

    def recipe(self) -> Recipe:
        return Recipe(
            "split_layout split_source split_tiles split_whole", _SIZES, starts_early=True
        )


class SplitGatherSpec(NamedTuple):
    """Finishes the tiles that were cut along k."""

    pieces: int
    real: DType
    is_complex: bool
    batch_ndim: int

    def recipe(self) -> Recipe:
        return Recipe("split_layout split_tiles split_gather", _SIZES, starts_early=True)
