"""The fallback: the same rounded operands and scales, multiplied in float32."""

from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.pipeline import through_blas, why_not_blas
from gpuarray._gemm.precision import Entry, why_no_hardware
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.staging import plain_stages
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import FLOAT32


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if reason := why_not_blas(problem, capabilities):
        return reason
    if entry.feature == "fp16x3":
        return "fp16x3 has its own fallback"
    missing = why_no_hardware(entry, capabilities)
    if missing is None:
        return "no fallback is needed"

    def bind(context: Context, variant: None) -> Launcher:
        stages = plain_stages(problem, entry, FLOAT32, capabilities)
        return through_blas(
            context, problem, entry._replace(feature=None), stages, problem.result == FLOAT32
        )

    return Choice("float32", bind, fallback=missing)
