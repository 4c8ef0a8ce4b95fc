"""Estimates, in microseconds on an H100, of a symmetric product by BLAS, whole and in parts."""

from math import ceil, hypot, prod
from typing import NamedTuple

from gpuarray._gemm.calls import is_expressible
from gpuarray._gemm.mirror import is_hermitian, needs_no_mirror, triangle_tiles
from gpuarray._gemm.packing import padded
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.symmetric.triangle import Blocks, Halves, Panels, needs_padding, parts_of_k
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64


class _Speed(NamedTuple):
    rate: float  # multiply-adds in a microsecond
    call: float  # what a call takes beyond its arithmetic
    tail: float  # and for each step of k, in its last and part-filled wave of tiles
    bandwidth: float  # bytes in a microsecond
    parted_call: float = 0  # what a call takes besides, if it is a batch of parts of k


class _Update(NamedTuple):
    """The library's routine for a triangle."""

    rate: float
    tile: int
    smallest: int  # n, below which it is slow or erratic
    shrinks: bool = False  # its tiles, until they fill the one wave


_SPEEDS = {
    FLOAT32: _Speed(23e6, 6.5, 0.012, 2.2e6, 13),
    FLOAT64: _Speed(29e6, 6.5, 0.003, 2.7e6),
    COMPLEX64: _Speed(6.1e6, 5.3, 0.011, 1.6e6, 22),
    COMPLEX128: _Speed(7.7e6, 5.5, 0.0035, 1.5e6, 9),
}
_SPEED_OF_16_BITS = _Speed(370e6, 7, 0.0006, 2.7e6)
_UPDATES = {
    FLOAT32: _Update(29e6, 128, 2000),
    FLOAT64: _Update(30e6, 64, 600),
    COMPLEX64: _Update(6.8e6, 64, 1500),
    COMPLEX128: _Update(8.2e6, 64, 600, shrinks=True),
}
_MISALIGNED_RATE = 65e6
_BANDWIDTH = 2.5e6  # of copies and the mirror
_NARROW_PASS = 2  # times as long, for 16-bit results that are stored one at a time
_UNPADDING = 2.9  # times as long as a mirror in place
_SPLIT_TAIL = 5  # a call that is no batch fills its last wave by splitting k
_HOST_CALL, _HOST_LAUNCH = 7, 4.5
_SLOW_UPDATE = 8192  # n, by which it has lost a fifth of its rate
_SHORTEST_UPDATE = 400  # k, below which the routine for a triangle takes a slow kernel
_FEWEST_WAVES = 1.2  # one tile to a multiprocessor hides no latency
_UNIT = 128


class Costs:
    def __init__(self, problem: Problem, entry: Entry, capabilities: Capabilities) -> None:
        self.problem, self.capabilities = problem, capabilities
        self.speed = _SPEEDS.get(entry.types[0], _SPEED_OF_16_BITS)
        self.count, self.itemsize = prod(problem.batch), entry.types[0].itemsize
        self.padded = needs_padding(problem, entry)
        self.parts = parts_of_k(problem)
        self.copied = problem.a.dtype != entry.types[0] or not is_expressible(
            problem.a, capabilities
        )
        self.writing = self.count * problem.n**2 * problem.result.itemsize / _BANDWIDTH
        self.copying = 2 + 2 * self.count * problem.n * problem.k * self.itemsize / _BANDWIDTH

    def whole(self) -> float:
        """The plain route's."""
        problem, n = self.problem, self.problem.n
        time = self._call(Blocks(0, 0, n, n))
        if self.padded:
            terms = self.count * (padded(n, 64) if problem.batch else n) ** 2 * problem.k
            time = 8 + hypot(terms / _MISALIGNED_RATE, _NARROW_PASS * self.writing)
        mirrors = not needs_no_mirror(problem, self.capabilities)
        return self._total(time, 1, 2 * self.copied, mirrors)

    def cuts(self) -> dict[Halves | Panels, float]:
        n = self.problem.n
        cuts: list[Halves | Panels] = [Panels(1, 1)] * (self.padded or self.copied)
        if self._call(Blocks(0, 0, n, n)) > 4 * _HOST_CALL:
            cuts += [Panels(count, _UNIT // 2) for count in (2, 3, 4, 8) if count * _UNIT // 2 < n]
            if self.count == self.parts == 1:
                cuts += [Halves(levels, _UNIT) for levels in range(2, 7) if n >> levels > 200]
        copies = (self.padded or self.copied) * (1 + is_hermitian(self.problem))
        passes = _UNPADDING if self.padded and n % 8 else 1
        splits = self.parts > 1
        passes += splits * (self.parts + 1)  # half of each is written, and read again
        times = {}
        for cut in cuts:
            blocks = cut.blocks(n)
            time = sum(map(self._call, blocks))
            time += splits * (self.speed.call + len(blocks) * self.speed.parted_call)
            times[cut] = self._total(time, len(blocks) + splits, copies, passes)
        return times

    def rank_update(self) -> float | None:
        """None where it is not to be used."""
        problem, update = self.problem, _UPDATES[self.problem.result]
        multiprocessors = self.capabilities.multiprocessors
        if problem.n < update.smallest or problem.k < _SHORTEST_UPDATE:
            return None
        share = triangle_tiles(problem.n, update.tile) / multiprocessors
        waves = share if update.shrinks and share < 1 else max(ceil(share), _FEWEST_WAVES)
        terms = (waves + 0.2) * multiprocessors * update.tile**2 * problem.k
        slowdown = 1 + 0.25 * min(problem.n / _SLOW_UPDATE, 1) ** 2
        time = self.parts * self.speed.call + slowdown * terms / update.rate
        return self._total(time, self.parts, self.copied, 1)

    def _call(self, blocks: Blocks) -> float:
        k, count = self.problem.k, self.count * blocks.many
        terms = count * padded(blocks.rows, 64) * padded(blocks.columns, 64) * k
        moved = blocks.rows * blocks.columns + (blocks.rows + blocks.columns) * k / 2
        work = hypot(terms / self.speed.rate, count * moved * self.itemsize / self.speed.bandwidth)
        tail = self.speed.tail * k
        return self.speed.call + work + (tail if count > 1 else min(tail, _SPLIT_TAIL + work / 25))

    def _total(self, time: float, calls: int, copies: int, passes: float) -> float:
        mirrors = passes > 0
        on_device = time + copies * self.copying + 2 * mirrors + passes * self.writing
        return max(on_device, 5.5 + calls * _HOST_CALL + (2 * copies + mirrors) * _HOST_LAUNCH)
