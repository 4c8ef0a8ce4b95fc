"""Checking the libraries' answers to a piece of work, and then timing those that are right."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from gpuarray._bench.libraries.base import Array, Call, Library
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.measuring.data import HostData
from gpuarray._bench.measuring.results import Label, Outcome, Result, describe
from gpuarray._bench.measuring.rotation import Binder, copies_needed, in_turn
from gpuarray._bench.measuring.timing import Pace, Timer, batch_timer, race, take_turns


class Trial(NamedTuple):
    """One library's way to do a piece of work."""

    bind: Binder
    check: Callable[[Array], float]  # returns an answer's error in norm, or raises
    operand_bytes: int
    factors: Sequence[Array] | None = None  # if it is a product
    precision: str = "auto"
    checks: int = 1  # more where the first calls record or compile, unlike those that are timed


Entrant = Callable[[Library], Trial]


class Work(Protocol):
    """A case as plain data, which holds no arrays."""

    @property
    def label(self) -> Label: ...

    def refusal(self, peer: Library) -> str | None: ...

    def prepare(self, data: HostData, libraries: Sequence[Library]) -> Entrant:
        """Make what the libraries share: the data and the right answer."""


def contest(work: Work, data: HostData, ours: Ours, peers: Sequence[Library], pace: Pace) -> Result:
    """Every library does the same work, in turns. Peers are spared it if gpuarray cannot."""
    outcomes = {library: Outcome(library.name, library.on_host) for library in (ours, *peers)}
    own = outcomes[ours]
    for peer in peers:
        if reason := work.refusal(peer):
            outcomes[peer].stop("refused", reason)
    libraries = [library for library, outcome in outcomes.items() if outcome.status == "ok"]
    timers = []
    with own.recording():
        ours.require_room(work.label.nbytes)
        entrant = work.prepare(data, libraries)
        for library in libraries:
            if own.status == "ok" and (timer := _enter(library, entrant, outcomes[library], pace)):
                timers.append((outcomes[library], timer))
    if timers:
        (race if pace.in_heats else take_turns)(timers, pace.rounds)
    else:
        for peer in peers:
            outcomes[peer].stop("refused", "not run, since gpuarray has no time to compare")
    return Result(work.label, own, [outcomes[peer] for peer in peers])


def compare(entries: Sequence[tuple[Library, Entrant]], pace: Pace) -> list[Outcome]:
    """An outcome for each entry. They take turns, though their work may differ."""
    outcomes = [Outcome(library.name, library.on_host) for library, _ in entries]
    timers = [
        (outcome, timer)
        for (library, entrant), outcome in zip(entries, outcomes, strict=True)
        if (timer := _enter(library, entrant, outcome, pace))
    ]
    take_turns(timers, pace.rounds)
    return outcomes


def check_only(library: Library, entrant: Entrant) -> Outcome:
    outcome = Outcome(library.name, library.on_host)
    with outcome.recording():
        _checked_call(library, entrant(library), outcome)
    return outcome


def release(libraries: Sequence[Library]) -> None:
    for library in libraries:
        # A device that fails here has failed a call already, or will fail the next.
        with Outcome(library.name, library.on_host).recording():
            library.release()


def _enter(library: Library, entrant: Entrant, outcome: Outcome, pace: Pace) -> Timer | None:
    """None unless the library's answer is right."""
    with outcome.recording():
        try:
            trial = entrant(library)
            first = _checked_call(library, trial, outcome)
        except (NotImplementedError, TypeError) as error:
            if isinstance(library, Ours):
                raise
            outcome.stop("refused", f"it does not do this ({describe(error)})")
            return None
        outcome.copies = copies_needed(trial.operand_bytes, on_host=library.on_host)
        calls = [first, *map(trial.bind, range(1, outcome.copies))]
        return batch_timer(in_turn(calls), library, pace.batch_seconds)
    return None


def _checked_call(library: Library, trial: Trial, outcome: Outcome) -> Call:
    call = trial.bind(0)
    for _ in range(trial.checks):
        answer = call()
        # Asked after the call, since a library may decline a product only when it is run.
        if isinstance(library, Ours) and trial.factors:
            outcome.route, outcome.fallback = library.route(trial.factors, trial.precision)
        outcome.error = trial.check(answer)
        outcome.result_bytes = getattr(answer, "nbytes", 0)
    return call
