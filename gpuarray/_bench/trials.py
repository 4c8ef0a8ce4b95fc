"""Checking any set of calls, of one library or several, and then timing them in turns."""

from collections.abc import Sequence
from typing import NamedTuple

from gpuarray._bench.libraries import Call, Library, Ours
from gpuarray._bench.operands import Quantizer
from gpuarray._bench.results import Outcome
from gpuarray._bench.timing import Pace, batch_timer, take_turns
from gpuarray._bench.works import Work

Entry = tuple[Quantizer, Work]


class _Trial(NamedTuple):
    outcome: Outcome
    call: Call | None  # None unless its answer was right


def check_only(library: Quantizer, work: Work) -> Outcome:
    return _try(library, work).outcome


def compare(entries: Sequence[Entry], pace: Pace) -> list[Outcome]:
    """An outcome for each entry. Those whose answers are right are timed, in turns."""
    trials = [_try(library, work) for library, work in entries]
    timers = []
    for (library, _), (outcome, call) in zip(entries, trials, strict=True):
        if call is not None:
            with outcome.recording():
                timers.append((outcome, batch_timer(call, library, pace.batch_seconds)))
    take_turns(timers, pace.rounds)
    return [trial.outcome for trial in trials]


def release(libraries: Sequence[Library]) -> None:
    for library in libraries:
        # A device that fails here has failed a call already, or will fail the next.
        with Outcome(library.name, library.on_host).recording():
            library.release()


def _try(library: Quantizer, work: Work) -> _Trial:
    outcome = Outcome(library.name, library.on_host)
    with outcome.recording():
        call = work.bind(library)
        answer = call()
        # Asked after the call, since a library may decline a product only when it is run.
        if isinstance(library, Ours) and (factors := work.factors(library)):
            outcome.route, outcome.fallback = library.route(*factors)
        outcome.error = work.check(library, answer)
        outcome.result_bytes = answer.nbytes
        return _Trial(outcome, call)
    return _Trial(outcome, None)
