"""Making a result exactly symmetric or Hermitian, from its lower triangle."""

from collections.abc import Callable
from math import prod

from gpuarray._core.array import ndarray
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.launch import launch
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.terms import Terms
from gpuarray._kernels.symmetric_specs import MirrorSpec
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import EXACT


def mirrored(choice: Choice, problem: Problem) -> Choice:
    """A route's choice for the whole product, made to keep the problem's symmetry if it has any."""
    if not problem.symmetry or problem.result in EXACT or problem.is_empty:
        return choice

    def bind(context: Context, variant: object) -> Launcher:
        call, multiply, *_ = choice.bind(context, variant)
        mirror = mirror_for(context, problem, problem.n)

        def run(a: ndarray, b: ndarray, result: ndarray, terms: Terms | None) -> None:
            multiply(a, b, result, terms)
            mirror(result, result)

        return Launcher(f"{call}, then the mirror kernel", run)

    return choice._replace(bind=bind)


def mirror_for(context: Context, problem: Problem, side: int) -> Callable[[ndarray, ndarray], None]:
    """`mirror(source, result)`, for a source that is the result or is padded to `side` both ways."""
    n, count = problem.n, prod(problem.batch)
    large = count * triangle_tiles(n, 64) >= 2 * context.capabilities.multiprocessors
    tile = 64 if large and n > 32 and problem.result.itemsize < 16 else 32
    threads = 4 * tile
    spec = MirrorSpec(problem.result, is_hermitian(problem), store_width(problem), tile, threads)
    each = triangle_tiles(n, tile)
    kernel, tiles = context.kernel(spec), count * each

    def mirror(source: ndarray, result: ndarray) -> None:
        launch(kernel, tiles, result, (source, result, n, side, each, tiles), threads)

    return mirror


def is_hermitian(problem: Problem) -> bool:
    return problem.symmetry == "hermitian" and problem.result.kind == "c"


def store_width(problem: Problem) -> int:
    """The elements of the result that a thread can store at once."""
    most = 16 // problem.result.itemsize
    return 1 if problem.n % most else most


def triangle_tiles(n: int, tile: int) -> int:
    rows = ceiling_divide(n, tile)
    return rows * (rows + 1) // 2
