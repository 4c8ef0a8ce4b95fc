"""Stacks of small matrices or vectors, in any layout, at the speed of memory.

BLAS gives each matrix a block and a tile far larger than it. Our kernel gives a block many.
"""

from gpuarray._core.axes import Axis, merged
from gpuarray._core.launch import SingleLaunch
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import DType

_LONGEST_SIDE = 256  # a kernel is compiled for each size of matrix
_MOST_BYTES = 40 << 10  # of one product's three matrices, which must fit in shared memory
_LONGEST_VECTOR = 64  # the vector route is as quick from here, with one kernel for all lengths
_ALWAYS = 16  # sides up to which we win even against one tall product
# By the result's kind and item size: the side up to which we win, and beyond it the most terms for
# each element that moves. Past those, the arithmetic of our plain tiles is the limit.
_CROSSOVERS = {
    ("f", 2): (32, 7.5),
    ("f", 4): (40, 14),
    ("f", 8): (24, 7.2),
    ("c", 8): (40, 12),
    ("c", 16): (20, 6.2),
    ("i", 1): (40, 13),
    ("i", 2): (40, 13),
    ("i", 4): (48, 16),
    ("i", 8): (24, 8),
}
_KINDS = {"b": "i", "u": "i", "V": "f"}


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if not problem.batch:
        return "it is for stacks"
    m, n, k = problem.m, problem.n, problem.k
    a, b, result = problem.a.dtype, problem.b.dtype, problem.result
    size = m * k * a.itemsize + k * n * b.itemsize + m * n * result.itemsize
    if max(m, n, k) > _LONGEST_SIDE or size > _MOST_BYTES:
        return "it is for small matrices"
    if any(entry.rounded):
        return f"precision {problem.precision!r} asks for rounded operands"

    def bind(context: Context, variant: None) -> Launcher:
        from gpuarray._gemm.batched.groups import plan_launch

        spec, blocks, words = plan_launch(problem)
        return Launcher("batched kernel", SingleLaunch(context, spec, blocks, words, spec.block))

    return Choice(entry.name, bind, slower=_why_slower(problem))


def is_small(m: int, n: int, k: int, dtype: DType) -> bool:
    """Whether stacks of such matrices are multiplied quickest here."""
    side, terms = _crossover(dtype)
    longest, elements = max(m, n, k), m * k + k * n + m * n
    fits = longest <= _LONGEST_SIDE and elements * dtype.itemsize <= _MOST_BYTES
    return fits and (longest <= side or m * n * k <= terms * elements)


def _crossover(dtype: DType) -> tuple[int, float]:
    return _CROSSOVERS[_KINDS.get(dtype.kind, dtype.kind), dtype.itemsize]


def _why_slower(problem: Problem) -> str | None:
    a, b, m, n, k = problem.a, problem.b, problem.m, problem.n, problem.k
    if max(m, n, k) <= _ALWAYS:
        return None
    if not is_small(m, n, k, problem.result):
        return "the matrices are large enough for larger tiles"
    if _folds(a, b) or (n == 1 and _folds(b.transposed, a)):
        rows, width = (m, n) if _folds(a, b) else (1, m)
        # A tile of one or two rows reads the shared matrix about as often as it multiplies.
        terms = width * k / (width + k) * (1 + 2 / rows if rows < 4 else 1)
        if terms > _crossover(problem.result)[1]:
            return "the stack is one tall matrix, wide enough for larger tiles"
    elif min(m, n) == 1 and max(m, n, k) > _LONGEST_VECTOR:
        return "the vector route is as quick for vectors this long"
    return None


def _folds(stack: Operand, other: Operand) -> bool:
    """Whether the stack's rows are those of one matrix, and all meet the same other one."""
    if any(other.strides[:-2]):
        return False
    axes = zip(stack.shape[:-1], stack.strides, strict=False)
    return len(merged([Axis(size, (stride,)) for size, stride in axes], 1)) == 1
