"""Products for the matrix units whose rows do not start and end on 16-byte boundaries.

BLAS has only its slowest kernels for them. Copying the matrices at fault into aligned scratch,
padded with zeros, and the result back from it, often costs far less than that loses.
"""

from gpuarray._gemm.alignment import LINE, alignment
from gpuarray._gemm.calls import is_expressible
from gpuarray._gemm.choice import Choice, Launcher, scratch_limit
from gpuarray._gemm.padding import Padding, Phases, Scheme, folded
from gpuarray._gemm.padding_costs import padded_time, plain_time
from gpuarray._gemm.pipeline import through_blas, why_not_blas
from gpuarray._gemm.precision import Entry, why_no_hardware
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._gemm.staging import Stage, converted, sources
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import FLOAT32

_SCHEMES = [Scheme(a, b) for a in (False, True) for b in (False, True)]
_IN_PHASES = Scheme(a_by_columns=False, b_by_columns=True, in_phases=True)


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if entry.feature not in ("float16", "bfloat16", "tf32"):
        return "it is for products in float16, bfloat16 or TF32"
    if 1 in (problem.m, problem.n, problem.k):
        return "it is for matrices"
    if reason := why_not_blas(problem, capabilities) or why_no_hardware(entry, capabilities):
        return reason

    if entry.feature == "tf32" and entry.bound is None:
        entry = entry._replace(rounded=(False, False))  # the hardware rounds as it loads
    dtype = entry.types[0]
    written = problem.result if problem.result == dtype and not any(entry.rounded) else FLOAT32
    # The pipeline does the rounding, scaling and widening, on the whole product at once.
    is_piped = any(entry.rounded) or written != problem.result
    (a, spread_a), (b, spread_b) = sources(problem)
    result = Operand.dense(written, (*problem.batch, problem.m, problem.n))
    if problem.batch and not is_piped:
        a, b, result = folded(a, b, result, capabilities.max_gemm_size)
    readable = [
        x.dtype == dtype and not (spread or rounded) and is_expressible(x, capabilities)
        for x, spread, rounded in zip((a, b), (spread_a, spread_b), entry.rounded, strict=True)
    ]
    as_staged = [
        x if is_readable else Operand.dense(dtype, x.shape, x.by_columns)
        for x, is_readable in zip((a, b), readable, strict=True)
    ]
    aligned_to = min(map(alignment, (*as_staged, result)))
    if aligned_to == LINE:
        return "all rows are aligned"

    matrices = (a, b, result)
    schemes = _SCHEMES + [_IN_PHASES] * (not is_piped and _has_phases(matrices, capabilities))
    limit = scratch_limit(capabilities)
    ways = {}
    for scheme in schemes:
        padding = Padding.of(scheme, matrices, dtype, readable)
        panel = padding.within(limit)
        if panel is padding or (panel and not is_piped):
            ways[scheme] = padding, panel
    if not ways:
        return "it would need too much scratch"
    times = {scheme: padded_time(padding) for scheme, (padding, _) in ways.items()}
    variants = tuple(sorted(times, key=times.__getitem__))

    def bind(context: Context, scheme: Scheme) -> Launcher:
        from gpuarray._gemm.padded_product import in_panels

        padding, panel = ways[scheme]
        if is_piped:
            in_place = written == problem.result and padding.copies[2] is None
            return through_blas(context, problem, entry, _stages(padding, entry), in_place)
        return in_panels(context, padding, panel.extents, entry.feature == "tf32")

    pays = times[variants[0]] < plain_time(matrices, aligned_to)
    slower = None if pays else "the copies would cost more than they gain"
    scratch = max(sum(panel.sizes) for _, panel in ways.values())
    return Choice(entry.name, bind, variants, entry.feature, slower=slower, scratch=scratch)


def _has_phases(matrices: tuple[Operand, ...], capabilities: Capabilities) -> bool:
    a, _, result = matrices
    *batch, m, n = result.shape
    count, _, _, strip = Phases.of(n, result.dtype)
    longest = max(n, a.shape[-1] + 128, abs(a.strides[-2]))
    fits = count * longest <= capabilities.max_gemm_size
    return not batch and count > 1 and m >= 2 * count and n >= 2 * strip and fits


def _stages(padding: Padding, entry: Entry) -> list[Stage]:
    return [
        converted(x, copy, copy.dtype, entry if rounded else None, summed) if copy else Stage(x)
        for x, copy, rounded, summed in zip(
            padding.matrices, padding.copies, entry.rounded, (-1, -2), strict=False
        )
    ]
