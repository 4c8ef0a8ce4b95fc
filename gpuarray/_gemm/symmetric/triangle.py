"""The lower triangle of a product as a few GEMMs on blocks, and then its mirror image."""

from math import prod
from operator import add
from typing import NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.launch import run_gemm
from gpuarray._gemm.alignment import aligned_layout, is_aligned, room_for
from gpuarray._gemm.calls import Calls, lower
from gpuarray._gemm.choice import Launcher
from gpuarray._gemm.mirror import THEN_MIRROR, is_hermitian, mirror_for
from gpuarray._gemm.packing import padded
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._gemm.realigning import Move, can_realign, realigner
from gpuarray._gemm.staging import Stage, converted, plain_stages
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import DType

_LINE_VALUES = 8  # of 16 bits, in 16 bytes
_LARGEST_SPLIT, _LONGEST_WHOLE = 2900, 2048  # n and k
_PART, _MOST_PARTS, _PARTS_BYTES = 1280, 32, 256 << 20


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
    """Bands of rows, each as far as the diagonal."""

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


def parts_of_k(problem: Problem) -> int:
    """For a small result the plain GEMM splits a long k, which makes it the more accurate.

    Calls on blocks may not, so we split it for them. A 16-bit result hides the difference.
    """
    n, k, itemsize = problem.n, problem.k, problem.result.itemsize
    if problem.batch or itemsize == 2 or n > _LARGEST_SPLIT or k <= _LONGEST_WHOLE:
        return 1
    return max(1, min(ceiling_divide(k, _PART), _MOST_PARTS, _PARTS_BYTES // (n * n * itemsize)))


def bind_blocks(
    context: Context, problem: Problem, entry: Entry, cut: Halves | Panels, parts: int
) -> Launcher:
    """The `parts` of k are a batch, each with a result of its own, which the mirror adds up."""
    capabilities = context.capabilities
    side = padded_side(problem, entry)
    left, right = plain_stages(problem, entry, entry.types[0], capabilities)
    if needs_padding(problem, entry):
        left = _padded(context, problem.a, left.layout, side)
    conjugated = is_hermitian(problem)
    factors = (left.layout, right.layout if conjugated else left.layout.transposed)
    blocks = cut.blocks(side)
    if parts == 1:
        layouts = (*factors, Operand.dense(problem.result, (*problem.batch, side, side)))
        lowered = [x for each in blocks for x in _lowered(each, layouts, capabilities)]
    else:
        parts, lowered = _in_parts(blocks, factors, problem.result, parts, capabilities)
    products = [(context.backend.blas.prepare(calls.gemm), calls) for calls in lowered]
    # NumPy mirrors a real array times its own transpose.
    is_whole = capabilities.multiprocessors == 1 and len(blocks) == 1 and problem.result.kind == "f"
    mirror = None if is_whole else mirror_for(context, problem, side, parts)
    in_place, size = side == problem.n and parts == 1, parts * prod(problem.batch) * side * side

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        a = left.apply(a, None)
        b = right.apply(b, None) if conjugated else a
        sums = result if in_place else new_array(context, size, problem.result)
        for product, calls in products:
            run_gemm(product, b, a, sums, calls.start, calls.loops)
        if mirror:
            mirror(sums, sums, result, None)

    count = sum(calls.repeats for calls in lowered)
    return Launcher(f"{products[0][0].call} x{count}" + THEN_MIRROR * bool(mirror), run)


def padded_side(problem: Problem, entry: Entry) -> int:
    """The fast kernels for 16-bit operands need every row to be whole lines of 16 bytes."""
    return padded(problem.n, _LINE_VALUES) if entry.feature else problem.n


def scratch_bytes(problem: Problem, entry: Entry, parts: int) -> int:
    """The most that a padded operand and the results on their way take."""
    side, count = padded_side(problem, entry), prod(problem.batch)
    results = parts + 1 if parts > 1 else count * (side > problem.n)
    scratch = results * side * side * problem.result.itemsize
    if needs_padding(problem, entry):
        shape = (count, side, padded(problem.k, _LINE_VALUES))
        scratch += 2 * room_for(aligned_layout(entry.types[0], shape, problem.a.by_columns))
    return scratch


def needs_padding(problem: Problem, entry: Entry) -> bool:
    return bool(entry.feature) and not (problem.n % _LINE_VALUES == 0 and is_aligned(problem.a))


def _padded(context: Context, source: Operand, staged: Operand, side: int) -> Stage:
    *batch, _, k = staged.shape
    source = source._replace(shape=staged.shape)
    shape = (*batch, side, padded(k, _LINE_VALUES))
    move = Move(source, aligned_layout(staged.dtype, shape, source.by_columns))
    if not can_realign(move):
        return converted(source, move.target, staged.dtype)
    realign = realigner(context, [move])
    return Stage(move.target, lambda target, operand, _: realign(target, operand, operand))


def _in_parts(
    blocks: list[Blocks],
    factors: tuple[Operand, Operand],
    dtype: DType,
    parts: int,
    capabilities: Capabilities,
) -> tuple[int, list[Calls]]:
    """The number of results, and the calls. What equal parts leave of k is one call more."""
    (a, b), (n, k) = factors, factors[0].shape
    length = k // (parts * _LINE_VALUES) * _LINE_VALUES
    stacks = (
        Operand(a.dtype, (parts, n, length), (length * a.strides[1], *a.strides)),
        Operand(b.dtype, (parts, length, n), (length * b.strides[0], *b.strides)),
        Operand.dense(dtype, (parts, n, n)),
    )
    lowered = [x for each in blocks for x in _lowered(each, stacks, capabilities)]
    if not (rest := k - parts * length):
        return parts, lowered
    ends = (a._replace(shape=(n, rest)), b._replace(shape=(rest, n)), stacks[2].first_matrix)
    to_a, to_b, to_c = (parts * x.byte_strides[0] for x in stacks)
    (last,) = _lowered(Blocks(0, 0, n, n), ends, capabilities)
    return parts + 1, [*lowered, last._replace(start=(to_b, to_a, to_c))]


def _lowered(blocks: Blocks, layouts: tuple[Operand, ...], device: Capabilities) -> list[Calls]:
    top, left, rows, columns, count, step = blocks
    k = layouts[0].shape[-1]
    a, to_a = _part(layouts[0], (rows, k), (top, 0), (step, 0), count)
    b, to_b = _part(layouts[1], (k, columns), (0, left), (0, step), count)
    c, to_c = _part(layouts[2], (rows, columns), (top, left), (step, step), count)
    return [
        calls._replace(start=tuple(map(add, calls.start, (to_b, to_a, to_c))))
        for calls in lower(a, b, c.shape[:-2], c.dtype, device, result_strides=c.strides)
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
