"""The order in which a reduction combines its terms, which decides how a floating sum rounds.

It follows from the operands as they would be stored. A kernel that computes them instead keeps to
it, so fusion changes no bit of a result.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from gpuarray._core.axes import Axis, merged
from gpuarray._core.operand_layout import SMALL, OperandLayout, axes_by_stride, packs_align
from gpuarray._core.reduction_geometry import Geometry, shared_geometry
from gpuarray._kernels.reduction_specs import Fold, Reducer
from gpuarray._runtime.capabilities import Capabilities

_LARGE = 2**16  # elements that repay a kernel of their own for short rows
_OWN_BYTES = 112
_RAGGED_PACKS = 32  # in a row, to repay taking its ends apart
_STATE_BYTES = 64  # for all of a thread's outputs, since registers limit the resident blocks
_NARROW = 4  # neighbouring outputs too few for a warp that lies across them to coalesce
_NARROW_TERMS = 32


class Operands(NamedTuple):
    itemsizes: tuple[int, ...]
    layouts: tuple[OperandLayout, ...]

    @property
    def widest(self) -> int:
        return max(n for n, x in zip(self.itemsizes, self.layouts, strict=True) if x.alignment)


class Order(NamedTuple):
    """ReduceSpec explains most of these."""

    axes: list[int]  # from slowest to fastest
    across: bool
    narrow: bool  # the fastest axis is a kept one, so short that each thread takes all of it
    vector: int
    ragged: bool
    run: int  # terms that follow one another in memory, as a row
    group: int
    whole: bool
    geometry: Geometry


def order_of_terms(
    capabilities: Capabilities,
    reducer: Reducer,
    shape: tuple[int, ...],
    operands: Operands,
    axes: tuple[int, ...],
    results: tuple[int, ...],
) -> Order:
    """`results` has the output's stride for each kept axis, and for the others that of a place."""
    layouts = operands.layouts
    in_memory = axes_by_stride(shape, layouts[:1] if reducer.segment else layouts)
    kept, reduced = spaces(shape, in_memory, axes, [*(x.strides for x in layouts), results])
    outputs, terms = (prod(axis.size for axis in space) for space in (kept, reduced))
    across = bool(in_memory) and in_memory[-1] not in axes
    shared = reducer.fold is not Fold.ORDERED and capabilities.multiprocessors > 1
    large = outputs * terms >= _LARGE
    narrow = (across and shared and large and not reducer.segment) and (
        len(kept) > 1 and kept[-1].size <= _NARROW and terms >= _NARROW_TERMS
    )
    if narrow:
        across, vector, ragged, outputs = False, 1, False, outputs // kept[-1].size
    else:
        vector, ragged = packing(capabilities, reducer, operands, kept, reduced, across)
    outputs, length = (outputs // vector, terms) if across else (outputs, terms // vector)
    length = reducer.segment or length

    pack = vector * operands.widest
    unroll, whole = loads_in_flight(capabilities, pack * (kept[-1].size if narrow else 1)), False
    if large and length < 2 * unroll:
        # A short row waits for memory only once, unless its thread would read too far on its own.
        whole = length * pack <= _OWN_BYTES and not reducer.segment
        unroll = length if whole else unroll // 2
    geometry = Geometry(1, 1, length)
    if shared:
        geometry = shared_geometry(capabilities, outputs, length, across, unroll)
    group = length if whole else min(unroll, 4)
    return Order(
        in_memory, across, narrow, vector, ragged, reduced[-1].size, group, whole, geometry
    )


def spaces(
    shape: tuple[int, ...],
    in_memory: list[int],
    axes: tuple[int, ...],
    strides: Sequence[tuple[int, ...]],
) -> tuple[list[Axis], list[Axis]]:
    """The kept axes and the reduced ones."""
    every = {axis: Axis(shape[axis], tuple(x[axis] for x in strides)) for axis in in_memory}
    kept = merged([every[axis] for axis in in_memory if axis not in axes], len(strides))
    return kept, merged([every[axis] for axis in in_memory if axis in axes], len(strides))


def loads_in_flight(capabilities: Capabilities, pack_bytes: int) -> int:
    return 4 if 4 * pack_bytes >= 3 * capabilities.vector_bytes else 8


def packing(
    capabilities: Capabilities,
    reducer: Reducer,
    operands: Operands,
    kept: list[Axis],
    reduced: list[Axis],
    across: bool,
) -> tuple[int, bool]:
    """The elements in a pack, and whether rows start or end inside one."""
    vector = capabilities.vector_bytes // operands.widest
    if across:
        vector = min(vector, _STATE_BYTES // reducer.state_size(wide=False))
    every_axis = reduced + kept if across else kept + reduced
    *others, packed = every_axis
    if reducer.segment or prod(axis.size for axis in every_axis) < SMALL:
        return 1, False
    while vector > 1:
        if packed.size % vector == 0 and packs_align(vector, *operands, packed, others):
            return vector, False
        if (
            not across
            and len(reduced) == 1
            and reducer.fold is not Fold.ORDERED
            and packed.size >= _RAGGED_PACKS * vector
            and _rows_are_alike(vector, operands, kept, packed)
        ):
            return vector, True
        # Narrower packs are worth another kernel only where single elements are tiny.
        vector = vector // 2 if operands.widest < 4 else 1
    return 1, False


def _rows_are_alike(vector: int, operands: Operands, kept: list[Axis], row: Axis) -> bool:
    """Whether all inputs that run along a row are gapless, and start as far into a pack."""
    itemsizes, layouts = operands
    running = [i for i in range(len(itemsizes)) if row.strides[i]]
    if any(row.strides[i] != itemsizes[i] for i in running):
        return False
    if any(axis.strides[i] % itemsizes[i] for i in running for axis in kept):
        return False
    if len(running) == 1:
        return layouts[running[0]].alignment % itemsizes[running[0]] == 0
    phases = {tuple(axis.strides[i] // itemsizes[i] % vector for axis in kept) for i in running}
    return len(phases) == 1 and all(
        layouts[i].alignment % (vector * itemsizes[i]) == 0 for i in running
    )
