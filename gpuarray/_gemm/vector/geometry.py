"""Which kernel multiplies a matrix by vectors, and how its threads share out the work.

A step is one round of a thread's loads, and lasts about as long as memory takes to answer. A wave
is as many blocks as the device holds at once: a few blocks past a whole wave leave it nearly idle.
"""

from math import gcd
from typing import NamedTuple

from gpuarray._core.axes import ceiling_divide
from gpuarray._gemm.vector.work import MATRIX, Work, X
from gpuarray._kernels.specs import THREADS
from gpuarray._kernels.vector_specs import VectorSpec
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import DType

_QUICK_STEPS = 8  # take less time than a second launch
_BUSY_STEPS = 4  # repay joining a team's sums
_MOST_STEPS = 256  # keep a thread's sum accurate
_LONG_ROW = 256  # terms that keep a tile's lanes busy, however narrow it is
_BULKY_ROW = 16  # large elements that keep a team busy with no other row beside them
_QUICK_MERGE = 8 * THREADS  # parts that are merged in one step
_WAVES = 4  # after so many, the last matters little
_MOST_THREADS = 1024
_LINE = 128  # bytes that neighbouring threads should read together
_CACHED = 40 << 20
_NARROW_REACH = 2**31 - 2**24  # leaves room for threads past the end


class _Splitting(NamedTuple):
    steps: int  # that repay a block's storing its sums, and their merging
    least: int  # waves
    most: int


_FEW_SUMS = _Splitting(3, 2, 8)
_MANY_SUMS = _Splitting(16, 1, 4)
_SEVERAL_VECTORS = _Splitting(64, 1, 4)


class Geometry(NamedTuple):
    """VectorSpec explains these."""

    spec: VectorSpec
    threads: int
    groups: int
    teams: int
    tiles: int
    spread: int
    period: int
    chunk: int
    splits: int


def geometry_of(work: Work, factor: DType, output: DType, device: Capabilities) -> Geometry:
    wide = work.reach >= _NARROW_REACH
    spec = VectorSpec(
        work.matrix.dtype,
        work.x.dtype,
        factor,
        output,
        work.across,
        width=device.vector_bytes // max(work.matrix.dtype.itemsize, work.x.dtype.itemsize),
        height=1,
        unroll=1,
        most_vectors=_power_above(work.vectors.size),
        paired=work.paired and (work.across or factor.kind == "c"),
        batch_ndim=len(work.batch),
        wide=wide,
        resident=2 if work.vectors.size > 1 else 3 if wide else 4,
    )
    if work.across and (across := _across_kernel(work, spec)):
        return _across(work, across, device)
    along = _along_kernel(work._replace(across=False), spec._replace(across=False), device)
    return _along(work, along, device)


