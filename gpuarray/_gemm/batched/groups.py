"""Cutting a stack of small matrices into a group for each block, and a tile for each thread."""

from collections.abc import Iterator, Sequence
from math import gcd, prod
from typing import NamedTuple

from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._gemm.batched.banks import Access, Arrangement, arranged
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._kernels.batched_specs import BatchedSpec, Staging

_GROUP_BYTES = 24 << 10  # enough blocks stay resident to hide one another's waits
_SHORTEST_ROW = 4 << 10  # bytes, under which groups run on from one row of the stack to the next
_MOST_LISTED = 512
_MOST_DIRECT = 128  # bytes of a matrix
_LINE = 128  # bytes that memory delivers best together
_FEWEST_THREADS, _MOST_THREADS = 64, 128
_MOST_SUMS = {1: 64, 2: 32, 4: 32, 8: 16, 16: 8}  # in a tile, by the result's item size
_LONGEST_TILE = 8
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
    order: tuple[int, ...]  # of those three, from the fastest
    listed: bool
    reused: bool
    alignment: int  # elements that divide the address of each row of the stack, or listed matrix

    @property
    def is_shared(self) -> bool:
        """By all the products of a group."""
        return self.strides[_STACK] == 0 and not self.listed

    @property
    def matrix_bytes(self) -> int:
        return prod(self.sizes) * self.itemsize


def plan_launch(problem: Problem) -> Launch:
    a, b, m, n = problem.a, problem.b.transposed, problem.m, problem.n
    arrays = (a, b, Operand.dense(problem.result, (*problem.batch, m, n)))
    strides = zip(*[array.byte_strides for array in arrays], strict=True)
    axes = merged(map(Axis, problem.batch, strides), 3)
    count, row = prod(problem.batch), axes[-1].size

    def stacks_over(by_rows: bool) -> list[_Stack]:
        spaces = [[Axis(size, steps[i : i + 1]) for size, steps in axes] for i in range(3)]
        return [_stack(x, space, by_rows) for x, space in zip(arrays, spaces, strict=True)]

    stacks = stacks_over(by_rows=True)
    if row < count and row * _bytes_each(stacks) < _SHORTEST_ROW:
        row, stacks = count, stacks_over(by_rows=False)

    for group, tile in _cuts(problem, stacks):
        if arrangement := _arrangement(stacks, row, group, tile):
            break
    assert arrangement, "the route takes only matrices that fit"

    spec = _spec(problem, len(axes), group, tile, arrangement)
    row_groups = ceiling_divide(row, group)
    groups = count // row * row_groups
    inner = [stack.strides[axis] * stack.itemsize for stack in stacks[:2] for axis in stack.order]
    outer = space_words([Axis(size, steps[:2]) for size, steps in axes])
    return Launch(spec, groups, (groups, row_groups, row, *inner, *outer))


