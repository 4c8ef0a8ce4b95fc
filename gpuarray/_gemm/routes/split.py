"""Large float32 and complex64 products on 16-bit matrix units, by splitting values into pieces.

Three bfloat16 pieces hold a float32 exactly, and six products of them are more accurate than the
plain GEMM. precision="fp16x3" asks for two float16 pieces and three products.
"""

from math import prod

from gpuarray._gemm.choice import Choice, Launcher, scratch_limit
from gpuarray._gemm.precision import Entry, why_no_hardware
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import COMPLEX64, FLOAT32, arithmetic_type

_SHORTEST_K = 128  # below this the plain GEMM rounds so few times that it is the more accurate
_NARROWEST = 32
_LEAST_WORK = 1 << 26
_MARGIN = 0.93  # for the errors of the two estimates


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    asked_for = entry.feature == "fp16x3"
    if asked_for:
        if reason := why_no_hardware(entry, capabilities):
            return reason
    elif any(entry.rounded) or entry.types[0] not in (FLOAT32, COMPLEX64):
        return "it is for float32 and complex64"
    elif problem.k < _SHORTEST_K or min(prod(problem.batch) * problem.m, problem.n) < _NARROWEST:
        return f"k is under {_SHORTEST_K}, or the result under {_NARROWEST} wide"
    elif prod(problem.batch) * problem.m * problem.n * problem.k < _LEAST_WORK:
        return "its launches alone take longer than the plain GEMM"
    if "warp_groups" not in capabilities.shortcuts:
        return "its kernel needs compute capability 9.0"

    # Imported late, so that a program with no large products starts sooner.
    from gpuarray._gemm.split import schedule

    problem = problem.folded()
    parts = 2 if problem.result.kind == "c" else 1
    whole = schedule.Slab(
        prod(problem.batch),
        problem.m,
        problem.n,
        problem.k,
        2 if asked_for else 3,
        parts,
        arithmetic_type(problem.result).itemsize // parts,
        (any(problem.a.strides[:-2]), any(problem.b.strides[:-2])),
        bool(problem.symmetry),
    )
    multiprocessors = capabilities.multiprocessors
    most = schedule.fitted(whole, multiprocessors, scratch_limit(capabilities))
    if most is None:
        return "its scratch would pass the limit"
    share = schedule.microseconds(most, multiprocessors) / schedule.plain_microseconds(most)
    pays = share < _MARGIN
    most = schedule.leanest(most, multiprocessors)

    def bind(context: Context, variant: None) -> Launcher:
        from gpuarray._gemm.split.launches import launches

        return Launcher("split kernels", launches(context, problem, whole, most))

    return Choice(
        entry.name if asked_for else "bfloat16x3",
        bind,
        slower=None if asked_for or pays else "the plain GEMM is faster at this size",
        scratch=schedule.scratch_bytes(most, multiprocessors),
    )
