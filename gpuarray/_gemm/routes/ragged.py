"""Products for the matrix units whose rows do not start and end on 16-byte boundaries.

BLAS has only its slowest kernels for them. Copying the matrices at fault into aligned scratch,
padded with zeros, and the result back from it, often costs far less than that loses.
"""

from math import prod

from gpuarray._gemm.alignment import LINE, alignment, by_rows
from gpuarray._gemm.calls import is_expressible
from gpuarray._gemm.choice import Choice, Launcher, scratch_limit
from gpuarray._gemm.mirror import needs_no_mirror
from gpuarray._gemm.pipeline import through_blas, why_not_blas
from gpuarray._gemm.precision import Entry, why_no_hardware
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._gemm.ragged.costs import (
    QUICKEST,
    margin,
    mirror_time,
    padded_time,
    plain_time,
    with_weak_spots,
)
from gpuarray._gemm.ragged.padding import Padding, Phases, Scheme, folded
from gpuarray._gemm.staging import Stage, converted, plain_stages, sources, staged_layout
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import COMPLEX128, FLOAT32, FLOAT64, DType

_PIPED_GAIN = 25  # microseconds to be gained beyond the margin, where the host has scales to launch
_PAIR = 4  # bytes
# For a copy in complex128 to pay: the products that each of its elements enters, and all of them.
_FEWEST_USES, _FEWEST_TERMS = 512, 5e8
_NO_GAIN = "the copies would cost about as much as they gain, or more"

_IN_PHASES = Scheme(a_by_columns=False, b_by_columns=True, in_phases=True)


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    dtype = entry.types[0]
    if entry.feature not in ("float16", "bfloat16", "tf32") and dtype not in (FLOAT64, COMPLEX128):
        return "it is for products in float16, bfloat16, TF32, float64 or complex128"
    if 1 in (problem.m, problem.n, problem.k):
        return "it is for matrices"
    if reason := why_not_blas(problem, capabilities) or why_no_hardware(entry, capabilities):
        return reason
    if dtype == COMPLEX128:
        return _without_odd_pitches(problem, entry, capabilities)

    if entry.feature == "tf32" and entry.bound is None:
        entry = entry._replace(rounded=(False, False))  # the hardware rounds as it loads
    written = dtype if problem.result == dtype and not any(entry.rounded) else FLOAT32
    # Rounding, scaling and widening are left to the pipeline, which has no panels.
    is_piped = any(entry.rounded) or written != problem.result
    (a, spread_a), (b, spread_b) = sources(problem)
    result = Operand.dense(written, (*problem.batch, problem.m, problem.n))
    if problem.batch and not is_piped:
        a, b, result = folded(a, b, result, capabilities.max_gemm_size)
    unreadable = [
        spread or rounded or x.dtype != dtype or not is_expressible(x, capabilities)
        for x, spread, rounded in zip((a, b), (spread_a, spread_b), entry.rounded, strict=True)
    ]
    as_called = [
        staged_layout(x, dtype) if is_staged else x
        for x, is_staged in zip((a, b), unreadable, strict=True)
    ]
    # BLAS counts a wider result's alignment in the operands' elements.
    aligned_to = min(map(_likely_alignment, (*as_called, result._replace(dtype=dtype))))
    if aligned_to == LINE:
        return "all rows are aligned"

    plain = plain_time(result, problem.k, dtype.itemsize, aligned_to)
    if len(result.shape) == 2:
        plain = with_weak_spots(plain, as_called[0], as_called[1], aligned_to)
    schemes = [Scheme(a.by_columns, b.by_columns)]
    if plain > QUICKEST:
        # Transposing the smaller operand may change which sizes are padded, and spare the larger.
        turns_a = prod(a.shape) <= prod(b.shape)
        schemes.append(Scheme(a.by_columns ^ turns_a, b.by_columns ^ (not turns_a)))
        if not is_piped and dtype != FLOAT64 and _has_phases(a, result, dtype, capabilities):
            schemes.append(_IN_PHASES)
    ways = {}
    for scheme in schemes:
        whole = Padding.of(scheme, (a, b, result), dtype, unreadable)
        panel = whole.within(scratch_limit(capabilities))
        if panel is whole or (panel and not is_piped):
            ways[scheme] = whole, panel
    if not ways:
        return "it would need too much scratch"
    times = {scheme: padded_time(whole, unreadable) for scheme, (whole, _) in ways.items()}
    variants = tuple(sorted(times, key=times.__getitem__))

    def bind(context: Context, scheme: Scheme) -> Launcher:
        from gpuarray._gemm.ragged.launches import in_panels

        whole, panel = ways[scheme]
        if is_piped:
            in_place = written == problem.result and whole.copies[2] is None
            return through_blas(context, problem, entry, _stages(whole, entry), in_place)
        return in_panels(context, whole, panel.extents, entry.feature == "tf32")

    time = times[variants[0]]
    if problem.symmetry and needs_no_mirror(problem, capabilities):
        time += mirror_time(result)  # which only the plain call is spared
    pays = margin(result, dtype.itemsize) * time + _PIPED_GAIN * is_piped < plain
    slower = None if pays else _NO_GAIN
    scratch = max(sum(panel.sizes) for _, panel in ways.values())
    return Choice(entry.name, bind, variants, entry.feature, slower=slower, scratch=scratch)


