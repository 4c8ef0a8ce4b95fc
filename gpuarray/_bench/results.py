"""What a measurement found, as plain data."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from gpuarray._bench.accuracy import WrongResultError
from gpuarray._bench.cases import Case

Status = Literal["ok", "refused", "skipped", "wrong", "failed"]


class Peak(NamedTuple):
    """The most bytes that a run added to those of live arrays, and to those of the pool."""

    used: int
    held: int


@dataclass
class Outcome:
    """One library on one case."""

    library: str
    on_host: bool
    status: Status = "ok"
    reason: str = ""
    error: float | None = None
    result_bytes: int = 0
    route: str | None = None  # only gpuarray's products have one
    fallback: str | None = None
    peak: Peak | None = None
    import_seconds: float | None = None
    samples: list[float] = field(default_factory=list)  # seconds a call, one for each round

    @property
    def seconds(self) -> float | None:
        return statistics.median(self.samples) if self.status == "ok" and self.samples else None

    def as_record(self) -> dict[str, Any]:
        always = ("status", "reason", "error", "seconds", "samples")
        record = {name: getattr(self, name) for name in always}
        if self.peak is not None:
            record["peak_bytes"] = self.peak._asdict()
        if self.import_seconds is not None:
            record["import_seconds"] = self.import_seconds
        return record

    def stop(self, status: Status, reason: str) -> None:
        """Take the library out of this case. The first reason stands: later ones follow from it."""
        if self.status == "ok":
            self.status, self.reason = status, reason

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Make whatever goes wrong in the block this outcome, so that the run goes on."""
        try:
            yield
        except WrongResultError as error:
            self.stop("wrong", str(error))
        except MemoryError as error:
            self.stop("skipped", describe(error))
        except Exception as error:
            self.stop("failed", describe(error))


@dataclass
class Result:
    """All the libraries on one case. Only the suites listed in `suites` have a `case`."""

    case: Case | None
    ours: Outcome
    peers: list[Outcome]

    @property
    def failed(self) -> bool:
        return self.ours.status in ("wrong", "failed")

    def as_record(self) -> dict[str, Any]:
        return {outcome.library: outcome.as_record() for outcome in (self.ours, *self.peers)}

    def speedup(self) -> tuple[float, str] | None:
        """The fastest peer's time over ours, and its name. A peer on a GPU counts before others."""
        timed = [(p.on_host, p.seconds, p.library) for p in self.peers if p.seconds is not None]
        if self.ours.seconds is None or not timed:
            return None
        _, seconds, name = min(timed)
        return seconds / self.ours.seconds, name


def describe(error: Exception) -> str:
    """An exception on one line, short enough for a footnote."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:400]
