"""Multiplying a few terms, and summing over labels, in one kernel that stores no product."""

from collections.abc import Sequence

from gpuarray._core.array import ndarray
from gpuarray._core.elementwise import copy_into, evaluate_into
from gpuarray._core.reduction import Reducer, reduce_into
from gpuarray._routines.contractions.terms import (
    Goal,
    Sizes,
    Stage,
    Term,
    labels_in,
    product_of,
    shape_of,
    volume,
)
from gpuarray._runtime.dtypes import DType, arithmetic_type

MOST_FUSED = 4
_LARGE = 1 << 18  # elements, from which a transposing copy repays its launch
_LINE = 128  # bytes that memory delivers together


def fused(terms: Sequence[Term], sizes: Sizes, goal: Goal, dtype: DType) -> Stage:
    """`dtype` is the type of the whole contraction."""
    kept = goal.labels
    largest = max(terms, key=lambda term: volume(term.strides, sizes))
    if not goal.strict and all(largest.strides.get(label) for label in kept):
        kept = largest.in_memory_order(kept)
    summed = [label for label in labels_in(terms) if label not in kept]
    result = Term.dense(goal.dtype, kept, sizes)
    turned = {}
    for position, term in enumerate(terms):
        if summed and _lies_across(term, largest, sizes):
            like = Goal(term.dtype, largest.in_memory_order(term.strides), strict=True)
            turned[position] = fused([term], sizes, like, dtype)
    terms = [turned[i].result if i in turned else term for i, term in enumerate(terms)]

    total = arithmetic_type(dtype)
    expression = product_of([term.dtype for term in terms], total)
    reducer = Reducer("add", total, 0)
    shape = shape_of([*kept, *summed], sizes)
    strides = [term.along([*kept, *summed]) for term in terms]
    target_layout = shape[: len(kept)], result.along(kept)
    axes = tuple(range(len(kept), len(shape)))

    def run(target: ndarray, operands: Sequence[ndarray], precision: str) -> None:
        if turned:
            operands = [
                turned[i].compute([x], precision) if i in turned else x
                for i, x in enumerate(operands)
            ]
        inputs = [x._view(shape, steps) for x, steps in zip(operands, strides, strict=True)]
        if axes:
            reduce_into(target._view(*target_layout), reducer, expression, inputs, axes)
        elif len(inputs) == 1:
            copy_into(target._view(*target_layout), inputs[0])
        else:
            evaluate_into(target._view(*target_layout), expression, *inputs)

    return Stage(result, volume(kept, sizes), run)


def _lies_across(term: Term, leader: Term, sizes: Sizes) -> bool:
    """Whether reading it in the leader's order would use one element of each line of memory."""
    if term is leader or volume([x for x in term.strides if term.strides[x]], sizes) < _LARGE:
        return False
    fastest = leader.in_memory_order(leader.strides)[-1]
    step, own = abs(term.strides.get(fastest, 0)), term.in_memory_order(term.strides)[-1]
    return own != fastest and step >= _LINE and sizes[fastest] * leader.dtype.itemsize >= _LINE