def _without_odd_pitches(
    problem: Problem, entry: Entry, capabilities: Capabilities
) -> Choice | str:
    """complex128 rows are always aligned, but a tenth quicker to multiply an even number apart."""
    if problem.batch or problem.symmetry:
        return "in complex128 it is for one product of two matrices"
    stages = plain_stages(problem, entry, COMPLEX128, capabilities)
    lines = [by_rows(stage.layout) for stage in stages]
    odd = [i for i, x in enumerate(lines) if x.strides[0] % 2 and not x.shape[1] % 2]
    if not odd:
        return "no gap between rows makes their pitch odd"
    for i in odd:
        x = stages[i].layout
        stages[i] = converted(x, Operand.dense(COMPLEX128, x.shape, x.by_columns), COMPLEX128)
    scratch = sum(prod(lines[i].shape) for i in odd) * COMPLEX128.itemsize
    if scratch > scratch_limit(capabilities):
        return "it would need too much scratch"

    def bind(context: Context, variant: None) -> Launcher:
        return through_blas(context, problem, entry, stages, True)

    fewest_uses = min((problem.n, problem.m)[i] for i in odd)
    pays = fewest_uses >= _FEWEST_USES and problem.m * problem.n * problem.k >= _FEWEST_TERMS
    return Choice(entry.name, bind, slower=None if pays else _NO_GAIN, scratch=scratch)


def _likely_alignment(operand: Operand) -> int:
    """A plan is not told by how much a pointer is off, and must not lose if BLAS can read pairs."""
    of_rows = alignment(operand._replace(aligned=True))
    return of_rows if operand.aligned else min(of_rows, max(_PAIR, operand.dtype.itemsize))


def _has_phases(a: Operand, result: Operand, dtype: DType, capabilities: Capabilities) -> bool:
    *batch, m, n = result.shape
    groups, _, _, strip = Phases.of(n, dtype)
    pitch = max(n, 2 * a.shape[-1], a.strides[-2])
    fits = groups * pitch <= capabilities.max_gemm_size
    return not batch and groups > 1 and m >= 2 * groups and n >= 2 * strip and fits


def _stages(padding: Padding, entry: Entry) -> list[Stage]:
    return [
        converted(x, copy, copy.dtype, entry if rounded else None, summed) if copy else Stage(x)
        for x, copy, rounded, summed in zip(
            padding.matrices, padding.copies, entry.rounded, (-1, -2), strict=False
        )
    ]
