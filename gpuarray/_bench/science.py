"""The `science` suite: the families of products that have routes of their own, then a sweep."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import gpuarray as ga
from gpuarray._bench import science_report
from gpuarray._bench.cases import Product
from gpuarray._bench.data import require_host_memory
from gpuarray._bench.families import families
from gpuarray._bench.formulas import Formula
from gpuarray._bench.libraries import Array, Call, Library, Ours
from gpuarray._bench.options import Settings
from gpuarray._bench.results import Outcome, Result
from gpuarray._bench.science_report import Row
from gpuarray._bench.sweep import sweep
from gpuarray._bench.timing import Pace, Timer, batch_timer, race, take_turns
from gpuarray._bench.trials import release

_ROUNDS_A_HEAT = 3
_COPIED_SQUARES = 4  # of float32, so 1 GiB at the full side


def run_science(
    settings: Settings, ours: Ours, peers: Sequence[Library]
) -> tuple[list[Result], dict[str, Any]]:
    """Print each table. Returns the results, and the same as plain data.

    NumPy takes part only when gpuarray too is on the host.
    """
    peers = [peer for peer in peers if peer.on_host == ours.on_host]
    side = max(settings.product_sizes)
    # Matrix units take the clock down over tens of milliseconds. With a third of the long batch,
    # their lead over a peer that does not use them showed a tenth too large.
    long = Pace(_ROUNDS_A_HEAT, settings.pace.batch_seconds * 2)
    short = Pace(_ROUNDS_A_HEAT, settings.pace.batch_seconds / 12)
    copy_rate = measure_copy(side, ours, long)
    science_report.print_heading(copy_rate)
    tables: dict[str, list[Row]] = {}
    for family in families(side):
        pace = long if family.limit == "arithmetic" else short
        rows = (Row(x, measure_formula(x, ours, peers, pace)) for x in family.formulas)
        tables[family.title] = science_report.print_family(family, rows, peers, copy_rate)
        release([ours, *peers])
    formulas = sweep(settings.sweep_seed, settings.sweep_cases, side)
    rows = (Row(x, measure_formula(x, ours, peers, short)) for x in formulas)
    tables["Sweep"] = science_report.print_sweep(settings.sweep_seed, rows, peers)
    release([ours, *peers])
    results = [row.result for rows in tables.values() for row in rows]
    return results, science_report.suite_record(settings.sweep_seed, copy_rate, tables)


def measure_copy(side: int, ours: Ours, pace: Pace) -> float | None:
    """The bytes that `a.copy()` reads and writes in a second, unless it cannot be done."""
    outcome, size = Outcome(ours.name, ours.on_host), _COPIED_SQUARES * side * side
    with outcome.recording():
        require_host_memory(4 * size * ours.on_host, host_libraries=1)
        a = ga.random.default_rng(0).standard_normal(size, ga.float32)
        timer = batch_timer(a.copy, ours, pace.batch_seconds)
        take_turns([(outcome, timer)], pace.rounds)
    return 2 * 4 * size / outcome.seconds if outcome.seconds else None


def measure_formula(formula: Formula, ours: Ours, peers: Sequence[Library], pace: Pace) -> Result:
    outcomes = {library: Outcome(library.name, library.on_host) for library in (ours, *peers)}
    for peer in peers:
        if reason := _refusal(peer, formula):
            outcomes[peer].stop("refused", reason)
    # Peers are guarded one by one inside. Anything else that goes wrong ends the case.
    with outcomes[ours].recording():
        require_host_memory(formula.nbytes * ours.on_host, len(outcomes))
        _check_and_time(formula, ours, outcomes, pace)
    return Result(None, outcomes[ours], [outcomes[peer] for peer in peers])


def _refusal(peer: Library, formula: Formula) -> str | None:
    if not peer.has_negative_strides and any(x.step < 0 for x in formula.layouts):
        return "it has no negative strides"
    batch, m, n, k = formula.sizes
    return peer.refusal(Product(formula.dtype, m, n, k, batch))


def _check_and_time(
    formula: Formula, ours: Ours, outcomes: dict[Library, Outcome], pace: Pace
) -> None:
    values = formula.random_values()
    factors = formula.factors(*_views(formula, values))
    expected = formula.expected(*factors)
    # Peers get a copy: memory that has been lent is no longer treated as a user's own would be.
    lent = [flat.view(ga.uint8).copy() for flat in values] if len(outcomes) > 1 else []
    timers: list[tuple[Outcome, Timer]] = []
    for library, outcome in outcomes.items():
        if outcome.status != "ok" or outcomes[ours].status != "ok":
            continue
        with outcome.recording():
            own = values if library is ours else [library.borrow(x, formula.dtype) for x in lent]
            call = _bind(formula, library, _views(formula, own))
            try:
                answer = call()
            except (NotImplementedError, TypeError):
                if library is ours:
                    raise
                outcome.stop("refused", "it has no such product for this type")
                continue
            if library is ours:
                outcome.route, outcome.fallback = ours.route(*factors, formula.precision)
            outcome.error = library.check(answer, formula.dtype, formula.result_shape, expected)
            del answer
            timers.append((outcome, batch_timer(call, library, pace.batch_seconds)))
    if timers:
        race(timers, pace.rounds)


def _views(formula: Formula, values: Sequence[Array]) -> list[Array]:
    return [layout.view(flat) for layout, flat in zip(formula.layouts, values, strict=True)]


def _bind(formula: Formula, library: Library, operands: Sequence[Array]) -> Call:
    if formula.b is not None:
        return library.bind_product(operands[0], operands[1], formula.precision)
    library.allow_tf32(False)
    return partial(formula.function, *operands)
