"""Checking and timing a snippet, or a transfer, on every library."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

import gpuarray as ga
from gpuarray._bench.accuracy import Expected, WrongResultError, rounding, sample
from gpuarray._bench.data import HostData, require_host_memory, widen
from gpuarray._bench.libraries import Call, Library, Ours
from gpuarray._bench.results import Outcome, Result
from gpuarray._bench.snippets import Snippet
from gpuarray._bench.timing import Pace, batch_timer, take_turns
from gpuarray._bench.trials import release

_ROUNDINGS = 100  # that a result may be off by, in norm

Binder = Callable[[Library, Outcome], Call]  # gives the call to time, once its answer is checked


def measure_snippet(
    snippet: Snippet, data: HostData, ours: Ours, peers: Sequence[Library], pace: Pace
) -> Result:
    def prepare() -> Binder:
        require_host_memory(8 * sum(map(math.prod, snippet.shapes)), host_libraries=1)
        hosts = data.sources(snippet.shapes, "float32")
        rows = sample(snippet.shapes[0][:1]) if snippet.by_rows else ()
        exact = [widen(x[rows] if i < snippet.by_rows else x) for i, x in enumerate(hosts)]
        values = np.asarray(snippet.function(np, *exact))
        expected = Expected(rows, values, _ROUNDINGS * rounding("float32"))
        shape = (len(hosts[0]), *values.shape[1:]) if rows else values.shape

        def bind(library: Library, outcome: Outcome) -> Call:
            function: Callable[..., object] = partial(snippet.function, library.namespace)
            if snippet.as_graph and library is ours:
                function = ga.graph(function)
            library.allow_tf32(False)
            call = library.bind_function(function, hosts)
            # The first calls record or compile, and are not what will be timed.
            for _ in range(3):
                outcome.error = library.check(call(), "float32", shape, expected)
            return call

        return bind

    return _measure(prepare, ours, peers, pace)


def measure_transfer(
    size: int, data: HostData, ours: Ours, peers: Sequence[Library], pace: Pace, *, up: bool
) -> Result:
    """Of this many float32 values, from an ordinary host array or to a new one."""

    def prepare() -> Binder:
        require_host_memory(4 * size, host_libraries=1)
        (host,) = data.sources([(size,)], "float32")

        def bind(library: Library, outcome: Outcome) -> Call:
            array = library.upload(host)
            if not np.array_equal(library.download(array), host):
                raise WrongResultError("what came down is not what went up")
            outcome.error = 0
            return partial(library.upload, host) if up else partial(library.download, array)

        return bind

    return _measure(prepare, ours, peers, pace)


def _measure(
    prepare: Callable[[], Binder], ours: Ours, peers: Sequence[Library], pace: Pace
) -> Result:
    outcomes = {library: Outcome(library.name, library.on_host) for library in (ours, *peers)}
    with outcomes[ours].recording():
        _take_turns(prepare(), outcomes, pace)
    release(list(outcomes))
    return Result(None, outcomes[ours], [outcomes[peer] for peer in peers])


def _take_turns(bind: Binder, outcomes: dict[Library, Outcome], pace: Pace) -> None:
    timers = []
    for library, outcome in outcomes.items():
        with outcome.recording():
            timer = batch_timer(bind(library, outcome), library, pace.batch_seconds)
            timers.append((outcome, timer))
    take_turns(timers, pace.rounds)
