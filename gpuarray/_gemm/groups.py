"""Cutting a stack of small matrices into a group for each block, and a tile for each thread."""

from collections.abc import Sequence
from math import gcd, prod
from typing import NamedTuple

from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._gemm.banks import Access, arranged
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._kernels.batched_specs import BatchedSpec, Staging

_SHARED = 48 << 10
_GROUP_BYTES = 24 << 10  # enough blocks stay resident to hide one another's waits
_SHORTEST_ROW = 4 << 10  # bytes, under which groups run on from one row of the stack to the next
_MOST_LISTED = 512
_LINE = 128  # bytes that memory delivers best together
_BLOCK = 128
_DIRECT = 128
_FEWEST_TILES = 64  # in a group
_MOST_SUMS = {1: 64, 2: 32, 4: 32, 8: 16, 16: 8}  # in a tile, by the result's item size
_PAD_CYCLES = (3, 3, 0.5)
_DEPTH, _SIDE, _STACK = range(3)


class Launch(NamedTuple):
    spec: BatchedSpec
    blocks: int
    words: tuple[int, ...]


class _Stack(NamedTuple):
    """An array as a block sees it. Sizes and strides are for depth, side and stack."""

    itemsize: int
    sizes: tuple[int, int]
    strides: tuple[int, int, int]
    listed: bool
    repeats: bool  # it is listed, with matrices that come up more than once
    alignment: int  # elements that divide the address of each row of the stack, or listed matrix

    @property
    def is_shared(self) -> bool:
        return self.strides[_STACK] == 0 and not self.listed

    @property
    def matrix_bytes(self) -> int:
        return prod(self.sizes) * self.itemsize

    @property
    def order(self) -> list[int]:
        """From fastest to slowest."""
        lengths = (*self.sizes, 0)
        steps = [abs(stride) or 1 << 62 for stride in self.strides]
        if 0 in self.strides[:_STACK]:
            steps[:_STACK] = [abs(stride) for stride in self.strides[:_STACK]]
        return sorted(range(3), key=lambda axis: (lengths[axis] != 1, steps[axis]))


def plan_launch(problem: Problem) -> Launch:
    m, n, k = problem.m, problem.n, problem.k
    operands = (problem.a, problem.b.transposed)
    batch_strides = zip(problem.a.strides, problem.b.strides, strict=True)
    axes = merged(map(Axis, problem.batch, batch_strides), 2)
    count, row = prod(problem.batch), axes[-1].size
    output = Operand.dense(problem.result, (*[axis.size for axis in axes], m, n))
    spaces = [[Axis(size, (steps[i],)) for size, steps in axes] for i in range(2)]
    spaces.append([Axis(axis.size, (s,)) for axis, s in zip(axes, output.strides, strict=False)])

    arrays = list(zip((*operands, output), spaces, strict=True))
    stacks = [_stack(array, space, by_rows=True) for array, space in arrays]
    if len(axes) > 1 and row * _bytes_each(stacks) < _SHORTEST_ROW:
        row, stacks = count, [_stack(array, space, by_rows=False) for array, space in arrays]

    group = _group_size(stacks)
    while True:
        tile = _tile(problem, stacks, group)
        stagings = [_staging(stack, group, row, tile == (m, n)) for stack in stacks]
        shapes = ((k, tile[0]), (k, tile[1]), (tile[1], tile[0]))
        tiles = ceiling_divide(m, tile[0]) * ceiling_divide(n, tile[1])
        accesses = [
            Access(staging, x.itemsize, x.order, x.sizes, shape, cost * x.matrix_bytes / 4 / tiles)
            for staging, x, shape, cost in zip(stagings, stacks, shapes, _PAD_CYCLES, strict=True)
        ]
        if arrangement := arranged(*accesses, group=group, limit=_SHARED):
            break
        assert group > 1, "the route takes only matrices that fit"
        group //= 2
    abreast, spread, (left, right, result) = arrangement

    turns = ceiling_divide(tiles * group, _BLOCK)
    block = max(ceiling_divide(tiles * group, 32 * turns) * 32, 64)
    steps = 4 if problem.result.itemsize == 1 else max(left.depth_run, right.depth_run)
    mirrored = bool(problem.symmetry) and problem.result.kind == "c"
    spec = BatchedSpec(
        *(problem.a.dtype, problem.b.dtype, problem.result, m, n, k, len(axes), block, group),
        *(*tile, steps, abreast, spread),
        *(mirrored, mirrored and problem.symmetry == "hermitian", (left, right, result)),
    )
    row_groups = ceiling_divide(row, group)
    groups = count // row * row_groups
    strides = [stack.strides[axis] * stack.itemsize for stack in stacks[:2] for axis in stack.order]
    a_size, b_size = stacks[0].itemsize, stacks[1].itemsize
    in_bytes = [Axis(size, (a * a_size, b * b_size)) for size, (a, b) in axes]
    return Launch(spec, groups, (groups, row_groups, row, *strides, *space_words(in_bytes)))


