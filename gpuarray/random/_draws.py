"""Launching the kernels. Each call takes fresh blocks from a Philox."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from gpuarray._core.array import may_overlap, ndarray, new_array
from gpuarray._core.axes import Axis, merged, space_words
from gpuarray._core.bounds import note_range
from gpuarray._core.launch import launch
from gpuarray._kernels.random_specs import (
    PARAMETERS,
    Fill,
    FillSpec,
    PermuteSpec,
    Sampler,
    SampleSpec,
)
from gpuarray._kernels.specs import THREADS
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import INT64, DType
from gpuarray._runtime.prepared import Kernel
from gpuarray.random._parameters import on_device
from gpuarray.random._philox import Philox, signed

_BLOCKS_PER_MULTIPROCESSOR = 128  # beyond these, threads loop and share the cost of starting
_pack_floats, _unpack_bits = struct.Struct("2d").pack, struct.Struct("2q").unpack


def _blocks_for(context: Context, threads: int) -> int:
    most = context.capabilities.multiprocessors * _BLOCKS_PER_MULTIPROCESSOR
    return min(-(-threads // THREADS), most)


@lru_cache(maxsize=1024)
def _plan_fill(
    context: Context, kind: Fill, word: int, itemsize: int, count: int
) -> tuple[Kernel, int, int]:
    """The kernel, its blocks of threads, and the blocks of bits that it takes."""
    output = np.dtype(f"{'u' if kind is Fill.INTEGERS else 'f'}{itemsize}")
    taken = -(-count * word // 16)
    kernel = context.kernel(FillSpec(kind, np.dtype(f"u{word}"), output))
    return kernel, _blocks_for(context, taken), taken


def _fill(bits: Philox, out: ndarray, kind: Fill, word: int, terms: Sequence[int]) -> ndarray:
    if count := out.size:
        kernel, blocks, taken = _plan_fill(out._context, kind, word, out.itemsize, count)
        launch(kernel, blocks, out, (*bits._reserve(taken), out, count, *terms))
    return out


def fill_floats(
    bits: Philox, out: ndarray, kind: Fill, shift: float = 0.0, scale: float = 1.0
) -> ndarray:
    """`out` is gapless, and is filled in the order of its memory. Only float64 can be scaled."""
    return _fill(bits, out, kind, out.itemsize, (*_unpack_bits(_pack_floats(shift, scale)), 0))


def fill_integers(bits: Philox, out: ndarray, low: int, span: int) -> ndarray:
    """Each of the `span` integers from `low` up is equally likely."""
    # A warp repeats until all of its words pass, so short words serve only if nearly all do.
    word = 4 if out.itemsize < 8 and 2**32 % span < 2**22 else 8
    terms = signed(low), signed(span), signed((1 << 8 * word) % span)
    _fill(bits, out, Fill.INTEGERS, word, terms)
    return note_range(out, low, low + span - 1)


def sample(bits: Philox, out: ndarray, sampler: Sampler, parameters: Sequence[Any]) -> ndarray:
    """`out` is C-contiguous. Each parameter is a number, or an array that broadcasts to it."""
    slots: list[int | ndarray] = [0] * (2 * PARAMETERS)
    layouts: list[Any] = [((), ())] * PARAMETERS
    for i, value in enumerate(parameters):
        if type(value) is float:
            slots[2 * i + 1] = _unpack_bits(_pack_floats(value, 0))[0]
        elif type(value) is int:
            slots[2 * i + 1] = signed(value)
        else:
            array = on_device(value, out._context)
            slots[2 * i] = array = array.copy() if may_overlap(array, out) else array
            layouts[i] = array.shape, array.strides
    if count := out.size:
        kernel, space = _plan_sample(out._context, sampler, out.dtype, out.shape, *layouts)
        words = (*bits._reserve(count), out, count, *slots, *space)
        launch(kernel, _blocks_for(out._context, count), out, words)
    return out


@lru_cache(maxsize=1024)
def _plan_sample(
    context: Context,
    sampler: Sampler,
    dtype: DType,
    shape: tuple[int, ...],
    *layouts: tuple[tuple[int, ...], tuple[int, ...]],
) -> tuple[Kernel, list[int]]:
    columns = [
        [0] * (len(shape) - len(sizes))
        + [stride if size > 1 else 0 for size, stride in zip(sizes, strides, strict=True)]
        for sizes, strides in layouts
    ]
    axes = merged(map(Axis, shape, zip(*columns, strict=True)), PARAMETERS)
    return context.kernel(SampleSpec(sampler, dtype, len(axes))), space_words(axes)


def permutations(bits: Philox, context: Context, shape: tuple[int, ...], length: int) -> ndarray:
    """Along the last axis, the start of a permutation of `length`, another for each row."""
    out = new_array(context, shape, INT64)
    if total := out.size:
        low_bits = max((length - 1).bit_length() // 2, 1)
        radix = max(-(-length >> low_bits), 2)
        # A round leaves two values related with a chance of 2**-low_bits, so short ones need more.
        rounds = 2 * (-(-32 // low_bits) + 3)
        place = bits._reserve(total // shape[-1] * max(radix, 1 << low_bits))
        words = (*place, out, total, shape[-1], length, radix, low_bits, rounds)
        launch(context.kernel(PermuteSpec()), _blocks_for(context, total), out, words)
    return note_range(out, 0, length - 1, total == shape[-1])
