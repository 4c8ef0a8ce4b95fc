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
    place: int  # among the new run's cases
    old: Record  # the case in each run
    new: Record
    verdict: Verdict
    noise: float | None = None  # as a share of the time

    @property
    def is_regression(self) -> bool:
        return self.verdict == "REGRESSION"


class _Drift(NamedTuple):
    """How the peers' times in a suite, whose code is the same, moved between the runs."""

    shift: float  # the median ratio. This is not noise: it may be a slower driver
    scatter: float  # around that, as a share


def compare(old: Sequence[Record], new: Sequence[Record]) -> list[Change]:
    """A change for each case that both runs have."""
    before = dict(_named(old))
    pairs = {
        place: (before[name], case)
        for place, (name, case) in enumerate(_named(new))
        if name in before
    }
    drifts = {
        suite: _drift([pair for pair in pairs.values() if pair[1]["suite"] == suite])
        for suite in {case["suite"] for case in new}
    }
    return [
        Change(place, then, now, *_judge(then, now, drifts[now["suite"]]))
        for place, (then, now) in pairs.items()
    ]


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


def _named(cases: Sequence[Record]) -> Iterator[tuple[tuple[object, ...], Record]]:
    """Cases that have the same name are paired in their order."""
    seen: Counter[tuple[str, ...]] = Counter()
    for case in cases:
        name = tuple(case[field] for field in NAMING)
        seen[name] += 1
        yield (*name, seen[name]), case


def _judge(old: Record, new: Record, drift: _Drift) -> tuple[Verdict, float | None]:
    then, now = old["libraries"][OURS], new["libraries"][OURS]
    if then["status"] == "ok" != now["status"]:
        return "REGRESSION", None
    if not all(x["seconds"] and len(x["samples"]) >= _LEAST_SAMPLES for x in (then, now)):
        return "not judged", None
    beside = [abs(ratio / drift.shift - 1) for ratio in _peers_ratios(old, new)]
    within = _spread(then["samples"]) + _spread(now["samples"])
    noise = max(within, min(beside, default=0), drift.scatter, _LEAST_NOISE)
    # A disturbance only ever adds time, so the slower run must be slower even at its best.
    best = min(_best(outcome) for outcome in (now, *new["repeats"]) if outcome["seconds"])
    if best > then["seconds"] * (1 + noise):
        return "REGRESSION", noise
    return "faster" if _best(then) > now["seconds"] * (1 + noise) else "same", noise


def _best(outcome: Record) -> float:
    best: float = min(outcome["seconds"], *outcome["samples"])
    return best


def _spread(samples: Sequence[float]) -> float:
    """The width of the middle half, as a share of the median."""
    low, median, high = statistics.quantiles(samples)
    return (high - low) / median


def _drift(pairs: Sequence[tuple[Record, Record]]) -> _Drift:
    ratios = [ratio for old, new in pairs for ratio in _peers_ratios(old, new)] or [1]
    shift = statistics.median(ratios)
    # For normal noise, one standard deviation is 1.48 median ones.
    deviation = 1.48 * statistics.median(abs(ratio / shift - 1) for ratio in ratios)
    return _Drift(shift, _DEVIATIONS * deviation if len(ratios) >= _LEAST_SAMPLES else 0)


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
