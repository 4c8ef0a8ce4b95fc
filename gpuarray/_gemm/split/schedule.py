"""Cutting a split product into slabs that fit the scratch limit, and a slab into jobs."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from gpuarray._core.axes import ceiling_divide
from gpuarray._kernels.split_specs import CHUNK, PANEL, PIECE_BYTES, RECORD_BYTES

# Microseconds on an H100, at the clock that it holds under this load.
_PRODUCT_TIME = 0.36  # for one product of pieces, over one chunk of a tile
_TILE_TIME = 5.0  # to start a tile and store it
_PART_TIME = 0.09  # to write one part of a cut tile and read it back
_GATHER_TIME = 4.0
_LAUNCH_TIME = 12.0
_PLAIN_START = 8.0
_PLAIN_STEP = 0.018  # for one block of the plain GEMM to take one step of k
_PLAIN_TILE = 32
_PLAIN_RATE = 24.5e6  # multiply-adds in a microsecond
_MEMORY_RATE = 2.7e6  # bytes in a microsecond

_PRICE_OF_ROOM = 1.04  # in time, for a slab that needs far less scratch
_MODEST_BYTES = 64 << 20
_MOST_PARTS = 4  # for each multiprocessor
_SHORTEST_PART = 4  # chunks
_LONGEST_SIDE = 1 << 28  # of a slab, so that the kernels can count in 32 bits
_MOST_TILES = 1 << 30


class Slab(NamedTuple):
    """A product that one round of launches computes. m, n and k count elements, as the user's."""

    matrices: int
    m: int
    n: int
    k: int
    pieces: int
    parts: int  # of a number: 2 if it is complex
    real_bytes: int
    stacked: tuple[bool, bool]  # whether a, and b, differ from one matrix to the next
    is_triangle: bool

    @property
    def chunks(self) -> int:
        return ceiling_divide(self.k * self.parts, CHUNK)

    @property
    def panels(self) -> tuple[int, int]:
        return ceiling_divide(self.m, PANEL), ceiling_divide(self.n * self.parts, PANEL)

    @property
    def packed_panels(self) -> tuple[int, int]:
        """Over the whole stack. A real triangle's b has a's lines, and is not packed."""
        a, b = (
            panels * (self.matrices if stacked else 1)
            for panels, stacked in zip(self.panels, self.stacked, strict=True)
        )
        return a, 0 if self.is_triangle and self.parts == 1 else b

    @property
    def panel_bytes(self) -> int:
        return self.chunks * self.pieces * PIECE_BYTES

    @property
    def packed_bytes(self) -> int:
        return sum(self.packed_panels) * (self.panel_bytes + RECORD_BYTES)

    @property
    def tile_bytes(self) -> int:
        return 2 * PANEL * PANEL * self.real_bytes

    @property
    def matrix_tiles(self) -> int:
        rows, columns = self.panels[0], ceiling_divide(self.panels[1], 2)
        if not self.is_triangle:
            return rows * columns
        # Column c reaches the diagonal after (c + 1) * rise rows. The last has every row.
        rise = 2 // self.parts
        return rise * columns * (columns - 1) // 2 + rows


class Jobs(NamedTuple):
    uncut_tiles: int
    cut_tiles: int
    part_chunks: int
    total: int
    microseconds: float

    @property
    def parts(self) -> int:
        return self.total - self.uncut_tiles


def fitted(slab: Slab, multiprocessors: int, limit: int) -> Slab | None:
    """The slab, with its longest sides halved until its scratch is within `limit`, if it can be."""
    while (
        scratch_bytes(slab, multiprocessors) > limit
        or max(slab[1:4]) > _LONGEST_SIDE
        or slab.matrices * slab.matrix_tiles > _MOST_TILES
    ):
        if slab.matrices > 1:
            slab = slab._replace(matrices=ceiling_divide(slab.matrices, 2))
            continue
        longest = slab.k if slab.is_triangle else max(slab.m, slab.n, slab.k)
        if longest <= 2 * PANEL:
            return None
        half = ceiling_divide(longest, 4 * PANEL) * 2 * PANEL
        if longest == slab.k:
            slab = slab._replace(k=half)
        else:
            slab = slab._replace(m=half) if longest == slab.m else slab._replace(n=half)
    return slab


