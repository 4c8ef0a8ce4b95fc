"""One run of the benchmark: what its suites share, and what they have found."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from gpuarray._bench.libraries.base import Library
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.libraries.torch import Torch
from gpuarray._bench.measuring import trials
from gpuarray._bench.measuring.data import HostData
from gpuarray._bench.measuring.results import Result
from gpuarray._bench.measuring.timing import Pace
from gpuarray._bench.reports.progress import Progress
from gpuarray._bench.settings import Settings


class Finding(NamedTuple):
    suite: str
    table: str
    result: Result
    again: Callable[[], Result] | None  # if the case can be measured by itself
    repeats: list[Result]


class Run:
    def __init__(self, settings: Settings, ours: Ours, peers: Sequence[Library]) -> None:
        self.settings, self.ours, self.peers = settings, ours, peers
        self.data, self.progress = HostData(), Progress()
        self.findings: list[Finding] = []
        self.summaries: dict[str, dict[str, Any]] = {}  # by suite: what belongs to no one case
        self._suite = ""

    @property
    def peers_alongside(self) -> list[Library]:
        """Those on the same device: NumPy only when gpuarray too is on the host."""
        return [peer for peer in self.peers if peer.on_host == self.ours.on_host]

    @property
    def quantizing_peers(self) -> list[Torch]:
        """Those with products of operands that were quantized beforehand."""
        return [peer for peer in self.peers if isinstance(peer, Torch)]

    def begin(self, suite: str, steps: int) -> None:
        self._suite = suite
        self.progress.begin(suite, steps)

    def keep(
        self, result: Result, table: str = "", again: Callable[[], Result] | None = None
    ) -> Result:
        self.findings.append(Finding(self._suite, table, result, again, []))
        return result

    def contest(
        self, work: trials.Work, peers: Sequence[Library], pace: Pace, table: str = ""
    ) -> Result:
        """Measure one case, as a step of the suite, and keep its result."""
        measure = partial(trials.contest, work, self.data, self.ours, peers, pace)
        with self.progress.step(work.label):
            return self.keep(measure(), table, measure)

    def repeat(self, findings: Sequence[Finding]) -> None:
        """Measure these once more, where that can be done. Their first results stand."""
        repeatable = [(finding, finding.again) for finding in findings if finding.again]
        self.progress.begin("again", len(repeatable))
        for finding, again in repeatable:
            with self.progress.step(finding.result.label):
                finding.repeats.append(again())
            self.release()

    def release(self) -> None:
        """Have every pool give its memory back, for the next case and the other libraries."""
        trials.release([self.ours, *self.peers])
