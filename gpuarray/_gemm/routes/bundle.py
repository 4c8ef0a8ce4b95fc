"""A large float64 matrix times a bundle of vectors, on either side, at the speed of memory.

BLAS pads a bundle to its wide tiles, and has too few of those to keep memory busy.
"""

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.launch import launch
from gpuarray._gemm.choice import Choice, Launcher, scratch_limit
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._kernels.specs import THREADS
from gpuarray._kernels.vector_specs import BUNDLE_DEPTH, BUNDLE_ROWS, BundleSpec, MergeSpec
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import FLOAT64

_WIDTHS = (16, 32)
_FEWEST_VECTORS = 9
_LARGE_BYTES = 32 << 20
_RESIDENT = 4  # blocks of a multiprocessor


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    problem = problem.folded()
    (vectors, rows), k = sorted((problem.m, problem.n)), problem.k
    if problem.batch or problem.symmetry or vectors > _WIDTHS[-1] or min(rows, k) < BUNDLE_ROWS:
        return "it is for one large matrix times a few vectors"
    if any(entry.rounded) or {problem.a.dtype, problem.b.dtype, problem.result} != {FLOAT64}:
        return "it takes only float64"
    on_left = problem.m >= problem.n
    a, b = problem.a, problem.b.transposed
    matrix, x = (a, b) if on_left else (b, a)
    tiles, outputs = ceiling_divide(rows, BUNDLE_ROWS), rows * vectors
    chunk = _chunk(tiles, k, vectors, capabilities.multiprocessors * _RESIDENT)
    splits = ceiling_divide(k, chunk)
    scratch = splits * outputs * FLOAT64.itemsize if splits > 1 else 0
    if scratch > scratch_limit(capabilities):
        return "its scratch would be too large"
    words = (rows, *matrix.strides), (vectors, *x.strides)
    rest = (k, chunk, splits, *((vectors, 1) if on_left else (1, rows)))

    def bind(context: Context, variant: None) -> Launcher:
        spec = BundleSpec(next(width for width in _WIDTHS if width >= vectors))

        def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
            parts = new_array(context, splits * outputs, FLOAT64) if scratch else result
            a, b = (a, b) if on_left else (b, a)
            kernel = context.kernel(spec)
            launch(kernel, tiles * splits, parts, (a, *words[0], b, *words[1], parts, *rest))
            if scratch:
                # Enough lanes for an output that each loads its parts in a few turns.
                seats = max(THREADS >> (splits // 16).bit_length(), 8)
                arguments = (parts, result, outputs, splits, seats.bit_length() - 1)
                merge = context.kernel(MergeSpec(FLOAT64, FLOAT64))
                launch(merge, ceiling_divide(outputs, seats), result, arguments)

        return Launcher("bundle kernel in parts" if scratch else "bundle kernel", run)

    slower = None
    if vectors < _FEWEST_VECTORS or rows * k * FLOAT64.itemsize < _LARGE_BYTES:
        slower = "BLAS keeps up with a small matrix, or very few vectors"
    elif 1 not in matrix.strides:
        slower = "the matrix has gaps"
    return Choice(entry.name, bind, slower=slower, scratch=scratch)


def _chunk(tiles: int, k: int, vectors: int, resident: int) -> int:
    """The length of a block's sums. Shorter ones fill the last wave, but write more parts."""

    def cost(splits: int) -> int:
        steps = ceiling_divide(k, splits * BUNDLE_DEPTH) * BUNDLE_DEPTH
        return ceiling_divide(tiles * splits, resident) * (steps + 3 * vectors * min(splits, 2))

    most = min(ceiling_divide(8 * resident, tiles), k // BUNDLE_DEPTH)
    return ceiling_divide(k, min(range(1, most + 1), key=cost) * BUNDLE_DEPTH) * BUNDLE_DEPTH
