"""Running totals of an expression along an axis: which kernels take them, and in what pieces."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple, TypeAlias

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.element import scalar
from gpuarray._core.launch import clear, launch
from gpuarray._core.operand_layout import (
    SMALL,
    OperandLayout,
    accesses,
    axes_by_stride,
    in_packs,
    packs_align,
    reach,
)
from gpuarray._kernels.reduction_specs import ColumnScanSpec, Fold, Reducer, ScanSpec
from gpuarray._kernels.specs import THREADS, Expression
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import UINT64, DType
from gpuarray._runtime.prepared import Kernel

Word: TypeAlias = ndarray | int

_TILE_BYTES = 128  # of totals that each thread of a tile holds in registers
_CHAINED_TILE_BYTES = 192  # more, to cover the wait for earlier tiles
_MOST_UNROLL = 16

_NARROW = 4  # neighbouring columns too few for threads that walk them to coalesce
_SECTOR = 32  # bytes
_CACHED = 2**19  # elements few enough that launches matter more than the order of access
_SHORT_WALK = 32  # rows that a thread takes in less time than a launch
_LONGEST_WALK = 4096  # since rounding error grows with the length of a running total
_ENOUGH_BYTES = 1024  # of each row, for each multiprocessor, that keep the bus busy unsplit
_SPLIT_WALKERS = 1024  # for each multiprocessor, once columns are split
_CROWD = 1280  # for each multiprocessor, that keep the bus busy with two loads each


class _Rows(NamedTuple):
    kernel: Kernel
    tiles: int
    board: int  # words
    words: tuple[int, ...]

    def run(self, out: ndarray, slots: Sequence[Word]) -> None:
        if not self.board:
            launch(self.kernel, self.tiles, out, [*slots, out, 0, *self.words])
            return
        board = new_array(out._context, self.board, UINT64)
        clear(board)
        launch(self.kernel, self.tiles, (out, board), [*slots, out, board, *self.words])


class _Columns(NamedTuple):
    kernel: Kernel
    blocks: int
    walkers: int
    words: tuple[int, ...]

    def run(self, out: ndarray, slots: Sequence[Word], carries: Word = 0) -> None:
        launch(self.kernel, self.blocks, out, [*slots, out, carries, *self.words], self.walkers)


class _SplitColumns(NamedTuple):
    """Total each chunk, scan those totals, and walk each chunk again from its carry."""

    totalling: Kernel
    carries: tuple[int, int]  # their shape
    reducer: Reducer
    walk: _Columns

    def run(self, out: ndarray, slots: Sequence[Word]) -> None:
        totals = new_array(out._context, self.carries, self.reducer.accumulator)
        carries = new_array(out._context, self.carries, self.reducer.accumulator)
        words = [*slots, 0, totals, *self.walk.words]
        launch(self.totalling, self.walk.blocks, totals, words, self.walk.walkers)
        scan_into(carries, self.reducer, Expression((totals.dtype,)), [totals], 0)
        self.walk.run(out, slots, carries)


class _Work(NamedTuple):
    reducer: Reducer
    expression: Expression
    output: DType
    operands: tuple[OperandLayout, ...]  # the inputs, then the output
    along: Axis
    others: list[Axis]

    @property
    def itemsizes(self) -> list[int]:
        return [dtype.itemsize for dtype in (*self.expression.inputs, self.output)]

    @property
    def size(self) -> int:
        return self.along.size * prod(axis.size for axis in self.others)

    @property
    def wide(self) -> bool:
        return max(reach([self.along, *self.others]), self.size) >= 2**31

    @property
    def identity(self) -> tuple[int, int]:
        return scalar(self.reducer.identity, self.reducer.accumulator).slot

    def widest_vector(self, context: Context) -> int:
        widest = max(*self.itemsizes, self.reducer.accumulator.itemsize)
        return max(context.capabilities.vector_bytes // widest, 1) if self.size >= SMALL else 1


def scan_into(
    out: ndarray, reducer: Reducer, expression: Expression, inputs: Sequence[ndarray], axis: int
) -> None:
    """The inputs have the shape of `out`, which overlaps none. The fold is TOTAL or ORDERED."""
    if out.size:
        layouts = tuple([(array.strides, array._alignment) for array in (*inputs, out)])
        plan = _plan(out._context, reducer, expression, out.shape, layouts, axis, out.dtype)
        plan.run(out, [word for array in inputs for word in (array, 0)])


@lru_cache(maxsize=2048)
def _plan(
    context: Context,
    reducer: Reducer,
    expression: Expression,
    shape: tuple[int, ...],
    layouts: tuple[tuple[tuple[int, ...], int], ...],
    axis: int,
    output: DType,
) -> _Rows | _Columns | _SplitColumns:
    operands = tuple(OperandLayout(*layout) for layout in layouts)
    order = axes_by_stride(shape, operands)
    axes = [Axis(size, tuple(x.strides[i] for x in operands)) for i, size in enumerate(shape)]
    others = merged((axes[i] for i in order if i != axis), len(operands))
    work = _Work(reducer, expression, output, operands, axes[axis], others)
    if reducer.fold is Fold.ORDERED or context.capabilities.multiprocessors == 1:
        return _plan_columns(context, work, may_split=False)
    width = others[-1].size
    narrow = width <= _NARROW and width * output.itemsize < _SECTOR and shape[axis] > 2 * _NARROW
    if order[-1:] == [axis] or narrow or (work.size <= _CACHED and shape[axis] > _SHORT_WALK):
        return _plan_rows(context, work)
    return _plan_columns(context, work, may_split=True)


def _plan_rows(context: Context, work: _Work) -> _Rows:
    reducer, length = work.reducer, work.along.size
    space = merged([*work.others, work.along], len(work.operands))
    *outer, packed = space
    vector = work.widest_vector(context)
    if (outer and packed.size % vector) or not packs_align(
        vector, work.itemsizes, work.operands, packed, outer
    ):
        vector = 1
    total_bytes = max(reducer.accumulator.itemsize, 4)
    most = _MOST_UNROLL if work.size >= SMALL else 8
    unroll = min(_TILE_BYTES // (vector * total_bytes), most)
    rows = work.size // length
    slack = vector - 1 if length % vector and rows > 1 else 0  # a row may start inside a pack

    chained = length + slack > THREADS * unroll * vector
    if chained:
        unroll = min(_CHAINED_TILE_BYTES // (vector * total_bytes), most)
    tile = THREADS * unroll * vector
    levels = board = 0
    if chained:
        share = ceiling_divide(length + slack, tile)
        tiles = rows * share
        levels = 1
        while context.capabilities.warp_size**levels < share:
            levels += 1
        board = 1 + tiles * levels * total_bytes // 4
    else:
        share = (tile - slack) // length
        tiles = ceiling_divide(rows, share)
    spec = ScanSpec(
        expression=work.expression,
        operation=reducer.operation,
        accumulator=reducer.accumulator,
        output=work.output,
        access=accesses(vector, work.operands[:-1], packed),
        ndim=len(space),
        vector=vector,
        unroll=unroll,
        wide=work.wide,
        skips_nan=reducer.skips_nan,
        chained=chained,
    )
    words = (*work.identity, work.size, length, tiles, share, levels, *space_words(space))
    return _Rows(context.kernel(spec), tiles, board, words)


def _plan_columns(context: Context, work: _Work, may_split: bool) -> _Columns | _SplitColumns:
    reducer, length = work.reducer, work.along.size
    *outer, packed = work.others
    vector = work.widest_vector(context)
    if packed.size % vector or not packs_align(
        vector, work.itemsizes, work.operands, packed, [*outer, work.along]
    ):
        vector = 1
    space = [*outer, in_packs(packed, vector)]
    columns = work.size // length
    chunk = _chunk(context, work, columns, vector) if may_split else length
    chunks = ceiling_divide(length, chunk)
    walkers, unroll = THREADS // 2, 8  # small blocks, so that few still reach every multiprocessor
    if vector == 1 and may_split and work.size >= SMALL:
        # Rows that start anywhere share sectors between warps, which should then keep in step.
        crowded = columns >= context.capabilities.multiprocessors * _CROWD
        walkers, unroll = THREADS, 2 if crowded else 4
    spec = ColumnScanSpec(
        expression=work.expression,
        operation=reducer.operation,
        accumulator=reducer.accumulator,
        output=work.output,
        access=accesses(vector, work.operands[:-1], packed),
        ndim=len(space),
        vector=vector,
        unroll=unroll,
        wide=work.wide,
        skips_nan=reducer.skips_nan,
        ordered=reducer.fold is Fold.ORDERED,
        totals_only=False,
        walkers=walkers,
    )
    words = (
        *(*work.identity, columns // vector, length, chunk, chunks),
        *space_words([work.along]),
        *space_words(space),
    )
    walk = _Columns(
        context.kernel(spec),
        ceiling_divide(columns // vector * chunks, walkers),
        walkers,
        words,
    )
    if chunks == 1:
        return walk
    totalling = context.kernel(spec._replace(totals_only=True))
    return _SplitColumns(totalling, (chunks, columns), reducer._replace(skips_nan=False), walk)


def _chunk(context: Context, work: _Work, columns: int, vector: int) -> int:
    """The rows that one thread walks. Splitting reads the input twice."""
    multiprocessors, length = context.capabilities.multiprocessors, work.along.size
    if columns * max(work.itemsizes) >= multiprocessors * _ENOUGH_BYTES and length <= _LONGEST_WALK:
        return length
    chunks = ceiling_divide(multiprocessors * _SPLIT_WALKERS * vector, columns)
    return min(ceiling_divide(length, chunks * _SHORT_WALK) * _SHORT_WALK, _LONGEST_WALK)
