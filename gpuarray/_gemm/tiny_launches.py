"""How the two kernels of the tiny route are laid over a problem."""

from math import prod

from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.launch import SingleLaunch
from gpuarray._gemm.problem import Problem
from gpuarray._kernels.indexing_specs import reciprocal
from gpuarray._kernels.specs import THREADS
from gpuarray._kernels.tiny_specs import MOST_THREADS, TILE, TinySumsSpec, TinyTilesSpec
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import DType

_NDIM = 4  # spaces are padded to this many axes, so that one kernel serves nearly all
_LINE = 128  # bytes of cache, past which a longer stride costs a warp no more
_RUN = 8  # terms for which a thread waits only once
_THREADS_A_MULTIPROCESSOR = 512


def sums(context: Context, problem: Problem, way_bits: int | None = None) -> SingleLaunch:
    axes, steps = _axes(problem)
    entries, k = prod(problem.shape), problem.k
    # Neighbouring threads go along whichever axis keeps their loads closest together.
    space = sorted(merged(axes, 3), key=lambda axis: -_spread(axis.strides))
    along_k = _spread(steps) < _spread(space[-1].strides)

    if way_bits is None:
        room = context.capabilities.multiprocessors * _THREADS_A_MULTIPROCESSOR // entries
        wanted = min(ceiling_divide(k, _RUN), max(room, 1))
        if along_k:
            wanted = max(wanted, min(k // 2, 8))
        way_bits = _bits_for(min(wanted, MOST_THREADS))
    busy = entries << way_bits
    threads = max(min(1 << _bits_for(busy), THREADS), 1 << way_bits, context.capabilities.warp_size)
    first_way_bit = 0 if along_k else _bits_for(threads) - way_bits

    space = _padded(space)
    spec = TinySumsSpec(*_types(problem), len(space), _is_wide(problem))
    own = (entries, first_way_bit, way_bits, problem.request.conjugates)
    words = (k, *steps, *own, *_words(space))
    return SingleLaunch(context, spec, ceiling_divide(busy, threads), words, threads)


def tiles(context: Context, problem: Problem) -> SingleLaunch:
    (*batch, down, across), steps = _axes(problem)
    space = merged(batch, 3)
    for size, strides in (down, across):
        space.append(Axis(ceiling_divide(size, TILE), tuple([TILE * step for step in strides])))

    space = _padded(space)
    spec = TinyTilesSpec(*_types(problem), len(space), _is_wide(problem))
    own = (down.size, across.size, down.strides[0], across.strides[1])
    words = (problem.k, *steps, *own, *_words(space))
    return SingleLaunch(context, spec, prod([axis.size for axis in space]), words)


def _axes(problem: Problem) -> tuple[list[Axis], tuple[int, int]]:
    """The result's axes, with their strides in a, in b and in itself; and k's in a and b."""
    *a_batch, a_down, a_across = problem.a.byte_strides
    *b_batch, b_down, b_across = problem.b.byte_strides
    shape = (*problem.batch, problem.m, problem.n)
    axes, stride = [], prod(shape) * problem.result.itemsize
    for size, a, b in zip(shape, (*a_batch, a_down, 0), (*b_batch, 0, b_across), strict=True):
        stride //= size
        axes.append(Axis(size, (a, b, stride)))
    return axes, (a_across, b_down)


def _types(problem: Problem) -> tuple[DType, DType, DType]:
    return problem.a.dtype, problem.b.dtype, problem.result


def _is_wide(problem: Problem) -> bool:
    """Whether some offset may need over 31 bits, at 16 bytes an element."""
    return max(problem.a.span, problem.b.span, prod(problem.shape)) >= 2**27


def _spread(strides: tuple[int, ...]) -> int:
    return min(abs(strides[0]), _LINE) + min(abs(strides[1]), _LINE)


def _bits_for(count: int) -> int:
    return (count - 1).bit_length()


def _padded(space: list[Axis]) -> list[Axis]:
    return [Axis(1, (0, 0, 0))] * (_NDIM - len(space)) + space


def _words(space: list[Axis]) -> list[int]:
    words = space_words(space)
    words[len(space) : len(space)] = [reciprocal(axis.size) for axis in space]
    return words
