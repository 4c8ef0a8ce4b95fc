"""How the two kernels of the tiny route are laid over a problem, and how long they then take.

The times are fitted to random shapes on an H100, with calls back to back.
"""

from math import prod

from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.launch import SingleLaunch
from gpuarray._gemm.problem import Problem
from gpuarray._kernels.indexing_specs import reciprocal
from gpuarray._kernels.specs import THREADS
from gpuarray._kernels.tiny_specs import MOST_THREADS, TILE, TinySumsSpec, TinyTilesSpec
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import DType

_NDIM = 4  # spaces are padded to this many axes, so that one kernel serves nearly all
_LINE = 128  # bytes of cache, past which a longer stride costs a warp no more
_RUN = 8  # terms for which a thread waits only once
_NEIGHBOURS = 8  # threads that should read side by side
_THREADS_A_MULTIPROCESSOR = 1280
# Microseconds for a tile to go 32 steps of k, by the result's kind and size, where it is not 0.3.
_TILE_STEPS = {"f8": 0.6, "c8": 1.0, "i8": 2.0, "u8": 2.0, "c16": 1.9}


class Sums:
    """For thin and the very smallest products: see TinySumsSpec."""

    def __init__(self, problem: Problem, capabilities: Capabilities) -> None:
        self.problem, self.capabilities = problem, capabilities
        axes, self.steps = _axes(problem)
        self.entries = prod(problem.shape)
        # Neighbouring threads go along whichever axis keeps their accesses closest together.
        self.space = sorted(merged(axes, 3), key=self._scatter, reverse=True)
        self.along_k = _spread(self.steps) < _spread(self.space[-1].strides)
        self.ways = self._ways()
        side_by_side = 1 if self.along_k else min(self.space[-1].size, _NEIGHBOURS)
        self.threads = max(
            min(_power_of_two(self.entries * self.ways), THREADS),
            min(_power_of_two(self.ways * side_by_side), MOST_THREADS),
            capabilities.warp_size,
        )
        self.blocks = ceiling_divide(self.entries * self.ways, self.threads)

    def _scatter(self, axis: Axis) -> int:
        """A scattered store costs about as much as eight such loads."""
        return self.problem.k * _spread(axis.strides) + 8 * min(axis.strides[2], _LINE)

    def _ways(self) -> int:
        """Enough for each thread to wait once, while the device has threads to spare."""
        k = self.problem.k
        room = self.capabilities.multiprocessors * _THREADS_A_MULTIPROCESSOR // self.entries
        wanted = min(ceiling_divide(k, _RUN), room // 2 + 1)
        if self.along_k:
            return _power_of_two(min(max(wanted, min(k // 4, _NEIGHBOURS)), MOST_THREADS))
        side_by_side = _power_of_two(min(self.space[-1].size, _NEIGHBOURS))
        return _power_of_two(min(wanted, MOST_THREADS // side_by_side))

    def microseconds(self) -> float:
        """The busiest multiprocessor's instructions and cache lines, and a thread's waits."""
        warp, result = self.capabilities.warp_size, self.problem.result
        warps = _turns(self.blocks, self.capabilities) * self.threads // warp
        terms = ceiling_divide(self.problem.k, self.ways)
        waits = ceiling_divide(terms, _RUN if result.itemsize < 16 else _RUN // 2)
        along = min(self.ways, warp) if self.along_k else max(warp * self.ways // self.threads, 1)
        lines = 0.0
        for step, stride in zip(self.steps, self.space[-1].strides, strict=False):
            lines += _lines(along, step) * _lines(warp // along, stride)
        arithmetic = 0.0024 if result.kind == "c" else 0.0001 * max(result.itemsize, 4)
        stores = 0.0014 * _lines(warp, self.space[-1].strides[2]) / self.ways
        each_warp = 0.012 + 0.0084 * waits + terms * (0.00018 * lines + arithmetic) + stores
        return 2.9 + 0.17 * waits + warps * each_warp

    def bind(self, context: Context) -> SingleLaunch:
        problem, space = self.problem, _padded(self.space)
        spec = TinySumsSpec(*_types(problem), len(space), _is_wide(problem))
        first_way_bit = 0 if self.along_k else _bit(self.threads // self.ways)
        own = (self.entries, first_way_bit, _bit(self.ways), problem.request.conjugates)
        words = (problem.k, *self.steps, *own, *_words(space))
        return SingleLaunch(context, spec, self.blocks, words, self.threads)


class Tiles:
    """For products whose operands are reused enough to share: see TinyTilesSpec."""

    def __init__(self, problem: Problem, capabilities: Capabilities) -> None:
        self.problem, self.capabilities = problem, capabilities
        down, across = ceiling_divide(problem.m, TILE), ceiling_divide(problem.n, TILE)
        self.blocks = prod(problem.batch) * down * across

    def microseconds(self) -> float:
        turns, result = _turns(self.blocks, self.capabilities), self.problem.result
        steps = max(turns * _TILE_STEPS.get(f"{result.kind}{result.itemsize}", 0.3), 0.45)
        ends = 0.7 if result.itemsize < 8 else 1.2
        return 1.2 + turns * ends + steps * ceiling_divide(self.problem.k, 32)

    def bind(self, context: Context) -> SingleLaunch:
        problem = self.problem
        (*batch, down, across), steps = _axes(problem)
        space = merged(batch, 3)
        for size, strides in (down, across):
            space.append(Axis(ceiling_divide(size, TILE), tuple([TILE * s for s in strides])))
        space = _padded(space)
        spec = TinyTilesSpec(*_types(problem), len(space), _is_wide(problem))
        own = (down.size, across.size, down.strides[0], across.strides[1])
        return SingleLaunch(context, spec, self.blocks, (problem.k, *steps, *own, *_words(space)))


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


def _lines(lanes: int, stride: int) -> float:
    return max(lanes * min(abs(stride), _LINE) / _LINE, 1)


def _turns(blocks: int, capabilities: Capabilities) -> int:
    return ceiling_divide(blocks, capabilities.multiprocessors)


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _bit(power: int) -> int:
    return power.bit_length() - 1


def _padded(space: list[Axis]) -> list[Axis]:
    return [Axis(1, (0, 0, 0))] * (_NDIM - len(space)) + space


def _words(space: list[Axis]) -> list[int]:
    words = space_words(space)
    words[len(space) : len(space)] = [reciprocal(axis.size) for axis in space]
    return words
