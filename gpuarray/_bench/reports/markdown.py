"""Markdown tables with footnotes, and the figures that go in them."""

from collections.abc import Mapping, Sequence

from gpuarray._bench.measuring.results import Outcome, Result

_STOPPED = {"refused": "-", "skipped": "skipped", "wrong": "WRONG", "failed": "FAILED"}


class Table:
    """The head is printed at once, each row as it comes, and the notes by `close`.

    Widths are fixed because the first row is printed before the last is known. The columns in
    `text_widths` are set left; every other holds figures, and is set right.
    """

    def __init__(
        self,
        heading: str,
        columns: Sequence[str],
        text_widths: Mapping[str, int],
        figure_width: int = 9,
    ) -> None:
        self.columns = columns
        self._text_widths = text_widths
        self._figure_width = figure_width
        self._footnotes: dict[str, int] = {}
        self._remarks: list[str] = []
        print(f"\n{heading}\n")
        self.print_row({column: column for column in columns})
        self.print_row({column: self._rule(column) for column in columns})

    def print_row(self, cells: Mapping[str, str]) -> None:
        padded = (
            self._pad(column, cells.get(column, "-").replace("|", "\\|")) for column in self.columns
        )
        print("|", " | ".join(padded), "|", flush=True)

    def remark(self, text: str) -> None:
        """Add a note that belongs to no one row."""
        self._remarks.append(text)

    def footnote(self, text: str) -> str:
        """The mark to put after a cell's text."""
        return f" [{self._footnotes.setdefault(text, len(self._footnotes) + 1)}]"

    def close(self) -> None:
        notes = [f"[{number}] {text}" for text, number in self._footnotes.items()] + self._remarks
        if notes:
            print("", *(f"- {sentence(note)}" for note in notes), sep="\n", flush=True)

    def time(self, outcome: Outcome) -> str:
        """The time, or why there is none."""
        if outcome.status != "ok":
            return _STOPPED[outcome.status] + self.footnote(f"{outcome.library}: {outcome.reason}")
        return "-" if outcome.seconds is None else duration(outcome.seconds)

    def times(self, result: Result) -> dict[str, str]:
        """The cells with gpuarray's time, each peer's and the speed-up."""
        cells = {"Time": self.time(result.ours), **{x.library: self.time(x) for x in result.peers}}
        if speedup := result.speedup():
            cells["Speed-up"] = f"{speedup[0]:.2f}x {speedup[1]}"
        return cells

    def fallback_mark(self, outcome: Outcome) -> str:
        return "" if outcome.fallback is None else " (FALLBACK)" + self.footnote(outcome.fallback)

    def _pad(self, column: str, text: str) -> str:
        if column in self._text_widths:
            return text.ljust(self._text_widths[column])
        return text.rjust(max(self._figure_width, len(column)))

    def _rule(self, column: str) -> str:
        rule = "-" * len(self._pad(column, ""))
        return rule if column in self._text_widths else rule[:-1] + ":"


def figure(value: float) -> str:
    """Three significant digits, or the whole number if that has more."""
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{figure(seconds * 1e6)} us"
    return f"{figure(seconds * 1e3)} ms" if seconds < 1 else f"{figure(seconds)} s"


def mebibytes(nbytes: int) -> str:
    return f"{figure(nbytes / 2**20)} MiB"


def error_text(outcome: Outcome) -> str:
    if outcome.error is None:
        return "-"
    return f"{outcome.error:.1e}" if outcome.error else "0"


def sentence(text: str) -> str:
    return text.removesuffix(".") + "."
