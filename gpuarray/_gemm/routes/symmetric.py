"""A matrix times its own transpose or conjugate transpose, by computing one triangle of it.

Where k is short, one kernel of ours writes each tile to both triangles. Where it is long, BLAS
computes the lower one and the mirror kernel copies it. What gains from neither goes on to the
routes for any product, to which the table adds that mirror.
"""

from typing import Any

from gpuarray._gemm.choice import Choice, Launcher, scratch_limit
from gpuarray._gemm.pipeline import why_not_blas
from gpuarray._gemm.precision import Entry, why_no_hardware
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities, Feature, Shortcut
from gpuarray._runtime.context import Context

RANK_UPDATE = "rank update"
_MARGIN = 0.94  # of the plain route's time, since both are estimates
_HOST_PANELS_FROM = 256  # n


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    if not problem.symmetry:
        return "b is not known to be a's transpose"
    if reason := why_not_blas(problem, capabilities) or why_no_hardware(entry, capabilities):
        return reason
    if entry.feature == "fp8":
        return "the plain GEMM has no FP8"
    if problem.n == 1:
        return "the result has no triangles"

    # Imported late, so that a program with no such products starts sooner.
    from gpuarray._gemm.symmetric import gram, rank_update, triangle

    on_host = capabilities.multiprocessors == 1
    if on_host and "own_triangle" not in capabilities.shortcuts:
        return "nothing is known of this device's costs"
    parts = 1 if on_host else triangle.parts_of_k(problem)

    def bind(context: Context, variant: Any) -> Launcher:
        if isinstance(variant, gram.Tiling):
            return gram.bind_gram(context, problem, variant)
        if variant == RANK_UPDATE:
            return rank_update.bind_rank_update(context, problem, entry, parts)
        return triangle.bind_blocks(context, problem, entry, variant, parts)

    if on_host:
        count = 4 if problem.symmetry == "hermitian" and problem.n >= _HOST_PANELS_FROM else 1
        return Choice(entry.name, bind, (triangle.Panels(count, 8),))

    from gpuarray._gemm.symmetric.costs import Costs

    costs, scratch = (
        Costs(problem, entry, capabilities),
        triangle.scratch_bytes(problem, entry, parts),
    )
    times: dict[Any, float] = {}
    if scratch <= scratch_limit(capabilities):
        times |= costs.cuts()
    else:
        scratch = 0
    has_update = "rank_updates" in capabilities.shortcuts and rank_update.is_rank_update(
        problem, entry
    )
    if has_update and (time := costs.rank_update()):
        times[RANK_UPDATE] = time
    limit = _MARGIN * costs.whole()
    if problem.a.dtype == entry.types[0]:
        own = gram.gram_times(problem, capabilities)
        # Where it has not been measured, only tuning picks it.
        times |= own if "own_routes" in capabilities.shortcuts else dict.fromkeys(own, limit)
    if not times:
        return "no triangle of it is worth a call"

    variants = tuple(sorted(times, key=times.__getitem__))
    slower = None if times[variants[0]] < limit else "a triangle gains nothing at this size"
    needs: Feature | Shortcut | None = "rank_updates" if RANK_UPDATE in times else entry.feature
    return Choice(entry.name, bind, variants, needs, slower=slower, scratch=scratch)
