"""The `science` suite: the families of products that have routes of their own, then a sweep."""

import gpuarray as ga
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.measuring.data import require_host_memory
from gpuarray._bench.measuring.results import Outcome
from gpuarray._bench.measuring.timing import Pace, batch_timer, take_turns
from gpuarray._bench.runs import Run
from gpuarray._bench.suites.science import report
from gpuarray._bench.suites.science.families import families
from gpuarray._bench.suites.science.report import Row
from gpuarray._bench.suites.science.sweep import sweep

_ROUNDS_A_HEAT = 3
_COPIED_SQUARES = 4  # of float32, so 1 GiB at the full side


def run_science(run: Run) -> None:
    settings = run.settings
    peers = [peer for peer in run.peers_alongside if peer.has_views]
    # Matrix units take the clock down over tens of milliseconds. With a third of the long batch,
    # their lead over a peer that does not use them showed a tenth too large.
    long = Pace(_ROUNDS_A_HEAT, settings.pace.batch_seconds * 2, in_heats=True)
    short = Pace(_ROUNDS_A_HEAT, settings.pace.batch_seconds / 12, in_heats=True)
    listed = families(settings.side)
    drawn = sweep(settings.sweep_seed, settings.sweep_cases, settings.side)
    run.begin("science", sum(len(family.formulas) for family in listed) + len(drawn))
    copy_rate = measure_copy(settings.side, run.ours, long)
    run.summaries["science"] = {"seed": settings.sweep_seed, "copy_bytes_per_second": copy_rate}
    report.print_heading(copy_rate, [peer for peer in run.peers if not peer.has_views])
    for family in listed:
        pace = long if family.limit == "arithmetic" else short
        rows = (Row(x, run.contest(x, peers, pace, family.title)) for x in family.formulas)
        report.print_family(family, rows, peers, copy_rate)
        run.release()
    rows = (Row(x, run.contest(x, peers, short, "Sweep")) for x in drawn)
    report.print_sweep(settings.sweep_seed, rows, peers)
    run.release()


def measure_copy(side: int, ours: Ours, pace: Pace) -> float | None:
    """The bytes that `a.copy()` reads and writes in a second, unless it cannot be done."""
    outcome, size = Outcome(ours.name, ours.on_host), _COPIED_SQUARES * side * side
    with outcome.recording():
        require_host_memory(4 * size * ours.on_host, host_libraries=1)
        a = ga.random.default_rng(0).standard_normal(size, ga.float32)
        timer = batch_timer(a.copy, ours, pace.batch_seconds)
        take_turns([(outcome, timer)], pace.rounds)
    return 2 * 4 * size / outcome.seconds if outcome.seconds else None
