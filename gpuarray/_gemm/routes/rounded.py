"""Wider operands rounded to TF32, float16 or bfloat16 for the matrix units."""

from gpuarray._gemm.choice import Choice
from gpuarray._gemm.pipeline import blas_choice, why_not_blas
from gpuarray._gemm.precision import Entry, why_no_hardware, why_not_reduced
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.staging import plain_stages
from gpuarray._runtime.capabilities import Capabilities


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if reason := why_not_reduced(problem) or why_not_blas(problem, capabilities):
        return reason
    if entry.feature == "fp8":
        return "FP8 has its own route"
    if entry.feature == "fp16x3":
        return "fp16x3 has its own routes"
    if reason := why_no_hardware(entry, capabilities):
        return reason

    if entry.feature == "tf32" and entry.bound is None:
        entry = entry._replace(rounded=(False, False))  # the hardware rounds as it loads

    stages = plain_stages(problem, entry, entry.types[0], capabilities)
    return blas_choice(problem, entry, capabilities, stages, ())
