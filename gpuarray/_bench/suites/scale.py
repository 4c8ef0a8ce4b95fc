"""The `scale` suite: a product out of core, beside its time in memory and that of its copies."""

import statistics
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

import gpuarray as ga
from gpuarray._bench.measuring.accuracy import Expected
from gpuarray._bench.measuring.results import Label, Outcome, Result
from gpuarray._bench.reports.markdown import Table, duration, figure
from gpuarray._bench.runs import Run
from gpuarray._runtime.cores import host_memory

_DTYPES = ("float64", "float32")
_ROUNDS = 3
_SAMPLED_LINES = 24
_SHARE_OF_HOST = 0.6
_LIMIT_AN_ENTRY = 8e9 / 32768**2  # bytes, so that the side of 32768 gets 8 GB
_COLUMNS = ("Size", "Type", "Limit", "Time", "Error", "In memory", "Copies", "Ratio")


def run_scale(run: Run) -> None:
    run.begin("scale", len(_DTYPES))
    table = Table("## Out of core", _COLUMNS, {"Size": 7, "Type": 7})
    table.remark("Copies is the time to move each matrix once, the least that any tiling could")
    table.remark("Ratio is the time over the longer of In memory and Copies")
    for dtype in _DTYPES:
        side = 4 * run.settings.side
        label = Label(
            "matmul_out_of_core", f"{side}^3", dtype, flops=2 * side**3, sides=(side,) * 3
        )
        outcome = Outcome(run.ours.name, run.ours.on_host)
        with run.progress.step(label):
            cells = _measure(table, outcome, side, dtype)
        run.keep(Result(label, outcome, []))
        table.print_row(cells | {"Size": label.size, "Type": dtype, "Time": table.time(outcome)})
    table.close()


def _measure(table: Table, outcome: Outcome, side: int, dtype: str) -> dict[str, str]:
    """Fills in the outcome, and returns the cells that go beside it."""
    limit = int(_LIMIT_AN_ENTRY * side**2)
    cells = {"Limit": f"{figure(limit / 1e9)} GB"}
    with outcome.recording():
        if 3 * side**2 * np.dtype(dtype).itemsize > _SHARE_OF_HOST * host_memory():
            raise MemoryError("the host cannot hold the matrices; choose smaller --sizes")
        rng = ga.random.default_rng(0)
        a, b = (rng.standard_normal((side, side), dtype=dtype).get() for _ in range(2))
        _measure_out_of_core(outcome, a, b, limit)
        cells["Error"] = f"{outcome.error:.1e}"
        in_memory = Outcome("in memory", on_host=False)
        with in_memory.recording():
            copies = _measure_in_memory(in_memory, a, b)
            assert in_memory.seconds and outcome.seconds
            cells["Copies"] = duration(copies)
            cells["Ratio"] = f"{outcome.seconds / max(in_memory.seconds, copies):.2f}"
        cells["In memory"] = table.time(in_memory)
    ga.memory.release()
    return cells


def _measure_out_of_core(outcome: Outcome, a: Any, b: Any, limit: int) -> None:
    ga.memory.release()
    before, lines = ga.memory.stats(), slice(0, None, max(len(a) // _SAMPLED_LINES, 1))
    ga.memory.set_limit(before.used + before.cached + limit)
    try:
        found = ga.matmul_out_of_core(a, b)[lines, lines].copy()
        outcome.samples = _times(lambda: ga.matmul_out_of_core(a, b))
    finally:
        ga.memory.set_limit(before.limit)
    exact = a[lines].astype(np.float64) @ b[:, lines].astype(np.float64)
    bound = 4 * len(a) ** 0.5 * float(np.finfo(a.dtype).eps)
    outcome.error = Expected((), exact, bound).check(found)


def _measure_in_memory(outcome: Outcome, a: Any, b: Any) -> float:
    """Returns the time of the copies."""
    up = statistics.median(_times(lambda: (ga.asarray(a), ga.asarray(b))))
    left, right = ga.asarray(a), ga.asarray(b)
    product = left @ right
    outcome.samples = _times(lambda: ga.matmul(left, right, product))
    return up + statistics.median(_times(product.get))


def _times(call: Callable[[], object]) -> list[float]:
    samples = []
    for _ in range(_ROUNDS):
        ga.synchronize()
        start = perf_counter()
        result = call()
        ga.synchronize()
        samples.append(perf_counter() - start)
        del result  # giving its pages back is no part of the work
    return samples
