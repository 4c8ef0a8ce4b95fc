"""Padding a group of matrices and dealing out its tiles, so that lanes use different banks."""

from collections import Counter
from functools import lru_cache
from itertools import product
from math import gcd
from typing import NamedTuple

from gpuarray._core.axes import ceiling_divide
from gpuarray._kernels.batched_specs import Staging

_BANKS = 32  # of 4 bytes; and the lanes that are served together
_DEEPEST_RUN = 4  # a tile holds this many steps of depth in registers


class Access(NamedTuple):
    """What a thread does with one array. Pairs are for depth and side."""

    staging: Staging
    itemsize: int
    order: list[int]  # of depth (0), side (1) and stack (2), from the fastest
    sizes: tuple[int, int]
    tile: tuple[int, int]
    pad_cycles: float  # what padding adds to the staging, for each tile


class Arrangement(NamedTuple):
    abreast: int
    spread: int
    stagings: tuple[Staging, ...]


def arranged(a: Access, b: Access, output: Access, *, group: int, limit: int) -> Arrangement | None:
    """The one with the fewest bank conflicts that fits `limit` bytes, if any does."""
    accesses = (a, b, output)
    choices = [_paddings(access) for access in accesses]
    plain = [_bytes(x, stagings[0], group) for x, stagings in zip(accesses, choices, strict=True)]
    if sum(plain) > limit:
        return None
    for access, stagings, least in zip(accesses, choices, plain, strict=True):
        most = least * min(limit / sum(plain), 1.6)
        stagings[1:] = [x for x in stagings[1:] if _bytes(access, x, group) <= most]

    across, down = map(ceiling_divide, output.sizes, output.tile)
    # Lanes that each take a matrix of narrow elements may need to skip some, to meet whole words.
    spreads = range(max(4 // min(access.itemsize for access in accesses), 1).bit_length())
    found = []
    for abreast, spread in product([1 << i for i in range(6)], [1 << i for i in spreads]):
        if abreast * spread > group:
            continue
        lanes = _lanes(abreast, spread, down, across)[: group * down * across]
        places = (
            [(matrix, i, 0) for matrix, i, _ in lanes],
            [(matrix, j, 0) for matrix, _, j in lanes],
            lanes,
        )
        best = [
            min([(_cycles(access, staging, place), staging) for staging in stagings])
            for access, stagings, place in zip(accesses, choices, places, strict=True)
        ]
        cycles, stagings = zip(*best, strict=True)
        found.append((sum(cycles), Arrangement(abreast, spread, stagings)))
    return min(found)[1]


def _bytes(access: Access, staging: Staging, group: int) -> int:
    return staging.room * access.itemsize + 8 * (group if staging.listed else 1) + 15


def _paddings(access: Access) -> list[Staging]:
    """The ways to pad it that keep its pieces whole. The first adds nothing."""
    staging = access.staging
    unit, widest = max(staging.piece, 4 // access.itemsize), 16 // access.itemsize
    lines, planes = [0], [0]
    if not staging.shifted and not staging.direct:
        if staging.fast % staging.piece == 0 and min(staging.fast, staging.middle) > 1:
            lines += {unit, widest}
        if staging.fast * staging.middle % staging.piece == 0 and staging.slow > 1:
            planes += {unit, 2 * unit, widest, 2 * widest, 4 * widest}
    return [_padded(access, line, plane) for line, plane in product(lines, planes)]


def _padded(access: Access, line_pad: int, plane_pad: int) -> Staging:
    staging, (depth, side), (tile_depth, tile_side) = access.staging, access.sizes, access.tile
    line = staging.fast + line_pad
    lengths = (staging.fast, staging.middle, staging.slow)
    steps = [0, 0, 0]
    strides = (1, line, line * staging.middle + plane_pad)
    for axis, length, stride in zip(access.order, lengths, strides, strict=True):
        steps[axis] = stride if length > 1 else 0
    depth_step, side_step, matrix_step = steps

    widest = 1 if staging.shifted else gcd(16 // access.itemsize, matrix_step)
    widest = gcd(widest, staging.piece) if staging.direct else widest
    depth_run = gcd(widest, _DEEPEST_RUN, side_step, depth, tile_depth) if depth_step == 1 else 1
    side_run = gcd(widest, depth_step, side, tile_side) if side_step == 1 else 1
    room = strides[2] * staging.slow + -side % tile_side * side_step + staging.piece * staging.shifted
    return staging._replace(
        line_pad=line_pad,
        plane_pad=plane_pad,
        matrix_step=matrix_step,
        side_step=side_step,
        depth_step=depth_step,
        side_run=side_run,
        depth_run=depth_run,
        room=1 if staging.direct else room,
    )


def _lanes(abreast: int, spread: int, down: int, across: int) -> list[tuple[int, int, int]]:
    """Each lane's matrix, and the place of its tile down and across, as the kernel finds them."""
    lanes = []
    for lane in range(_BANKS):
        rank, tile = divmod(lane // abreast, down * across)
        matrix = (rank // spread * abreast + lane % abreast) * spread + rank % spread
        lanes.append((matrix, *divmod(tile, across)))
    return lanes


def _cycles(access: Access, staging: Staging, lanes: list[tuple[int, int, int]]) -> float:
    """How long shared memory takes over these lanes' tiles."""
    if staging.direct:
        return 0
    size, (depth, side) = access.itemsize, access.tile
    matrix_step = staging.matrix_step * size
    down, across = staging.side_step * side * size, staging.depth_step * depth * size
    addresses = tuple([matrix * matrix_step + i * down + j * across for matrix, i, j in lanes])
    run = staging.side_run * staging.depth_run
    passes = _passes(addresses, max(run * size, 4))
    pads = 2 * (staging.line_pad > 0) + (staging.plane_pad > 0)
    return depth * side / run * (passes + 0.25) + pads * access.pad_cycles


@lru_cache(maxsize=1024)
def _passes(addresses: tuple[int, ...], width: int) -> int:
    """Wide accesses are served for a few lanes at a time. Lanes at one address share a pass."""
    together = _BANKS * 4 // width
    passes = 0
    for first in range(0, len(addresses), together):
        words = {address // width for address in addresses[first : first + together]}
        passes += max(Counter([word % together for word in words]).values())
    return passes
