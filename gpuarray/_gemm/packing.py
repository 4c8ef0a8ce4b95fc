"""Laying out an 8-bit operand for matrix units, by the kernel that also scales and rounds it."""

from collections.abc import Callable
from math import prod

from gpuarray._core.array import ndarray
from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.launch import launch
from gpuarray._gemm.problem import Operand
from gpuarray._kernels.specs import PACK_RUN, PACK_SPAN, THREADS, PackSpec


def padded(size: int, multiple: int = PACK_RUN) -> int:
    return ceiling_divide(size, multiple) * multiple


def loads_whole(operand: Operand, axis: int) -> bool:
    """Whether it is contiguous along `axis`, and every such line starts on a 16-byte boundary."""
    others = operand.byte_strides
    contiguous = others.pop(axis) == operand.dtype.itemsize
    return contiguous and operand.aligned and all(stride % 16 == 0 for stride in others)


def batch_axes(operand: Operand) -> list[Axis]:
    return merged(map(Axis, operand.shape[:-2], zip(operand.byte_strides)), 1)


def packer(source: Operand, layout: Operand) -> Callable[[ndarray, ndarray, ndarray | None], None]:
    """Gives `pack(target, operand, multiplier)`. `layout` is dense, and may be the larger."""
    axes, down = batch_axes(source), source.by_columns
    batches = prod(axis.size for axis in axes)
    aligned = loads_whole(source, -2 if down else -1)
    rows = 16 // source.dtype.itemsize if down and aligned else 1
    spec = PackSpec(source.dtype, layout.dtype, len(axes), down, rows, aligned)
    span = PACK_SPAN if down else 1
    threads = padded(ceiling_divide(layout.shape[-2], rows), span) * (layout.shape[-1] // PACK_RUN)
    words = (*source.shape[-2:], *layout.shape[-2:], threads, batches, *source.byte_strides[-2:])
    words += tuple(space_words(axes))
    blocks = ceiling_divide(batches * threads, THREADS)

    def pack(target: ndarray, operand: ndarray, multiplier: ndarray | None) -> None:
        addresses = (operand, 0 if multiplier is None else multiplier, target)
        launch(target._context.kernel(spec), blocks, target, (*addresses, *words))

    return pack
