"""Layouts whose rows start on 16-byte boundaries, which the fastest kernels of a BLAS need."""

from math import prod

from gpuarray._core.axes import ceiling_divide
from gpuarray._gemm.problem import Operand
from gpuarray._runtime.dtypes import DType

_LINE = 16
_CACHE_LINE = 128
_LONG_ROW = 1024  # bytes from which rows are padded to whole cache lines


def by_rows(operand: Operand) -> Operand:
    """The same memory, with the shorter step along the last axis."""
    return operand.transposed if operand.by_columns else operand


def alignment(operand: Operand) -> int:
    """The bytes, up to 16, that are known to divide the address of every row."""
    itemsize = operand.dtype.itemsize
    if not operand.aligned:
        return itemsize
    bits = _LINE
    for stride in by_rows(operand).strides[:-1]:
        bits |= stride * itemsize
    return bits & -bits


def is_aligned(operand: Operand) -> bool:
    return alignment(operand) == _LINE


def aligned_layout(dtype: DType, shape: tuple[int, ...], by_columns: bool = False) -> Operand:
    """A dense layout but for a gap after each row, which BLAS never reads."""
    if by_columns:
        return aligned_layout(dtype, (*shape[:-2], shape[-1], shape[-2])).transposed
    unit = (_CACHE_LINE if shape[-1] * dtype.itemsize >= _LONG_ROW else _LINE) // dtype.itemsize
    pitch = ceiling_divide(shape[-1], unit) * unit
    return Operand.dense(dtype, (*shape[:-1], pitch))._replace(shape=shape)


def staged_layout(dtype: DType, shape: tuple[int, ...], by_columns: bool = False) -> Operand:
    """For a copy that is made anyway: aligned, unless its rows would be mostly gap."""
    is_short = shape[-2 if by_columns else -1] * dtype.itemsize < _LINE
    return (Operand.dense if is_short else aligned_layout)(dtype, shape, by_columns)


def room_for(layout: Operand) -> int:
    """The elements to allocate for a dense or aligned layout."""
    (rows, columns), (down, across) = layout.shape[-2:], layout.strides[-2:]
    return prod(layout.shape[:-2]) * max(rows * down, columns * across)
