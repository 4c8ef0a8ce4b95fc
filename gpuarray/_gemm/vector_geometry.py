"""Which kernel multiplies a matrix by vectors, and how its threads share out the work."""

from math import gcd
from typing import NamedTuple

from gpuarray._core.axes import ceiling_divide
from gpuarray._gemm.vector_work import MATRIX, Work, X
from gpuarray._kernels.vector_specs import VectorSpec
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import DType

# A step is one round of a thread's loads, and lasts about as long as memory takes to answer.
_QUICK_STEPS = 8  # take less time than a second launch
_BUSY_STEPS = 4  # repay joining a team's sums
_MOST_STEPS = 256  # keep a thread's sum accurate
_BLOCKS = 16  # for each multiprocessor, so that the last few to end matter little
_THREADS, _MOST_THREADS = 256, 1024
_LINE = 128  # bytes that neighbouring threads should read together
_CACHED = 32 << 20
_RAGGED_ALONG, _RAGGED_ACROSS = 4, 8  # bytes; ragged packs beat aligned ones that are shorter
_SEATS = 32
_NARROW_REACH = 2**31 - 2**24  # leaves room for threads past the end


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
    most = device.vector_bytes // max(work.matrix.dtype.itemsize, work.x.dtype.itemsize)
    spec = VectorSpec(
        work.matrix.dtype,
        work.x.dtype,
        factor,
        output,
        work.across,
        width=most,
        height=1,
        unroll=1,
        most_vectors=_power_above(work.vectors.size),
        paired=work.paired and (work.across or factor.kind == "c"),
        batch_ndim=len(work.batch),
        wide=work.reach >= _NARROW_REACH,
        resident=4 if work.vectors.size == 1 else 2,
    )
    return (_across if work.across else _along)(work, spec, device)


def _along(work: Work, spec: VectorSpec, device: Capabilities) -> Geometry:
    rows, length, itemsize = work.rows.size, work.terms.size, spec.matrix.itemsize
    width = min(work.aligned_width(MATRIX, spec.width), work.aligned_width(X, spec.width))
    width = min(width, _power_below(length))
    ragged = (
        width < spec.width
        and width * itemsize < _RAGGED_ALONG
        and work.terms.strides[:2] == (1, 1)
        and length >= 4 * spec.width
        and spec.most_vectors == 1
    )
    width = spec.width if ragged else width
    period = width // gcd(width, work.rows.strides[MATRIX]) if ragged else 1
    reach = length + (width - 1) * ragged
    packs, pack = ceiling_divide(reach, width), width * itemsize

    # Rows that a thread takes together share their loads of x, but leave fewer blocks.
    alone = work.paired or rows <= 2 * period - (pack < 16)
    few = work.matrices * rows < 8 * device.multiprocessors and work.nbytes <= _CACHED
    if alone or (few and spec.most_vectors == 1 and packs > _THREADS):
        height, unroll = 1, 4 if pack == 16 else 8
    else:
        height, unroll = 4, 2 if pack == 16 else 4
    if ragged:
        unroll = min(unroll, 32 // width)
    if spec.most_vectors > 2:
        unroll //= 2
    unroll = min(unroll, _power_above(packs))
    spec = spec._replace(width=width, ragged=ragged, height=height, unroll=unroll)
    groups = _round_up(ceiling_divide(rows, height), period if height > 1 else 1)
    teams = groups * work.matrices

    widest = _power_above(ceiling_divide(packs, unroll))
    enough = _power_above(ceiling_divide(device.multiprocessors * _BLOCKS * _THREADS, teams))
    lanes = min(widest, max(widest // _BUSY_STEPS, enough, _LINE // pack), _THREADS)
    if spec.most_vectors > 1:
        lanes = min(lanes, device.warp_size)
    threads = _THREADS
    if height == 1:
        spec = spec._replace(most_threads=_MOST_THREADS, resident=1)
        if teams <= 2 * device.multiprocessors and packs <= _QUICK_STEPS * unroll * _MOST_THREADS:
            lanes = min(widest, _MOST_THREADS)
            threads = max(lanes, threads)
    tiles = ceiling_divide(teams, threads // lanes)
    chunk, splits = _split(reach, lanes * unroll * width, tiles, device)
    spread = lanes.bit_length() - 1
    return Geometry(spec, threads, groups, teams, tiles, spread, period, chunk, splits)


def _across(work: Work, spec: VectorSpec, device: Capabilities) -> Geometry:
    rows, length, itemsize = work.rows.size, work.terms.size, spec.matrix.itemsize
    # Each element of a pack has sums of its own, in registers.
    most = min(spec.width, max(1, 128 // (max(spec.factor.itemsize, 4) * spec.most_vectors)))
    width = work.aligned_width(MATRIX, most)
    if spec.paired:
        width = min(width, work.aligned_width(X, most))
    period = most // gcd(most, work.terms.strides[MATRIX])
    ragged = (
        width < most
        and width * itemsize < _RAGGED_ACROSS
        and work.rows.strides[MATRIX] == 1
        and not spec.paired
        and rows >= 4 * most
        and length >= 2 * period
    )
    if not ragged and width < most and length <= 8 and not spec.paired:
        # A thread would have too little to load. The other kernel gives it several rows.
        return _along(work._replace(across=False), spec._replace(across=False), device)
    width, period = (most, period) if ragged else (width, 1)
    pack = width * itemsize
    unroll = 4 if pack == 16 or spec.most_vectors > 2 else 8
    spec = spec._replace(width=width, ragged=ragged, unroll=unroll)
    groups = ceiling_divide(rows + (width - 1) * ragged, width)
    teams = groups * work.matrices

    def shared_out(spec: VectorSpec, least_seats: int, steps: int) -> Geometry:
        threads = spec.most_threads
        lanes = _power_above(ceiling_divide(length, unroll * steps))
        seats = max(least_seats, threads // lanes)
        if groups < 2 * seats and (teams == groups or groups >= threads // lanes):
            seats = groups + ragged  # all of a matrix's rows, which then leave no gaps
        seats = min(seats, threads // period)
        lanes = threads // seats // period * period
        tiles = ceiling_divide(teams, seats - ragged)
        chunk, splits = _split(length, lanes * unroll, tiles, device)
        return Geometry(spec, threads, groups, teams, tiles, seats, period, chunk, splits)

    large = work.nbytes > _CACHED
    usual = shared_out(spec, max(_SEATS, _LINE // pack), _BUSY_STEPS if large else 2)
    sum_bytes = width * max(spec.factor.itemsize, 4)
    if usual.splits > 1 and not large and spec.most_vectors == 1 and sum_bytes <= 32:
        narrow = shared_out(
            spec._replace(most_threads=_MOST_THREADS, resident=1), max(8, 64 // pack), 1
        )
        if narrow.splits == 1:
            return narrow
    return usual


def _split(length: int, step: int, tiles: int, device: Capabilities) -> tuple[int, int]:
    """The terms in a chunk and the number of chunks, if a team takes `step` terms at a time."""
    steps = ceiling_divide(length, step)
    if steps > _QUICK_STEPS:
        wanted = device.multiprocessors * _BLOCKS // tiles
        splits = max(min(wanted, steps // 2), ceiling_divide(steps, _MOST_STEPS))
        steps = ceiling_divide(steps, splits)
    return steps * step, ceiling_divide(length, steps * step)


def _power_above(n: int) -> int:
    return 1 << (n - 1).bit_length()


def _power_below(n: int) -> int:
    return 1 << n.bit_length() - 1


def _round_up(n: int, unit: int) -> int:
    return ceiling_divide(n, unit) * unit
