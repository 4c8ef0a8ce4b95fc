"""Choosing tiles for a device's memory, and the order in which they are multiplied.

If k is whole, a band of a's tiles stays on the device while b's pass by. If it is cut, one tile of
the result stays while both operands' pass by.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from math import prod
from typing import NamedTuple

from gpuarray._core.axes import ceiling_divide

ALIGNMENT = 256
_SMALLEST_SIDE = 16
_RANGE_OF_WORK = 32  # between the largest tiles that fit and the smallest that are considered

# Rough figures, in seconds, which need only put the choices in order.
_BYTES_ON_THE_LINK = 20e9
_COPY_TIME = 300e-6
_BYTES_ON_THE_DEVICE = 2e12
_MULTIPLY_ADDS = 2e11  # of a multiprocessor
_STEP_TIME = 200e-6
_ROW_BYTES = 1024  # that could be copied in the time that it takes to start on a row
_BUSY_ENTRIES = 2 * 128 * 128  # of a result, for each multiprocessor
_MOST_STEP_WORK = 1 << 31  # for each multiprocessor, so that an interrupt is soon seen


class Sizes(NamedTuple):
    batch: int
    m: int
    n: int
    k: int


class Work(NamedTuple):
    sizes: Sizes
    itemsizes: tuple[int, int, int]  # of a, b and the result
    stacked: tuple[bool, bool]  # whether a, and b, differ along the batch
    sum_bytes: int  # of an entry while it is being summed
    converts: bool  # a product may need converted copies of its operands and its result


class Tiling(NamedTuple):
    tile: Sizes
    band: int  # of a's tiles
    slots: tuple[int, int, int]  # how many tiles of a, b and the result there is room for
    slot_bytes: tuple[int, int, int]
    scratch: int


class Use(NamedTuple):
    """A step's tile of one matrix. It arrives for its first use, and leaves after its last."""

    place: tuple[slice, slice, slice]
    is_first: bool
    is_last: bool


class Step(NamedTuple):
    a: Use
    b: Use
    result: Use


@lru_cache(maxsize=64)
def best_tiling(work: Work, budget: int, multiprocessors: int) -> Tiling | None:
    """None if even the smallest tiles take more than `budget` bytes."""
    most_work, fitting = _MOST_STEP_WORK * multiprocessors, list[Tiling]()
    for tile in sorted(_tiles(work.sizes), key=prod, reverse=True):
        if fitting and prod(tile) * _RANGE_OF_WORK < prod(fitting[0].tile):
            break
        if prod(tile) <= most_work and (tiling := _fitted(work, tile, budget)):
            fitting.append(tiling)
    return min(fitting, key=lambda x: _seconds(work, x, multiprocessors), default=None)


def least_bytes(work: Work) -> int:
    return _bytes(_leanest(work, next(_tiles(work.sizes))))


def _tiles(sizes: Sizes) -> Iterator[Sizes]:
    """The smallest comes first. Only whole matrices are taken several at a time."""
    for m, n, k in product(*(_lengths(size, _SMALLEST_SIDE) for size in sizes[1:])):
        yield Sizes(1, m, n, k)
    for batch in _lengths(sizes.batch, 1)[1:]:
        yield sizes._replace(batch=batch)


