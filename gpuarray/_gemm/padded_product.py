"""The launches of the ragged route: copy in, multiply, copy back."""

from collections.abc import Callable
from functools import cache
from itertools import accumulate

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.elementwise import copy_into
from gpuarray._gemm.choice import Launcher
from gpuarray._gemm.padding import Padding
from gpuarray._gemm.pipeline import BlasCalls
from gpuarray._gemm.realigning import Move, can_realign, realigner
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import UINT8

# Takes the target, and the first and the last of the sources.
Copier = Callable[[ndarray, ndarray, ndarray], None]


def in_panels(context: Context, whole: Padding, steps: tuple[int, ...]) -> Launcher:
    if steps == whole.extents:
        return at_once(context, whole)
    bound = cache(lambda panel: at_once(context, panel))
    panels = [(bound(panel), starts) for panel, starts in whole.cut(steps)]

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        for launcher, (in_a, in_b, in_result) in panels:
            corners = a._view((), (), in_a), b._view((), (), in_b), result._view((), (), in_result)
            launcher.run(*corners, None)

    return Launcher(f"{panels[0][0].call}, in {len(panels)} panels", run)


def at_once(context: Context, padding: Padding) -> Launcher:
    """Its `run` needs only arrays that start where the three matrices do."""
    matrices, copies = padding
    *places, size = accumulate(padding.sizes, initial=0)
    in_a, in_b, in_result = (place if x else 0 for place, x in zip(places, copies, strict=True))
    left, right, target = (copy or x for x, copy in zip(matrices, copies, strict=True))
    calls = BlasCalls(
        context,
        left,
        right,
        target.shape[:-2],
        target.dtype,
        None,
        result_strides=target.strides,
        starts=(in_a, in_b, in_result),
    )
    moves = [Move(matrices[0], left, 0, in_a), Move(matrices[1], right, 0, in_b)]
    copies_a, copies_b, copies_result = map(bool, copies)
    moves = [move for move, copy in zip(moves, copies, strict=False) if copy]
    copy_in = _copier(context, moves) if moves else None
    copy_back = _copier(context, [Move(target, matrices[2], in_result)]) if copies_result else None

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        scratch = new_array(context, size, UINT8)
        if copy_in:
            copy_in(scratch, a if copies_a else b, b if copies_b else a)
        calls.run(
            scratch if copies_a else a,
            scratch if copies_b else b,
            scratch if copies_result else result,
        )
        if copy_back:
            copy_back(result, scratch, scratch)

    names = [name for name, copy in zip(("a", "b", "the result"), copies, strict=True) if copy]
    return Launcher(f"{calls.name} with {', '.join(names)} realigned", run)


def _copier(context: Context, moves: list[Move]) -> Copier:
    if all(map(can_realign, moves)):
        return realigner(context, moves)
    if len(moves) == 1:
        return _by_elements(moves[0])
    copy_first, copy_last = (_copier(context, [move]) for move in moves)

    def run(target: ndarray, first: ndarray, last: ndarray) -> None:
        copy_first(target, first, first)
        copy_last(target, last, last)

    return run


def _by_elements(move: Move) -> Copier:
    to = (move.target.shape, move.target.byte_strides, move.target_start, move.target.dtype)
    of = (move.source.shape, move.source.byte_strides, move.source_start, move.source.dtype)
    return lambda target, source, _: copy_into(target._view(*to), source._view(*of))
