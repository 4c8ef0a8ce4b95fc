"""Results as Markdown, printed a row at a time so that a long run shows its progress."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gpuarray as ga
from gpuarray._bench.cases import Product
from gpuarray._bench.libraries import Library
from gpuarray._bench.markdown import Table, figure, sentence
from gpuarray._bench.results import Result

_COLUMNS = {
    "products": ("Size", "Type", "Precision", "Time", "TFLOP/s", "Error", "Route"),
    "latency": ("Work", "Size", "Type", "Time"),
    "arrays": ("Work", "Size", "Type", "Time", "GB/s", "Error"),
    "startup": ("Work", "Time"),
}
_TEXT_WIDTHS = {"Work": 17, "Size": 11, "Type": 10, "Precision": 9, "Route": 24, "Speed-up": 12}

_STARTUP_WORK = "A new process, with warm caches, imports, uploads, does `a @ a + a` and downloads"


def print_heading(peers: Sequence[Library], missing: Mapping[str, str]) -> None:
    print("```")
    ga.show_config()
    print("```\n")
    for peer in peers:
        print(f"- Peer: {peer.description}.")
    for name, reason in missing.items():
        print(f"- {name} is left out: {sentence(reason)}")
    print("- Time is the median for one call. Error is in norm, against float64, on a sample.")
    print("- Speed-up is the fastest peer's time over gpuarray's; peers on the GPU count first.")


def print_verdict(failures: int, cases: int) -> None:
    if failures:
        print(f"\ngpuarray failed or gave a wrong result in {failures} of {cases} cases.")


def write_json(path: Path, peers: Sequence[Library], suites: dict[str, Any]) -> None:
    run = {
        "gpuarray": ga.__version__,
        "device": str(ga.default_device()),
        "peers": [peer.description for peer in peers],
    }
    path.write_text(json.dumps(run | suites, indent=1) + "\n")


class SuiteTable(Table):
    """The table of a suite that has a row for each case."""

    def __init__(self, suite: str, peers: Sequence[Library]) -> None:
        columns = [*_COLUMNS[suite], *(peer.name for peer in peers)]
        if peers:
            columns.append("Speed-up")
        super().__init__(f"## {suite.capitalize()}", columns, _TEXT_WIDTHS)

    def add(self, result: Result) -> None:
        cells = self._work_cells(result) | self._our_cells(result)
        for peer in result.peers:
            cells[peer.library] = self.time(peer)
        if speedup := result.speedup():
            cells["Speed-up"] = f"{speedup[0]:.2f}x {speedup[1]}"
        self.print_row(cells)

    def _work_cells(self, result: Result) -> dict[str, str]:
        case = result.case
        if case is None:
            return {"Work": "first result" + self.footnote(_STARTUP_WORK)}
        cells = {"Work": case.expression, "Size": case.size_label, "Type": case.dtype}
        if isinstance(case, Product):
            cells["Precision"] = case.precision
            if case.precision != "auto" and result.peers:
                cells["Precision"] += self.footnote(_how_peers_differ(case))
        return cells

    def _our_cells(self, result: Result) -> dict[str, str]:
        ours, case = result.ours, result.case
        cells = {"Time": self.time(ours)}
        if ours.error is not None:
            cells["Error"] = f"{ours.error:.1e}" if ours.error else "0"
        if ours.seconds is not None and case is not None:
            cells["GB/s"] = figure(case.nbytes / ours.seconds / 1e9)
            if isinstance(case, Product):
                cells["TFLOP/s"] = figure(case.flops / ours.seconds / 1e12)
        if ours.route is not None:
            cells["Route"] = ours.route
            # Marked even in a table with no such column: a fallback never passes unseen.
            cells["Route" if "Route" in self.columns else "Time"] += self.fallback_mark(ours)
        return cells


def _how_peers_differ(case: Product) -> str:
    if case.precision == "tf32":
        return "Peers on a GPU have their TF32 switch on; others multiply in plain float32"
    return f"gpuarray's time includes converting both operands; peers use plain {case.dtype}"
