"""Choosing a route and its variant for a problem, and binding the choice to a device."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from types import MappingProxyType

from gpuarray._core.product import Prepared
from gpuarray._gemm import table, winners
from gpuarray._gemm.choice import Answers, Choice, Launcher
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.winners import Winner
from gpuarray._runtime.capabilities import FEATURE_TITLES, Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.errors import DeclinedError, DeviceError


@dataclass(frozen=True)
class Plan:
    """How a product is computed. Route names are for reading, and may change."""

    route: str
    compute: str  # the type in which the operands are multiplied
    fallback: str | None  # why that is float32 and not the type asked for
    refused: Mapping[str, str]  # why each route ahead of this one refused
    _choice: Choice = field(repr=False, compare=False)
    _variant: object = field(repr=False)
    _winner: Winner | None = field(repr=False, compare=False)

    def __str__(self) -> str:
        lines = [f"route:    {self._title}", f"compute:  {self.compute}"]
        if self._winner:
            lines.append(f"tuned:    {self._winner}")
        if self.fallback:
            lines.append(f"fallback: {self.fallback}")
        lines += [f"refused:  {route}: {reason}" for route, reason in self.refused.items()]
        return "\n".join(lines)

    @property
    def _title(self) -> str:
        return self.route if self._variant is None else f"{self.route} ({self._variant})"


def plan(
    problem: Problem,
    capabilities: Capabilities,
    answers: Answers | None = None,
    winner: Winner | None = None,
) -> Plan:
    """Pure: the same description gives the same plan, with or without the device.

    `answers` is the table for dense operands by default. A `winner` that is not among them is
    passed over.
    """
    answers = answers or partial(table.answers, problem)
    refused: dict[str, str] = {}
    for name, answer in answers(capabilities):
        if isinstance(answer, str):
            refused[name] = answer
            continue
        variants = answer.variants if answer.slower is None else ()
        if winner is not None:
            variants = tuple(v for v in answer.variants if (name, str(v)) == winner[:2])
        if variants:
            reasons = MappingProxyType(refused)
            return Plan(name, answer.compute, answer.fallback, reasons, answer, variants[0], winner)
        refused[name] = answer.slower or "it was slower when timed"
    assert winner is not None, "the last route takes whatever is left"
    return plan(problem, capabilities, answers)


def bind(
    context: Context, problem: Problem, answers: Answers, capabilities: Capabilities
) -> tuple[Plan, Launcher, Capabilities]:
    """The heuristic's plan, and the capabilities that are left once the library has had its say."""
    while True:
        chosen = plan(problem, capabilities, answers)
        try:
            return chosen, chosen._choice.bind(context, chosen._variant), capabilities
        except DeclinedError as error:
            capabilities = _without(chosen._choice, problem, capabilities, str(error))


def prepare(
    context: Context, problem: Problem, answers: Answers, left: Capabilities | None = None
) -> Prepared:
    """`left` is given when an earlier plan failed as it ran."""
    tuned = _bind_winner(context, problem, answers) if left is None else None
    chosen, launcher, capabilities = tuned or bind(
        context, problem, answers, left or context.capabilities
    )

    def replan(declined: str) -> Prepared:
        rest = capabilities if tuned else _without(chosen._choice, problem, capabilities, declined)
        return prepare(context, problem, answers, rest)

    def without_scratch() -> Prepared:
        return prepare(context, problem, partial(_needing_no_scratch, answers), capabilities)

    def describe() -> str:
        route = f"route {chosen.route} in {chosen.compute}, {launcher.call}"
        variant = f" (tuned: {chosen._title})" if chosen._winner else ""
        fallback = f" (fallback: {chosen.fallback})" if chosen.fallback else ""
        return f"{capabilities.label} {problem}: {route}{variant}{fallback}"

    _, run, product, b_first = launcher
    spare = without_scratch if chosen._choice.scratch else None
    return Prepared(
        chosen, describe, replan, spare, problem.shape, problem.result, run, product, b_first
    )


def _needing_no_scratch(
    answers: Answers, capabilities: Capabilities
) -> Iterator[tuple[str, Choice | str]]:
    for name, answer in answers(capabilities):
        needs_scratch = isinstance(answer, Choice) and answer.scratch
        yield name, "there is no room for its scratch" if needs_scratch else answer


def _bind_winner(
    context: Context, problem: Problem, answers: Answers
) -> tuple[Plan, Launcher, Capabilities] | None:
    if winner := winners.look_up(context.capabilities, problem):
        chosen = plan(problem, context.capabilities, answers, winner)
        with contextlib.suppress(DeclinedError):
            return chosen, chosen._choice.bind(context, chosen._variant), context.capabilities
    return None


def _without(
    choice: Choice, problem: Problem, capabilities: Capabilities, declined: str
) -> Capabilities:
    """The device as it is for one problem that its library will not take."""
    device = f"{capabilities.label} ({capabilities.name})"
    if choice.needs in capabilities.shortcuts:
        return dataclasses.replace(capabilities, shortcuts=capabilities.shortcuts - {choice.needs})
    if choice.needs not in FEATURE_TITLES:
        raise DeviceError(f"{declined} on {device} for {problem}")
    feature = choice.needs
    reason = f"{FEATURE_TITLES[feature]} needs the library's support; on {device}, {declined}."
    closed = {**capabilities.closed_gates, feature: reason}
    return dataclasses.replace(capabilities, closed_gates=closed)