def _stack(array: Operand, axes: list[Axis], by_rows: bool) -> _Stack:
    """`by_rows` says that no group leaves its row of the last axis."""
    axes, itemsize = axes if by_rows else merged(axes, 1), array.dtype.itemsize
    *outer, step = [axis.strides[0] // itemsize for axis in axes]
    listed = bool(outer) and not by_rows
    alignment = gcd(16 // itemsize if array.aligned else 1, *outer, step if listed else 0)
    (side, depth), (side_stride, depth_stride) = array.shape[-2:], array.strides[-2:]
    speeds = [(depth > 1, abs(depth_stride)), (side > 1, abs(side_stride))]
    speeds.append((True, abs(step)) if step else max(speeds))
    order = tuple(sorted(range(3), key=speeds.__getitem__))
    strides, reused = (depth_stride, side_stride, step), 0 in (*outer, step)
    return _Stack(itemsize, (depth, side), strides, order, listed, reused, alignment)


def _bytes_each(stacks: Sequence[_Stack]) -> int:
    return sum([stack.matrix_bytes + 8 * stack.listed for stack in stacks if not stack.is_shared])


def _cuts(problem: Problem, stacks: Sequence[_Stack]) -> Iterator[tuple[int, tuple[int, int]]]:
    """Groups with their tiles, from the best to the one that needs the least shared memory."""
    wanted = max(_GROUP_BYTES // _bytes_each(stacks), 1)
    for stack in stacks:
        if stack.order[-1] != _STACK:
            wanted = max(wanted, _LINE // (abs(stack.strides[_STACK]) * stack.itemsize))
    if any(stack.listed for stack in stacks):
        wanted = min(wanted, _MOST_LISTED)
    for power in reversed(range(wanted.bit_length())):
        yield 1 << power, _tile(problem, stacks, 1 << power)
    yield 1, (1, 1)


def _tile(problem: Problem, stacks: Sequence[_Stack], group: int) -> tuple[int, int]:
    """The rows and columns that take the fewest instructions, if they leave enough tiles."""
    m, n, k, result = problem.m, problem.n, problem.k, problem.result
    term = (4 if result.kind == "c" else 1) * (2 if result.itemsize > 4 else 1)

    def reading(stack: _Stack, length: int) -> float:
        """Shared memory serves a word for every four instructions that can be issued."""
        fastest = next(axis for axis in stack.order if (*stack.sizes, 0)[axis] != 1)
        run = (gcd(k, 4), gcd(length, stack.sizes[_SIDE]), 1)[fastest]
        return length * (max(stack.itemsize, 4 / run) + 1 / run)

    def cost(tile: tuple[int, int]) -> tuple[int, float]:
        rows, columns = tile
        tiles = ceiling_divide(m, rows) * ceiling_divide(n, columns)
        step = rows * columns * term + reading(stacks[0], rows) + reading(stacks[1], columns)
        return max(_FEWEST_THREADS - tiles * group, 0), tiles * (k * step + 30)

    heights, widths = (range(1, min(size, _LONGEST_TILE) + 1) for size in (m, n))
    most = _MOST_SUMS[result.itemsize]
    return min([(i, j) for i in heights for j in widths if i * j <= most], key=cost)


def _arrangement(
    stacks: Sequence[_Stack], row: int, group: int, tile: tuple[int, int]
) -> Arrangement | None:
    is_one_tile = tile[::-1] == stacks[2].sizes
    a, b, output = (
        Access(_staging(stack, row, group, is_one_tile), stack.itemsize, stack.order, stack.sizes)
        for stack in stacks
    )
    return arranged(a, b, output, group, tile)


def _staging(stack: _Stack, row: int, group: int, is_one_tile: bool) -> Staging:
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
    # Staging a copy for each use of a small matrix would cost more than the product.
    is_light = is_one_tile and stack.matrix_bytes <= _MOST_DIRECT and order[-1] == _STACK
    fast, middle, slow = [lengths[axis] for axis in order]
    return Staging(
        fast=fast,
        middle=middle,
        slow=slow,
        stack_axis=order.index(_STACK),
        joined=joined,
        piece=widest if shifted else piece,
        shifted=shifted,
        listed=stack.listed,
        reused=stack.reused,
        direct=stack.listed and stack.reused and is_light,
    )


def _spec(
    problem: Problem, ndim: int, group: int, tile: tuple[int, int], arrangement: Arrangement
) -> BatchedSpec:
    tiles = group * ceiling_divide(problem.m, tile[0]) * ceiling_divide(problem.n, tile[1])
    turns = ceiling_divide(tiles, _MOST_THREADS)
    a, b, _ = arrangement.stagings
    mirrored = bool(problem.symmetry) and problem.result.kind == "c"
    return BatchedSpec(
        a=problem.a.dtype,
        b=problem.b.dtype,
        output=problem.result,
        rows=problem.m,
        columns=problem.n,
        depth=problem.k,
        batch_ndim=ndim,
        block=max(32 * ceiling_divide(tiles, 32 * turns), _FEWEST_THREADS),
        group=group,
        tile_rows=tile[0],
        tile_columns=tile[1],
        tile_depth=4 if problem.result.itemsize == 1 else max(a.depth_run, b.depth_run),
        row_weave=arrangement.weaves[0],
        column_weave=arrangement.weaves[1],
        abreast=arrangement.abreast,
        spread=arrangement.spread,
        mirrored=mirrored,
        conjugated=mirrored and problem.symmetry == "hermitian",
        stagings=arrangement.stagings,
    )
