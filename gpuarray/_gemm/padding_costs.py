"""Estimates, in microseconds, of a misaligned product as it is and through aligned scratch.

They are fitted to timings of random shapes and layouts. Rates are per microsecond.
"""

from math import hypot, prod

from gpuarray._gemm.packing import padded
from gpuarray._gemm.padding import Padding, Phases
from gpuarray._gemm.problem import Operand

# By the bytes of an element: the operations and bytes of BLAS's kernels for aligned rows,
_ALIGNED = {2: (690e6, 1.75e6), 4: (255e6, 2.1e6), 8: (57e6, 2.1e6)}
# for rows that are aligned to single elements only, and for those aligned to pairs.
_SINGLES = {2: (103e6, 1.8e6), 4: (97e6, 2.55e6), 8: (42e6, 2.55e6)}
_PAIRS = {2: (169e6, 2.6e6), 4: (97e6, 3e6)}

_REALIGNED, _TRANSPOSED, _FINISHED = 1.85e6, 1.2e6, 0.95e6  # bytes written
_ROW = 5.7e-5  # for each that is copied back, whose ends are written in pieces
_LAUNCH = 4.7
_PLAIN_CALL = 10.5
_PLAIN_STEP, _ALIGNED_STEP = 0.01, 0.0015  # along k, which BLAS does not split for a stack
_HOST_CALL, _HOST_LAUNCH = 16.5, 6.5

QUICKEST = _HOST_CALL + _HOST_LAUNCH


def plain_time(result: Operand, k: int, itemsize: int, aligned_to: int) -> float:
    operations, bytes_ = (_SINGLES if aligned_to <= itemsize else _PAIRS)[itemsize]
    *batch, m, n = result.shape
    moved = itemsize * k * (m + n) + result.dtype.itemsize * m * n
    time = prod(batch) * hypot(_operations(m, n, k) / operations, moved / bytes_)
    return _PLAIN_CALL + max(time, _PLAIN_STEP * k if batch and min(m, n) > 32 else 0)


def padded_time(padding: Padding, converted: list[bool]) -> float:
    """Leaving out the passes over operands that the plain call has `converted` too."""
    left, right, _ = padding.layouts
    result, itemsize, k = padding.matrices[2], left.dtype.itemsize, left.shape[-1]
    *batch, m, n = result.shape
    *sizes, back = padding.sizes
    time, launches, realigns, phases = back / _REALIGNED, 0, False, 1

    for x, copy, size, anyway in zip(
        padding.matrices, (left, right), sizes, converted, strict=False
    ):
        transposes = x.by_columns != copy.by_columns
        if size and (transposes or anyway):
            launches += 2 * (not anyway) + (k != padding.matrices[0].shape[-1])
        elif size:
            realigns = True
        time += size / (_TRANSPOSED if transposes else _REALIGNED) - anyway * size / _REALIGNED
    if padding.scheme.in_phases:
        phases = Phases.of(n, left.dtype).count
        launches += 4 if m % phases else 2
    if back:
        launches += 1
        time += _ROW * prod(batch) * m * min(phases, 2)

    if result.dtype.itemsize > itemsize and not all(converted):
        # It may be the sums for an epilogue, which the plain call needs no second pass for.
        time += _LAUNCH + itemsize * prod(result.shape) / _FINISHED

    launches += realigns
    operations, bytes_ = _ALIGNED[itemsize]
    # Phases read a again for the strips, and b again as far as the cache has lost it.
    moved = itemsize * k * (m * min(phases, 2) + n * phases**0.5) + result.dtype.itemsize * m * n
    work = phases * _operations(-(-m // phases), n, k)
    product = prod(batch) * hypot(work / operations, moved / bytes_)
    time += _LAUNCH * launches + max(
        product, _ALIGNED_STEP * itemsize * k if batch or phases > 1 else 0
    )
    return max(time, _HOST_CALL + _HOST_LAUNCH * launches)


def _operations(m: int, n: int, k: int) -> int:
    """In whole tiles."""
    return 2 * padded(m, 64) * padded(n, 64) * padded(k, 16)