def _lengths(size: int, least: int) -> list[int]:
    """Each about twice the last, cutting `size` evenly, and aligned as BLAS likes."""
    found, most = [], least
    while most < size:
        step = max(least, min(most // 8, 128))
        found.append(ceiling_divide(size, ceiling_divide(size, most) * step) * step)
        most *= 2
    return [*found, size]


def _counts(work: Work, tile: Sizes) -> Sizes:
    return Sizes(*map(ceiling_divide, work.sizes, tile))


def _entries(work: Work, tile: Sizes) -> tuple[int, int, int]:
    a, b = (tile.batch if stacked else 1 for stacked in work.stacked)
    return a * tile.m * tile.k, b * tile.k * tile.n, tile.batch * tile.m * tile.n


def _stays(work: Work, counts: Sizes) -> tuple[bool, bool]:
    """Whether all of a, and all of b, is one tile, which is then uploaded once."""
    a, b = (counts.k == 1 and (counts.batch == 1 or not stacked) for stacked in work.stacked)
    return a and counts.m == 1, b and counts.n == 1


def _bytes(tiling: Tiling) -> int:
    return tiling.scratch + sum(map(int.__mul__, tiling.slots, tiling.slot_bytes))


def _leanest(work: Work, tile: Sizes) -> Tiling:
    """With just enough slots for copies to overlap products."""
    counts, entries = _counts(work, tile), _entries(work, tile)
    a, b, c = (
        ceiling_divide(count * size, ALIGNMENT) * ALIGNMENT
        for count, size in zip(entries, work.itemsizes, strict=True)
    )
    for_a, for_b = (1 if stays else 2 for stays in _stays(work, counts))
    for_result = 1 if counts.k > 1 or max(counts) == 1 else 2
    # A cut k has a sum and its next term. Each temporary is rounded up by the pool.
    scratch = 2 * (counts.k > 1) * entries[2] * work.sum_bytes + 4096
    scratch += 2 * work.converts * sum(entries) * max(work.sum_bytes, 4)
    return Tiling(tile, 1, (for_a, for_b, for_result), (a, b, c), scratch)


def _fitted(work: Work, tile: Sizes, budget: int) -> Tiling | None:
    """What is left of the budget goes to a taller band, and to slots that absorb delays."""
    tiling, counts = _leanest(work, tile), _counts(work, tile)
    room = budget - _bytes(tiling)
    if room < 0:
        return None
    (for_a, for_b, for_result), (a, b, c) = tiling.slots, tiling.slot_bytes
    if counts.k == 1:
        # The first touch of a fresh result's pages is slow, so a band's first tiles leave late.
        more = min(room // 16 // c, 16, counts.batch * counts.m * counts.n - 1)
        for_result, room = for_result + more, room - more * c
    if for_b > 1 and room >= 4 * b:
        for_b, room = for_b + 1, room - b
    band, most = 1, for_a + room // a
    if counts.k == 1 and counts.n > 1:
        band = ceiling_divide(
            counts.m, ceiling_divide(counts.m, most - ceiling_divide(most, 5) or 1)
        )
    if for_a > 1:
        for_a = min(most, 2 * band + 1, counts.batch * counts.m * counts.n * counts.k)
        for_a = min(for_a, counts.batch * counts.m) if counts.k == 1 else for_a
    return tiling._replace(band=band, slots=(for_a, for_b, for_result))


def _seconds(work: Work, tiling: Tiling, multiprocessors: int) -> float:
    tile, counts, (a, b, c) = tiling.tile, _counts(work, tiling.tile), tiling.slot_bytes
    results = counts.batch * counts.m * counts.n
    steps, is_cut = results * counts.k, counts.k > 1
    uploads = steps if is_cut else counts.batch * counts.m, steps / tiling.band
    of_a, of_b = (1 if x else n for x, n in zip(_stays(work, counts), uploads, strict=True))
    rows = (tile.m, tile.k, tile.m)
    gaps = (is_cut, counts.n > 1, counts.n > 1)
    send_a, send_b, receive = (
        _COPY_TIME + (nbytes + has_gaps * count * _ROW_BYTES) / _BYTES_ON_THE_LINK
        for nbytes, count, has_gaps in zip(tiling.slot_bytes, rows, gaps, strict=True)
    )
    entries = tile.batch * tile.m * tile.n
    busy = min(max(entries / _BUSY_ENTRIES, multiprocessors / 4), multiprocessors)
    step = max(entries * tile.k / _MULTIPLY_ADDS / busy, (a + b + c) / _BYTES_ON_THE_DEVICE)
    step += is_cut * 3 * c / _BYTES_ON_THE_DEVICE
    stages = of_a * send_a + of_b * send_b, steps * max(step, _STEP_TIME), results * receive
    # They overlap, though not perfectly, and not at the start or the end.
    start = tiling.band * max(send_a - step, 0) + send_b + 2 * step
    lacking = max(2 * tiling.band - tiling.slots[0], 0) if counts.m > tiling.band else 0
    stalls = (ceiling_divide(counts.m, tiling.band) - 1) * lacking * max(send_a - step, 0)
    return max(stages) + 0.2 * sum(stages) + start + stalls + receive


def steps_of(work: Work, tiling: Tiling) -> Iterator[Step]:
    tile, counts = tiling.tile, _counts(work, tiling.tile)
    stays, remaining = _stays(work, counts), counts.batch * counts.m * counts.n * counts.k
    total, first_matrix, is_cut = remaining, slice(0, 1), counts.k > 1

    def cut(axis: int, number: int) -> slice:
        return slice(number * tile[axis], (number + 1) * tile[axis])

    for stack in range(counts.batch):
        for top in range(0, counts.m, tiling.band):
            band = range(top, min(top + tiling.band, counts.m))
            for j, part, i in product(range(counts.n), range(counts.k), band):
                matrices, rows, columns, terms = cut(0, stack), cut(1, i), cut(2, j), cut(3, part)
                of_a, of_b = (matrices if x else first_matrix for x in work.stacked)
                ends = remaining == total, remaining == 1
                a = ends if stays[0] else (is_cut or j == 0, is_cut or j == counts.n - 1)
                b = ends if stays[1] else (i == band[0], i == band[-1])
                yield Step(
                    Use((of_a, rows, terms), *a),
                    Use((of_b, terms, columns), *b),
                    Use((matrices, rows, columns), part == 0, part == counts.k - 1),
                )
                remaining -= 1
