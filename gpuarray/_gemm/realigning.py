"""Launching the kernel that copies matrices into and out of aligned layouts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gpuarray._core.array import ndarray
from gpuarray._core.axes import Axis, ceiling_divide, merged
from gpuarray._core.launch import launch
from gpuarray._gemm.alignment import LINE, is_aligned
from gpuarray._gemm.problem import Operand
from gpuarray._kernels.aligning_specs import RealignSpec
from gpuarray._kernels.specs import THREADS
from gpuarray._runtime.context import Context

_TURNS = 2
_LARGEST = 2**30  # bytes in a row, and lines in all: the kernel counts them in 32 bits


class Move(NamedTuple):
    """One copy. The target's matrices may be the larger, and are then padded with zeros."""

    source: Operand
    target: Operand
    source_start: int = 0  # bytes into its array
    target_start: int = 0


def can_realign(move: Move) -> bool:
    source, target = _by_rows(move)
    return (
        source.dtype == target.dtype
        and source.dtype.itemsize > 1
        and source.strides[-1] == target.strides[-1] == 1
        and len(_batch_axes(source, target)) == 1
        and source.shape[-1] * source.dtype.itemsize < _LARGEST
        and _described(move)[0] < _LARGEST
    )


def realigner(
    context: Context, moves: Sequence[Move]
) -> Callable[[ndarray, ndarray, ndarray], None]:
    """Gives `run(target, first, last)`, which makes one move or two in a single launch."""
    (first_lines, first), (last_lines, last) = _described(moves[0]), _described(moves[-1])
    blocks = first_blocks = ceiling_divide(first_lines, THREADS * _TURNS)
    if len(moves) > 1:
        blocks += ceiling_divide(last_lines, THREADS * _TURNS)
    words = (first_blocks, blocks, *first, *last)
    kernel = context.kernel(RealignSpec(_TURNS))

    def run(target: ndarray, first: ndarray, last: ndarray) -> None:
        launch(kernel, blocks, target, (first, last, target, *words))

    return run


def _by_rows(move: Move) -> tuple[Operand, Operand]:
    source, target = move[:2]
    return (source, target) if target.strides[-1] == 1 else (source.transposed, target.transposed)


def _batch_axes(source: Operand, target: Operand) -> list[Axis]:
    strides = zip(source.byte_strides, target.byte_strides, strict=True)
    return merged(map(Axis, source.shape[:-2], strides), 2)


def _described(move: Move) -> tuple[int, tuple[int, ...]]:
    """The lines to write, and the kernel's `Copy`."""
    source, target = _by_rows(move)
    matrices, (source_matrix, target_matrix) = _batch_axes(source, target)[0]
    itemsize, source_rows, rows = source.dtype.itemsize, source.shape[-2], target.shape[-2]
    length, room = source.shape[-1] * itemsize, target.shape[-1] * itemsize
    source_row, target_row = source.byte_strides[-2], target.byte_strides[-2]
    lines = ceiling_divide(room + (0 if is_aligned(target) else LINE - itemsize), LINE)
    reach = max(0, (matrices - 1) * source_matrix) + max(0, (source_rows - 1) * source_row) + length
    count = matrices * rows * lines
    return count, (
        *(move.source_start, source_row, source_matrix, move.source_start + reach),
        *(move.target_start, target_row, target_matrix),
        *(source_rows, length, room, count, *_divisor(lines), *_divisor(rows)),
    )


def _divisor(value: int) -> tuple[int, int, int]:
    shift = 31 + (value - 1).bit_length()
    return value, ceiling_divide(1 << shift, value), shift
