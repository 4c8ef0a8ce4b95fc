"""Which table a product is planned from, and the two functions that show and improve a plan."""

from functools import partial
from typing import Any

from gpuarray._core.array import ndarray
from gpuarray._core.product import Prepared, checked_precision, plan_for
from gpuarray._core.symmetry import symmetry_of
from gpuarray._gemm import table
from gpuarray._gemm.choice import Answers
from gpuarray._gemm.plan import Plan, prepare
from gpuarray._gemm.precision import why_not_reduced
from gpuarray._gemm.problem import Operand, Problem, pose
from gpuarray._gemm.terms import Request, Terms
from gpuarray._routines.operands import Factor, as_factors, check_casts
from gpuarray._runtime.dtypes import EXACT
from gpuarray._runtime.fallback import report_fallback


def explain(a: Any, b: Any, *, dtype: Any = None, precision: str | None = None) -> Plan:
    """The plan that `matmul` would follow for these arguments. The product is not computed."""
    a, b = as_factors(a, b)
    check_casts(a, b, dtype, "same_kind")
    plan: Plan = plan_for(a, b, dtype, precision)
    return plan


def tune(a: Any, b: Any, *, dtype: Any = None, precision: str | None = None) -> Plan:
    """Time and check every way to compute this product, and keep the fastest for later runs.

    The choice holds for operands of the same shapes, strides and types, on this model of device
    with these libraries. Returns the plan that `matmul` now follows.
    """
    from gpuarray._gemm import tuning

    a, b = as_factors(a, b)
    if fallback := explain(a, b, dtype=dtype, precision=precision).fallback:
        report_fallback(fallback, "Computed in float32.")
    problem, answers = _posed(a, b, dtype, checked_precision(precision), Request())
    tuning.tune(a._context, problem, answers, a, b)
    return explain(a, b, dtype=dtype, precision=precision)


def prepare_product(a: Factor, b: Factor, dtype: Any, mode: str, terms: Terms | None) -> Prepared:
    problem, answers = _posed(a, b, dtype, mode, Request() if terms is None else terms.request)
    return prepare(a._context, problem, answers)


def _posed(
    a: Factor, b: Factor, dtype: Any, mode: str, request: Request
) -> tuple[Problem, Answers]:
    if type(a) is ndarray and type(b) is ndarray:
        problem = pose(Operand.of(a), Operand.of(b), dtype, mode)._replace(request=request)
        if (symmetry := symmetry_of(a, b)) and _keeps_symmetry(problem):
            problem = problem._replace(symmetry=symmetry)
        return problem, partial(table.answers, problem)
    # Imported late, like tuning, so that a program with no use for them starts sooner.
    from gpuarray._quant import table as quantized_table
    from gpuarray._quant.pairing import described, pair

    pairing = pair(described(a), described(b), dtype, request, a._context.capabilities)
    return pairing.problem, partial(quantized_table.answers, pairing)


def _keeps_symmetry(problem: Problem) -> bool:
    if problem.request.epilogue is not None or problem.request.conjugates:
        return False
    if problem.precision == "native":
        return problem.result in EXACT
    return why_not_reduced(problem) is not None
