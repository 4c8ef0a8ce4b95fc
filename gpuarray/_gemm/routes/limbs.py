"""Large integer and bool products on BLAS's int8 matrix units: exact and wrapping, by limbs."""

from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import EXACT

_MOST_PANELS = 1024


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if problem.result not in EXACT:
        return "it is for integers and bools"
    if "int8" in capabilities.closed_gates:
        return capabilities.closed_gates["int8"]
    from gpuarray._gemm.integers.costs import blas_time, dots_time, tiled_times
    from gpuarray._gemm.integers.digits import limbs_of
    from gpuarray._gemm.integers.layout import lay_out

    limbs = limbs_of(problem.a.dtype, problem.b.dtype, problem.result)
    layout = lay_out(problem, limbs, capabilities)
    if layout.panels > _MOST_PANELS:
        return f"it would take over {_MOST_PANELS} panels"

    def bind(context: Context, variant: None) -> Launcher:
        from gpuarray._gemm.integers.panels import bind_panels

        return bind_panels(context, problem, layout)

    others = min(dots_time(problem), *tiled_times(problem, capabilities).values())
    pays = blas_time(problem, layout, capabilities) < others
    slower = None if pays else "the product is too small or too shallow to pay for its passes"
    return Choice(entry.name, bind, needs="int8", slower=slower, scratch=layout.scratch)
