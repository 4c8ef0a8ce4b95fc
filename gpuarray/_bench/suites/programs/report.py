"""The `programs` suite's tables, with each target beside its figure."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gpuarray._bench.libraries.base import Library
from gpuarray._bench.measuring.results import Outcome, Result
from gpuarray._bench.reports.markdown import Table, duration, error_text, figure, mebibytes
from gpuarray._bench.suites.programs.snippets import Target

_EACH = Target(0.95, ("cupy",))
_MEAN = Target(2, ("cupy",))
_FIRST_RUN = Target(1, ("cupy",))
_TEXT_WIDTHS = {"Work": 29, "Program": 20, "Size": 11, "Speed-up": 19, "Target": 26, "Memory": 17}


class Verdict(NamedTuple):
    """`met` is None if a peer that the target names was not measured."""

    work: str
    target: str
    ratio: float | None
    met: bool | None

    def __str__(self) -> str:
        return self.target + {True: ": met", False: ": MISSED", None: ""}[self.met]


class Row(NamedTuple):
    result: Result
    targets: tuple[Target, ...]

    @property
    def work(self) -> str:
        return self.result.label.work

    def speedup(self, target: Target) -> tuple[float, str] | None:
        """Over the target's peers. If none of them ran, over the fastest that did."""
        result = self.result
        named = [peer for peer in result.peers if peer.library in target.peers]
        return Result(result.label, result.ours, named).speedup() or result.speedup()

    def verdict(self, target: Target) -> Verdict:
        text = f"{target.ratio:g}x {target.peers[0] if len(target.peers) == 1 else 'the faster'}"
        timed = {peer.library for peer in self.result.peers if peer.seconds}
        if not timed.issuperset(target.peers):
            return Verdict(self.work, text, None, None)
        ratio, _ = self.speedup(target) or (None, "")
        return Verdict(self.work, text, ratio, ratio is not None and ratio >= target.ratio)


@dataclass
class Part:
    rows: list[Row] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)

    def print_row(self, table: Table, row: Row, more: dict[str, str]) -> None:
        """A line for each of the row's targets."""
        cells = {"Work": row.work, "Program": row.work, "Size": row.result.label.size, **more}
        cells |= table.times(row.result) | {"Error": error_text(row.result.ours)}
        self.rows.append(row)
        for target in row.targets:
            self.verdicts.append(row.verdict(target))
            speedup = row.speedup(target)
            cells["Speed-up"] = f"{speedup[0]:.2f}x {speedup[1]}" if speedup else "-"
            table.print_row(cells | {"Target": str(self.verdicts[-1])})


def print_heading(left_out: Sequence[Library]) -> None:
    print("\n## Programs\n")
    print("- Every library runs the same source, with its defaults.")
    print("- The targets are for an H100. One is judged only if the peers it names were measured.")
    for peer in left_out:
        print(f"- {peer.name} is left out: its arrays cannot be written, as NumPy programs need.")


def print_rows(title: str, rows: Iterable[Row], peers: Sequence[Library]) -> Part:
    """Print each row as it is measured."""
    table, part = _table(title, ["Work", "Size", "Time", "Error"], peers), Part()
    for row in rows:
        part.print_row(table, row, {})
    table.close()
    return part


def print_examples(results: Iterable[Result], peers: Sequence[Library]) -> Part:
    last = ["Peak used, held", "Peer's used, held", "Memory"]
    table, part = _table("Examples", ["Program", "Time", "Error"], peers, last), Part()
    for row in (Row(result, (_EACH,)) for result in results):
        outcomes = row.result.ours, *row.result.peers
        cells = dict(zip(last, map(_peak, outcomes), strict=False))
        verdict = _memory_verdict(row)
        part.print_row(table, row, cells | {"Memory": str(verdict)})
        part.verdicts.append(verdict)
    _add_mean(table, part)
    table.remark("A run makes its own data, and ends with its results on the host")
    table.remark("Error is against the peer's results, from a run on the same random numbers")
    table.remark(
        "Used is the most that a warm run's arrays take at once. Held is what the library's pool, "
        "emptied first, grows by in that run"
    )
    table.close()
    return part


def print_first_runs(results: Iterable[Result], peers: Sequence[Library], processes: int) -> Part:
    last = ["Import", "Peer's import"]
    table = _table("First runs, with empty kernel caches", ["Program", "Time"], peers, last)
    part = Part()
    for row in (Row(result, (_FIRST_RUN,)) for result in results):
        imports = (x.import_seconds for x in (row.result.ours, *row.result.peers))
        cells = {column: duration(x) for column, x in zip(last, imports, strict=False) if x}
        part.print_row(table, row, cells)
    table.remark(
        "Time is one run in a new process with caches of its own, from the end of its import to "
        "its results on the host, so with the device's start. Import is the time before that"
    )
    if processes > 1:
        table.remark(f"Up to {processes} processes ran side by side, both libraries' in one queue")
    table.close()
    return part


def print_tally(parts: Iterable[Part]) -> None:
    judged = [x for part in parts for x in part.verdicts if x.met is not None]
    if judged:
        print(f"\nTargets met: {sum(bool(x.met) for x in judged)} of the {len(judged)} judged.")


def _table(
    title: str, first: Sequence[str], peers: Sequence[Library], last: Sequence[str] = ()
) -> Table:
    columns = [*first, *(peer.name for peer in peers), "Speed-up", "Target", *last]
    return Table(f"### {title}", columns, _TEXT_WIDTHS)


def _add_mean(table: Table, part: Part) -> None:
    ratios = [speedup[0] for row in part.rows if (speedup := row.speedup(_MEAN))]
    if ratios:
        mean = statistics.geometric_mean(ratios)
        # A program that failed on either side must not drop out of a mean that is judged.
        is_whole = all(row.verdict(_MEAN).ratio for row in part.rows)
        text = part.rows[0].verdict(_MEAN).target
        verdict = Verdict("geometric mean", text, mean, mean >= _MEAN.ratio if is_whole else None)
        part.verdicts.append(verdict)
        cells = {"Program": f"geometric mean of {len(ratios)}", "Speed-up": f"{mean:.2f}x"}
        table.print_row(cells | {"Target": str(verdict)})


def _memory_verdict(row: Row) -> Verdict:
    ours, theirs = row.result.ours.peak, next((x.peak for x in row.result.peers), None)
    if ours is None or theirs is None:
        return Verdict(row.work, "no higher", None, None)
    is_met = ours.used <= theirs.used and ours.held <= theirs.held
    return Verdict(row.work, "no higher", ours.used / max(theirs.used, 1), is_met)


def _peak(outcome: Outcome) -> str:
    if outcome.peak is None:
        return "-"
    return f"{figure(outcome.peak.used / 2**20)}, {mebibytes(outcome.peak.held)}"
