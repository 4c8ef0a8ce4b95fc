"""Measuring one case: check every library's answer, then time those that are right."""

from collections.abc import Sequence

from gpuarray._bench.cases import Case, Product
from gpuarray._bench.data import HostData, require_host_memory
from gpuarray._bench.libraries import Library, Ours
from gpuarray._bench.results import Outcome, Result
from gpuarray._bench.timing import Pace, Timer, batch_timer, take_turns


def measure(case: Case, data: HostData, ours: Ours, peers: Sequence[Library], pace: Pace) -> Result:
    outcomes = {library: Outcome(library.name, library.on_host) for library in (ours, *peers)}
    result = Result(case, outcomes[ours], [outcomes[peer] for peer in peers])
    for peer in peers:
        if reason := peer.refusal(case):
            outcomes[peer].stop("refused", reason)
    entrants = {library: outcome for library, outcome in outcomes.items() if outcome.status == "ok"}

    # Peers are guarded one by one inside. Anything else that goes wrong ends the case.
    with result.ours.recording():
        require_host_memory(case.nbytes, sum(library.on_host for library in entrants))
        _check_and_time(case, data, entrants, result, pace)
    # The operands died with that call, so the pools can now let go of everything.
    for library, outcome in entrants.items():
        with outcome.recording():
            library.release()
    return result


def _check_and_time(
    case: Case, data: HostData, entrants: dict[Library, Outcome], result: Result, pace: Pace
) -> None:
    sources = data.sources(case.operand_shapes, case.dtype)
    expected = case.expected(sources)
    timers: list[tuple[Outcome, Timer]] = []
    for library, outcome in entrants.items():
        with outcome.recording():
            operands = [library.operand(source, case.dtype) for source in sources]
            call = library.bind(case, operands)
            answer = call()
            # Asked after the call, since a library may decline a product only when it is run.
            if isinstance(library, Ours) and isinstance(case, Product):
                a, b = operands
                outcome.route, outcome.fallback = library.route(a, b, case.precision)
            outcome.error = library.check(answer, case.result_dtype, case.result_shape, expected)
            del answer
            timers.append((outcome, batch_timer(call, library, pace.batch_seconds)))
        if result.ours.status != "ok":
            return
    take_turns(timers, pace.rounds)
