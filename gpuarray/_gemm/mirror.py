"""Making a result exactly symmetric or Hermitian, from its lower triangle."""

from math import prod

from gpuarray._core.array import ndarray
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.launch import SingleLaunch, run_gemm
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.terms import Terms
from gpuarray._kernels.symmetric_specs import MirrorSpec
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import EXACT

THEN_MIRROR = ", then the mirror kernel"


def mirrored(choice: Choice, problem: Problem, is_plain: bool = False) -> Choice:
    """A route's choice for the whole product, made to keep the problem's symmetry if it has any.

    If `is_plain`, its variant None is the library's plain GEMM.
    """
    if not problem.symmetry or problem.result in EXACT or problem.is_empty:
        return choice

    def bind(context: Context, variant: object) -> Launcher:
        whole = choice.bind(context, variant)
        if is_plain and variant is None and needs_no_mirror(problem, context.capabilities):
            return whole
        _, multiply, product, b_first = whole
        mirror = mirror_for(context, problem, problem.n)

        def run(a: ndarray, b: ndarray, result: ndarray, terms: Terms | None) -> None:
            if product and b_first:
                run_gemm(product, b, a, result, (0, 0, 0), ())
            else:
                multiply(a, b, result, terms)
            mirror(result, result, result, None)

        return Launcher(whole.call + THEN_MIRROR, run)

    return choice._replace(bind=bind)


def needs_no_mirror(problem: Problem, capabilities: Capabilities) -> bool:
    """Whether the plain GEMM is symmetric as it is. Complex factors round otherwise if swapped."""
    return "even_sums" in capabilities.shortcuts and problem.result.kind != "c"


def mirror_for(context: Context, problem: Problem, side: int, parts: int = 1) -> SingleLaunch:
    """`mirror(source, source, result, None)`, as MirrorSpec has it."""
    n, count = problem.n, prod(problem.batch)
    large = count * triangle_tiles(n, 64) >= 2 * context.capabilities.multiprocessors
    tile = 64 if large and n > 32 and parts == 1 and problem.result.itemsize < 16 else 32
    threads = 4 * tile if parts == 1 else 256
    spec = MirrorSpec(
        problem.result, is_hermitian(problem), store_width(problem), tile, threads, parts > 1
    )
    each = triangle_tiles(n, tile)
    return SingleLaunch(context, spec, count * each, (n, side, parts, each, count * each), threads)


def is_hermitian(problem: Problem) -> bool:
    return problem.symmetry == "hermitian" and problem.result.kind == "c"


def store_width(problem: Problem) -> int:
    """The elements of the result that a thread can store at once."""
    most = 16 // problem.result.itemsize
    return 1 if problem.n % most else most


def triangle_tiles(n: int, tile: int) -> int:
    rows = ceiling_divide(n, tile)
    return rows * (rows + 1) // 2
