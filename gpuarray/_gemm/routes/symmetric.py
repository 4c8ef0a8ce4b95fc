"""A matrix times its own transpose or conjugate transpose: one triangle, and its mirror image."""

from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.pipeline import why_not_blas
from gpuarray._gemm.precision import Entry, why_no_hardware
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if not problem.symmetry:
        return "b is not known to be a's transpose"
    if reason := why_not_blas(problem, capabilities) or why_no_hardware(entry, capabilities):
        return reason
    if entry.feature == "fp8":
        return "the plain GEMM has no FP8"
    from gpuarray._gemm.gram import Tiling, bind_gram
    from gpuarray._gemm.triangle import Halves, Panels, bind_blocks, bind_rank_update

    def bind(context: Context, variant: Tiling | Halves | Panels) -> Launcher:
        if isinstance(variant, Tiling):
            return bind_gram(context, problem, variant)
        if variant == "rank update":
            return bind_rank_update(context, problem, entry)
        return bind_blocks(context, problem, entry, variant)

    return Choice(entry.name, bind, (Panels(1, 1),), entry.feature, slower="it is unfinished")
