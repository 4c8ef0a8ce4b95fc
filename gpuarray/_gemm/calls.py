"""Expressing a stack of products as BLAS calls on the operands where they lie."""

from collections.abc import Sequence
from itertools import compress
from math import prod
from typing import NamedTuple

from gpuarray._core.axes import Axis, merged
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._runtime.backend import Gemm, Matrix
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import DType

_FEW_CALLS = 8
_BYTES_PER_CALL = 8 << 20  # that a device copies in about the time that a BLAS call takes


class Calls(NamedTuple):
    """One GEMM, repeated at each position of `loops`. Distances are bytes in BLAS's A, B and C."""

    gemm: Gemm
    b_first: bool  # whether the second operand is BLAS's A
    loops: tuple[Axis, ...]
    start: tuple[int, ...]

    @property
    def repeats(self) -> int:
        return prod(loop.size for loop in self.loops)

    def shifted(self, in_a: int, in_b: int, in_result: int) -> "Calls":
        shifts = (in_b, in_a, in_result) if self.b_first else (in_a, in_b, in_result)
        return self._replace(start=tuple(map(sum, zip(self.start, shifts, strict=True))))


def leading_dimension(operand: Operand, limit: int) -> tuple[bool, int] | None:
    """Whether its matrices are stored by columns, and how far apart; None if BLAS has no words."""
    (rows, columns), (down, across) = operand.shape[-2:], operand.strides[-2:]
    if columns == 1 and rows > 1 and down == 1:
        return True, rows
    if (columns == 1 or across == 1) and (rows == 1 or columns <= down <= limit):
        return False, columns if rows == 1 else down
    if (rows == 1 or down == 1) and rows <= across <= limit:
        return True, across
    return None


def is_expressible(operand: Operand, capabilities: Capabilities) -> bool:
    forwards = all(stride >= 0 for stride in operand.strides)
    return forwards and leading_dimension(operand, capabilities.max_gemm_size) is not None


def operands_to_spread(problem: Problem) -> list[bool]:
    """Which operands to copy out over the whole batch, where that beats a loop of many calls.

    One call takes one batch stride, and (p, 1, m, k) @ (1, q, k, n), for one, needs two.
    """
    if len(problem.batch) < 2:
        return [False, False]
    operands, matrix_size = (problem.a, problem.b), problem.m * problem.n
    in_result = _gapless(problem.batch, problem.m, problem.n)
    sizes = [axis.size for axis in _batch_axes(*operands, problem.batch, in_result)]
    count, calls = prod(sizes), prod(sizes) // max(sizes)
    uneven = [len(merged(map(Axis, problem.batch, zip(x.strides)), 1)) > 1 for x in operands]
    copied = sum(count * prod(x.shape[-2:]) for x in compress(operands, uneven))
    held = sum(prod(x.shape) for x in operands) + count * matrix_size
    quicker = copied * problem.result.itemsize < calls * _BYTES_PER_CALL
    return uneven if calls > _FEW_CALLS and quicker and copied <= 4 * held else [False, False]


def lower(
    a: Operand,
    b: Operand,
    batch: tuple[int, ...],
    result: DType,
    capabilities: Capabilities,
    tf32: bool = False,
    scaled: bool = False,
    result_strides: tuple[int, ...] | None = None,
) -> list[Calls]:
    """The calls that write a @ b to contiguous rows, with no gaps unless their strides are given.

    Both operands must be expressible.
    """
    *in_result, pitch, _ = result_strides or _gapless(batch, a.shape[-2], b.shape[-1])
    axes = _batch_axes(a, b, batch, in_result)
    # A column of results lies in memory as a row does, so one matrix times a stack of columns
    # is a stack of rows times its transpose, which then folds.
    flipped = pitch == 1 and axes[-1].strides[0] == 0 and axes[-1].size > 1
    if flipped:
        a, b, pitch = b.transposed, a.transposed, a.shape[-2]
        axes = [Axis(size, (in_b, in_a, in_c)) for size, (in_a, in_b, in_c) in axes]
    limit = capabilities.max_gemm_size
    if (taller := _folded(a, axes[-1], pitch, limit)) is not None:
        a, axes = taller, axes[:-1] or [Axis(1, (0, 0, 0))]
    strided = max(reversed(axes), key=lambda axis: axis.size)

    # BLAS stores by columns, so it sees each matrix transposed and computes C' = B' A'.
    (m, k), n = a.shape[-2:], b.shape[-1]
    first, second = _matrix(b, strided.strides[1], limit), _matrix(a, strided.strides[0], limit)
    gemm = Gemm(
        n, m, k, 1, first, second, Matrix(result, False, pitch, strided.strides[2]), tf32, scaled
    )

    def in_bytes(axis: Axis, times: int = 1) -> tuple[int, ...]:
        in_a, in_b, in_c = (times * stride for stride in axis.strides)
        return in_b * b.dtype.itemsize, in_a * a.dtype.itemsize, in_c * result.itemsize

    loops = tuple([Axis(axis.size, in_bytes(axis)) for axis in axes if axis is not strided])
    most = min(strided.size, capabilities.max_gemm_batch)
    parts, rest = divmod(strided.size, most)
    whole = (*loops, Axis(parts, in_bytes(strided, most)))
    calls = [Calls(gemm._replace(batch=most), not flipped, whole, (0, 0, 0))]
    if rest:
        start = in_bytes(strided, parts * most)
        calls.append(Calls(gemm._replace(batch=rest), not flipped, loops, start))
    return calls


def _gapless(batch: tuple[int, ...], m: int, n: int) -> tuple[int, ...]:
    return (*[m * n * prod(batch[i + 1 :]) for i in range(len(batch))], n, 1)


def _batch_axes(
    a: Operand, b: Operand, batch: tuple[int, ...], result: Sequence[int]
) -> list[Axis]:
    return merged(map(Axis, batch, zip(a.strides, b.strides, result, strict=False)), 3)


def _folded(a: Operand, axis: Axis, pitch: int, limit: int) -> Operand | None:
    """A stack that meets one b, as a single taller matrix, if its rows are evenly spaced."""
    (rows, columns), (down, across) = a.shape[-2:], a.strides[-2:]
    in_a, in_b, in_c = axis.strides
    if axis.size == 1 or in_b != 0 or in_c != rows * pitch or rows * axis.size > limit:
        return None
    if rows > 1 and in_a != rows * down:
        return None
    taller = Operand(a.dtype, (rows * axis.size, columns), (down if rows > 1 else in_a, across))
    return taller if leading_dimension(taller, limit) else None


def _matrix(operand: Operand, batch_stride: int, limit: int) -> Matrix:
    found = leading_dimension(operand, limit)
    assert found is not None
    return Matrix(operand.dtype, *found, batch_stride)
