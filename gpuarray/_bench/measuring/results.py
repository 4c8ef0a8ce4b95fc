"""What a measurement found, as plain data."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gpuarray._bench.measuring.accuracy import WrongResultError

Status = Literal["ok", "refused", "skipped", "wrong", "failed"]


class Label(NamedTuple):
    """What a case is, in the terms that every suite has."""

    work: str
    size: str = ""
    dtype: str = ""
    precision: str = "auto"
    flops: int = 0  # of the plain method, if it is a product
    nbytes: int = 0  # the least traffic, where that is known
    sides: tuple[int, ...] = ()  # a product's stack, if any, then m, n and k

    def __str__(self) -> str:
        mode = "" if self.precision == "auto" else self.precision
        return ", ".join(filter(None, (self.work, self.size, self.dtype, mode)))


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
    copies: int = 1  # of the operands, that its calls went round
    route: str | None = None  # only gpuarray's products have one
    fallback: str | None = None
    peak: Peak | None = None
    import_seconds: float | None = None
    samples: list[float] = field(default_factory=list)  # seconds a call, one for each round

    @property
    def seconds(self) -> float | None:
        return statistics.median(self.samples) if self.status == "ok" and self.samples else None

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
    """All the libraries on one case."""

    label: Label
    ours: Outcome
    peers: list[Outcome]

    @property
    def failed(self) -> bool:
        return self.ours.status in ("wrong", "failed")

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
