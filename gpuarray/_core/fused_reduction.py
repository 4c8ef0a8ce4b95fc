"""Reducing a pending array without storing it: its chain of work runs inside the reduce kernel."""

from collections.abc import Hashable, Sequence
from math import prod

from gpuarray._core.array import ndarray
from gpuarray._core.element import Scalar
from gpuarray._core.elementwise import compute
from gpuarray._core.fusion import Fused, consume, evaluate
from gpuarray._core.operand_layout import OperandLayout, axes_by_stride, layout_of
from gpuarray._core.reduction import Reduction
from gpuarray._core.reduction_launch import Plan, signature
from gpuarray._core.reduction_order import Operands
from gpuarray._kernels.reduction_specs import Fold
from gpuarray._kernels.specs import Expression
from gpuarray._runtime.dtypes import BOOL, FLOAT64
from gpuarray._runtime.tables import drop_oldest

_MOST_PLANS = 64
_LARGE = 2**18  # elements, from which the order of access matters more than a launch
_SECTOR = 32  # bytes that memory delivers together
_SHORT_ROW = 16  # elements, which the cache serves in any order


class Chains:
    """The plans of one kind of call, for each chain that has fed it."""

    def __init__(
        self, reduction: Reduction, expression: Expression, layouts: tuple[OperandLayout, ...]
    ) -> None:
        """`expression` and `layouts` are those of the call's own operands."""
        self.context = reduction.context
        self._reduction, self._expression, self._layouts = reduction, expression, layouts
        self._plans: dict[Hashable, Plan | None] = {}
        # One that is broadcast would be computed many times, and a mask is read as it lies.
        self._candidates = [
            place
            for place, (strides, alignment) in enumerate(layouts)
            if alignment and all(x or n == 1 for x, n in zip(strides, reduction.shape, strict=True))
            if not (reduction.reducer.masked and place == len(layouts) - 1)
        ]

    def run(
        self,
        out: ndarray,
        operands: Sequence[ndarray | Scalar],
        initial: tuple[ndarray | int, ...],
    ) -> bool:
        """Whether an operand was pending, and has been reduced as it is."""
        for place in self._candidates:
            chain = operands[place]
            if type(chain) is ndarray and chain._is_pending:
                break
        else:
            return False
        places: tuple[int, ...] = (place,)
        others: list[ndarray | Scalar] = []
        if len(operands) > 1 or type(initial[0]) is ndarray:
            chain, places = self._joined(chain, operands)
            others = [x for i, x in enumerate(operands) if places and i not in places]
            evaluate([x for x in (*others, initial[0]) if type(x) is ndarray])

        def launch(fused: Fused) -> bool | None:
            inputs = [*fused.inputs, *others]
            key = (fused.key, places, signature(inputs))
            if key not in self._plans:
                if not fused.hot:
                    return None
                self._plans[key] = self._plan(fused.expression, places, inputs)
                drop_oldest(self._plans, _MOST_PLANS)
            plan = self._plans[key]
            if plan is None:
                return None
            plan.run(out, inputs, initial)
            fused.report("reduce")
            return True

        return bool(consume(chain, launch))

    def _joined(
        self, first: ndarray, operands: Sequence[ndarray | Scalar]
    ) -> tuple[ndarray, tuple[int, ...]]:
        """The one chain to run, and the operands that it is. With none, it is the terms."""
        arrays = [operands[i] for i in self._candidates]
        several = any(type(x) is ndarray and x is not first and x._is_pending for x in arrays)
        if several and not self._reduction.reducer.masked:
            return compute(self._expression, *operands), ()
        return first, tuple(i for i in self._candidates if operands[i] is first)

    def _plan(
        self, chain: Expression, places: tuple[int, ...], inputs: list[ndarray | Scalar]
    ) -> Plan | None:
        reduction = self._reduction
        expression = substituted(self._expression, places, chain) if places else chain
        layouts = tuple(layout_of(x, len(reduction.shape)) for x in inputs)
        if 0 in reduction.shape or lies_across(reduction.shape, layouts, self._layouts):
            return None
        stored = self._stored(Operands(tuple(x.itemsize for x in expression.inputs), layouts))
        return reduction.plan(expression, layouts, stored) if reduction.can_follow(stored) else None

    def _stored(self, inputs: Operands) -> Operands:
        """The operands whose order to keep. Where any order will do, those that suit the inputs."""
        reducer, (dtype, *others) = self._reduction.reducer, self._expression.inputs
        counts = reducer.fold is Fold.MEAN and (dtype, reducer.accumulator) == (BOOL, FLOAT64)
        if others or not (reducer.takes_any_order or counts):
            return Operands(tuple(x.itemsize for x in self._expression.inputs), self._layouts)
        itemsize = max(inputs.widest, dtype.itemsize)
        strides = tuple(x // dtype.itemsize * itemsize for x in self._layouts[0].strides)
        return Operands((itemsize,), (OperandLayout(strides, 16),))


def substituted(outer: Expression, places: tuple[int, ...], chain: Expression) -> Expression:
    """`outer` with the chain's value for its inputs at `places`. The chain's inputs come first."""
    others = [i for i in range(len(outer.inputs)) if i not in places]
    own, inputs = len(chain.inputs), len(chain.inputs) + len(others)
    inner = [*range(own), *range(inputs, inputs + len(chain.steps))]
    value, after = inner[-1] if chain.steps else 0, inputs + len(chain.steps)
    numbers = [value if i in places else own + others.index(i) for i in range(len(outer.inputs))]
    numbers += range(after, after + len(outer.steps))
    steps = [
        step._replace(arguments=tuple(renumbered[n] for n in step.arguments))
        for part, renumbered in ((chain, inner), (outer, numbers))
        for step in part.steps
    ]
    return Expression((*chain.inputs, *(outer.inputs[i] for i in others)), tuple(steps))


def lies_across(
    shape: tuple[int, ...], inputs: Sequence[OperandLayout], stored: Sequence[OperandLayout]
) -> bool:
    """Whether a large input is transposed to the order of work, which suits a map's tiles."""
    if prod(shape) < _LARGE:
        return False
    fastest = axes_by_stride(shape, stored)[-1]
    return shape[fastest] > _SHORT_ROW and any(
        abs(strides[fastest]) >= _SECTOR
        and any(0 < abs(stride) < abs(strides[fastest]) for stride in strides)
        and prod(n for n, stride in zip(shape, strides, strict=True) if stride) >= _LARGE
        for strides, _ in inputs
    )
