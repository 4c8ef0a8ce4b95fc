"""The vendor's plain GEMM on the operands' own values, copying one only if BLAS cannot read it."""

from gpuarray._gemm.choice import Choice
from gpuarray._gemm.pipeline import blas_choice, why_not_blas
from gpuarray._gemm.precision import Entry, why_no_hardware
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.staging import plain_stages
from gpuarray._runtime.capabilities import Capabilities


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if reason := why_not_blas(problem, capabilities):
        return reason
    if any(entry.rounded):
        return f"precision {problem.precision!r} asks for rounded operands"
    if entry.feature == "fp8":
        return "the plain GEMM has no FP8"
    if reason := why_no_hardware(entry, capabilities):
        return reason

    stages = plain_stages(problem, entry, entry.types[0], capabilities)
    return blas_choice(problem, entry, capabilities, stages, entry.types)
