"""Contracting any number of terms: in what order, and in slices if memory calls for them."""

from collections.abc import Sequence
from typing import NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.elementwise import copy_into, evaluate_into
from gpuarray._kernels.specs import Expression
from gpuarray._routines.contractions.fused import MOST_FUSED, fused
from gpuarray._routines.contractions.pairs import pair
from gpuarray._routines.contractions.subscripts import Labels
from gpuarray._routines.contractions.terms import (
    Goal,
    Sizes,
    Stage,
    Term,
    labels_in,
    shape_of,
    volume,
)
from gpuarray._runtime.dtypes import DType, arithmetic_type

# As NumPy has it: each entry takes terms from the list by position, and appends their product.
Path = tuple[tuple[int, ...], ...]

_ALWAYS_ALLOWED = 1 << 24  # elements of a partial result


class Means(NamedTuple):
    """The types that a contraction works in, and what it may ask of the planner."""

    whole: DType
    partial: DType  # of partial results
    small_stacks: bool  # stacks of small matrices are multiplied quickly


class _Join(NamedTuple):
    """Values are numbered: the terms first, then each join's result."""

    sources: tuple[int, ...]
    kept: Labels


def contract(
    terms: Sequence[Term], sizes: Sizes, goal: Goal, means: Means, path: Path | None
) -> Stage:
    everything = labels_in(terms)
    # One pass over a term that has every label is the least that any order could cost.
    is_one_pass = len(everything) in [len(term.strides) for term in terms]
    if is_one_pass and len(terms) != 2 and len(terms) <= MOST_FUSED:
        return fused(terms, sizes, goal, means.whole)
    joins = _joins(terms, goal, path or _best_path(terms, sizes, goal))
    held = sum(volume(term.strides, sizes) for term in terms) + volume(goal.labels, sizes)
    return _within(max(2 * held, _ALWAYS_ALLOWED), terms, sizes, goal, means, joins)


def _best_path(terms: Sequence[Term], sizes: Sizes, goal: Goal) -> Path:
    if len(terms) == 2:
        return ((0, 1),)
    from opt_einsum.paths import auto

    # Unlike letters, numbers hash alike in every process, so ties are broken alike too.
    inputs = [frozenset(term.strides) for term in terms]
    return tuple(auto(inputs, frozenset(goal.labels), dict(sizes)))


def _joins(terms: Sequence[Term], goal: Goal, path: Path) -> list[_Join]:
    """Sums within one term, and then pairs."""
    live = {number: tuple(term.strides) for number, term in enumerate(terms)}
    joins: list[_Join] = []

    def needed(*sources: int) -> Labels:
        others = {x for number, labels in live.items() if number not in sources for x in labels}
        own = dict.fromkeys(x for number in sources for x in live[number])
        return tuple([x for x in own if x in others or x in goal.labels])

    def join(*sources: int) -> int:
        number, kept = len(terms) + len(joins), needed(*sources)
        joins.append(_Join(sources, kept))
        for source in sources:
            del live[source]
        live[number] = kept
        return number

    waiting = [n if needed(n) == live[n] else join(n) for n in range(len(terms))]
    for positions in path:
        number, *others = (waiting.pop(i) for i in sorted(positions, reverse=True))
        for other in others:
            number = join(other, number)
        waiting.append(number)
    return joins


def _within(
    limit: int, terms: Sequence[Term], sizes: Sizes, goal: Goal, means: Means, joins: list[_Join]
) -> Stage:
    """The joins, with no partial result of more than `limit` elements."""
    largest = max((join.kept for join in joins), key=lambda labels: volume(labels, sizes))
    pieces = ceiling_divide(volume(largest, sizes), limit)
    if pieces == 1:
        return _chained(terms, sizes, goal, means, joins)

    label = max(largest, key=sizes.__getitem__)
    length, is_summed = sizes[label], label not in goal.labels
    step = max(length // pieces, 1)
    total = Term.dense(arithmetic_type(goal.dtype) if is_summed else goal.dtype, goal.labels, sizes)
    slices = {}
    for size in {step, length % step} - {0}:
        less = {**sizes, label: size}
        stage = _within(limit, terms, less, Goal(total.dtype, goal.labels), means, joins)
        slices[size] = stage, shape_of(goal.labels, less), stage.result.along(goal.labels)
    add = Expression((total.dtype, total.dtype)).then("add", total.dtype, 1)
    count, strides = volume(goal.labels, sizes), total.along(goal.labels)

    def run(target: ndarray, operands: Sequence[ndarray], precision: str) -> None:
        sums = target
        if total.dtype != goal.dtype:
            sums = new_array(target._context, count, total.dtype)
        for start in range(0, length, step):
            stage, shape, steps = slices[min(step, length - start)]
            parts = [
                x._view((), (), start * term.strides.get(label, 0))
                for x, term in zip(operands, terms, strict=True)
            ]
            part = stage.compute(parts, precision)._view(shape, steps)
            place = sums._view(shape, strides, start * total.strides.get(label, 0))
            if is_summed and start:
                evaluate_into(place, add, place, part)
            else:
                copy_into(place, part)
        if sums is not target:
            copy_into(target._view((count,), (target.itemsize,)), sums)

    return Stage(Term.dense(goal.dtype, goal.labels, sizes), count, run)


def _chained(
    terms: Sequence[Term], sizes: Sizes, goal: Goal, means: Means, joins: list[_Join]
) -> Stage:
    # Labels that are summed soonest go last, so that they lie together when their turn comes.
    last_kept = {x: turn for turn, join in enumerate(joins) for x in join.kept}
    ranking = [*goal.labels, *sorted(last_kept, key=lambda x: -last_kept[x])]
    values, stages = list(terms), []
    for join in joins:
        aim = Goal(means.partial, tuple(sorted(join.kept, key=ranking.index)))
        sources = [values[number] for number in join.sources]
        if join is joins[-1]:
            # A product in a narrower type would round its operands first.
            is_wide = means.partial != means.whole and max(join.sources) >= len(terms)
            aim = goal._replace(dtype=means.partial) if is_wide else goal
        if len(sources) == 1:
            stage = fused(sources, sizes, aim, means.whole)
        else:
            stage = pair(sources[0], sources[1], sizes, aim, means.whole, means.small_stacks)
        stages.append((stage, join.sources))
        values.append(stage.result)
    if aim.dtype != goal.dtype or (goal.strict and tuple(stage.result.strides) != goal.labels):
        stages.append((fused([stage.result], sizes, goal, means.whole), (len(values) - 1,)))
    *earlier, (last, last_sources) = stages
    if not earlier and last_sources == (0, 1):
        return last

    def run(target: ndarray, operands: Sequence[ndarray], precision: str) -> None:
        arrays = dict(enumerate(operands))
        for number, (stage, sources) in enumerate(earlier, len(operands)):
            arrays[number] = stage.compute([arrays.pop(n) for n in sources], precision)
        last.run(target, [arrays.pop(n) for n in last_sources], precision)

    return Stage(last.result, last.size, run)
