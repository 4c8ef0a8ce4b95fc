"""Products so small that a launch is most of their cost: any types and layout, in one kernel.

BLAS takes two to three times as long as a launch to return, however little it has to do.
"""

from math import prod

from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import EXACT

_MOST_TERMS = 2**26
_LONGEST = 2**16
# Microseconds of the host's time for a whole call. A kernel that is shorter hides behind it.
_OWN_CALL = 4.6
_BLAS_CALL = 9.0


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    entries, k = prod(problem.shape), problem.k
    if entries * k > _MOST_TERMS or k > _LONGEST or entries > capabilities.max_blocks:
        return "the product is not small"
    if any(entry.rounded):
        return f"precision {problem.precision!r} asks for rounded operands"
    if entry.feature == "fp8":
        return "FP8 is left to the matrix units"
    from gpuarray._gemm.tiny.launches import Sums, Tiles

    kernels: dict[str, Sums | Tiles] = {"sums": Sums(problem, capabilities)}
    # Only the first conjugates, and rounds a complex entry as it does the entry's mirror image.
    if problem.result.kind != "c" or not (problem.symmetry or problem.request.conjugates):
        kernels["tiles"] = Tiles(problem, capabilities)
    # Where both are hidden the first is taken, so that most programs compile only one.
    times = {name: max(kernel.microseconds(), _OWN_CALL) for name, kernel in kernels.items()}
    variants = tuple(sorted(times, key=times.__getitem__))
    limit = _OWN_CALL if _has_a_route_of_its_own(problem) else _BLAS_CALL
    slower = "the kernel would outlast another route's call" if times[variants[0]] > limit else None

    def bind(context: Context, name: str) -> Launcher:
        return Launcher(f"tiny {name} kernel", kernels[name].bind(context))

    return Choice(entry.name, bind, variants, slower=slower)


def _has_a_route_of_its_own(problem: Problem) -> bool:
    """Vectors, stacks of small matrices and integers get one launch from later routes too."""
    m, n, k = problem.m, problem.n, problem.k
    return min(m, n) == 1 or (bool(problem.batch) and max(m, n, k) <= 32) or problem.result in EXACT
