"""Padding in one launch, for the modes in which each new element is a copy."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.element import Scalar
from gpuarray._core.launch import launch
from gpuarray._kernels.arranging_specs import PAD_AXES, PAD_MODES, PAD_UNROLL, PadSpec
from gpuarray._kernels.specs import THREADS
from gpuarray._runtime.context import Context
from gpuarray._runtime.prepared import Kernel

Widths = tuple[tuple[int, ...], ...]  # of the margins before and after each axis

_LONGEST = 1 << 30  # of an axis, and in runs, for the kernel's 32-bit places


class _Plan(NamedTuple):
    shape: tuple[int, ...]
    order: range
    kernel: Kernel
    blocks: int
    words: tuple[int, ...]


def extended(a: ndarray, widths: Widths, mode: str, constant: Scalar) -> ndarray | None:
    """None if the kernel cannot take the shape."""
    flags = a.flags
    fortran = flags.f_contiguous and not flags.c_contiguous
    plan = _plan(a._context, a.itemsize, a.shape, a.strides, fortran, widths, mode)
    if plan is None:
        return None
    result = new_array(a._context, plan.shape, a.dtype, plan.order)
    launch(plan.kernel, plan.blocks, result, (*constant.slot, a, result, *plan.words))
    return result


@lru_cache(maxsize=256)
def _plan(
    context: Context,
    unit: int,
    inside: tuple[int, ...],
    strides: tuple[int, ...],
    fortran: bool,
    widths: Widths,
    mode: str,
) -> _Plan | None:
    shape = tuple([n + sum(pair) for n, pair in zip(inside, widths, strict=True)])
    if not 0 < len(shape) <= PAD_AXES or 0 in inside or max(shape) >= _LONGEST:
        return None
    order = range(len(shape))[:: -1 if fortran else 1]
    row = shape[order[-1]]
    lane_bits = (
        min(ceiling_divide(row, PAD_UNROLL), context.capabilities.warp_size) - 1
    ).bit_length()
    in_row = ceiling_divide(row, PAD_UNROLL << lane_bits)
    runs = prod(shape) // row * in_row
    if runs >= _LONGEST:
        return None
    words = [PAD_MODES.index(mode), runs, in_row, lane_bits, len(shape)]
    for axis in reversed(order):
        words += (shape[axis], widths[axis][0], inside[axis], strides[axis])
    words += (0, 0, 0, 0) * (PAD_AXES - len(shape))
    blocks = ceiling_divide(runs << lane_bits, THREADS)
    return _Plan(shape, order, context.kernel(PadSpec(unit)), blocks, tuple(words))
