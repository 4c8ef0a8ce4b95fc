"""At ten times the size, launches, memory and the host's steps grow only as the work does."""

import sys

import numpy as np
import pytest

import gpuarray as ga

from .dry import dry_run
from .workloads import USUAL, WORKLOADS, Operands

MARGIN = 1.25


def lines_run(function, *arguments):
    """Of Python, which is where the host's time goes."""
    count = 0

    def note(frame, event, argument):
        nonlocal count
        count += 1
        return note

    former = sys.gettrace()
    sys.settrace(note)
    try:
        function(*arguments)
    finally:
        sys.settrace(former)
    return count


def costs(expression, elements):
    with dry_run() as launches:
        operands = Operands(elements)
        peak = operands.peak_of(expression)
        launches.clear()
        lines = lines_run(operands.compute, expression)
        return operands["n"], peak, launches.total(), lines


@pytest.mark.parametrize(("expression", "work"), WORKLOADS.items(), ids=list(WORKLOADS))
def test_ten_times_the_elements(expression, work):
    n, peak, launches, lines = costs(expression, USUAL)
    more, higher, more_launches, more_lines = costs(expression, 10 * USUAL)
    due = MARGIN * work(more) / work(n)
    assert 0 < more_launches <= due * launches
    assert more_lines <= due * lines
    # Long rows are sorted through a second buffer, which short ones do without.
    allowed = 2 if expression == "ga.sort(a)" else 1
    assert higher <= allowed * MARGIN * more / n * max(peak, 1 << 20)


@pytest.mark.parametrize(
    "expression",
    [
        "ga.concatenate(arrays)",
        "ga.concatenate([a[: 1 + i % 4] + 1 for i, a in enumerate(arrays)])",
        "ga.stack(arrays, 1)",
        "ga.block([arrays])",
        "ga.array(arrays)",
        "ga.select([arrays[0] > 0] * len(arrays), arrays)",
        "ga.lexsort([a[0] for a in arrays])",
        "sum(arrays)",
        "[a + 1 for a in arrays], [a.fill(0) for a in arrays]",
        "ga.split(ga.concatenate(arrays), len(arrays))",
        "ga.save_tensors(path, {str(id(a)): a for a in arrays}), ga.load_tensors(path)",
    ],
)
def test_ten_times_the_arrays(expression, tmp_path):
    def costs_with(count):
        with dry_run() as launches:
            operands = Operands(4096)
            operands["arrays"] = [ga.asarray(np.ones((4, 4), "f4")) for _ in range(count)]
            operands["path"] = tmp_path / "tensors"
            peak = operands.peak_of(expression)
            launches.clear()
            return lines_run(operands.compute, expression), launches.total(), peak

    for few, many in zip(costs_with(40), costs_with(400), strict=True):
        assert many <= MARGIN * 10 * few
