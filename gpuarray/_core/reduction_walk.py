"""How a reduction's threads load its inputs. Nothing that is chosen here changes a result."""

from collections.abc import Iterable
from math import prod
from typing import NamedTuple

from gpuarray._core.axes import Axis, merged
from gpuarray._core.operand_layout import accesses, in_packs
from gpuarray._core.reduction_order import Operands, Order, loads_in_flight, packing
from gpuarray._kernels.effort import effort_of
from gpuarray._kernels.reduction_specs import Fold, Reducer
from gpuarray._kernels.specs import THREADS, Access, Expression
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import DType

_WIDEST_LOAD = 16
_LOADED_BYTES = 128  # that a thread holds in registers; twice as many if they are its whole row
_UNROLLED_EFFORT = 400  # beyond which more copies of an expression only take longer to compile

_ROWS = 4  # of a tile, which share the loads of an input that is broadcast along them
_TILED_TERMS = 2**22  # in all, that repay a kernel of their own
_TILED_REUSE = 8  # times that even the largest input is read, so that memory is not the limit
_TILED_EFFORT = 12  # and arithmetic is not either


class Walk(NamedTuple):
    """ReduceSpec explains these. Strides are those of each input, then the output's."""

    kept: list[Axis]
    own: Axis  # a thread's set of outputs
    reduced: list[Axis]
    vector: int
    access: tuple[Access, ...]
    singly: int = 0
    straddles: bool = False


def bits(flags: Iterable[bool]) -> int:
    return sum(flag << i for i, flag in enumerate(flags))


def walk_across(
    capabilities: Capabilities,
    reducer: Reducer,
    operands: Operands,
    kept: list[Axis],
    reduced: list[Axis],
) -> Walk:
    vector, _ = packing(capabilities, reducer, operands, kept, reduced, across=True)
    *outer, packed = kept
    access = accesses(vector, operands.layouts, packed)
    sets = [*outer, in_packs(packed, vector)]
    return Walk(sets, Axis(vector, packed.strides), reduced, vector, access)


def walk_along(
    order: Order, operands: Operands, kept: list[Axis], reduced: list[Axis], output: DType | None
) -> Walk:
    """`output` is given if the order is that of other operands, so that these may not fit it."""
    vector, own = order.vector, Axis(1, (0,) * len(kept[0].strides))
    if order.narrow:
        *kept, own = kept
    if output is None or vector == 1:
        return Walk(kept, own, reduced, vector, accesses(vector, operands.layouts, reduced[-1]))

    # The axes that one pack may touch.
    count = 1
    while order.ragged or prod(axis.size for axis in reduced[-count:]) % vector:
        if count == len(reduced):
            break
        count += 1
    outer, run = reduced[:-count], reduced[-count:]
    terms = order.run if order.ragged else 0
    access, singly = [], []
    for i, (itemsize, (_, alignment)) in enumerate(zip(*operands, strict=True)):
        row = merged([Axis(size, (strides[i],)) for size, strides in run], 1)
        pack = vector * itemsize
        # How far into a pack each axis takes it, beyond where the model's rows start.
        slips = [x.strides[i] - x.strides[-1] // output.itemsize * terms * itemsize for x in kept]
        slips += [alignment, *(x.strides[i] for x in outer)]
        gapless = len(row) == 1 and row[0].strides == (itemsize,)
        moves = any(axis.strides[i] for axis in run)
        access.append(Access.PACKED if moves else Access.REPEATED if alignment else Access.SCALAR)
        fits = gapless and pack <= _WIDEST_LOAD and not any(slip % pack for slip in slips)
        singly.append(moves and not fits)
    return Walk(kept, own, reduced, vector, tuple(access), bits(singly), count > 1)


def in_rows(
    capabilities: Capabilities, reducer: Reducer, order: Order, expression: Expression, walk: Walk
) -> Walk:
    """Give each thread several outputs if they share an input, as the distances of all pairs do."""
    kept, inputs = list(walk.kept), range(len(walk.access))
    every_axis = kept + walk.reduced
    outputs, terms = (prod(axis.size for axis in space) for space in (kept, every_axis))
    sizes = [prod(axis.size for axis in every_axis if axis.strides[i]) for i in inputs]
    lanes, splits, _ = order.geometry
    if (
        (order.narrow or reducer.segment or reducer.fold is Fold.ORDERED)
        or capabilities.multiprocessors == 1
        or terms < max(_TILED_TERMS, _TILED_REUSE * max(sizes))
        or outputs * lanes * splits < 2 * _ROWS * THREADS * capabilities.multiprocessors
        or effort_of(expression) > _TILED_EFFORT * max(expression.result.itemsize // 4, 1)
        or sum(walk.access[i] is Access.PACKED for i in inputs) > 3
    ):
        return walk
    # Ragged rows must start alike, which those do that are whole packs apart.
    multiple = walk.vector if order.ragged else 1
    running = [i for i in inputs if walk.reduced[-1].strides[i]]
    # Neighbouring threads lie along the last axis, and already share what is broadcast along it.
    for place in (*reversed(range(len(kept) - 1)), len(kept) - 1):
        size, strides = kept[place]
        apart = size // (_ROWS * multiple) * multiple
        # Some outputs are made twice if the axis does not divide.
        sets = size - (_ROWS - 1) * apart
        if not all(strides[i] for i in running) and 4 * sets <= 5 * apart:
            kept[place] = Axis(sets, strides)
            return walk._replace(kept=kept, own=Axis(_ROWS, tuple(apart * x for x in strides)))
    return walk


def turns_at_once(
    capabilities: Capabilities, expression: Expression, order: Order, walk: Walk
) -> int:
    """As many as keep memory busy, unless the inputs are many or the expression is long."""
    tiled = walk.own.size > 1 and not (order.across or order.narrow)
    rows = walk.own.size if order.narrow else 1
    loads = [
        dtype.itemsize * (walk.vector if how is Access.PACKED else 1) * (rows if step else 1)
        for dtype, how, step in zip(expression.inputs, walk.access, walk.own.strides, strict=False)
        if how is not Access.SCALAR
    ]
    turns = order.group
    if turns == 4 and not (order.whole or tiled):
        turns = loads_in_flight(capabilities, sum(loads))
    held = sum(max(size, 4) for size in loads) // (2 if order.whole else 1)
    effort = effort_of(expression) * walk.vector * rows
    while (
        turns > 1
        and not tiled
        and (turns * held > _LOADED_BYTES or turns * effort > _UNROLLED_EFFORT)
    ):
        turns = 1 if turns % 2 else turns // 2
    return turns