def _along_kernel(work: Work, spec: VectorSpec, device: Capabilities) -> VectorSpec:
    length, itemsize = work.terms.size, spec.matrix.itemsize
    width = min(work.aligned_width(MATRIX, spec.width), work.aligned_width(X, spec.width))
    width = min(width, 1 << length.bit_length() - 1)
    gapless = work.terms.strides[MATRIX] == work.terms.strides[X] == 1
    if width < spec.width and width * itemsize < 4 and gapless and length >= 4 * spec.width:
        spec = spec._replace(ragged=spec.most_vectors == 1)
    if not spec.ragged:
        spec = spec._replace(width=width)
    packs, is_full = _packs(length, spec), spec.width * itemsize == 16

    if spec.most_vectors == 1 and _takes_rows_singly(work, spec, device):
        spec, unroll = _with_large_blocks(spec, _MOST_THREADS), 4 if is_full else 8
    else:
        spec, unroll = spec._replace(height=4), 2 if is_full else 4
    if spec.ragged:
        unroll = min(unroll, 32 // spec.width)  # each element of x takes a register
    if spec.most_vectors > 2:
        unroll //= 2
    return spec._replace(unroll=min(unroll, _power_above(packs)))


def _takes_rows_singly(work: Work, spec: VectorSpec, device: Capabilities) -> bool:
    """Rows that a thread takes together share their loads of x, but leave fewer blocks."""
    rows, packs = work.rows.size, _packs(work.terms.size, spec)
    is_full = spec.width * spec.matrix.itemsize == 16
    if work.paired or rows <= 2 * _period(spec, work.rows.strides[MATRIX]) - (not is_full):
        return True
    is_bulky = spec.sum_bytes == 16 or (
        spec.matrix.itemsize == 8 and not is_full and work.nbytes > _CACHED
    )
    if is_bulky and packs >= _BULKY_ROW and work.terms.strides[MATRIX] == 1:
        return True  # four rows would leave too few registers for loads in flight
    waves = work.matrices * rows / _wave(spec, THREADS, device)
    if work.nbytes <= _CACHED:
        return waves < 2 and packs > THREADS
    # Whole rows then fill the device evenly, where groups of them would have to be split.
    is_long = packs > 2 * _QUICK_STEPS * THREADS
    return 2 <= waves < 8 and is_long and is_full and not spec.ragged and spec.matrix.itemsize >= 4


def _along(work: Work, spec: VectorSpec, device: Capabilities) -> Geometry:
    period = _period(spec, work.rows.strides[MATRIX]) if spec.height > 1 else 1
    groups = ceiling_divide(work.rows.size, spec.height * period) * period
    teams, packs = groups * work.matrices, _packs(work.terms.size, spec)
    wave = _wave(spec, THREADS, device)

    widest = _power_above(ceiling_divide(packs, spec.unroll))
    line = 1 if work.across else _LINE // (spec.width * spec.matrix.itemsize)
    filling = _power_above(ceiling_divide(_WAVES * wave * THREADS, teams))
    busy = 1 if work.across else widest // _BUSY_STEPS
    lanes = min(widest, max(busy, filling, line), THREADS)
    while work.nbytes > _CACHED and lanes > line and _is_wasteful(packs, lanes * spec.unroll):
        lanes //= 2
    if spec.most_vectors > 1:
        lanes = min(lanes, device.warp_size)  # so that a block's warps read the same part of x
    elif teams <= 2 * device.multiprocessors and widest <= _QUICK_STEPS * spec.most_threads:
        lanes = min(widest, spec.most_threads)
    threads = max(lanes, THREADS)
    tiles = ceiling_divide(teams, threads // lanes)
    policy = _FEW_SUMS if spec.most_vectors == 1 else _SEVERAL_VECTORS
    chunk, splits = _split(packs, lanes, spec.unroll, tiles, wave, policy)
    lane_bits = lanes.bit_length() - 1
    return Geometry(spec, threads, groups, teams, tiles, lane_bits, 1, chunk * spec.width, splits)


def _across_kernel(work: Work, spec: VectorSpec) -> VectorSpec | None:
    """None if a thread would have too little to load: the other kernel gives it several rows."""
    # Each element of a pack has sums of its own, in 128 bytes of registers.
    most = min(spec.width, 128 // (spec.sum_bytes * spec.most_vectors))
    width = work.aligned_width(MATRIX, most)
    if most == 16 and (spec.paired or width < 8):
        spec = spec._replace(resident=min(spec.resident, 3))
    if spec.paired:
        width = gcd(width, work.aligned_width(X, most), work.rows.size)
    elif width < most:
        ragged = spec._replace(width=most, ragged=True, unroll=4)
        has_room = work.terms.size >= 4 * _period(ragged, work.terms.strides[MATRIX])
        is_short = width * spec.matrix.itemsize < 8
        if is_short and has_room and work.rows.strides[MATRIX] == 1 and work.rows.size >= 4 * most:
            return ragged
        if work.terms.size <= (64 if width * spec.matrix.itemsize < 4 else 8):
            return None
    is_full = width * spec.matrix.itemsize == 16
    unroll = min(4 if is_full else 8, 128 // (spec.sum_bytes * spec.most_vectors))
    return spec._replace(width=width, unroll=max(unroll, 1))


def _across(work: Work, spec: VectorSpec, device: Capabilities) -> Geometry:
    length, pack = work.terms.size, spec.width * spec.matrix.itemsize
    period, groups = _period(spec, work.terms.strides[MATRIX]), _packs(work.rows.size, spec)
    teams = groups * work.matrices

    def shared_out(spec: VectorSpec, seats: int) -> Geometry:
        threads = spec.most_threads
        seats = min(seats, threads // period)
        lanes, tiles = (
            threads // seats // period * period,
            ceiling_divide(teams, seats - spec.ragged),
        )
        wave = _wave(spec, threads, device)
        policy = _MANY_SUMS if spec.most_vectors == 1 else _SEVERAL_VECTORS
        chunk, splits = _split(length, lanes, spec.unroll, tiles, wave, policy)
        return Geometry(spec, threads, groups, teams, tiles, seats, period, chunk, splits)

    def with_steps(spec: VectorSpec, steps: int, least_seats: int) -> Geometry:
        fewest = spec.most_threads // _power_above(ceiling_divide(length, spec.unroll * steps))
        seats = max(least_seats, fewest)
        if groups < 2 * seats and (teams == groups or groups >= fewest):
            seats = groups + spec.ragged  # all of a matrix's rows, which then leave no gaps
        return shared_out(spec, seats)

    is_cached = work.nbytes <= _CACHED
    usual = with_steps(spec, 2 if is_cached else _BUSY_STEPS, max(32, _LINE // pack))
    # As many threads as have room for their sums in 32 KB of shared memory.
    large = _with_large_blocks(spec, min(_MOST_THREADS, 32768 // (spec.width * spec.sum_bytes)))
    if work.nbytes <= _CACHED // 2:
        # Large blocks with narrow tiles may finish sooner than a second launch would.
        narrow = with_steps(large, 1, max(8, 64 // pack))
        return narrow if usual.splits > 1 and narrow.splits == 1 else usual
    if not is_cached and groups * pack >= _LINE and length >= _LONG_ROW:
        # Tiles of a width that fills one wave need no split, and end together.
        for each in (spec, large):
            seats = 2 * ceiling_divide(teams, 2 * _wave(each, each.most_threads, device))
            least = _LINE * 3 // 4 if each.most_threads > THREADS else _LINE
            if seats * pack >= least and seats <= THREADS // 4:
                even = shared_out(each, seats + spec.ragged)
                # Over long sums blocks drift apart, and a line that two share is fetched twice.
                row = work.terms.strides[MATRIX] * spec.matrix.itemsize
                is_apart = not spec.ragged and gcd(seats * pack, row) % _LINE == 0
                if even.splits == 1 and (is_apart or work.nbytes <= 4 * _CACHED):
                    return even
    return usual


def _split(
    length: int, lanes: int, unroll: int, tiles: int, wave: int, policy: _Splitting
) -> tuple[int, int]:
    """The loads in a chunk, and the number of chunks."""
    steps, splits = ceiling_divide(length, lanes * unroll), 1
    fills = tiles >= wave * (2 if steps < 32 else _WAVES)
    fills |= policy.least == 1 and 0.7 * wave <= tiles <= wave
    if steps > _QUICK_STEPS and not fills:
        waves = min(max(steps * tiles // (wave * policy.steps), policy.least), policy.most)
        splits = max(min(waves * wave // tiles, steps // 2, _QUICK_MERGE), 1)
    if steps > splits * _MOST_STEPS:
        waves = ceiling_divide(ceiling_divide(steps, _MOST_STEPS) * tiles, wave)
        splits = waves * wave // tiles
    chunk = ceiling_divide(length, splits * lanes) * lanes
    return chunk, ceiling_divide(length, chunk)


def _is_wasteful(packs: int, step: int) -> bool:
    """Whether a row ends so early in its last step that many threads stand idle."""
    return packs < 0.7 * ceiling_divide(packs, step) * step


def _with_large_blocks(spec: VectorSpec, threads: int) -> VectorSpec:
    """Unless a thread needs more registers than that leaves it."""
    if spec.resident * spec.most_threads < _MOST_THREADS:
        return spec
    return spec._replace(most_threads=threads, resident=_MOST_THREADS // threads)


def _wave(spec: VectorSpec, threads: int, device: Capabilities) -> int:
    return device.multiprocessors * spec.resident * spec.most_threads // threads


def _packs(elements: int, spec: VectorSpec) -> int:
    """The most that so many neighbours lie in."""
    return ceiling_divide(elements + (spec.width - 1) * spec.ragged, spec.width)


def _period(spec: VectorSpec, stride: int) -> int:
    """The strides after which an element is as far into its pack again."""
    return spec.width // gcd(spec.width, stride) if spec.ragged else 1


def _power_above(n: int) -> int:
    return 1 << (n - 1).bit_length()
