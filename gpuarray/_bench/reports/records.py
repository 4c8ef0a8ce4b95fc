"""A whole run as plain data, which is what `--json` writes and the other outputs are made from.

People keep these files for `--compare`, so fields may be added but none may change its meaning.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gpuarray._bench.measuring.results import Outcome
from gpuarray._bench.runs import Finding, Run

FORMAT = 1
OURS = "gpuarray"
NAMING = ("suite", "table", "work", "size", "dtype", "precision")  # what tells cases apart
_MOST_BYTES = 2**26  # many times what all the suites write

Record = dict[str, Any]


class BadRecordError(Exception):
    """A file is not a run of the benchmark."""


def of_run(
    run: Run, origin: Mapping[str, Any], options: Sequence[str], *, is_whole: bool
) -> Record:
    return {
        "format": FORMAT,
        **origin,
        "options": list(options),
        "interrupted": not is_whole,
        "summaries": run.summaries,
        "cases": of_cases(run),
    }


def of_cases(run: Run) -> list[Record]:
    return [_of_case(finding) for finding in run.findings]


def write(record: Record, path: Path) -> None:
    path.write_text(json.dumps(record, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def read(path: Path) -> Record:
    """Checks all that a comparison reads, so that a bad file shows before the run, not after."""
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
    except (OSError, RuntimeError) as error:
        raise BadRecordError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    try:
        _require(len(content) <= _MOST_BYTES, f"it is over {_MOST_BYTES >> 20} MiB")
        record: Record = json.loads(content)
        _check(record)
    except (ValueError, RecursionError) as error:
        raise BadRecordError(f"{path} is not a run as --json writes it: {error}") from None
    return record


def _of_case(finding: Finding) -> Record:
    suite, table, result, _, repeats = finding
    label, speedup = result.label, result.speedup()
    return {
        "suite": suite,
        "table": table,
        "work": label.work,
        "size": label.size,
        "dtype": label.dtype,
        "precision": label.precision,
        "sides": list(label.sides),
        "flops": label.flops or None,
        "bytes": label.nbytes or None,
        "route": result.ours.route,
        "fallback": result.ours.fallback,
        "speedup": speedup and speedup[0],
        "libraries": {x.library: _of_outcome(x) for x in (result.ours, *result.peers)},
        "repeats": [_of_outcome(repeat.ours) for repeat in repeats],
    }


def _of_outcome(outcome: Outcome) -> Record:
    always = ("status", "reason", "error", "seconds", "samples", "copies")
    record = {name: getattr(outcome, name) for name in always}
    if outcome.peak is not None:
        record["peak_bytes"] = outcome.peak._asdict()
    if outcome.import_seconds is not None:
        record["import_seconds"] = outcome.import_seconds
    return record


def _check(record: Any) -> None:
    format = _field(record, "format", int)
    _require(format <= FORMAT, f"its format, {format}, needs a later gpuarray")
    _require(all(isinstance(x, str) for x in _field(record, "options", list)), "bad 'options'")
    _field(record, "commit", str | None)
    _field(_field(record, "device", dict), "name", str)
    _field(record, "versions", dict)
    for case in _field(record, "cases", list):
        for name in NAMING:
            _field(case, name, str)
        libraries = _field(case, "libraries", dict)
        _field(libraries, OURS, dict)
        for outcome in libraries.values():
            _field(outcome, "status", str)
            seconds = _field(outcome, "seconds", int | float | None)
            times = [*_field(outcome, "samples", list), *([] if seconds is None else [seconds])]
            _require(all(map(_is_time, times)), "a time is not a positive number of seconds")


def _field(record: Any, name: str, kind: Any) -> Any:
    is_there = isinstance(record, dict) and name in record and isinstance(record[name], kind)
    _require(is_there, f"{name!r} is missing or has the wrong type")
    return record[name]


def _is_time(value: object) -> bool:
    return isinstance(value, int | float) and 1e-15 < value < 1e15


def _require(holds: bool, reason: str) -> None:
    if not holds:
        raise ValueError(reason)
