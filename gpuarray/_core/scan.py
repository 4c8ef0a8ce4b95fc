"""Running totals of an expression along an axis: which kernels take them, and in what pieces."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple, TypeAlias

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.element import scalar
from gpuarray._core.fused_reduction import lies_across, substituted
from gpuarray._core.fusion import Fused, consume
from gpuarray._core.launch import clear, launch
from gpuarray._core.operand_layout import (
    SMALL,
    OperandLayout,
    accesses,
    axes_by_stride,
    in_packs,
    layout_of,
    packs_align,
    reach,
)
from gpuarray._kernels.effort import effort_of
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

# A tile holds all of its inputs in registers, and has two copies of the expression for each term.
_FUSED_ARRAYS = 3
_FUSED_TOTALS = 2  # the bytes of those that are not broadcast, counted in totals
_FUSED_EFFORT = 6  # for each byte of a total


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
        scan_into(carries, self.reducer, Expression((totals.dtype,)), totals, 0)
        self.walk.run(out, slots, carries)


class _Work(NamedTuple):
    reducer: Reducer
    expression: Expression
    output: DType
    operands: tuple[OperandLayout, ...]  # the inputs, then the output
    along: Axis
    others: list[Axis]
    is_fastest: bool  # the axis `along` is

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

    @property
    def rows(self) -> list[Axis]:
        return merged([*self.others, self.along], len(self.operands))

    def packs_along_rows(self, vector: int) -> bool:
        *outer, packed = self.rows
        return not (outer and packed.size % vector) and self._aligns(vector, packed, outer)

    def packs_across_columns(self, vector: int) -> bool:
        *outer, packed = self.others
        return packed.size % vector == 0 and self._aligns(vector, packed, [*outer, self.along])

    def _aligns(self, vector: int, packed: Axis, others: list[Axis]) -> bool:
        return vector == 1 or (
            vector * max(self.itemsizes) <= 16
            and packs_align(vector, self.itemsizes, self.operands, packed, others)
        )


_Plan: TypeAlias = _Rows | _Columns | _SplitColumns


def scan_into(
    out: ndarray, reducer: Reducer, expression: Expression, source: ndarray, axis: int
) -> None:
    """`source` has the shape of `out`, which it does not overlap. The fold is TOTAL or ORDERED."""
    if out.size:
        plan = _plan(_describe(out, reducer, expression, source, axis))
        plan.run(out, (source, 0))


def scan_chain_into(
    out: ndarray, reducer: Reducer, expression: Expression, source: ndarray, axis: int
) -> bool:
    """The same bits in a new `out`, with no temporary. False if `source` had better be stored."""

    def start(fused: Fused) -> bool | None:
        layouts = tuple([layout_of(x, out.ndim) for x in fused.inputs])
        scan = _describe(out, reducer, expression, source, axis)
        plan = _plan_chain(scan, fused.expression, layouts) if fused.hot else None
        if plan is None:
            return None
        slots = [(x, 0) if isinstance(x, ndarray) else x.slot for x in fused.inputs]
        plan.run(out, [word for slot in slots for word in slot])
        fused.report("scan")
        return True

    return source._is_pending and bool(consume(source, start))


class _Scan(NamedTuple):
    context: Context
    reducer: Reducer
    expression: Expression
    shape: tuple[int, ...]
    layouts: tuple[tuple[tuple[int, ...], int], ...]  # of the source and the output
    axis: int
    output: DType

    def work(self, expression: Expression, inputs: Sequence[OperandLayout]) -> _Work:
        """For these inputs, in the order of the stored source."""
        stored = [OperandLayout(*layout) for layout in self.layouts]
        operands = (*inputs, stored[-1])
        axes = [Axis(n, tuple(x.strides[i] for x in operands)) for i, n in enumerate(self.shape)]
        order = axes_by_stride(self.shape, stored)
        others = merged((axes[i] for i in order if i != self.axis), len(operands))
        is_fastest = order[-1:] == [self.axis]
        return _Work(
            self.reducer, expression, self.output, operands, axes[self.axis], others, is_fastest
        )

    @property
    def stored(self) -> _Work:
        return self.work(self.expression, [OperandLayout(*self.layouts[0])])


def _describe(
    out: ndarray, reducer: Reducer, expression: Expression, source: ndarray, axis: int
) -> _Scan:
    layouts = ((source.strides, source._alignment), (out.strides, out._alignment))
    return _Scan(out._context, reducer, expression, out.shape, layouts, axis, out.dtype)


@lru_cache(maxsize=2048)
def _plan(scan: _Scan) -> _Plan:
    plan = _plan_like(scan.context, scan.stored, scan.stored)
    assert plan is not None
    return plan


@lru_cache(maxsize=512)
def _plan_chain(scan: _Scan, chain: Expression, inputs: tuple[OperandLayout, ...]) -> _Plan | None:
    arrays = [(dtype, x) for dtype, x in zip(chain.inputs, inputs, strict=True) if x.alignment]
    stored, total = scan.stored, max(scan.reducer.accumulator.itemsize, 4)
    source = OperandLayout(*scan.layouts[0])
    fastest = (axes_by_stride(scan.shape, [source]) or [0])[-1]
    if (
        len(arrays) > _FUSED_ARRAYS
        or sum(dtype.itemsize for dtype, x in arrays if x.strides[fastest]) > _FUSED_TOTALS * total
        or effort_of(chain) > _FUSED_EFFORT * total
        or lies_across(scan.shape, inputs, [source])
    ):
        return None
    work = scan.work(substituted(scan.expression, (0,), chain), inputs)
    return _plan_like(scan.context, work, stored)


def _plan_like(context: Context, work: _Work, model: _Work) -> _Plan | None:
    """In the pieces that suit `model`, so that totals round alike. None if packs do not fit."""
    if work.reducer.fold is Fold.ORDERED or context.capabilities.multiprocessors == 1:
        return _plan_columns(context, work, model, may_split=False)
    width, length = model.others[-1].size, work.along.size
    narrow = width <= _NARROW and width * work.output.itemsize < _SECTOR and length > 2 * _NARROW
    if work.is_fastest or narrow or (work.size <= _CACHED and length > _SHORT_WALK):
        return _plan_rows(context, work, model)
    return _plan_columns(context, work, model, may_split=True)


def _plan_rows(context: Context, work: _Work, model: _Work) -> _Rows | None:
    reducer, length, space = work.reducer, work.along.size, work.rows
    vector = model.widest_vector(context)
    vector = vector if model.packs_along_rows(vector) else 1
    if not work.packs_along_rows(vector):
        return None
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
        access=accesses(vector, work.operands[:-1], space[-1]),
        ndim=len(space),
        vector=vector,
        unroll=unroll,
        wide=work.wide,
        skips_nan=reducer.skips_nan,
        chained=chained,
    )
    words = (*work.identity, work.size, length, tiles, share, levels, *space_words(space))
    return _Rows(context.kernel(spec), tiles, board, words)


def _plan_columns(
    context: Context, work: _Work, model: _Work, may_split: bool
) -> _Columns | _SplitColumns | None:
    reducer, length = work.reducer, work.along.size
    *outer, packed = work.others
    vector = model.widest_vector(context)
    vector = vector if model.packs_across_columns(vector) else 1
    if not work.packs_across_columns(vector):
        return None
    space = [*outer, in_packs(packed, vector)]
    columns = work.size // length
    chunk = _chunk(context, model, columns, vector) if may_split else length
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
