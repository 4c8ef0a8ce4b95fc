"""The launches of the ragged route: copy in, multiply, copy back."""

from collections.abc import Callable
from functools import cache
from itertools import accumulate

from gpuarray._core.array import ndarray, new_array
from gpuarray._gemm.choice import Launcher
from gpuarray._gemm.pipeline import BlasCalls
from gpuarray._gemm.problem import Operand
from gpuarray._gemm.ragged.padding import Padding, Phases
from gpuarray._gemm.realigning import Move, can_realign, realigner
from gpuarray._gemm.staging import converted
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import UINT8

# Takes the target, and the first and the last of the sources.
Copier = Callable[[ndarray, ndarray, ndarray], None]
Starts = tuple[int, int, int]  # bytes into the arrays that BLAS is given


def in_panels(context: Context, whole: Padding, steps: tuple[int, ...], tf32: bool) -> Launcher:
    if steps == whole.extents:
        return _at_once(context, whole, tf32)
    bound = cache(lambda panel: _at_once(context, panel, tf32))
    panels = [(bound(panel), starts) for panel, starts in whole.cut(steps)]

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        for launcher, (in_a, in_b, in_result) in panels:
            corners = a._view((), (), in_a), b._view((), (), in_b), result._view((), (), in_result)
            launcher.run(*corners, None)

    return Launcher(f"{panels[0][0].call}, in {len(panels)} panels", run)


def _at_once(context: Context, padding: Padding, tf32: bool) -> Launcher:
    """Its `run` needs only arrays that start where the three matrices do."""
    scheme, (a, b, result), copies = padding
    left, right, target = padding.layouts
    copies_a, copies_b, copies_result = map(bool, copies)
    *places, size = accumulate(padding.sizes, initial=0)
    in_a, in_b, in_target = (place if x else 0 for place, x in zip(places, copies, strict=True))

    def blas(left: Operand, right: Operand, target: Operand, starts: Starts) -> BlasCalls:
        batch, dtype, strides = target.shape[:-2], target.dtype, target.strides
        return BlasCalls(context, left, right, batch, dtype, None, tf32, False, strides, starts)

    in_place = []
    if scheme.in_phases:
        phases = Phases.of(result.shape[-1], left.dtype)
        in_place = [blas(*each) for each in _phased(phases, left, right, result, in_a, in_b)]
        left, right, result = _strips(phases, left, right, result)
    calls = blas(left, right, target, (in_a, in_b, in_target))

    moves = {-1: copies[0] and Move(a, copies[0], 0, in_a)}
    moves[-2] = copies[1] and Move(b, copies[1], 0, in_b)
    copy_in = _copier(context, {summed: move for summed, move in moves.items() if move})
    # Plans do not tell an aligned `out` from another.
    back = Move(target._replace(shape=result.shape), result._replace(aligned=False), in_target)
    copy_back = _copier(context, {-1: back} if copies_result else {})

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        scratch = new_array(context, size, UINT8)
        if copy_in:
            copy_in(scratch, a if copies_a else b, b if copies_b else a)
        a, b = scratch if copies_a else a, scratch if copies_b else b
        for each in in_place:
            each.run(a, b, result)
        calls.run(a, b, scratch if copies_result else result)
        if copy_back:
            copy_back(result, scratch, scratch)

    names = ("a", "b", "the result's edges" if scheme.in_phases else "the result")
    copied = ", ".join(name for name, copy in zip(names, copies, strict=True) if copy)
    return Launcher(f"{calls.name} with {copied} realigned", run)


def _phased(
    phases: Phases, a: Operand, b: Operand, result: Operand, in_a: int, in_b: int
) -> list[tuple[Operand, Operand, Operand, Starts]]:
    """The stacks of products that write all but the strips: the first phases have a row more."""
    groups, step, width, _ = phases
    (m, k), n, row, column = a.shape, result.shape[1], a.strides[0], b.strides[1]
    rows, longer = divmod(m, groups)
    stacks = []
    for first, size, height in ((0, longer, rows + 1), (longer, groups - longer, rows)):
        if size:
            left = a._replace(shape=(size, height, k), strides=(row, groups * row, 1))
            right = b._replace(shape=(size, k, width), strides=(step * column, 1, column))
            target = result._replace(shape=(size, height, width), strides=(n + step, groups * n, 1))
            to_a, to_b, to_target = (first * x.byte_strides[0] for x in (left, right, target))
            stacks.append((left, right, target, (in_a + to_a, in_b + to_b, to_target)))
    return stacks


def _strips(phases: Phases, a: Operand, b: Operand, result: Operand) -> tuple[Operand, ...]:
    """The result's two strips, as a stack of products."""
    (m, n), k, strip = result.shape, b.shape[0], phases.strip
    return (
        a._replace(shape=(1, *a.shape), strides=(0, *a.strides)),
        b._replace(shape=(2, k, strip), strides=((n - strip) * b.strides[1], *b.strides)),
        result._replace(shape=(2, m, strip), strides=(n - strip, n, 1)),
    )


def _copier(context: Context, moves: dict[int, Move]) -> Copier | None:
    """Each move comes under the axis along which its padding must be zero."""
    if not moves:
        return None
    if all(map(can_realign, moves.values())):
        return realigner(context, list(moves.values()))
    copiers = [
        realigner(context, [move]) if can_realign(move) else _by_elements(move, summed)
        for summed, move in moves.items()
    ]

    def run(target: ndarray, first: ndarray, last: ndarray) -> None:
        for copy, source in zip(copiers, (first, last), strict=False):
            copy(target, source, source)

    return run


def _by_elements(move: Move, summed: int) -> Copier:
    convert = converted(move.source, move.target, move.target.dtype, None, summed).convert
    assert convert is not None
    to = ((), (), move.target_start, move.target.dtype)
    of = ((), (), move.source_start, move.source.dtype)
    return lambda target, source, _: convert(target._view(*to), source._view(*of), None)
