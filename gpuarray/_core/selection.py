"""Finding the values of a few ranks in contiguous rows, and partitioning rows, without a sort."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.launch import clear, launch
from gpuarray._kernels.sorting_specs import MOST_TARGETS, Ordering, PartitionSpec, SelectSpec
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import INT64, UINT8, UINT64, DType

_SHORTEST, _LONGEST = 1024, 2**31 - 1  # shorter rows share a block in a sort
_LONGEST_FOR_A_BLOCK = 2**15  # while some multiprocessors have none
_CHUNK_STEP = 2**13
_BLOCKS_PER_MULTIPROCESSOR = 4


class _Split(NamedTuple):
    chunk: int
    chunks: int


def selection_pays(dtype: DType, length: int, ranks: int = 1) -> bool:
    """Bytes are sorted in one pass."""
    served = dtype.itemsize > 1 and dtype.kind != "c" and 0 < ranks <= MOST_TARGETS
    return served and _SHORTEST <= length <= _LONGEST


def ranked_values(rows: ndarray, lower: Sequence[int], upper: Sequence[int]) -> ndarray:
    """The sorted rows' columns `lower`, then `upper`, which are the same ones or the next.

    A row that has a NaN gives only NaN.
    """
    values = new_array(rows._context, (2, len(rows), len(lower)), rows.dtype)
    if values.size:
        targets = [int(a) | int(b - a) << 32 for a, b in zip(lower, upper, strict=True)]
        _select(rows, values, targets, quantiles=True)
    return values


def partitioned_rows(source: ndarray, rank: int, *, indexed: bool) -> ndarray:
    """The values, or their indices, with each side of `rank` in its first order."""
    context, length = source._context, source.shape[-1]
    rows = source.size // length
    value, flip = Ordering.of(source.dtype, False)
    kernel, _ = context.kernels_for(PartitionSpec(value), SelectSpec(value, False))
    cuts = new_array(context, (rows, 3), UINT64)
    _select(source, cuts, [rank], quantiles=False)

    split = _split(context, rows, length)
    blocks, sizes = rows * split.chunks, (flip, rows, length, *split)
    tallies: ndarray | int = 0
    if split.chunks > 1:
        tallies = new_array(context, blocks, UINT64)
        launch(kernel, blocks, tallies, (source, 0, 0, cuts, tallies, *sizes))
    result = new_array(context, source.shape, INT64 if indexed else source.dtype)
    outputs = (0, result) if indexed else (result, 0)
    launch(kernel, blocks, result, (source, *outputs, cuts, tallies, *sizes))
    return result


def _select(source: ndarray, result: ndarray, targets: list[int], *, quantiles: bool) -> None:
    context, length, count = source._context, source.shape[-1], len(targets)
    rows = source.size // length
    value, flip = Ordering.of(source.dtype, False)
    spec, split = SelectSpec(value, quantiles), _split(context, rows * count, length)
    kernel, blocks = context.kernel(spec), rows * count * split.chunks
    outputs = (result, 0) if quantiles else (0, result)
    sizes = (flip, rows, length, *split, count, *targets, *[0] * (MOST_TARGETS - count))
    if split.chunks == 1:
        launch(kernel, blocks, result, (source, *outputs, 0, *sizes))
        return
    progress = new_array(context, rows * count * spec.progress_bytes, UINT8)
    clear(progress)
    for _ in range(spec.launches):
        launch(kernel, blocks, (result, progress), (source, *outputs, progress, *sizes))


@lru_cache(maxsize=1024)
def _split(context: Context, jobs: int, length: int) -> _Split:
    """A few long rows are cut into as many chunks as run at once."""
    multiprocessors = context.capabilities.multiprocessors
    if multiprocessors == 1 or length <= _LONGEST_FOR_A_BLOCK:
        return _Split(length, 1)
    most = max(multiprocessors * _BLOCKS_PER_MULTIPROCESSOR // jobs, 1)
    chunk = ceiling_divide(length, most * _CHUNK_STEP) * _CHUNK_STEP
    return _Split(chunk, ceiling_divide(length, chunk))
