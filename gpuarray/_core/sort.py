"""Sorting the rows of a contiguous array: in one block if they fit, and else by radix."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.launch import clear, launch
from gpuarray._kernels.sorting_specs import (
    DIGITS,
    PROGRESS_BYTES,
    CountDigitsSpec,
    Ordering,
    RadixPassSpec,
    SortRowsSpec,
)
from gpuarray._kernels.specs import THREADS
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import UINT8, UINT64, DType
from gpuarray._runtime.prepared import Kernel

_UINT32: DType = np.dtype(np.uint32)
_FEW_ITEMS, _MANY_ITEMS = 9, 17
_COUNTING_BLOCKS_PER_MULTIPROCESSOR = 8
_COUNTING_STEP = 16 * THREADS
_LONGEST_CHUNK = 2**30  # a block counts in 32 bits
_NARROW_COUNTS, _NARROW_POSITIONS = 2**29, 2**32  # the longest rows that 32 bits serve


class _Tile(NamedTuple):
    block: int
    items: int
    resident: int
    look: int


# By the bytes of a value and of its index. Larger tiles were faster, up to the 48 KB of a block.
_TILES = {
    (1, 0): _Tile(256, 32, 3, 2),
    (2, 0): _Tile(256, 32, 3, 2),
    (4, 0): _Tile(256, 32, 3, 2),
    (8, 0): _Tile(256, 18, 3, 2),
    (1, 4): _Tile(256, 24, 3, 2),
    (2, 4): _Tile(256, 24, 3, 2),
    (4, 4): _Tile(256, 18, 3, 2),
    (8, 4): _Tile(256, 12, 3, 2),
}
_TILE_FOR_WIDE_POSITIONS = _Tile(256, 8, 4, 2)


class _Launch(NamedTuple):
    kernel: Kernel
    blocks: int
    words: tuple[int, ...]  # those after the addresses


class _ByRadix(NamedTuple):
    counting: _Launch
    kernel: Kernel
    blocks: int
    threads: int
    flip: int
    sizes: tuple[int, ...]
    workspace: int  # bytes
    position: DType


def sort_rows(
    source: ndarray, values: ndarray | None, indices: ndarray | None, descending: bool
) -> None:
    """Fill `values`, the int64 `indices` or both. All are C-contiguous, apart and of one shape."""
    if not source.size:
        return
    length = source.shape[-1]
    rows = source.size // length
    plan = _plan(source._context, source.dtype, rows, length, indices is not None, descending)
    if isinstance(plan, _ByRadix):
        _sort_by_radix(plan, source, values, indices)
        return
    written = tuple([array for array in (values, indices) if array is not None])
    targets = (0 if values is None else values, 0 if indices is None else indices)
    launch(plan.kernel, plan.blocks, written, (source, *targets, *plan.words))


def _sort_by_radix(
    plan: _ByRadix, source: ndarray, values: ndarray | None, indices: ndarray | None
) -> None:
    context, size, places = source._context, source.size, source.itemsize
    workspace = new_array(context, plan.workspace, UINT8)
    clear(workspace)
    counting = plan.counting
    launch(counting.kernel, counting.blocks, workspace, (source, workspace, *counting.words))

    def scratch(dtype: DType, passes: int) -> ndarray | int:
        """A buffer that only a sort of so many passes would use."""
        return new_array(context, size, dtype) if places >= passes else 0

    buffers = (
        scratch(source.dtype, 3) if values is None else values,
        scratch(source.dtype, 2),
        *((0, 0) if indices is None else (indices, scratch(plan.position, 2))),
        workspace,
    )
    written = tuple([array for array in buffers if isinstance(array, ndarray)])
    for place in range(places):
        words = (source, *buffers, place, plan.flip, values is not None, *plan.sizes)
        launch(plan.kernel, plan.blocks, written, words, plan.threads)


@lru_cache(maxsize=1024)
def _plan(
    context: Context, dtype: DType, rows: int, length: int, indexed: bool, descending: bool
) -> _Launch | _ByRadix:
    ordering = Ordering.of(dtype, descending)
    if length > THREADS * _MANY_ITEMS and context.capabilities.multiprocessors > 1:
        return _plan_radix(context, ordering, rows, length, indexed)
    items = _FEW_ITEMS if length <= _FEW_ITEMS else _MANY_ITEMS
    spec = SortRowsSpec(ordering.value, items, resident=3 if dtype.itemsize == 8 else 4)
    blocks = ceiling_divide(rows, THREADS // ceiling_divide(length, items) or 1)
    return _Launch(context.kernel(spec), blocks, (ordering.flip, rows, length))


def _plan_radix(
    context: Context, ordering: Ordering, rows: int, length: int, indexed: bool
) -> _ByRadix:
    value, flip = ordering
    counter = _UINT32 if length <= _NARROW_COUNTS else UINT64
    position = _UINT32 if length <= _NARROW_POSITIONS or not indexed else UINT64
    tile = _TILES.get((value.itemsize, position.itemsize * indexed), _TILE_FOR_WIDE_POSITIONS)
    tiles = ceiling_divide(length, tile.block * tile.items)

    to_fill = context.capabilities.multiprocessors * _COUNTING_BLOCKS_PER_MULTIPROCESSOR
    steps = ceiling_divide(length, ceiling_divide(to_fill, rows) * _COUNTING_STEP)
    chunk = min(steps * _COUNTING_STEP, _LONGEST_CHUNK)
    chunks = ceiling_divide(length, chunk)
    counting, moving = context.kernels_for(
        CountDigitsSpec(value, counter), RadixPassSpec(value, counter, position, indexed, *tile)
    )
    return _ByRadix(
        counting=_Launch(counting, rows * chunks, (flip, rows, length, chunk, chunks)),
        kernel=moving,
        blocks=min(rows * tiles, context.capabilities.multiprocessors * tile.resident),
        threads=tile.block,
        flip=flip,
        sizes=(rows, length, tiles),
        workspace=PROGRESS_BYTES + rows * (value.itemsize + tiles) * DIGITS * counter.itemsize,
        position=position,
    )
