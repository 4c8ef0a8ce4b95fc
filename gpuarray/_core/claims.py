"""Letting the last of several values for one element win.

Each pick raises the entry for its element's key to its own position, so the last one stands
whatever order threads run in.
"""

from functools import lru_cache
from typing import NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import Axis, ceiling_divide, merged
from gpuarray._core.bounds import note_range, worth_searching_for_repeats
from gpuarray._core.counting import measure
from gpuarray._core.launch import clear, launch
from gpuarray._core.picks import Geometry, Picks, Route, Shape, extent_words, survey_walk
from gpuarray._kernels.indexing_specs import WALK_UNROLL, Mode, Survey, SweepSpec
from gpuarray._kernels.specs import THREADS
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import BOOL, INT32, INT64, DType

_SCRATCH = 32  # bytes for each pick that a table may take
_WORTH_MARKING = 2**15  # picks; with fewer, the launch and the wait cost more than they save
_FEW_KEYS = 2**23


class _Table(NamedTuple):
    entry: DType
    capacity: int  # pairs in a hashed table; 0 for one with an entry for every key


def _table_for(geometry: Geometry, mode: Mode) -> _Table:
    entry = INT64 if survey_walk(geometry, mode)[0].wide else INT32
    dense = geometry.span * entry.itemsize <= _SCRATCH * geometry.count
    return _Table(entry, 0 if dense else 2 * geometry.count)


def _scratch(picks: Picks, length: int, dtype: DType) -> tuple[ndarray, ndarray]:
    """Zeros, and flags, which are cleared with them."""
    memory = new_array(picks.array._context, length + 2, dtype)
    clear(memory)
    return memory, memory._view((2,), (4,), length * dtype.itemsize, INT32)


class Claims:
    """Making them checks the indices."""

    def __init__(self, picks: Picks) -> None:
        self._picks = picks
        entry, self._capacity = _table_for(picks.geometry, picks.mode)
        self._table, flags = _scratch(picks, 2 * self._capacity or picks.geometry.span, entry)
        picks.survey(Survey.CLAIM, self._table, self._capacity, flags=flags)
        if not picks.checked:
            picks.settle(flags)

    def winners(self) -> ndarray:
        """A mask of the picks that no later one repeats."""
        kept = new_array(self._table._context, self._picks.geometry.count, BOOL)
        self._picks.survey(Survey.JUDGE, self._table, self._capacity, kept)
        return kept

    def sweep(self, values: ndarray, strides: Shape) -> None:
        """Assign, where each pick is one element. `strides` are the values' over the picks."""
        picks, array = self._picks, self._picks.array
        route = _plan_sweep(array._context, picks.geometry, picks.mode, array.itemsize, strides)
        launch(route.kernel, route.blocks, array, [array, values, self._table, *route.words])


def is_seen_unique(picks: Picks) -> bool:
    """Look for repeats with a bit for each key: where that is much cheaper than hashing, or to
    remember the answer for an index array that is being used again.
    """
    count, span, index = picks.geometry.count, picks.geometry.span, picks.indices[0]
    if picks.array._context.queue().recorder is not None:
        return False  # the answer would be built into the graph
    if not count <= span <= max(8 * _SCRATCH * count, _FEW_KEYS):
        return False
    reused = len(picks.indices) == 1 and index.size == count and worth_searching_for_repeats(index)
    if not reused and (picks.checked or count < _WORTH_MARKING or span <= _SCRATCH // 4 * count):
        return False
    bits, flags = _scratch(picks, span // 32 + 1, INT32)
    picks.survey(Survey.MARK, bits, flags=flags)
    if picks.settle(flags):
        return False
    # Only where the index alone decides the element do different elements mean different values.
    if reused and not any(picks.geometry.strides[picks.geometry.picked]):
        note_range(index, *measure(index), distinct=True)
    return True


@lru_cache(maxsize=1024)
def _plan_sweep(
    context: Context, geometry: Geometry, mode: Mode, item: int, strides: Shape
) -> Route:
    entry, capacity = _table_for(geometry, mode)
    space = merged(map(Axis, geometry.shape, zip(strides, strict=True)), 1)
    reach = sum(size * abs(stride) for size, (stride,) in space)
    spec = SweepSpec(item, entry, capacity > 0, len(space), entry == INT64 or reach >= 2**31)
    entries = capacity or geometry.span
    words = (entries, geometry.origin, geometry.unit, *extent_words(space))
    return Route(context.kernel(spec), ceiling_divide(entries, THREADS * WALK_UNROLL), words)
