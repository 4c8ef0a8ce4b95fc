"""Contracting two terms as a stack of matrix products, with the copies that cost least."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from gpuarray._core.array import ndarray
from gpuarray._core.axes import Axis, merged
from gpuarray._core.elementwise import copy_into
from gpuarray._core.product import multiply
from gpuarray._gemm.routes.batched import is_small
from gpuarray._routines.contractions.fused import fused
from gpuarray._routines.contractions.subscripts import Labels
from gpuarray._routines.contractions.terms import Goal, Sizes, Stage, Term, shape_of, volume
from gpuarray._runtime.dtypes import DType

_CALL = 12 << 20  # bytes that a device moves in about the time that one more call takes
_SHORTEST_SIDE = 64  # of the matrices that an operand may be cut into, to spare a copy
_THIN = 3  # products for each element read, up to which matrix units have little to gain
_FEW_RESULTS = 36


class _Side(NamedTuple):
    """An operand as matrices: its own labels are their rows, or else join the batch."""

    rows: Labels
    stacked: Labels
    copied: bool


class _Option(NamedTuple):
    cost: int
    calls: int
    batch: Labels
    summed: Labels
    sides: tuple[_Side, ...]
    terms: tuple[Term, ...]  # after any copy
    layout: Labels  # of the result


def pair(a: Term, b: Term, sizes: Sizes, goal: Goal, dtype: DType, stacks: bool) -> Stage:
    """Each label is in both terms or in the goal.

    `stacks` says that the planner has a quick route for stacks of small matrices.
    """
    own = [tuple([x for x in goal.labels if x not in other.strides]) for other in (b, a)]
    shared = [x for x in goal.labels if x in a.strides and x in b.strides]
    summed = [x for x in a.strides if x not in goal.labels]
    if not summed or not any(own):
        return fused([a, b], sizes, goal, dtype)

    # The right operand supplies the result's fastest axis.
    swapped = [x for x in goal.labels if x not in shared][-1] in a.strides
    terms = (b, a) if swapped else (a, b)
    own = own[::-1] if swapped else own
    if stacks and (small := _small_stack(terms, own, summed, sizes, goal)):
        return _bound(terms, swapped, small, sizes, goal.dtype)
    options = _options(terms, own, shared, summed, sizes, goal)
    best = min(options, key=lambda option: option.cost)
    m, n = (volume(labels, sizes) for labels in own)
    if _is_too_thin(m, n, best):
        return fused([a, b], sizes, goal, dtype)
    return _bound(terms, swapped, best, sizes, goal.dtype)


def _small_stack(
    terms: Sequence[Term], own: Sequence[Labels], summed: Sequence[int], sizes: Sizes, goal: Goal
) -> _Option | None:
    """The terms as they lie, if they are stacks of small matrices: any strides will do then.

    A reduction is as quick for stacks of vectors, and keeps the order of their memory.
    """
    inner = terms[0].in_memory_order(summed)
    if not all(own) or any(len(_runs(term, inner, sizes)) > 1 for term in terms):
        return None
    left, right = (_runs(term, labels, sizes) for term, labels in zip(terms, own, strict=True))
    if min(len(left), len(right)) > 1:  # one large product, which these would be tiles of
        return None
    rows, columns = left[-1], right[-1]
    batch = tuple([x for x in goal.labels if x not in rows + columns])
    layout = (*batch, *rows, *columns)
    m, n, k = (volume(labels, sizes) for labels in (rows, columns, inner))
    if not batch or not is_small(m, n, k, goal.dtype) or (goal.strict and layout != goal.labels):
        return None
    sides = (_Side(rows, (), False), _Side(columns, (), False))
    return _Option(0, 1, batch, inner, sides, tuple(terms), layout)


def _is_too_thin(m: int, n: int, best: _Option) -> bool:
    """BLAS does well with thin products only if it can read large matrices where they lie."""
    if m * n > _THIN * (m + n):
        return False
    if m * n <= _FEW_RESULTS or best.calls > 1:
        return True
    return bool(best.batch) and (min(m, n) == 1 or max(m, n) < _SHORTEST_SIDE)


def _options(
    terms: Sequence[Term],
    own: Sequence[Labels],
    shared: Sequence[int],
    summed: Sequence[int],
    sizes: Sizes,
    goal: Goal,
) -> Iterator[_Option]:
    for inner in dict.fromkeys([term.in_memory_order(summed) for term in terms]):
        choices = [
            _sides(term, labels, inner, sizes) for term, labels in zip(terms, own, strict=True)
        ]
        for sides in product(*choices):
            stacked = {*shared, *sides[0].stacked, *sides[1].stacked}
            wanted = tuple([x for x in goal.labels if x in stacked])
            for batch in dict.fromkeys([wanted, *(term.in_memory_order(wanted) for term in terms)]):
                yield _priced(terms, sides, batch, inner, sizes, goal)


def _sides(term: Term, own: Labels, summed: Labels, sizes: Sizes) -> list[_Side]:
    """The ways that BLAS can read the term: from a copy, and perhaps where it lies."""
    sides = [_Side(own, (), True)]
    if len(_runs(term, summed, sizes)) > 1 or min(term.strides.values()) < 0:
        return sides
    for rows in _runs(term, term.in_memory_order(own), sizes) or [()]:
        steps = term.along([*rows[-1:], summed[-1]])
        readable = min(steps) == term.dtype.itemsize or (not rows and steps[0] > 0)
        if readable and (len(rows) == len(own) or volume(rows, sizes) >= _SHORTEST_SIDE):
            sides.append(_Side(rows, tuple([x for x in own if x not in rows]), False))
    return sides


def _runs(term: Term, labels: Labels, sizes: Sizes) -> list[Labels]:
    """The labels, cut wherever one stride would not serve for two neighbours."""
    runs: list[Labels] = []
    for label in labels:
        if runs and term.strides[runs[-1][-1]] == term.strides[label] * sizes[label]:
            runs[-1] += (label,)
        else:
            runs.append((label,))
    return runs


def _priced(
    terms: Sequence[Term],
    sides: tuple[_Side, ...],
    batch: Labels,
    summed: Labels,
    sizes: Sizes,
    goal: Goal,
) -> _Option:
    staged, moved = [], 0
    for term, side in zip(terms, sides, strict=True):
        if side.copied:
            # Keeping the fastest axis last spares the copy a transposition.
            by_rows = term.in_memory_order([*side.rows, *summed])[-1] in summed
            matrix = (*side.rows, *summed) if by_rows else (*summed, *side.rows)
            labels = [*(x for x in batch if x in term.strides), *matrix]
            term = Term.dense(term.dtype, labels, sizes)
            moved += 2 * volume(labels, sizes) * term.dtype.itemsize
        staged.append(term)
    strides = zip(*(term.along(batch) for term in staged), strict=True)
    loops = [axis.size for axis in merged(map(Axis, shape_of(batch, sizes), strides), 2)]
    calls = prod(loops) // max(loops) + sum(side.copied for side in sides)
    layout = (*batch, *sides[0].rows, *sides[1].rows)
    if layout != goal.labels:
        moved += _CALL + 2 * volume(layout, sizes) * goal.dtype.itemsize if goal.strict else 1
    return _Option(moved + calls * _CALL, calls, batch, summed, sides, tuple(staged), layout)


def _bound(
    terms: Sequence[Term], swapped: bool, option: _Option, sizes: Sizes, dtype: DType
) -> Stage:
    batch, summed = option.batch, option.summed
    copies: list[Stage | None] = []
    layouts: list[tuple[tuple[int, ...], tuple[int, ...]]] = []
    for term, staged, side in zip(terms, option.terms, option.sides, strict=True):
        goal = Goal(staged.dtype, tuple(staged.strides), strict=True)
        copies.append(fused([term], sizes, goal, staged.dtype) if side.copied else None)
        matrix = (summed, side.rows) if layouts else (side.rows, summed)
        shape = [sizes[x] if x in staged.strides else 1 for x in batch]
        shape += [volume(labels, sizes) for labels in matrix]
        steps = [staged.strides[labels[-1]] if labels else 0 for labels in matrix]
        layouts.append((tuple(shape), (*staged.along(batch), *steps)))

    result = Term.dense(dtype, option.layout, sizes)
    m, n = (volume(side.rows, sizes) for side in option.sides)
    target_shape = (*shape_of(batch, sizes), m, n)
    target_strides = (*result.along(batch), n * dtype.itemsize, dtype.itemsize)
    (copy_left, copy_right), (left_layout, right_layout) = copies, layouts

    def run(target: ndarray, operands: Sequence[ndarray], precision: str) -> None:
        left, right = operands[::-1] if swapped else operands
        if copy_left:
            left = copy_left.compute([left], precision)
        if copy_right:
            right = copy_right.compute([right], precision)
        out = target._view(target_shape, target_strides)
        left, right = left._view(*left_layout), right._view(*right_layout)
        if (found := multiply(left, right, out, dtype, precision)) is not out:
            copy_into(out, found)

    return Stage(result, volume(option.layout, sizes), run)
