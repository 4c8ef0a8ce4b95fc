"""The `science` suite's tables."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gpuarray._bench.libraries.base import Library
from gpuarray._bench.measuring.results import Result
from gpuarray._bench.measuring.timing import CLEAR_LEAD, MOST_HEATS, STEADY
from gpuarray._bench.reports.markdown import Table, duration, error_text, figure
from gpuarray._bench.suites.science.families import Family
from gpuarray._bench.suites.science.formulas import Formula

_LEAST_RATIO = 0.95
_LAUNCHES = 100e-6  # seconds, under which a time may be the host's and not the device's
_TEXT_WIDTHS = {"Work": 14, "a": 24, "b": 24, "Type": 10, "Route": 9, "Speed-up": 13}
_FIGURES = {
    "arithmetic": ("TFLOP/s", "Error", "Peer's error"),
    "memory": ("Of copy", "Error"),
    "launch": ("Error",),
}


class Row(NamedTuple):
    formula: Formula
    result: Result


def print_heading(copy_rate: float | None, left_out: Sequence[Library]) -> None:
    print("\n## Science\n")
    print("- Every library runs the same line on the same values, with its defaults.")
    print("- T marks an operand stored as its transpose. Steps, pads and offsets count elements.")
    print("- Integers span their whole range, and must be exact.")
    print(
        f"- A case gets up to {MOST_HEATS} times as many rounds, until their middle half agree "
        f"within {STEADY - 1:.0%}, or on a lead of {CLEAR_LEAD - 1:.0%} for either side."
    )
    for peer in left_out:
        print(f"- {peer.name} is left out: it has no views, so could not be given these layouts.")
    if copy_rate:
        print(
            "- Of copy is the rate of reading each operand once and writing the result, over the "
            f"{figure(copy_rate / 1e9)} GB/s of `a.copy()` in this run."
        )


def print_family(
    family: Family, rows: Iterable[Row], peers: Sequence[Library], copy_rate: float | None
) -> None:
    """Print each row as it is measured."""
    table = _table(f"### {family.title}", _FIGURES[family.limit], peers)
    for row in rows:
        table.print_row(_cells(table, row, copy_rate))
    for mode in {formula.precision for formula in family.formulas} - {"auto"}:
        table.remark(f'gpuarray has `precision="{mode}"`; peers multiply in plain float32')
    table.close()


def print_sweep(seed: int, rows: Iterable[Row], peers: Sequence[Library]) -> None:
    """Likewise, but print only the rows that lose or have something to report."""
    table = _table(f"### Sweep with seed {seed}: cases under {_LEAST_RATIO}x or amiss", (), peers)
    results = []
    for row in rows:
        ours, speedup = row.result.ours, row.result.speedup()
        peer_is_amiss = any(peer.status not in ("ok", "refused") for peer in row.result.peers)
        loses = speedup is not None and speedup[0] < _LEAST_RATIO
        if loses or ours.status != "ok" or ours.fallback or peer_is_amiss:
            table.print_row(_cells(table, row, None))
        results.append(row.result)
    table.remark(f"{len(results)} cases, {sum(x.ours.status == 'ok' for x in results)} right")
    _summarize(table, "Timed beside a peer", results)
    longer = [x for x in results if all((p.seconds or math.inf) > _LAUNCHES for p in x.peers)]
    _summarize(table, f"Of those, taking every peer over {duration(_LAUNCHES)}", longer)
    table.close()


def _summarize(table: Table, what: str, results: Sequence[Result]) -> None:
    if ratios := [speedup[0] for result in results if (speedup := result.speedup())]:
        table.remark(
            f"{what}: {len(ratios)}, geometric mean {statistics.geometric_mean(ratios):.2f}x, "
            f"median {statistics.median(ratios):.2f}x, least {min(ratios):.2f}x, "
            f"{sum(ratio < _LEAST_RATIO for ratio in ratios)} under {_LEAST_RATIO}x"
        )


def _table(heading: str, figures: Sequence[str], peers: Sequence[Library]) -> Table:
    columns = ["Work", "a", "b", "Type", "Route", "Time", *figures, *(peer.name for peer in peers)]
    return Table(heading, [*columns, *(["Speed-up"] if peers else [])], _TEXT_WIDTHS)


def _cells(table: Table, row: Row, copy_rate: float | None) -> dict[str, str]:
    formula, result = row
    ours = result.ours
    cells = {
        "Work": formula.code,
        **dict(zip("ab", map(str, formula.layouts), strict=False)),
        "Type": formula.dtype,
        "Route": (ours.route or "-") + table.fallback_mark(ours),
        "Error": error_text(ours),
        **table.times(result),
    }
    if ours.seconds is not None:
        cells["TFLOP/s"] = figure(formula.flops / ours.seconds / 1e12)
        if copy_rate:
            cells["Of copy"] = f"{formula.nbytes / ours.seconds / copy_rate:.0%}"
    if speedup := result.speedup():
        _, name = speedup
        cells["Peer's error"] = next(error_text(x) for x in result.peers if x.library == name)
    return cells
