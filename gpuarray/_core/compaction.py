"""The elements that a mask selects: where they are, and copying them out or in."""

from functools import lru_cache

from gpuarray._core.array import may_overlap, ndarray, new_array
from gpuarray._core.axes import Axis, ceiling_divide, merged
from gpuarray._core.bounds import known_tally, note_range, note_subset, note_tally
from gpuarray._core.elementwise import copy_into
from gpuarray._core.launch import launch
from gpuarray._core.picks import Shape, extent_words
from gpuarray._core.transfer import download
from gpuarray._kernels.indexing_specs import COMPACT_TILE, Compact, CompactSpec, TallySpec
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import BOOL, INT64
from gpuarray._runtime.prepared import Kernel

_CHUNKS_PER_MULTIPROCESSOR = 16  # each block adds up the tallies before its own, so not many more
_TALLY = TallySpec()


class Selection:
    """The nonzero elements of `mask` in C's order. The first for a mask waits for their `count`.

    `target` is an array that will be written while the selection is in use.
    """

    def __init__(self, mask: ndarray, target: ndarray | None = None) -> None:
        context, size = mask._context, mask.size
        self.shape, self.count = mask.shape, 0
        if size == 0:
            self._mask = mask
            return
        usable = mask.dtype == BOOL and mask._alignment == 16 and mask.flags.c_contiguous
        if not usable or (target is not None and may_overlap(mask, target)):
            mask, given = new_array(context, self.shape, BOOL), mask
            copy_into(mask, given)
        multiprocessors = context.capabilities.multiprocessors
        most = 1 if multiprocessors == 1 else multiprocessors * _CHUNKS_PER_MULTIPROCESSOR
        chunk = ceiling_divide(size, most * COMPACT_TILE) * COMPACT_TILE
        self._mask, self._chunks = mask, ceiling_divide(size, chunk)
        if (tally := known_tally(mask)) is None:
            tallies = new_array(context, self._chunks, INT64)
            launch(context.kernel(_TALLY), self._chunks, tallies, (mask, tallies, size, chunk))
            tally = tallies, int(download(tallies).sum())
            note_tally(mask, tally)
        tallies, self.count = tally
        self._words: list[ndarray | int] = [mask, tallies, size, chunk]

    def coordinates(self, shape: Shape) -> ndarray:
        """A row for each axis of `shape`, which has the mask's size."""
        result = new_array(self._mask._context, (len(shape), self.count), INT64)
        self._list(result, shape)
        return note_range(result, 0, max(shape) - 1)

    def positions(self) -> ndarray:
        result = new_array(self._mask._context, self.count, INT64)
        self._list(result, (self._mask.size,))
        return note_range(result, 0, self._mask.size - 1, distinct=True)

    def extract(self, array: ndarray) -> ndarray:
        """`array` has the mask's size."""
        result = new_array(array._context, self.count, array.dtype)
        self._move(Compact.EXTRACT, array, result, array.itemsize)
        note_subset(result, array)
        return result

    def expand(self, array: ndarray, values: ndarray) -> None:
        """`values` have the array's type and one axis, with an element for each selected one."""
        if may_overlap(values, array):
            values = values.copy()
        self._move(Compact.EXPAND, array, values, values.strides[0])

    def _list(self, result: ndarray, shape: Shape) -> None:
        if result.size:
            kernel, words = _plan(result._context, Compact.POSITIONS, 8, shape, None)
            everything = [*self._words, 0, result, 8, 8 * self.count, *words]
            launch(kernel, self._chunks, result, everything)

    def _move(self, action: Compact, array: ndarray, dense: ndarray, stride: int) -> None:
        if self.count:
            kernel, words = _plan(
                array._context, action, array.itemsize, array.shape, array.strides
            )
            written = dense if action is Compact.EXTRACT else array
            launch(kernel, self._chunks, written, [*self._words, array, dense, stride, 0, *words])


@lru_cache(maxsize=1024)
def _plan(
    context: Context, action: Compact, item: int, shape: Shape, strides: Shape | None
) -> tuple[Kernel, list[int]]:
    if strides is None:
        space = [Axis(size, (0,)) for size in shape]
    else:
        space = merged(map(Axis, shape, zip(strides, strict=True)), 1)
    count, reach = 1, 0
    for size, (stride,) in space:
        count, reach = count * size, reach + size * abs(stride)
    spec = CompactSpec(action, item, len(space), max(count, reach) >= 2**31)
    return context.kernel(spec), extent_words(space)
