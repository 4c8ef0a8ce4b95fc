"""Reducing an expression over some axes: the kernel that takes its inputs in a given order."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from gpuarray._core.array import ndarray
from gpuarray._core.axes import Axis, ceiling_divide, space_words
from gpuarray._core.element import scalar
from gpuarray._core.operand_layout import OperandLayout, reach
from gpuarray._core.reduction_launch import Plan
from gpuarray._core.reduction_order import Operands, Order, order_of_terms, spaces
from gpuarray._core.reduction_walk import (
    Walk,
    bits,
    in_rows,
    turns_at_once,
    walk_across,
    walk_along,
)
from gpuarray._kernels.reduction_specs import Fold, Reducer as Reducer, ReduceSpec, Start
from gpuarray._kernels.specs import THREADS, Expression
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import FLOAT64, DType

NO_INITIAL = (0, 0, int(Start.NOTHING))

_SHORT_PACKS = 16  # of so few, a block's work takes less time than starting it, so blocks loop
_SHORT_BLOCKS = 192  # for each multiprocessor


class Reduction(NamedTuple):
    """What is asked, whatever the terms are made from."""

    context: Context
    reducer: Reducer
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    output: DType
    output_strides: tuple[int, ...]

    def plan(
        self,
        expression: Expression,
        inputs: tuple[OperandLayout, ...],
        stored: Operands | None = None,
    ) -> Plan:
        """Terms combine in the order that they would have from `stored` operands, if given."""
        context, reducer, shape, axes, output, _ = self
        capabilities = context.capabilities
        if any(size == 0 and axis not in axes for axis, size in enumerate(shape)):
            return Plan(context, None, 0, 0, 0, ())
        operands = Operands(tuple(dtype.itemsize for dtype in expression.inputs), inputs)
        model, results = stored or operands, self._result_strides()
        order = order_of_terms(capabilities, reducer, shape, model, axes, results)
        # Axes merge only where they do for the model too.
        strides = [*(x.strides for x in inputs), results, *(x.strides for x in model.layouts)]
        kept, reduced = (
            [Axis(size, steps[: len(inputs) + 1]) for size, steps in space]
            for space in spaces(shape, order.axes, axes, strides)
        )
        if order.across:
            walk = walk_across(capabilities, reducer, operands, kept, reduced)
        else:
            walk = walk_along(order, operands, kept, reduced, output if stored else None)
            walk = in_rows(capabilities, reducer, order, expression, walk)
        wide = max(reach(kept + reduced), prod(axis.size for axis in reduced)) >= 2**31
        return self._launch(expression, order, walk, wide, bool(stored))

    def can_follow(self, stored: Operands) -> bool:
        """Whether a kernel can tell where these operands' packs start without reading them."""
        capabilities, results = self.context.capabilities, self._result_strides()
        order = order_of_terms(capabilities, self.reducer, self.shape, stored, self.axes, results)
        if not order.ragged or self.reducer.takes_any_order:
            return True
        itemsize, (strides, alignment) = next(
            each for each in zip(*stored, strict=True) if each[1].strides[order.axes[-1]]
        )
        return alignment % (order.vector * itemsize) == 0 and not any(
            (strides[i] // itemsize - results[i] // self.output.itemsize * order.run) % order.vector
            for i in order.axes
            if i not in self.axes
        )

    def _result_strides(self) -> tuple[int, ...]:
        """Along a reduced axis they count places."""
        kept, counts = iter(self.output_strides), self.reducer.fold is Fold.PLACE
        return tuple(
            counts * prod(self.shape[later] for later in self.axes if later > axis)
            if axis in self.axes
            else next(kept)
            for axis in range(len(self.shape))
        )

    def _launch(
        self, expression: Expression, order: Order, walk: Walk, wide: bool, fused: bool
    ) -> Plan:
        context, reducer = self.context, self.reducer
        lanes, splits, chunk = order.geometry
        outputs, terms = (prod(axis.size for axis in space) for space in (walk.kept, walk.reduced))
        blocks = ceiling_divide(outputs, THREADS // lanes) * splits
        wide = wide or blocks >= 2**31
        rows = 1 if order.across else walk.own.size
        unroll = turns_at_once(context.capabilities, expression, order, walk)
        spec = ReduceSpec(
            expression=expression,
            operation=reducer.operation,
            accumulator=reducer.accumulator,
            output=self.output,
            access=walk.access,
            kept_ndim=len(walk.kept),
            reduced_ndim=len(walk.reduced),
            across=order.across,
            vector=walk.vector,
            group=order.group,
            unroll=unroll,
            wide=wide,
            fold=reducer.fold,
            masked=reducer.masked,
            skips_nan=reducer.skips_nan,
            ragged=order.ragged,
            segmented=bool(reducer.segment),
            whole=order.whole,
            guarded=not order.whole and (unroll <= order.group if fused else unroll < order.group),
            rows=rows,
            shared=bits(rows > 1 and not step for step in walk.own.strides[:-1]),
            singly=walk.singly,
            straddles=walk.straddles,
        )
        words = (
            *scalar(reducer.identity, reducer.accumulator).slot,
            *(terms, scalar(reducer.correction, FLOAT64).slot[0], int(reducer.root)),
            *(outputs, terms, chunk, splits, lanes.bit_length() - 1),
            *walk.own.strides,
            *space_words(walk.kept),
            *space_words(walk.reduced),
        )
        if splits > 1:
            states = splits * outputs * walk.own.size * reducer.state_size(wide)
            return Plan(context, spec, blocks, states, blocks, words)
        if chunk <= _SHORT_PACKS:
            blocks = min(blocks, context.capabilities.multiprocessors * _SHORT_BLOCKS)
        return Plan(context, spec, blocks, 0, 0, words)


def reduce_into(
    out: ndarray,
    reducer: Reducer,
    expression: Expression,
    inputs: Sequence[ndarray],
    axes: tuple[int, ...],
) -> None:
    """The inputs have one shape. `out` is gapless and has the other axes."""
    layouts = tuple([OperandLayout(array.strides, array._alignment) for array in inputs])
    reduction = Reduction(out._context, reducer, inputs[0].shape, axes, out.dtype, out.strides)
    _kept_plan(reduction, expression, layouts).run(out, inputs, NO_INITIAL)


_kept_plan = lru_cache(maxsize=2048)(Reduction.plan)