def _stack(array: Operand, axes: list[Axis], by_rows: bool) -> _Stack:
    """`by_rows` says that no group leaves its row of the last axis."""
    if not by_rows:
        axes = merged(axes, 1)
    listed = not by_rows and len(axes) > 1
    *outer, step = [axis.strides[0] for axis in axes]
    itemsize = array.dtype.itemsize
    alignment = gcd(16 // itemsize if array.aligned else 1, *outer, step * listed)
    (side, depth), (side_stride, depth_stride) = array.shape[-2:], array.strides[-2:]
    strides, repeats = (depth_stride, side_stride, step), listed and 0 in (*outer, step)
    return _Stack(itemsize, (depth, side), strides, listed, repeats, alignment)


def _bytes_each(stacks: Sequence[_Stack]) -> int:
    return sum([stack.matrix_bytes + 8 * stack.listed for stack in stacks if not stack.is_shared])


def _group_size(stacks: Sequence[_Stack]) -> int:
    """A power of two, which may be too large to fit."""
    wanted = max(_GROUP_BYTES // _bytes_each(stacks), 1)
    for stack in stacks:
        if stack.order[-1] != _STACK:
            wanted = max(wanted, _LINE // (abs(stack.strides[_STACK]) * stack.itemsize))
    if any(stack.listed for stack in stacks):
        wanted = min(wanted, _MOST_LISTED)
    return 1 << wanted.bit_length() - 1


def _staging(stack: _Stack, group: int, row: int, is_one_tile: bool) -> Staging:
    """All that follows from its layout in global memory."""
    order, lengths = stack.order, (*stack.sizes, 1 if stack.is_shared else group)
    joined, run, piece = 0, 1, stack.alignment
    for axis in order:
        if axis == _STACK:
            if not stack.listed and stack.strides[axis] in (0, run):
                if axis != order[-1]:
                    piece = gcd(piece, run * row)  # so that none straddles the end of a row
                joined, run = joined + 1, run * lengths[axis]
            break
        if lengths[axis] > 1 and stack.strides[axis] != run:
            break
        joined, run = joined + 1, run * lengths[axis]
    piece = gcd(piece, run, *[stack.strides[axis] for axis in order[joined:]])

    # Matrices that fill whole pieces gain more from being padded, which a shift would rule out.
    widest = 16 // stack.itemsize
    shifted = joined == 3 and piece < widest and stack.matrix_bytes % 16 != 0
    fast, middle, slow = [lengths[axis] for axis in order]
    piece = widest if shifted else piece
    # Staging a copy for each use of a small matrix would cost more than the product.
    direct = stack.repeats and is_one_tile and stack.matrix_bytes <= _DIRECT and order[-1] == _STACK
    kind = (shifted, stack.listed, stack.is_shared, direct)
    return Staging(fast, middle, slow, order.index(_STACK), joined, piece, *kind)


def _tile(problem: Problem, stacks: Sequence[_Stack], group: int) -> tuple[int, int]:
    """The rows and columns that take the fewest instructions, if they leave enough tiles."""
    m, n, k = problem.m, problem.n, problem.k
    most = _MOST_SUMS[problem.result.itemsize]
    arithmetic = (4 if problem.result.kind == "c" else 1) * (2 if problem.result.itemsize > 4 else 1)

    def reading(stack: _Stack, length: int) -> float:
        """Shared memory serves a word for every four instructions that can be issued."""
        fastest = next(axis for axis in stack.order if (*stack.sizes, 0)[axis] != 1)
        run = (gcd(k, 4), gcd(length, stack.sizes[_SIDE], 8), 1)[fastest]
        return length * (max(stack.itemsize, 4 / run) + 1 / run)

    def cost(tile: tuple[int, int]) -> tuple[int, float]:
        rows, columns = tile
        tiles = ceiling_divide(m, rows) * ceiling_divide(n, columns)
        step = rows * columns * arithmetic + reading(stacks[0], rows) + reading(stacks[1], columns)
        return max(_FEWEST_TILES - tiles * group, 0), tiles * (k * step + 30)

    heights, widths = range(1, min(m, 8) + 1), range(1, min(n, 8) + 1)
    return min([(i, j) for i in heights for j in widths if i * j <= most], key=cost)
