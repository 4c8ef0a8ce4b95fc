"""Products so small that a launch is most of their cost: any types and layout, in one kernel."""

from math import prod

from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context

_MOST_TERMS = 2**28


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    entries = prod(problem.shape)
    terms = entries * problem.k
    if terms > _MOST_TERMS or entries > capabilities.max_blocks:
        return "the product is not small"
    if any(entry.rounded):
        return f"precision {problem.precision!r} asks for rounded operands"
    if entry.feature == "fp8":
        return "FP8 is left to the matrix units"
    mirrored = (problem.symmetry or problem.request.conjugates) and problem.result.kind == "c"
    slower = None if terms <= 2**20 and problem.k <= 8192 else "it outlasts its launch"

    def bind(context: Context, kernel: str) -> Launcher:
        from gpuarray._gemm import tiny_launches

        plan = tiny_launches.Sums if kernel == "sums" else tiny_launches.Tiles
        return Launcher(f"tiny {kernel} kernel", plan(problem, capabilities).bind(context))

    return Choice(entry.name, bind, ("sums",) if mirrored else ("sums", "tiles"), slower=slower)
