"""A product with no terms: its result is empty, or all zeros."""

from gpuarray._core.launch import clear
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if not problem.is_empty:
        return "no size is 0"
    launcher = Launcher("zero fill", lambda a, b, result, terms: clear(result))
    return Choice(str(problem.result), lambda context, _: launcher)
