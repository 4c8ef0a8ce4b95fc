"""16-bit floats whose rows do not start on 16-byte boundaries, such as those of odd length.

BLAS has only its slowest kernels for them. Copying the matrices at fault into aligned scratch, and
the result back from it, costs less than that loses. The sizes stay as they are: only the distance
between rows is padded, so no padding enters a sum.
"""

from math import prod

from gpuarray._gemm.choice import Choice, Launcher, scratch_limit
from gpuarray._gemm.padding import Padding
from gpuarray._gemm.pipeline import why_not_blas
from gpuarray._gemm.precision import Entry, why_no_hardware
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if entry.feature not in ("float16", "bfloat16") or any(entry.rounded):
        return "it is for float16 and bfloat16 operands"
    if 1 in (problem.m, problem.n, problem.k):
        return "it is for matrices"
    if reason := why_not_blas(problem, capabilities) or why_no_hardware(entry, capabilities):
        return reason
    padding = Padding.of(problem, entry.types[0], capabilities)
    if not any(padding.copies):
        return "all rows are aligned"
    panel = padding.within(scratch_limit(capabilities))
    if panel is None:
        return "even a panel would need too much scratch"

    def bind(context: Context, variant: None) -> Launcher:
        from gpuarray._gemm.padded_product import in_panels

        return in_panels(context, padding, panel.extents)

    small = prod(padding.extents) * problem.k < 2**30 or min(problem.m, problem.n, problem.k) < 128
    slower = "the copies would cost more than they gain" if small else None
    return Choice(entry.name, bind, needs=entry.feature, slower=slower, scratch=sum(panel.sizes))
