"""Counting samples into bins, and finding the range of integers."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.bounds import note_range
from gpuarray._core.launch import clear, launch
from gpuarray._core.transfer import download
from gpuarray._kernels.indexing_specs import (
    COUNT_UNROLL,
    PRIVATE_BYTES,
    Binning,
    CountSpec,
    ExtremesSpec,
)
from gpuarray._kernels.specs import THREADS
from gpuarray._runtime.dtypes import EXACT, FLOAT64, INT64, UINT64

_BLOCKS_PER_MULTIPROCESSOR = 4  # each ends by adding all its bins to the totals
_MOST_COPIES = 32


class Dimension(NamedTuple):
    samples: ndarray  # with one axis
    bins: int
    edges: ndarray | None = None  # contiguous


def count(dimensions: Sequence[Dimension], binning: Binning, weights: ndarray | None) -> ndarray:
    """The total in each bin: float64 if the weights are floating, else int64.

    All samples have one type and length, and all edges one type.
    """
    samples, _, edges = dimensions[0]
    context, length = samples._context, samples.size
    shape = [dimension.bins for dimension in dimensions]
    total = INT64 if weights is None or weights.dtype in EXACT else FLOAT64
    totals = new_array(context, shape, total)
    clear(totals)
    if length == 0 or totals.size == 0:
        return totals

    bins = prod(shape)
    copies = min(PRIVATE_BYTES // (4 if weights is None else 8) // bins, _MOST_COPIES)
    blocks = ceiling_divide(length, THREADS * COUNT_UNROLL)
    if copies:
        resident = context.capabilities.multiprocessors * _BLOCKS_PER_MULTIPROCESSOR
        # A block's own counts have 32 bits.
        blocks = max(min(blocks, resident, length // bins), ceiling_divide(length, 2**31))
    spec = CountSpec(
        sample=samples.dtype,
        edge=INT64 if edges is None else edges.dtype,
        binning=binning,
        dimensions=len(dimensions),
        weight=total if weights is None else weights.dtype,
        weighted=weights is not None,
        total=total,
        privatized=copies > 0,
    )
    words: list[ndarray | int] = [totals]
    words += (0, 0) if weights is None else (weights, weights.strides[0])
    words += (length, bins, max(copies.bit_length() - 1, 0))
    for samples, own, edges in dimensions:
        words += (samples, samples.strides[0], 0 if edges is None else edges, own)
    launch(context.kernel(spec), blocks, totals, words)
    return totals


def measure(integers: ndarray) -> tuple[int, int]:
    """Wait for the least and the greatest, and note them. The array has one axis, or no gaps."""
    context, length = integers._context, integers.size
    extremes = new_array(context, 2, UINT64)
    clear(extremes)
    most = context.capabilities.multiprocessors * 2 * _BLOCKS_PER_MULTIPROCESSOR
    blocks = min(ceiling_divide(length, THREADS * COUNT_UNROLL), most)
    stride = integers.strides[0] if integers.ndim == 1 else integers.itemsize
    kernel = context.kernel(ExtremesSpec(integers.dtype))
    launch(kernel, blocks, extremes, (integers, extremes, stride, length))
    not_least, greatest = download(extremes).tolist()
    bias = 2**63 if integers.dtype.kind == "i" else 0
    low, high = 2**64 - 1 - not_least - bias, greatest - bias
    note_range(integers, low, high)
    return low, high
