"""The kernel that copies several ranges of bytes at once."""

from typing import NamedTuple

from gpuarray._kernels.recipe import Recipe
from gpuarray._kernels.specs import THREADS

FEW_PIECES, MANY_PIECES = 8, 120
_UNROLL = 2
BLOCK_BYTES = THREADS * _UNROLL * 16


class CopySpec(NamedTuple):
    """Each block copies BLOCK_BYTES of one piece. A source and its target are equal modulo 16.

    Words, for each piece: the addresses of the source and the target, the number of bytes, and the
    block after its last. Pieces that no block reaches are ignored.
    """

    pieces: int

    def recipe(self) -> Recipe:
        return Recipe("copy_pieces", {"UNROLL": str(_UNROLL)})
