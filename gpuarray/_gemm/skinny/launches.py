"""Launching the skinny kernels."""

from math import prod

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.launch import SingleLaunch, launch
from gpuarray._gemm.choice import Launcher
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._gemm.skinny.tiles import inner_spec, panel_of, rows_spec
from gpuarray._kernels.specs import THREADS
from gpuarray._kernels.vector_specs import MergeSpec
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import UINT8

_MOST_WAVES = 16  # of blocks that fill the device
_FEW_FACTORS = 64
_LONGEST_SUM = 512  # terms that a thread adds up in a row, which bounds the rounding error
_UNSHARED_TILES = 3  # so few take less time than a second launch


def bind_rows(context: Context, problem: Problem, mirrored: bool, units: bool) -> Launcher:
    """If `mirrored`, b is the tall operand, and this is the transposed product."""
    tall, small = (problem.b.transposed, problem.a.transposed) if mirrored else problem[:2]
    length, width = tall.shape[-2], small.shape[-1]
    axes, batches = _batch_axes(problem, tall, small), prod(problem.batch)
    output = Operand.dense(problem.result, (*problem.batch, length, width), by_columns=mirrored)
    spec = rows_spec(panel_of(tall), small.dtype, panel_of(output), units)
    spec = spec._replace(batch_ndim=len(axes))
    wave = spec.resident * context.capabilities.multiprocessors
    tiles = ceiling_divide(length, spec.rows)
    # A block takes several tiles, to make up for loading the small matrix.
    fewest = 2 if problem.k * width <= _FEW_FACTORS else 8
    waves = min(max(batches * tiles // (wave * fewest), 1), _MOST_WAVES)
    shares = _even_shares(tiles, max(waves * wave // batches, 1))
    strides = [stride for each in (tall, small, output) for stride in each.byte_strides[-2:]]
    words = [mirrored, length, shares, batches, *strides, *space_words(axes)]
    return Launcher("skinny rows kernel", SingleLaunch(context, spec, batches * shares, words))


def bind_inner(context: Context, problem: Problem, most_shares: int, units: bool) -> Launcher:
    x, y = problem.a.transposed, problem.b
    axes, batches = _batch_axes(problem, x, y), prod(problem.batch)
    spec = inner_spec(panel_of(x), panel_of(y), problem.result, problem.symmetry, units)
    spec = spec._replace(batch_ndim=len(axes))
    tiles = ceiling_divide(problem.k, spec.rows)
    wave = spec.resident * context.capabilities.multiprocessors
    side_by_side = spec.seats * spec.group // 8 if units else spec.seats
    waves = ceiling_divide(batches * ceiling_divide(problem.k, side_by_side * _LONGEST_SUM), wave)
    # Each share ends with a sum over the block, so take few, but leave little of a wave empty.
    while waves * wave % batches > waves * wave // 8 and 8 * waves * wave < batches * tiles:
        waves += 1
    shares = min(waves * wave // batches, most_shares) if tiles > _UNSHARED_TILES else 1
    shares = _even_shares(tiles, shares)
    strides = (*x.byte_strides[-2:], *y.byte_strides[-2:])
    words = (problem.k, shares, batches, *strides, *space_words(axes))
    if shares == 1:
        return Launcher("skinny inner kernel", SingleLaunch(context, spec, batches, words))

    add_up = SingleLaunch(context, spec, batches * shares, words)
    outputs = batches * problem.m * problem.n
    scratch = shares * outputs * max(problem.result.itemsize, 4)
    merge = MergeSpec(problem.result, problem.result)
    seat_bits = (THREADS // min(ceiling_divide(shares, 8), THREADS)).bit_length() - 1
    seat_bits = min(seat_bits, (outputs - 1).bit_length())
    blocks = ceiling_divide(outputs, 1 << seat_bits)

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        parts = new_array(context, scratch, UINT8)
        add_up(a, b, parts, None)
        launch(context.kernel(merge), blocks, result, (parts, result, outputs, shares, seat_bits))

    return Launcher("skinny inner and merge kernels", run)


def _batch_axes(problem: Problem, one: Operand, other: Operand) -> list[Axis]:
    strides = zip(one.byte_strides, other.byte_strides, strict=True)
    return merged(map(Axis, problem.batch, strides), 2)


def _even_shares(tiles: int, most: int) -> int:
    """The fewest that leave the busiest with no more tiles."""
    return ceiling_divide(tiles, ceiling_divide(tiles, most))
