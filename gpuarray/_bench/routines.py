"""Timing lines of NumPy code, checked against NumPy's own answer in float64."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuarray._bench.accuracy import Expected, rounding, sample
from gpuarray._bench.data import (
    FILLED_DTYPES,
    HostArray,
    HostData,
    Shape,
    as_operand,
    require_host_memory,
    widen,
)
from gpuarray._bench.libraries import Library, Ours
from gpuarray._bench.markdown import Table
from gpuarray._bench.results import Outcome, Result
from gpuarray._bench.timing import Pace, Timer, batch_timer, take_turns
from gpuarray._bench.trials import release

_COLUMNS = ("Work", "Size", "Type", "Time", "Error")
_TEXT_WIDTHS = {"Work": 27, "Size": 17, "Type": 10, "Speed-up": 12}
_ROUNDINGS = 1000  # that a long sum or a transform may be off by, in norm
_ROUNDINGS_A_ROW = 10  # more for a decomposition, whose error may grow with the side

Maker = Callable[[HostArray], HostArray]  # of an operand, from normal random values


@dataclass(frozen=True)
class Routine:
    """`code` is an expression in `xp`, `a` and perhaps `b`. `torch` is PyTorch's way to say it."""

    code: str
    shape: Shape
    dtype: str = "float32"
    torch: str | None = None
    a: Maker = np.asarray
    b: tuple[Shape, Maker] | None = None
    checked: str = "r"  # an array made from the result, free of arbitrary signs
    by_rows: bool = False  # each row of that depends only on the operands' same rows

    def operands(self, data: HostData) -> list[HostArray]:
        wanted = [(self.shape, self.a), *([self.b] if self.b else [])]
        sources = data.sources([shape for shape, _ in wanted], self.dtype)
        made = [make(source) for (_, make), source in zip(wanted, sources, strict=True)]
        if self.dtype not in FILLED_DTYPES:
            return made
        return [as_operand(x, self.dtype) if x.dtype.kind in "fc" else x for x in made]

    def function(self, xp: Any) -> Callable[..., Any]:
        code = (xp.__name__ == "torch" and self.torch) or self.code
        function: Callable[..., Any] = eval(f"lambda a, b=None: {code}", {"xp": xp})
        return function

    def summary(self, xp: Any, result: Any) -> Any:
        return eval(self.checked, {"xp": xp, "r": result})

    def expected(self, operands: Sequence[HostArray]) -> Expected:
        rows = sample(self.shape[:1]) if self.by_rows else ()
        exact = [widen(x[rows]) if x.dtype.kind in "fc" else x[rows] for x in operands]
        values = np.asarray(self.summary(np, self.function(np)(*exact)))
        where = sample(values.shape)[len(rows) :]
        side = min(self.shape[-2:]) if "linalg" in self.code else 0
        roundings = _ROUNDINGS + _ROUNDINGS_A_ROW * side
        bound = roundings * rounding(self.dtype) if values.dtype.kind in "fc" else 0
        return Expected((*rows, *where), widen(values[(slice(None),) * len(rows) + where]), bound)


def run_routines(
    title: str,
    routines: Sequence[Routine],
    data: HostData,
    ours: Ours,
    peers: Sequence[Library],
    pace: Pace,
) -> list[Result]:
    """Print one table. NumPy takes part only when gpuarray too is on the host."""
    peers = [peer for peer in peers if peer.on_host == ours.on_host]
    columns = [*_COLUMNS, *(peer.name for peer in peers), *(["Speed-up"] if peers else [])]
    table = Table(f"### {title}", columns, _TEXT_WIDTHS)
    results = []
    for routine in routines:
        outcomes = {library: Outcome(library.name, library.on_host) for library in (ours, *peers)}
        with outcomes[ours].recording():
            _check_and_time(routine, data, outcomes, pace)
        release(list(outcomes))
        results.append(Result(None, outcomes[ours], [outcomes[peer] for peer in peers]))
        table.print_row(_cells(routine, results[-1], table))
    table.close()
    return results


def _check_and_time(
    routine: Routine, data: HostData, outcomes: dict[Library, Outcome], pace: Pace
) -> None:
    require_host_memory(16 * int(np.prod(routine.shape, dtype=object)), host_libraries=1)
    operands = routine.operands(data)
    expected = routine.expected(operands)
    timers: list[tuple[Outcome, Timer]] = []
    for library, outcome in outcomes.items():
        with outcome.recording():
            call = library.bind_function(routine.function(library.namespace), operands)
            found = routine.summary(library.namespace, call())
            outcome.error = expected.check(library.download(found[expected.where]))
            del found
            timers.append((outcome, batch_timer(call, library, pace.batch_seconds)))
    take_turns(timers, pace.rounds)


def _cells(routine: Routine, result: Result, table: Table) -> dict[str, str]:
    cells = {
        "Work": routine.code.replace("xp.linalg.", "").replace("xp.fft.", "").replace("xp.", ""),
        "Size": " x ".join(map(str, routine.shape)),
        "Type": routine.dtype,
        "Time": table.time(result.ours),
        **{peer.library: table.time(peer) for peer in result.peers},
    }
    if result.ours.error is not None:
        cells["Error"] = f"{result.ours.error:.1e}" if result.ours.error else "0"
    if speedup := result.speedup():
        cells["Speed-up"] = f"{speedup[0]:.2f}x {speedup[1]}"
    return cells
