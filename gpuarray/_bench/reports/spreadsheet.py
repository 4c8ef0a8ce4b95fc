"""A run as CSV: a line for each library in each case, each with where it comes from."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gpuarray._bench.reports.records import NAMING, OURS, Record

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write(record: Record, path: Path) -> None:
    lines = list(_lines(record))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, lines[0])
        writer.writeheader()
        writer.writerows({name: _inert(value) for name, value in x.items()} for x in lines)


def _lines(record: Record) -> Iterator[dict[str, Any]]:
    origin = {
        "device": record["device"]["name"],
        "commit": record["commit"],
        "date": record["date"],
        "versions": "; ".join(f"{name} {number}" for name, number in record["versions"].items()),
    }
    for case in record["cases"]:
        sides = dict(zip("mnk", case["sides"][-3:] or [None] * 3, strict=True))
        for library, outcome in case["libraries"].items():
            seconds, samples = outcome["seconds"], outcome["samples"]
            ours = {
                x: case[x] if library == OURS else None for x in ("speedup", "route", "fallback")
            }
            yield {
                **{name: case[name] for name in NAMING},
                **sides,
                "library": library,
                "status": outcome["status"],
                "seconds": seconds,
                "least_seconds": seconds and min(samples),
                "most_seconds": seconds and max(samples),
                "tflops": seconds and case["flops"] and case["flops"] / seconds / 1e12,
                "gb_per_second": seconds and case["bytes"] and case["bytes"] / seconds / 1e9,
                "error": outcome["error"],
                **ours,
                "reason": outcome["reason"],
                **origin,
            }


def _inert(value: Any) -> Any:
    """Text, such as the name of a user's program, that a spreadsheet would not run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
