"""The table of a suite that has a row for each case."""

from collections.abc import Sequence

from gpuarray._bench.libraries.base import Library
from gpuarray._bench.measuring.results import Result
from gpuarray._bench.reports.markdown import Table, error_text, figure

_TEXT_WIDTHS = {"Work": 17, "Size": 11, "Type": 10, "Precision": 9, "Route": 24, "Speed-up": 12}


class CaseTable(Table):
    """`columns` picks from the cells that `add` fills. The peers' columns follow them."""

    def __init__(
        self, heading: str, columns: Sequence[str], peers: Sequence[Library], **widths: int
    ) -> None:
        names = [peer.name for peer in peers]
        super().__init__(
            heading, [*columns, *names, *["Speed-up"] * bool(peers)], _TEXT_WIDTHS | widths
        )

    def add(self, result: Result, **notes: str | None) -> None:
        """Each note becomes a footnote to the column of that name."""
        label, ours = result.label, result.ours
        cells = {
            "Work": label.work,
            "Size": label.size,
            "Type": label.dtype,
            "Precision": label.precision,
            "Error": error_text(ours),
            "Route": ours.route or "-",
        }
        for column, note in notes.items():
            cells[column] += self.footnote(note) if note else ""
        cells |= self.times(result)
        if ours.seconds is not None:
            cells["GB/s"] = figure(label.nbytes / ours.seconds / 1e9)
            cells["TFLOP/s"] = figure(label.flops / ours.seconds / 1e12)
        # Marked even in a table with no such column: a fallback never passes unseen.
        cells["Route" if "Route" in self.columns else "Time"] += self.fallback_mark(ours)
        self.print_row(cells)
