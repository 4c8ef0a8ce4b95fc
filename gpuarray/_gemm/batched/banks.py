"""Padding a group of matrices and dealing out its tiles, so that lanes use different banks.

Which way is best turns on every size and on the layout, so a warp's accesses are played through.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from math import gcd, prod
from typing import NamedTuple

from gpuarray._core.axes import ceiling_divide
from gpuarray._kernels.batched_specs import Staging

_SHARED_BYTES = 48 << 10
_BANKS = 32  # of 4 bytes; and the lanes that are served together
_DEEPEST_RUN = 4  # a tile holds this many steps of depth in registers
_MOST_GROWTH = 1.6  # from padding
_PAD_PASSES = (3, 3, 0.5)  # what a pad adds for each word staged, of a, b and the output

_Pair = tuple[int, int]
_Lanes = Sequence[tuple[int, int, int]]  # the matrix of each, and its tile's place in it


class Access(NamedTuple):
    """What a thread does with one array. Pairs are for depth and side."""

    staging: Staging
    itemsize: int
    order: tuple[int, ...]  # of depth (0), side (1) and stack (2), from the fastest
    sizes: _Pair
    tile: _Pair = (1, 1)
    weaves: _Pair = (1, 1)
    pad_passes: float = 0  # for each tile


class Arrangement(NamedTuple):
    """As in BatchedSpec."""

    weaves: _Pair
    abreast: int
    spread: int
    stagings: tuple[Staging, ...]


def arranged(a: Access, b: Access, output: Access, group: int, tile: _Pair) -> Arrangement | None:
    """The one with the fewest bank conflicts, if any fits in shared memory."""
    (k, m), (_, n) = a.sizes, b.sizes
    down, across = ceiling_divide(m, tile[0]), ceiling_divide(n, tile[1])
    finest = (_finest_weave(a, tile[0]), _finest_weave(b, tile[1]))
    found: list[tuple[float, Arrangement]] = []
    for weaves in dict.fromkeys([tile, finest]):
        shapes = [((k, lines), (k, weave)) for lines, weave in zip(tile, weaves, strict=True)]
        shapes.append((tile[::-1], weaves[::-1]))
        accesses = []
        for access, (lines, runs), passes in zip((a, b, output), shapes, _PAD_PASSES, strict=True):
            words = prod(access.sizes) * access.itemsize / (4 * down * across)
            accesses.append(access._replace(tile=lines, weaves=runs, pad_passes=passes * words))
        found += _priced(accesses, weaves, group, down, across)
    return min(found, key=lambda priced: priced[0])[1] if found else None


def _finest_weave(operand: Access, lines: int) -> int:
    """Neighbouring tiles then start as close together as they can without narrower reads."""
    if lines == operand.sizes[1]:
        return lines
    by_sides = operand.order[0 if operand.sizes[0] > 1 else 1] == 1
    return gcd(lines, operand.sizes[1], 16 // operand.itemsize) if by_sides else 1


def _priced(
    accesses: Sequence[Access], weaves: _Pair, group: int, down: int, across: int
) -> Iterator[tuple[float, Arrangement]]:
    """Each order of the lanes, with the padding that suits it."""
    choices = _fitting(accesses, group)
    # Lanes that each take a matrix of narrow elements may need to skip some, to meet whole words.
    spreads = [x for x in (1, 2, 4) if x == 1 or x * min(y.itemsize for y in accesses) <= 4]
    for abreast, spread in product((1, 2, 4, 8, 16, 32), spreads):
        if not choices or abreast * spread > group:
            continue
        lanes = _lanes(abreast, spread, down, across)[: group * down * across]
        places = ([(x, i, 0) for x, i, _ in lanes], [(x, j, 0) for x, _, j in lanes], lanes)
        best = [
            min([(_cost(access, staging, place), staging) for staging in stagings])
            for access, stagings, place in zip(accesses, choices, places, strict=True)
        ]
        costs, stagings = zip(*best, strict=True)
        yield sum(costs), Arrangement(weaves, abreast, spread, stagings)


def _fitting(accesses: Sequence[Access], group: int) -> list[list[Staging]]:
    """Paddings for each array, any of which fit together. Empty if there is no room at all."""

    def size(access: Access, staging: Staging) -> int:
        return staging.room * access.itemsize + 8 * (group if staging.listed else 1) + 32

    choices = [(access, _paddings(access)) for access in accesses]
    growth = min(_SHARED_BYTES / sum([size(x, ways[0]) for x, ways in choices]), _MOST_GROWTH)
    if growth < 1:
        return []
    return [[y for y in ways if size(x, y) <= growth * size(x, ways[0])] for x, ways in choices]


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
    staging, (depth, side), (depth_weave, side_weave) = access.staging, access.sizes, access.weaves
    line = staging.fast + line_pad
    lengths = (staging.fast, staging.middle, staging.slow)
    steps = [0, 0, 0]
    strides = (1, line, line * staging.middle + plane_pad)
    for axis, length, stride in zip(access.order, lengths, strides, strict=True):
        steps[axis] = stride if length > 1 else 0
    depth_step, side_step, matrix_step = steps

    aligned = 1 if staging.shifted else staging.piece if staging.direct else 16 // access.itemsize
    widest = gcd(aligned, matrix_step)
    depth_run = gcd(widest, _DEEPEST_RUN, side_step, depth, depth_weave) if depth_step == 1 else 1
    side_run = gcd(widest, depth_step, side, side_weave) if side_step == 1 else 1
    overhang = -side % access.tile[1] * side_step
    room = strides[2] * staging.slow + overhang + (staging.piece if staging.shifted else 0)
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


def _lanes(abreast: int, spread: int, down: int, across: int) -> _Lanes:
    """The first warp's, as the kernel finds them."""
    lanes = []
    for lane in range(_BANKS):
        rank, tile = divmod(lane // abreast, down * across)
        matrix = (rank // spread * abreast + lane % abreast) * spread + rank % spread
        lanes.append((matrix, *divmod(tile, across)))
    return lanes


def _cost(access: Access, staging: Staging, lanes: _Lanes) -> float:
    """The passes that shared memory makes for these lanes' tiles, and a little for each access."""
    if staging.direct:
        return 0
    size, (depth_weave, side_weave) = access.itemsize, access.weaves
    matrix_step = staging.matrix_step * size
    down, across = staging.side_step * side_weave * size, staging.depth_step * depth_weave * size
    addresses = tuple([matrix * matrix_step + i * down + j * across for matrix, i, j in lanes])
    run = staging.side_run * staging.depth_run
    passes = _passes(addresses, max(run * size, 4))
    pads = 2 * (staging.line_pad > 0) + (staging.plane_pad > 0)
    return prod(access.tile) / run * (passes + 0.25) + pads * access.pad_passes


@lru_cache(maxsize=1024)
def _passes(addresses: tuple[int, ...], width: int) -> int:
    """Wide accesses are served for a few lanes at a time. Lanes at one address share a pass."""
    together = _BANKS * 4 // width
    passes = 0
    for first in range(0, len(addresses), together):
        words = {address // width for address in addresses[first : first + together]}
        passes += max(Counter([word % together for word in words]).values())
    return passes
