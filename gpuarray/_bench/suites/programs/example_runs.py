"""An example's warm runs: its results beside the peer's, its time and its peak memory."""

import gc
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from gpuarray._bench.libraries.base import Library
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.measuring.accuracy import Expected, WrongResultError
from gpuarray._bench.measuring.data import HostArray, widen
from gpuarray._bench.measuring.results import Outcome, Result
from gpuarray._bench.measuring.timing import Timer, take_turns
from gpuarray._bench.measuring.trials import release
from gpuarray._bench.suites.programs.examples import Example, leaves


def measure_example(example: Example, ours: Ours, peers: Sequence[Library], rounds: int) -> Result:
    outcomes = {library: Outcome(library.name, library.on_host) for library in (ours, *peers)}
    expected = None
    for peer in peers:
        with outcomes[peer].recording():
            expected = _run(example.bind(peer.name, our_draws=True), peer)
    timers: list[tuple[Outcome, Timer]] = []
    for library, outcome in outcomes.items():
        if outcome.status != "ok":
            continue
        with outcome.recording():
            run = partial(_run, example.bind(library.name), library)
            first = run()
            gc.collect()
            library.release()
            outcome.peak = library.peak_memory(run)
            if library is ours and expected is not None:
                # Later runs may fuse what the first did not, so both kinds are checked.
                outcome.error = max(_compare(x, expected, example.bound) for x in (first, run()))
            timers.append((outcome, partial(_time, run, library)))
    take_turns(timers, rounds)
    timers.clear()
    release(list(outcomes))
    return Result(example.label, outcomes[ours], [outcomes[peer] for peer in peers])


def _run(main: Callable[[], Any], library: Library) -> list[HostArray]:
    return [
        library.download(x) if isinstance(x, library.namespace.ndarray) else np.asarray(x)
        for x in leaves(main())
    ]


def _time(run: Callable[[], object], library: Library) -> float:
    library.synchronize()
    start = perf_counter()
    run()
    library.synchronize()
    return perf_counter() - start


def _compare(found: Sequence[HostArray], expected: Sequence[HostArray], bound: float) -> float:
    """Return the largest difference in norm, or raise. Integers must be equal."""
    if len(found) != len(expected):
        raise WrongResultError(f"{len(found)} results, where the peer has {len(expected)}")
    errors = [0.0]
    for number, (ours, theirs) in enumerate(zip(found, expected, strict=True), 1):
        values = theirs if theirs.dtype.kind in "iu" else widen(theirs)
        try:
            errors.append(Expected((), values, bound).check(ours))
        except WrongResultError as error:
            raise WrongResultError(f"result {number} is not the peer's: {error}") from None
    return max(errors)