def leanest(slab: Slab, multiprocessors: int) -> Slab:
    """Less of the stack, or of a long side, at a time, while that costs next to nothing.

    The pieces of a tall operand would otherwise take more room than the operand itself.
    """
    allowed = microseconds(slab, multiprocessors) * _PRICE_OF_ROOM
    whole = slab
    while slab.packed_bytes > _MODEST_BYTES and not slab.is_triangle:
        half = _halved(slab)
        time = sum(microseconds(each, multiprocessors) for _, each in slabs_of(whole, half))
        if time > allowed or half.packed_bytes > 0.6 * slab.packed_bytes:
            break
        slab = half
    return slab


def _halved(slab: Slab) -> Slab:
    if slab.matrices > 1:
        return slab._replace(matrices=ceiling_divide(slab.matrices, 2))
    m, n, k = (ceiling_divide(side, 4 * PANEL) * 2 * PANEL for side in slab[1:4])
    if slab.k > 4 * max(slab.m, slab.n):  # cutting k rereads the result
        return slab._replace(k=k)
    return slab._replace(m=m) if slab.m >= slab.n else slab._replace(n=n)


def slabs_of(whole: Slab, most: Slab) -> Iterator[tuple[tuple[int, ...], Slab]]:
    """Where each slab starts in the stack, m, n and k; and the slab."""
    sizes = list(zip(whole[:4], most[:4], strict=True))
    for starts in product(*(range(0, total, step) for total, step in sizes)):
        matrices, m, n, k = (
            min(step, total - start) for start, (total, step) in zip(starts, sizes, strict=True)
        )
        yield starts, whole._replace(matrices=matrices, m=m, n=n, k=k)


def scratch_bytes(slab: Slab, multiprocessors: int) -> int:
    """No less than any slab within this one needs."""
    parts = slab.matrices * slab.matrix_tiles * ceiling_divide(slab.chunks, _SHORTEST_PART)
    tiles = min(parts, _MOST_PARTS * multiprocessors) + min(parts, multiprocessors)  # and set aside
    return slab.packed_bytes + tiles * slab.tile_bytes


def jobs_of(slab: Slab, multiprocessors: int) -> Jobs:
    """Whole waves of tiles, and the tiles of the last wave cut along k if that ends it sooner."""
    tiles, chunks = slab.matrices * slab.matrix_tiles, slab.chunks
    products = slab.pieces * (slab.pieces + 1) // 2
    chunk_time = _PRODUCT_TIME * products / (2 if slab.panels[1] == 1 else 1)
    tile_time = _TILE_TIME + chunks * chunk_time
    waves, rest = divmod(tiles, multiprocessors)
    options = [Jobs(tiles, 0, chunks, tiles, (waves + (rest > 0)) * tile_time)]
    for last_waves in range(1, _MOST_PARTS + 1) if rest else ():
        part_chunks = ceiling_divide(chunks, last_waves * multiprocessors // rest)
        part_chunks = max(part_chunks, _SHORTEST_PART)
        parts = rest * ceiling_divide(chunks, part_chunks)
        time = ceiling_divide(parts, multiprocessors) * (_TILE_TIME + part_chunks * chunk_time)
        time += waves * tile_time + _GATHER_TIME + parts * _PART_TIME
        options.append(Jobs(tiles - rest, rest, part_chunks, tiles - rest + parts, time))
    return min(options, key=lambda jobs: jobs.microseconds)


def microseconds(slab: Slab, multiprocessors: int) -> float:
    """An estimate for all the launches of three pieces."""
    read = sum(slab.packed_panels) * PANEL * slab.chunks * CHUNK * slab.real_bytes
    packing = (read + slab.packed_bytes) / _MEMORY_RATE
    # With few panels the product waits for memory. A mirror image is written in small scraps.
    multiplying = max(jobs_of(slab, multiprocessors).microseconds, slab.packed_bytes / _MEMORY_RATE)
    mirrored = slab.is_triangle * slab.matrices * slab.m * slab.n * slab.parts * slab.real_bytes
    return _LAUNCH_TIME + packing + multiplying + mirrored / _MEMORY_RATE


def plain_microseconds(slab: Slab) -> float:
    """About the least that the plain GEMM takes. It does not cut the k of a stack."""
    m, n = (ceiling_divide(size, _PLAIN_TILE) * _PLAIN_TILE for size in (slab.m, slab.n))
    working = slab.matrices * m * n * slab.k * slab.parts**2 / _PLAIN_RATE
    return _PLAIN_START + max(working, (slab.matrices > 1) * slab.k * slab.parts * _PLAIN_STEP)
