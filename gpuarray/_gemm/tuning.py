"""Timing every candidate for one product, on the user's own operands and only when asked."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from functools import partial
from math import sqrt
from typing import NamedTuple

import ml_dtypes
import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.product import forget_plans
from gpuarray._core.streams import Event
from gpuarray._gemm import winners
from gpuarray._gemm.choice import Answers, Choice
from gpuarray._gemm.plan import bind, plan
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.scales import largest_magnitude
from gpuarray._gemm.winners import Winner
from gpuarray._runtime.capabilities import FEATURE_TITLES
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import EXACT
from gpuarray._runtime.errors import DeclinedError, OutOfMemoryError
from gpuarray._runtime.fallback import warn_caller

_ROUNDS = 5
_BATCH_MILLISECONDS = 2.0
_MARGIN = 0.98  # of the heuristic's time, which another must beat, since timings are noisy
_SHORT_SUMS = 2e-3  # the error that the accumulators of FP8 and TF32 matrix units may add


class _Candidate(NamedTuple):
    route: str
    variant: str
    run: Callable[[], None]


def tune(context: Context, problem: Problem, answers: Answers, a: object, b: object) -> None:
    """Store the fastest candidate whose result is right."""
    result = new_array(context, problem.shape, problem.result)
    reference = _reference(context, problem, answers, a, b)
    heuristic, _, _ = bind(context, problem, answers, context.capabilities)
    untimed = (heuristic.route, str(heuristic._variant))
    tolerance = _tolerance(problem, heuristic.compute)
    # Zeros and NaN cannot tell a wrong candidate from a right one, so then none is let in.
    can_tell = bool((_is_finite(reference) & (reference != 0)).any())
    candidates = []
    for candidate in _candidates(context, answers, heuristic.route, (a, b, result)):
        result.fill(1 if problem.result in EXACT else np.nan)
        with contextlib.suppress(DeclinedError, OutOfMemoryError):
            candidate.run()
            if _agrees(result, reference, tolerance) and (can_tell or candidate[:2] == untimed):
                candidates.append(candidate)
    if not candidates:
        message = f"no candidate for {problem} agreed with the reference, so nothing was stored"
        warn_caller(message, RuntimeWarning)
        return

    times = dict(zip((each[:2] for each in candidates), _timed(context, candidates), strict=True))
    best = min(times, key=lambda key: times[key] * (_MARGIN if key == untimed else 1))
    winner = Winner(*best, times[best], times.get(untimed, np.nan), len(times))
    winners.store(context.capabilities, problem, winner)
    forget_plans()


def _candidates(
    context: Context, answers: Answers, heuristic: str, operands: tuple[object, object, ndarray]
) -> Iterator[_Candidate]:
    for name, answer in answers(context.capabilities):
        # Tuning brings in no fallback that the product would not have met.
        if isinstance(answer, Choice) and (answer.fallback is None or name == heuristic):
            for variant in answer.variants:
                with contextlib.suppress(DeclinedError):
                    run = answer.bind(context, variant).run
                    yield _Candidate(name, str(variant), partial(run, *operands, None))


def _reference(
    context: Context, problem: Problem, answers: Answers, a: object, b: object
) -> ndarray:
    """The product as a device with no matrix units computes it, from the same rounded operands."""
    closed = dict.fromkeys(FEATURE_TITLES, "it is being checked")
    plain = dataclasses.replace(context.capabilities, closed_gates=closed, shortcuts=frozenset())
    chosen = plan(problem, plain, answers)
    reference = new_array(context, problem.shape, problem.result)
    chosen._choice.bind(context, chosen._variant).run(a, b, reference, None)
    return reference


def _tolerance(problem: Problem, compute: str) -> float:
    """How far an entry may be from the reference, as a share of the reference's largest."""
    if problem.result in EXACT:
        return 0
    stored = float(ml_dtypes.finfo(problem.result).eps)
    summed = 2.0**-52 if compute in ("float64", "complex128") else 2.0**-23
    short = "float8" in compute or compute == "tf32"
    return 2 * stored + 64 * summed * sqrt(problem.k) + short * _SHORT_SUMS


def _agrees(result: ndarray, reference: ndarray, tolerance: float) -> bool:
    if result.size == 0 or tolerance == 0:
        return bool((result == reference).all())
    if (_is_finite(result) != _is_finite(reference)).any():
        return False
    error, size = (largest_magnitude(abs(x)).item() for x in (result - reference, reference))
    return bool(error <= tolerance * size)


def _is_finite(x: ndarray) -> ndarray:
    return x * 0 == 0


def _timed(context: Context, candidates: list[_Candidate]) -> list[float]:
    """The microseconds for a call of each. They take turns, because the clock drifts with heat."""

    def milliseconds(candidate: _Candidate, calls: int) -> float:
        start = Event().record()
        for _ in range(calls):
            candidate.run()
        return start.elapsed_time(Event().record()) / calls

    with context.device:
        first = [max(milliseconds(each, 1), 1e-3) for each in candidates]
        counts = [max(int(_BATCH_MILLISECONDS / time), 1) for time in first]
        # One that is far behind will not catch up, and may be very slow.
        samples = [[time] if time > 1 + 4 * min(first) else [] for time in first]
        racing = [i for i, taken in enumerate(samples) if not taken]
        for i in racing * _ROUNDS:
            samples[i].append(milliseconds(candidates[i], counts[i]))
    return [1e3 * float(np.median(taken)) for taken in samples]
