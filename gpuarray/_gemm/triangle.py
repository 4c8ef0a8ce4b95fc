"""The lower triangle of a product as a few GEMMs on blocks, and then its mirror image."""

from math import prod
from typing import NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.launch import run_gemm
from gpuarray._gemm.alignment import aligned_layout, is_aligned, room_for
from gpuarray._gemm.calls import Calls, leading_dimension, lower
from gpuarray._gemm.choice import Launcher
from gpuarray._gemm.mirror import THEN_MIRROR, is_hermitian, mirror_for
from gpuarray._gemm.packing import padded
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._gemm.realigning import Move, can_realign, realigner
from gpuarray._gemm.staging import Stage, converted, plain_stages
from gpuarray._runtime.backend import Matrix, RankUpdate
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context

_LINE_VALUES = 8  # of 16 bits, in 16 bytes


class Blocks(NamedTuple):
    """`many` equal blocks of the result, each `step` further along the diagonal: one call."""

    top: int
    left: int
    rows: int
    columns: int
    many: int = 1
    step: int = 0


class Halves(NamedTuple):
    """The square under the middle, then those of both halves as one batch, and so on."""

    levels: int
    unit: int  # that divides the sides

    def __str__(self) -> str:
        return f"{self.levels} halvings"

    def blocks(self, n: int) -> list[Blocks]:
        leaf = (n if n % self.unit != 1 else n - 2) // (self.unit << self.levels) * self.unit
        halved = leaf << self.levels
        sides = [leaf << level for level in reversed(range(self.levels))]
        blocks = [Blocks(side, 0, side, side, halved // (2 * side), 2 * side) for side in sides]
        blocks.append(Blocks(0, 0, leaf, leaf, halved // leaf, leaf))
        return [*blocks, Blocks(halved, 0, n - halved, n)] if halved < n else blocks


class Panels(NamedTuple):
    """Bands of rows, each as far as the diagonal. Being no batch, each can have its k split."""

    many: int
    unit: int

    def __str__(self) -> str:
        return f"{self.many} panels" if self.many > 1 else "one call"

    def blocks(self, n: int) -> list[Blocks]:
        units = ceiling_divide(n - 1, self.unit)
        tops = [i * units // self.many * self.unit for i in range(self.many)]
        return [
            Blocks(top, 0, end - top, end) for top, end in zip(tops, [*tops[1:], n], strict=True)
        ]


def bind_blocks(context: Context, problem: Problem, entry: Entry, cut: Halves | Panels) -> Launcher:
    capabilities = context.capabilities
    side = padded_side(problem, entry)
    left, right = plain_stages(problem, entry, entry.types[0], capabilities)
    if padding_bytes(problem, entry):
        left = _padded(context, problem.a, left.layout, side)
    conjugated = is_hermitian(problem)
    target = Operand.dense(problem.result, (*problem.batch, side, side))
    layouts = (left.layout, right.layout if conjugated else left.layout.transposed, target)
    blocks = cut.blocks(side)
    lowered = [x for each in blocks for x in _lowered(each, layouts, problem.batch, capabilities)]
    products = [(context.backend.blas.prepare(calls.gemm), calls) for calls in lowered]
    # NumPy mirrors a real array times its own transpose.
    is_whole = capabilities.multiprocessors == 1 and len(blocks) == 1 and problem.result.kind == "f"
    mirror = None if is_whole else mirror_for(context, problem, side)

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        a = left.apply(a, None)
        b = right.apply(b, None) if conjugated else a
        sums = result if side == problem.n else new_array(context, target.shape, target.dtype)
        for product, calls in products:
            run_gemm(product, b, a, sums, calls.start, calls.loops)
        if mirror:
            mirror(sums, sums, result, None)

    count = sum(calls.repeats for calls in lowered)
    return Launcher(f"{products[0][0].call} x{count}" + THEN_MIRROR * bool(mirror), run)


def is_rank_update(problem: Problem) -> bool:
    """Whether the backend's routine for a triangle could take it."""
    is_adjoint = is_hermitian(problem) or problem.result.kind != "c"
    return is_adjoint and not (problem.a.by_columns and problem.b.by_columns)


def bind_rank_update(context: Context, problem: Problem, entry: Entry) -> Launcher:
    """BLAS stores by columns, so what it wants is an operand that we store by rows."""
    capabilities, n = context.capabilities, problem.n
    stages = plain_stages(problem, entry, entry.types[0], capabilities)
    takes_b = stages[0].layout.by_columns
    stage = stages[takes_b]
    found = leading_dimension(stage.layout, capabilities.max_gemm_size)
    assert found is not None and not found[0]
    update = RankUpdate(n, problem.k, Matrix(problem.result, not takes_b, found[1], 0))
    product = context.backend.blas.prepare_rank_update(update)
    mirror = mirror_for(context, problem, n)

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        factor = stage.apply(b if takes_b else a, None)
        run_gemm(product, factor, factor, result, (0, 0, 0), ())
        mirror(result, result, result, None)

    return Launcher(product.call + THEN_MIRROR, run)


def padded_side(problem: Problem, entry: Entry) -> int:
    """The fast kernels for 16-bit operands need every row to be whole lines of 16 bytes."""
    return padded(problem.n, _LINE_VALUES) if entry.feature else problem.n


def padding_bytes(problem: Problem, entry: Entry) -> int:
    """The most scratch for a padded operand and result, or 0 if they need no padding."""
    side, k = padded_side(problem, entry), problem.k
    if entry.feature is None or (side == problem.n and is_aligned(problem.a)):
        return 0
    operand = room_for(
        aligned_layout(entry.types[0], (side, k + _LINE_VALUES), problem.a.by_columns)
    )
    sums = side * side * problem.result.itemsize if side > problem.n else 0
    return prod(problem.batch) * (2 * operand + sums)


def _padded(context: Context, source: Operand, staged: Operand, side: int) -> Stage:
    *batch, _, k = staged.shape
    source = source._replace(shape=staged.shape)
    shape = (*batch, side, padded(k, _LINE_VALUES))
    move = Move(source, aligned_layout(staged.dtype, shape, source.by_columns))
    if not can_realign(move):
        return converted(source, move.target, staged.dtype)
    realign = realigner(context, [move])
    return Stage(move.target, lambda target, operand, _: realign(target, operand, operand))


def _lowered(
    blocks: Blocks, layouts: tuple[Operand, ...], batch: tuple[int, ...], capabilities: Capabilities
) -> list[Calls]:
    top, left, rows, columns, count, step = blocks
    k = layouts[0].shape[-1]
    a, b, c = (
        _part(layouts[0], (rows, k), (top, 0), (step, 0), count),
        _part(layouts[1], (k, columns), (0, left), (0, step), count),
        _part(layouts[2], (rows, columns), (top, left), (step, step), count),
    )
    found = lower(a[0], b[0], (*batch, count), c[0].dtype, capabilities, False, False, c[0].strides)
    starts = (b[1], a[1], c[1])
    return [
        calls._replace(start=tuple(map(sum, zip(calls.start, starts, strict=True))))
        for calls in found
    ]


def _part(
    whole: Operand,
    shape: tuple[int, int],
    corner: tuple[int, int],
    step: tuple[int, int],
    count: int,
) -> tuple[Operand, int]:
    """Blocks of each matrix as one more batch axis, and the bytes to the first."""
    *outer, down, across = whole.strides
    strides = (*outer, step[0] * down + step[1] * across, down, across)
    part = Operand(whole.dtype, (*whole.shape[:-2], count, *shape), strides)
    return part, (corner[0] * down + corner[1] * across) * whole.dtype.itemsize
