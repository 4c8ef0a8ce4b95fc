"""The thin kernel's performance keys, and the heuristic that picks one."""

from itertools import product
from typing import NamedTuple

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
    resident: int = 2

    def __str__(self) -> str:
        return (
            f"{16 * self.weight_tiles} x {8 * self.x_tiles} a warp, "
            f"steps of {self.pieces * PIECE_BYTES} bytes, k split {self.split} ways"
        )


def tiles_for(pairing: Pairing, roles: Roles, capabilities: Capabilities) -> tuple[Tile, ...]:
    x_tiles = 1 if roles.x.rows <= 8 else 2 if roles.x.rows <= 16 else 4
    pieces = (1, 2)
    if pairing.codings:
        pieces = (2,) if any(c.block for c in pairing.codings) else (2, 4)
    return tuple(
        Tile(w, x_tiles, p, s) for w, p, s in product((2, 1, 4), pieces, (8, 4, 2)) if w * p <= 8
    )


def why_slower(pairing: Pairing, roles: Roles, capabilities: Capabilities) -> str | None:
    most = 32 if pairing.codings else 128
    if roles.rows_for_each_matrix > most:
        return f"there are over {most} rows"
    return None
