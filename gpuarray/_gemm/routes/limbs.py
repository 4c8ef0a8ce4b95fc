"""A route."""

from gpuarray._gemm.choice import Choice
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    return "it takes nothing"
