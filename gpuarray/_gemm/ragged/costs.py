"""Estimates, in microseconds, of a misaligned product as it is and through aligned scratch.

They are fitted to timings of random shapes and layouts. Rates are per microsecond.
"""

from math import hypot, prod
from typing import NamedTuple

from gpuarray._core.axes import ceiling_divide
from gpuarray._gemm.alignment import is_aligned
from gpuarray._gemm.packing import padded
from gpuarray._gemm.problem import Operand
from gpuarray._gemm.ragged.padding import Padding, Phases


class _Rates(NamedTuple):
    operations: float
    bytes: float


# By the size of an element: BLAS's kernels for aligned rows, for rows that are aligned to single
# elements only, and for those in between.
_ALIGNED = {2: _Rates(700e6, 1.8e6), 4: _Rates(255e6, 2.1e6), 8: _Rates(57e6, 2.7e6)}
_SINGLES = {2: _Rates(102e6, 1.9e6), 4: _Rates(97e6, 2.6e6), 8: _Rates(41e6, 2.9e6)}
_PAIRS = {2: _Rates(169e6, 2.6e6), 4: _Rates(97e6, 3e6)}
# The gain to be estimated, since BLAS's own choices scatter about these figures.
_MARGINS = {2: 1.25, 4: 1.25, 8: 1.12}
# More in float64 for a result of no more elements than one wave of blocks, which may be half idle.
_WAVE, _WAVE_MARGIN = 132 * 128**2, 0.1

_TILE, _SMALL_TILE = 64, 16
# For each step along k, which BLAS does not split for a stack.
_TILE_STEP, _SMALL_TILE_STEP, _ALIGNED_STEP = 0.01, 0.005, 0.0015

_TALL_ROWS, _TALL_LENGTH, _NARROW, _TALL_PENALTY = 12_000, 900, range(33, 129), 1.7
_LARGE_TILE, _UNSPLIT_STEP = 128, 0.092

_REALIGNED, _TRANSPOSED, _FINISHED = 1.85e6, 1.05e6, 0.95e6  # bytes written
_MIRRORED = 2.5e6  # bytes of the result
_ROW = 5e-5  # for each that is copied back, whose ends are written in pieces
_PLAIN_CALL, _LAUNCH = 9.5, 4.2
_HOST_CALL, _HOST_LAUNCH = 14.5, 5.5

QUICKEST = _HOST_CALL + _HOST_LAUNCH


def margin(result: Operand, itemsize: int) -> float:
    doubt = _WAVE_MARGIN * min(1, _WAVE / prod(result.shape)) if itemsize == 8 else 0
    return _MARGINS[itemsize] + doubt


def plain_time(result: Operand, k: int, itemsize: int, aligned_to: int) -> float:
    rates = (_SINGLES if aligned_to <= itemsize else _PAIRS)[itemsize]
    *batch, m, n = result.shape
    is_small = bool(batch) and max(m, n) <= _TILE // 2
    operations = _operations(m, n, k, _SMALL_TILE if is_small else _TILE)
    moved = itemsize * k * (m + n) + result.dtype.itemsize * m * n
    time = prod(batch) * hypot(operations / rates.operations, moved / rates.bytes)
    if batch:
        time = max(time, k * (_TILE_STEP if min(m, n) > _TILE // 2 else _SMALL_TILE_STEP))
    return _PLAIN_CALL + time


def with_weak_spots(plain: float, a: Operand, b: Operand, aligned_to: int) -> float:
    """`plain_time` for two matrices, raised where BLAS is known to pick its kernel badly."""
    (m, k), n = a.shape, b.shape[1]
    if aligned_to == 2:
        tall = a if m >= n else b.transposed
        is_tall = max(m, n) >= _TALL_ROWS and k >= _TALL_LENGTH and min(m, n) in _NARROW
        return plain * _TALL_PENALTY if is_tall and not tall.by_columns else plain
    # Odd columns an even number apart get large tiles, and k is not split however few those are.
    if a.dtype.itemsize == 8 and a.by_columns and not a.strides[1] % 2 and a.aligned:
        is_weak = m % 2 and not b.by_columns and is_aligned(b)
        waves = ceiling_divide(padded(m, _LARGE_TILE) * padded(n, _LARGE_TILE), _WAVE)
        return max(plain, _PLAIN_CALL + _UNSPLIT_STEP * k * waves) if is_weak else plain
    return plain


def padded_time(padding: Padding, converted: list[bool]) -> float:
    """Leaving out the passes over operands that the plain call has `converted` too."""
    left = padding.layouts[0]
    result, itemsize, k = padding.matrices[2], left.dtype.itemsize, left.shape[-1]
    *batch, m, n = result.shape
    phases = Phases.of(n, left.dtype).groups if padding.scheme.in_phases else 1
    passes = min(phases, 2)  # over a and over the result's rows, since there are two strips

    # Each phase reads b again, as far as the cache has lost it.
    moved = itemsize * k * (m * passes + n * phases**0.5) + result.dtype.itemsize * m * n
    operations = phases * _operations(ceiling_divide(m, phases), n, k, _TILE)
    rates = _ALIGNED[itemsize]
    time = prod(batch) * hypot(operations / rates.operations, moved / rates.bytes)
    if batch or phases > 1:
        time = max(time, _ALIGNED_STEP * itemsize * k)

    copying, launches = _copying_in(padding, converted)
    time += copying
    if phases > 1:
        launches += 4 if m % phases else 2
    if padding.copies[2]:
        launches += 1
        time += padding.sizes[2] / _REALIGNED + _ROW * prod(batch) * m * passes
    if result.dtype.itemsize > itemsize and not all(converted):
        # It may be the sums for an epilogue, which the plain call needs no second pass for.
        time += _LAUNCH + itemsize * prod(result.shape) / _FINISHED
    return max(time + _LAUNCH * launches, _HOST_CALL + _HOST_LAUNCH * launches)


def mirror_time(result: Operand) -> float:
    return _HOST_LAUNCH + prod(result.shape) * result.dtype.itemsize / _MIRRORED


def _copying_in(padding: Padding, converted: list[bool]) -> tuple[float, int]:
    """The time, and the launches. One by the map kernel costs two of the others."""
    layouts = padding.layouts
    has_gap = layouts[0].shape[-1] != padding.matrices[0].shape[-1]
    time, launches, realigns = 0.0, 0, False
    for x, layout, size, anyway in zip(
        padding.matrices, layouts, padding.sizes, converted, strict=False
    ):
        transposes = x.by_columns != layout.by_columns
        if transposes or anyway:
            launches += 2 * (not anyway) + has_gap
        elif size:
            realigns = True
        time += size / (_TRANSPOSED if transposes else _REALIGNED) - anyway * size / _REALIGNED
    return time, launches + realigns


def _operations(m: int, n: int, k: int, tile: int) -> int:
    return 2 * padded(m, tile) * padded(n, tile) * padded(k, 16)
