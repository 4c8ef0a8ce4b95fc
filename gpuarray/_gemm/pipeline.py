"""What the routes through BLAS share: find scales, stage the operands, multiply, undo scales."""

from functools import partial
from typing import NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.elementwise import copy_into
from gpuarray._core.launch import run_gemm
from gpuarray._gemm.calls import lower
from gpuarray._gemm.choice import Choice, Launcher
from gpuarray._gemm.epilogue import activate, fused, why_no_options, why_not_fused
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._gemm.scales import Scaler
from gpuarray._gemm.staging import Stage
from gpuarray._gemm.terms import Terms
from gpuarray._runtime.backend import MOST_ALGORITHMS, Options
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import EXACT, FLOAT32, DType


class Algorithm(NamedTuple):
    """A performance key: a place in the list that the library offers for a product."""

    place: int

    def __str__(self) -> str:
        return f"algorithm {self.place}"


ALGORITHMS = tuple(map(Algorithm, range(MOST_ALGORITHMS)))


def why_not_blas(problem: Problem, capabilities: Capabilities) -> str | None:
    if problem.result in EXACT:
        return "BLAS has no exact product of integers or bools"
    if max(problem.m, problem.n, problem.k) > capabilities.max_gemm_size:
        return f"BLAS takes sizes up to {capabilities.max_gemm_size:,}"
    if 1 in (problem.m, problem.n):
        span = max(problem.a.span, problem.b.span)
        if span > capabilities.max_gemv_span:
            return f"this BLAS multiplies vectors within {capabilities.max_gemv_span:,} elements"
    return None


class BlasCalls:
    """The calls for one product of operands that BLAS can read, prepared."""

    def __init__(
        self,
        context: Context,
        left: Operand,
        right: Operand,
        batch: tuple[int, ...],
        written: DType,
        options: Options | None,
        tf32: bool = False,
        scaled: bool = False,
        result_strides: tuple[int, ...] | None = None,
        starts: tuple[int, int, int] = (0, 0, 0),  # bytes into the arrays of a, b and the result
    ) -> None:
        capabilities = context.capabilities
        lowered = lower(left, right, batch, written, capabilities, tf32, scaled, result_strides)
        if any(starts):
            lowered = [calls.shifted(*starts) for calls in lowered]
        prepare = partial(context.with_room, context.backend.blas.prepare)
        self._calls = [(prepare(calls.gemm._replace(options=options)), calls) for calls in lowered]
        self.count = sum(calls.repeats for calls in lowered)
        self.first, self.b_first = self._calls[0][0], lowered[0].b_first
        self.name = self.first.call + (f" x{self.count}" if self.count > 1 else "")

    def run(
        self,
        a: ndarray,
        b: ndarray,
        target: ndarray,
        scale_b: ndarray | None = None,
        scale_a: ndarray | None = None,
        terms: Terms | None = None,
    ) -> None:
        """Without options only `scale_b` may be given, and it scales the product."""
        if not self.b_first:
            a, b = b, a
        for product, calls in self._calls:
            run_gemm(product, b, a, target, calls.start, calls.loops, scale_b, scale_a, terms)


def blas_choice(
    problem: Problem,
    entry: Entry,
    capabilities: Capabilities,
    stages: list[Stage],
    writes: tuple[DType, ...],
) -> Choice | str:
    """`writes` lists the types that BLAS can give for the staged operands, besides float32."""
    in_place = problem.result in (*writes, FLOAT32) and stages[1].layout.shape[-1] == problem.n
    aligned = all(stage.layout.aligned for stage in stages)
    has_epilogue = problem.request.epilogue is not None
    if has_epilogue:
        if not (in_place and aligned and entry.bound is None):
            return "BLAS cannot write the result at once from aligned operands"
        if reason := why_not_fused(problem, entry.types[0], capabilities):
            return reason

    variants: tuple[Algorithm | None, ...] = (None,)
    if has_epilogue or entry.feature == "fp8":
        variants = ALGORITHMS
    elif aligned and entry.bound is None and problem.precision != "native":
        variants += () if why_no_options(problem, capabilities) else ALGORITHMS

    def bind(context: Context, algorithm: Algorithm | None) -> Launcher:
        return through_blas(context, problem, entry, stages, in_place, algorithm)

    return Choice(entry.name, bind, variants, "options" if has_epilogue else entry.feature)


def through_blas(
    context: Context,
    problem: Problem,
    entry: Entry,
    stages: list[Stage],
    in_place: bool,
    algorithm: Algorithm | None = None,
) -> Launcher:
    """BLAS writes the result if `in_place`, or else a float32 array that may be wider."""
    left, right = (stage.layout for stage in stages)
    shape = (*problem.batch, problem.m, problem.n)
    padded_shape = (*problem.batch, left.shape[-2], right.shape[-1])
    options, activation = None, None
    if algorithm is not None:
        options, activation = fused(problem, left, right, context.capabilities)
        options = options._replace(algorithm=algorithm.place)
    has_epilogue = problem.request.epilogue is not None
    written = problem.result if in_place else FLOAT32
    tf32 = entry.feature == "tf32"
    with_alpha = in_place and entry.bound is not None
    calls = BlasCalls(context, left, right, problem.batch, written, options, tf32, with_alpha)
    scaler = None
    if entry.bound is not None:
        layouts = [(problem.a, problem.b)[i] if entry.rounded[i] else None for i in (0, 1)]
        scaler = Scaler(context, layouts, entry.bound)

    def run(a: ndarray, b: ndarray, result: ndarray, terms: Terms | None) -> None:
        scales = scaler.scales_of(a, b) if scaler else None
        # b first: it was read last for its scale, so the cache still holds some of it.
        b = stages[1].apply(b, scales.multiplier(1) if scales and entry.rounded[1] else None)
        a = stages[0].apply(a, scales.multiplier(0) if scales and entry.rounded[0] else None)
        target = result if in_place else new_array(context, padded_shape, FLOAT32)
        alpha = scales.alpha if scales and in_place else None
        calls.run(a, b, target, alpha, None, terms if has_epilogue else None)

        if not in_place:
            finish = scales.undo_into if scales else copy_into
            finish(result.reshape(shape), target[..., : problem.m, : problem.n])
        elif scales:
            scales.finish(result)
        elif activation:
            activate(result, activation)

    if copied := [name for name, stage in zip("ab", stages, strict=True) if stage.convert]:
        return Launcher(f"{calls.name} after converting {' and '.join(copied)}", run)
    if calls.count > 1 or not in_place or has_epilogue:
        return Launcher(calls.name, run)
    return Launcher(calls.name, run, calls.first, calls.b_first)
