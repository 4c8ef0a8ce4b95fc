"""Timing calls in batches, with the libraries taking turns."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import repeat
from time import perf_counter

from gpuarray._bench.libraries.base import Call, Library
from gpuarray._bench.measuring.results import Outcome

Timer = Callable[[], float]  # each call of it measures afresh, and returns seconds
_LONG_CALL = 0.1  # seconds, within which the clock settles by itself

# For `race`, as ratios of two libraries' times.
CLEAR_LEAD = 1.15
STEADY = 1.02
MOST_HEATS = 6


@dataclass(frozen=True)
class Pace:
    rounds: int
    batch_seconds: float
    in_heats: bool = False  # as many times `rounds` as it takes to settle the ratio: see `race`

    def finer(self) -> "Pace":
        """More and shorter turns, for times set by the host, whose speed changes by the moment."""
        return Pace(self.rounds * 10, self.batch_seconds / 6)

    def shorter(self) -> "Pace":
        """As many turns but shorter, for suites of many calls."""
        return Pace(self.rounds, self.batch_seconds / 4)


def batch_timer(call: Call, library: Library, batch_seconds: float) -> Timer:
    """Time `call` in back-to-back batches of about `batch_seconds`. Sizing them warms it up.

    Each result is evaluated. So are the operands, by the wait before the clock starts.
    """
    call, synchronize = library.evaluating(call), library.synchronize

    def seconds_a_call(calls: int) -> float:
        synchronize()
        start = perf_counter()
        for _ in repeat(None, calls):
            call()
        synchronize()
        return (perf_counter() - start) / calls

    def settled_batch() -> float:
        # A GPU's clock follows the power drawn just before, which was another library's doing.
        seconds_a_call(calls)
        return seconds_a_call(calls)

    # The wait at the end swells the time of a few calls, so grow the batch until it settles.
    calls = 1
    while True:
        seconds = seconds_a_call(calls)
        if seconds > _LONG_CALL:
            return lambda: seconds_a_call(1)
        tried, calls = calls, math.ceil(batch_seconds / seconds)
        if calls <= 2 * tried:
            return settled_batch


def take_turns(entrants: Sequence[tuple[Outcome, Timer]], rounds: int) -> None:
    """Give each outcome one sample a round. Who goes first rotates, as clocks drift with heat."""
    for round_number in range(rounds):
        for turn in range(len(entrants)):
            outcome, timer = entrants[(round_number + turn) % len(entrants)]
            if outcome.status == "ok":
                with outcome.recording():
                    outcome.samples.append(timer())


def race(entrants: Sequence[tuple[Outcome, Timer]], rounds: int) -> None:
    """Take turns in heats of `rounds`, until noise no longer decides the ratio.

    The ratio is that of the first entrant to the fastest of the rest. Whichever of the two is
    ahead, the rule is the same. One that is clearly behind both sits out the later heats.
    """
    for _ in range(MOST_HEATS):
        take_turns(entrants, rounds)
        (first, _), *rest = entrants
        rivals = [(outcome.seconds, outcome) for outcome, _ in rest if outcome.seconds]
        if not first.seconds or not rivals:
            return
        seconds, rival = min(rivals, key=lambda pair: pair[0])
        if _is_settled([x / y for x, y in zip(first.samples, rival.samples, strict=True)]):
            return
        limit = CLEAR_LEAD * max(first.seconds, seconds)
        entrants = [pair for pair in entrants if (pair[0].seconds or math.inf) <= limit]


def _is_settled(ratios: Sequence[float]) -> bool:
    """Whether the middle half of the rounds agree on a clear lead, or with each other."""
    low, _, high = statistics.quantiles(ratios) if len(ratios) > 1 else [*ratios] * 3
    return low > CLEAR_LEAD or high < 1 / CLEAR_LEAD or high < STEADY * low
