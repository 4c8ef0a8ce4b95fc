"""How an expression's inputs lie in memory, and the packs that a kernel can take from them."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from gpuarray._core.array import ndarray
from gpuarray._core.axes import Axis
from gpuarray._core.element import Scalar
from gpuarray._kernels.specs import Access

SMALL = 4096  # below this many elements only the launch costs, so one plain kernel serves


class OperandLayout(NamedTuple):
    strides: tuple[int, ...]  # for each axis of the whole work
    alignment: int  # 0 for a scalar


def layout_of(operand: ndarray | Scalar, ndim: int) -> OperandLayout:
    """As it is broadcast to `ndim` axes."""
    if not isinstance(operand, ndarray):
        return OperandLayout((0,) * ndim, 0)
    pairs = zip(operand.shape, operand.strides, strict=True)
    own = tuple(stride if size > 1 else 0 for size, stride in pairs)
    return OperandLayout((0,) * (ndim - len(own)) + own, operand._alignment)


def axes_by_stride(shape: tuple[int, ...], operands: Sequence[OperandLayout]) -> list[int]:
    """The axes longer than 1, from slowest to fastest in the largest operand."""
    largest = max(
        operands, key=lambda x: prod(n for n, step in zip(shape, x.strides, strict=True) if step)
    )
    return sorted(
        (axis for axis in range(len(shape)) if shape[axis] != 1),
        key=lambda axis: -(abs(largest.strides[axis]) or float("inf")),
    )


def packs_align(
    vector: int,
    itemsizes: Sequence[int],
    operands: Sequence[OperandLayout],
    packed: Axis,
    others: Sequence[Axis],
) -> bool:
    """Whether every run along `packed` is one value repeated, or gapless from a pack's start."""
    for i, (itemsize, operand) in enumerate(zip(itemsizes, operands, strict=True)):
        offsets = [operand.alignment, *(axis.strides[i] for axis in others)]
        if packed.strides[i] and (
            packed.strides[i] != itemsize or any(n % (vector * itemsize) for n in offsets)
        ):
            return False
    return True


def accesses(vector: int, operands: Sequence[OperandLayout], packed: Axis) -> tuple[Access, ...]:
    return tuple(
        Access.SCALAR
        if operand.alignment == 0
        else Access.REPEATED
        if vector > 1 and stride == 0
        else Access.PACKED
        for operand, stride in zip(operands, packed.strides, strict=False)
    )


def in_packs(axis: Axis, vector: int) -> Axis:
    return Axis(axis.size // vector, tuple(stride * vector for stride in axis.strides))


def reach(axes: Sequence[Axis]) -> int:
    """A bound on every operand's offsets."""
    columns = zip(*(axis.strides for axis in axes), strict=True)
    return max(
        sum(axis.size * abs(stride) for axis, stride in zip(axes, strides, strict=True))
        for strides in columns
    )
