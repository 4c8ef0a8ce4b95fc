"""The thin kernel's performance keys, and the heuristics for when and how to use it.

The constants were fitted on an H100, to weights of 4 to 235 million values that were not in cache.
"""

from typing import NamedTuple

from gpuarray._core.axes import ceiling_divide
from gpuarray._gemm.packing import padded
from gpuarray._kernels.specs import THREADS
from gpuarray._quant.pairing import Pairing
from gpuarray._quant.routes.few_rows import Roles
from gpuarray._runtime.capabilities import Capabilities

PIECE_BYTES = 64


class Tile(NamedTuple):
    """As in ThinSpec."""

    weight_tiles: int
    x_tiles: int
    pieces: int
    split: int
    resident: int

    @property
    def rows(self) -> int:
        """Of weights, for a block."""
        return THREADS // 32 // self.split * 16 * self.weight_tiles

    def blocks(self, roles: Roles) -> int:
        passes = ceiling_divide(roles.x.rows, 8 * self.x_tiles)
        return roles.batches * ceiling_divide(roles.weights.rows, self.rows) * passes

    def __str__(self) -> str:
        step = self.pieces * PIECE_BYTES
        return f"tile {self.rows} x {8 * self.x_tiles}, k split {self.split} ways by {step} bytes"


def tiles_for(pairing: Pairing, roles: Roles, capabilities: Capabilities) -> tuple[Tile, ...]:
    """Those whose operands fit in registers, the likeliest to be fastest first."""
    x_tiles = 1 if roles.x.rows <= 8 else 2 if roles.x.rows <= 16 else 4
    if pairing.codings is None:
        shapes = [(2, 1, 1)] if x_tiles == 4 else [(2, 1, 2), (1, 1, 2)]
    elif any(coding.block for coding in pairing.codings):
        shapes = [(1, 2, 2)]  # a step is one block of scales
    else:
        pieces = 2 if x_tiles == 4 else 4
        shapes = [(1, pieces, 2), (1, pieces // 2, 3)]
    tiles = [
        Tile(weight_tiles, x_tiles, pieces, split, resident)
        for weight_tiles, pieces, resident in shapes
        for split in ((8, 4) if resident == 3 else (8, 4, 2))
    ]
    return tuple(sorted(tiles, key=lambda tile: _cost(tile, roles, capabilities.multiprocessors)))


def _cost(tile: Tile, roles: Roles, multiprocessors: int) -> float:
    """In rows of weights, counting those that idle multiprocessors could have read."""
    blocks = tile.blocks(roles)
    slots = 0.7 * padded(blocks, multiprocessors * tile.resident)
    slots += 0.3 * padded(blocks, multiprocessors)
    rows = tile.rows + 0.3 * 8 * tile.x_tiles  # every block reads x too, from a cache
    # Decoding keeps the first-level cache busy, and a warp with fewer rows reads more x through it.
    return slots * rows * (1.2 if roles.x.coding is None and tile.weight_tiles == 1 else 1)


def why_slower(pairing: Pairing, roles: Roles, capabilities: Capabilities) -> str | None:
    most = 128
    if pairing.codings:
        if "thin_bytes" not in capabilities.shortcuts:
            return "it has not been measured against BLAS on this architecture"
        plain = all(coding.scaling == "tensor" for coding in pairing.codings)
        if plain and pairing.problem.request.epilogue:
            return "BLAS applies the scales and the epilogue in one launch"
        most = 16 if plain and roles.x.held else 32
    return f"there are over {most} rows" if roles.rows_for_each_matrix > most else None
