"""Layouts whose rows start and end on 16-byte boundaries, as the fastest BLAS kernels need."""

from math import prod

from gpuarray._core.axes import ceiling_divide
from gpuarray._gemm.problem import Operand
from gpuarray._runtime.dtypes import DType

LINE = 16  # bytes
_SECTOR, _CACHE_LINE = 32, 128  # rows that start on these are read up to a tenth faster


def by_rows(operand: Operand) -> Operand:
    """The same memory, with the shorter step along the last axis."""
    return operand.transposed if operand.by_columns else operand


def alignment(operand: Operand) -> int:
    """The bytes, up to 16, that are known to divide the address and the length of every row."""
    itemsize = operand.dtype.itemsize
    if not operand.aligned:
        return itemsize
    rows = by_rows(operand)
    bits = LINE | rows.shape[-1] * itemsize
    for stride in rows.strides[:-1]:
        bits |= stride * itemsize
    return bits & -bits


def is_aligned(operand: Operand) -> bool:
    return alignment(operand) == LINE


def aligned_layout(dtype: DType, shape: tuple[int, ...], by_columns: bool = False) -> Operand:
    """Dense, but that there may be a gap after each row, which BLAS never reads."""
    if by_columns:
        return aligned_layout(dtype, (*shape[:-2], shape[-1], shape[-2])).transposed
    length = shape[-1] * dtype.itemsize
    unit = next((unit for unit in (_CACHE_LINE, _SECTOR) if length >= 4 * unit), LINE)
    pitch = ceiling_divide(length, unit) * unit // dtype.itemsize
    return Operand.dense(dtype, (*shape[:-1], pitch))._replace(shape=shape)


def room_for(layout: Operand) -> int:
    """The elements to allocate for a dense or aligned layout."""
    (rows, columns), (down, across) = layout.shape[-2:], layout.strides[-2:]
    return prod(layout.shape[:-2]) * max(rows * down, columns * across)
