"""Two runs side by side: which of gpuarray's times have moved by more than the noise."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from gpuarray._bench.reports.markdown import Table, duration
from gpuarray._bench.reports.records import NAMING, OURS, Record

_LEAST_NOISE = 0.05  # what a GPU's clock moves by between runs, however steady each one is
_LEAST_SAMPLES = 3  # with fewer, no noise was measured
_DEVIATIONS = 4  # a run has hundreds of cases, and one false alarm fails it
_TEXT_WIDTHS = {"Suite": 9, "Case": 44, "Verdict": 10}

Verdict = Literal["REGRESSION", "faster", "same", "not judged"]


class Change(NamedTuple):
    old: Record  # the case in each run
    new: Record
    verdict: Verdict
    noise: float | None = None  # as a share of the time

    @property
    def is_regression(self) -> bool:
        return self.verdict == "REGRESSION"


def compare(old: Record, new: Record) -> list[Change]:
    """A change for each case that both runs have."""
    before = dict(_named(old))
    pairs = [(before[name], case) for name, case in _named(new) if name in before]
    scatters = {
        suite: _scatter([pair for pair in pairs if pair[1]["suite"] == suite])
        for suite in {case["suite"] for _, case in pairs}
    }
    return [_judge(then, now, scatters[now["suite"]]) for then, now in pairs]


def print_changes(changes: Sequence[Change], old: Record, new: Record, path: Path) -> None:
    columns = ("Suite", "Case", "Before", "Now", "Change", "Noise", "Peers' change", "Verdict")
    heading = f"## Beside {path}, of commit {old['commit'] or 'unknown'}"
    table = Table(heading, columns, _TEXT_WIDTHS)
    for change in changes:
        if change.verdict in ("REGRESSION", "faster"):
            table.print_row(_cells(change))
    counts = Counter(change.verdict for change in changes)
    table.remark(
        f"Of {len(changes)} cases in both runs: {counts['REGRESSION']} regressed, "
        f"{counts['faster']} faster, {counts['same']} within the noise"
    )
    if unjudged := counts["not judged"]:
        table.remark(f"{unjudged} not judged, having under {_LEAST_SAMPLES} samples in a run")
    for record, which in ((old, "the old run"), (new, "this run")):
        if alone := len(record["cases"]) - len(changes):
            table.remark(f"{alone} more only in {which}")
    then, now = (x["versions"] | {"The device": x["device"]["name"]} for x in (old, new))
    for name in (name for name in now if then.get(name, now[name]) != now[name]):
        table.remark(f"{name} was {then[name]}, and is {now[name]}")
    if counts["REGRESSION"]:
        table.remark("Where the peers changed as much, suspect the machine and run it again")
    table.close()


def _named(record: Record) -> Iterator[tuple[tuple[object, ...], Record]]:
    """Cases that have the same name are paired in their order."""
    seen: Counter[tuple[str, ...]] = Counter()
    for case in record["cases"]:
        name = tuple(case[field] for field in NAMING)
        seen[name] += 1
        yield (*name, seen[name]), case


def _judge(old: Record, new: Record, scatter: float) -> Change:
    then, now = old["libraries"][OURS], new["libraries"][OURS]
    if then["status"] == "ok" != now["status"]:
        return Change(old, new, "REGRESSION")
    if not all(x["seconds"] and len(x["samples"]) >= _LEAST_SAMPLES for x in (then, now)):
        return Change(old, new, "not judged")
    noise = max(_spread(then["samples"]) + _spread(now["samples"]), scatter, _LEAST_NOISE)
    # A disturbance only ever adds time, so the slower run must be slower even at its best.
    if _best(now) > then["seconds"] * (1 + noise):
        return Change(old, new, "REGRESSION", noise)
    return Change(
        old, new, "faster" if _best(then) > now["seconds"] * (1 + noise) else "same", noise
    )


def _best(outcome: Record) -> float:
    best: float = min(outcome["seconds"], *outcome["samples"])
    return best


def _spread(samples: Sequence[float]) -> float:
    """The width of the middle half, as a share of the median."""
    low, median, high = statistics.quantiles(samples)
    return (high - low) / median


def _scatter(pairs: Sequence[tuple[Record, Record]]) -> float:
    """How far the peers' times, whose code is the same, wandered between the runs.

    A shift of them all is not noise: it may be a slower driver, which should be flagged.
    """
    ratios = [ratio for old, new in pairs for ratio in _peers_ratios(old, new)]
    if len(ratios) < _LEAST_SAMPLES:
        return 0
    middle = statistics.median(ratios)
    # For normal noise, one standard deviation is 1.48 median ones.
    return _DEVIATIONS * 1.48 * statistics.median(abs(ratio / middle - 1) for ratio in ratios)


def _peers_ratios(old: Record, new: Record) -> list[float]:
    peers = (name for name in new["libraries"] if not name.startswith(OURS))
    times = (
        (old["libraries"].get(x, {}).get("seconds"), new["libraries"][x]["seconds"]) for x in peers
    )
    return [now / then for then, now in times if then and now]


def _cells(change: Change) -> dict[str, str]:
    case = change.new
    then, now = change.old["libraries"][OURS], case["libraries"][OURS]
    name = ", ".join(case[x] for x in NAMING[1:] if case[x] not in ("", "auto"))
    cells = {"Suite": case["suite"], "Case": name, "Verdict": change.verdict}
    for column, outcome in (("Before", then), ("Now", now)):
        cells[column] = duration(outcome["seconds"]) if outcome["seconds"] else outcome["status"]
    if change.noise is not None:
        cells["Change"] = f"{now['seconds'] / then['seconds'] - 1:+.0%}"
        cells["Noise"] = f"{change.noise:.0%}"
    if ratios := _peers_ratios(change.old, case):
        cells["Peers' change"] = f"{statistics.median(ratios) - 1:+.0%}"
    return cells
