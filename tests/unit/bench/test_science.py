"""The benchmark's `science` suite, on cpu. Nothing here is timed."""

import json
import math
from itertools import cycle

import numpy as np
import pytest

from gpuarray._bench.libraries.numpy import NumPy
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.measuring import timing
from gpuarray._bench.measuring.data import HostData
from gpuarray._bench.measuring.results import Label, Outcome, Result
from gpuarray._bench.measuring.trials import contest
from gpuarray._bench.suites.science import formulas, report as science_report, suite as science
from gpuarray._bench.suites.science.families import FULL_SIDE, families
from gpuarray._bench.suites.science.formulas import Formula, Layout
from gpuarray._bench.suites.science.sweep import sweep
from unit.bench.support import (
    CPU,
    Report,
    is_time,
    raiser,
    replace_products,
    set_times,
    settings_of,
)

PACE = timing.Pace(rounds=1, batch_seconds=1e-9)
FULL = {family.title: family for family in families(FULL_SIDE)}


@pytest.fixture
def bench(bench, monkeypatch):
    """Every call of gpuarray takes 1 s, and of a peer 2 s."""
    set_times(monkeypatch, lambda library: 1.0 if isinstance(library, Ours) else 2.0)
    monkeypatch.setattr(science, "batch_timer", lambda *_: lambda: 1.0)
    return lambda line: bench(f"science {line}")


def square(dtype, side=40):
    return Formula(dtype, Layout((side, side)), Layout((side, side)))


def measure(formula, ours):
    return contest(formula, HostData(), ours, [NumPy(CPU)], PACE)


# Whole runs


def test_every_case_is_right_and_is_in_both_outputs(bench, tmp_path):
    report = bench(f"--sizes 40 --seed 5 --peers numpy --json {tmp_path / 'run.json'}")
    assert report.status == 0, report.text
    assert "WRONG" not in report.text
    assert "FAILED" not in report.text
    assert "300 cases, 300 right" in report.text
    assert "geometric mean 2.00x, median 2.00x, least 2.00x, 0 under 0.95x" in report.text

    written = json.loads((tmp_path / "run.json").read_text())
    summary, listed, drawn = (
        written["summaries"]["science"],
        written["cases"][:-300],
        written["cases"][-300:],
    )
    assert (summary["seed"], {case["table"] for case in drawn}) == (5, {"Sweep"})
    assert [case["size"] for case in drawn] == [x.label.size for x in sweep(5, 300, 40)]
    assert [case["table"] for case in listed] == [
        x.title for x in FULL.values() for _ in x.formulas
    ]
    for row, case in zip((row for row in report.rows if "Error" in row), listed, strict=True):
        assert is_time(row["Time"])
        assert (row["Type"], row["Route"].split()[0]) == (case["dtype"], case["route"])
        assert case["speedup"] == (None if case["dtype"] == "bfloat16" else 2)
        if "Of copy" in row:
            assert row["Of copy"] == f"{case['bytes'] / summary['copy_bytes_per_second']:.0%}"


def test_a_wrong_result_sets_the_status_and_is_listed(bench, monkeypatch):
    monkeypatch.setattr(science, "families", lambda side: [])
    replace_products(monkeypatch, Ours, lambda a, b: a @ b + (a.dtype == "float64"))
    report = bench("--sizes 40 --quick --peers none")
    spoiled = [x for x in sweep(0, 40, 40) if x.b and x.dtype == "float64"]
    wrong = [row["a"] for row in report.rows if row["Time"].startswith("WRONG")]
    assert (report.status, wrong) == (1, [str(x.a) for x in spoiled])


def test_torch_gets_every_case_right_or_refuses_it(bench):
    pytest.importorskip("torch")
    report = bench("--sizes 40 --quick --peers torch")
    assert all(is_time(row["torch"]) or row["torch"].startswith("- [") for row in report.rows)


def test_a_size_beyond_memory_is_skipped(ours):
    assert measure(square("float64", 10**7), ours).ours.status == "skipped"
    assert science.measure_copy(10**7, ours, PACE) is None


def test_the_sweep_lists_its_losses_and_sums_up(capsys):
    def row(side, our_seconds, peer_seconds):
        ours = Outcome("gpuarray", False, samples=[our_seconds])
        result = Result(Label(""), ours, [Outcome("numpy", False, samples=[peer_seconds])])
        return science_report.Row(square("int8", side), result)

    rows = [row(1, 2, 1), row(2, 1, 0.96), row(3, 1, 0.94), row(4, 1e-6, 32e-6)]
    science_report.print_sweep(0, rows, [NumPy(CPU)])
    report = Report(0, capsys.readouterr().out)
    assert [(x["a"], x["Speed-up"]) for x in report.rows] == [
        ("1 x 1", "0.50x numpy"),
        ("3 x 3", "0.94x numpy"),
    ]
    assert "peer: 4, geometric mean 1.95x, median 0.95x, least 0.50x, 2 under 0.95x" in report.text
    assert "over 100 us: 3, geometric mean 0.77x" in report.text


# The checks


def last_entry_spoiled(a, b):
    result = a @ b
    result[(-1,) * result.ndim] += 1
    return result


@pytest.mark.parametrize(
    ("formula", "product"),
    [
        (square("float32"), lambda a, b: b @ a),
        (square("float16"), lambda a, b: a[:, 1:] @ b[1:]),
        (square("float32"), lambda a, b: a.astype("float16").astype("float32") @ b),
        (square("float64"), lambda a, b: a.astype("float32").astype("float64") @ b),
        (square("complex64"), lambda a, b: a.conj() @ b),
        (square("float32"), lambda a, b: a @ b + math.nan),
        (square("int8"), lambda a, b: a.astype("int32") @ b),
        (square("int64", 500), last_entry_spoiled),
        (square("uint64"), lambda a, b: (a << 8 >> 8) @ b),
        (Formula("float32", Layout((5000, 3, 3)), Layout((3,))), last_entry_spoiled),
        (Formula("float32", Layout((9999,)), Layout((9999,))), lambda a, b: a[9:] @ b[9:]),
    ],
)
def test_a_wrong_result_is_caught_and_not_timed(ours, monkeypatch, formula, product):
    replace_products(monkeypatch, Ours, product)
    result = measure(formula, ours)
    assert (result.ours.status, result.ours.samples, result.speedup()) == ("wrong", [], None)


@pytest.mark.parametrize("dtype", ["float64", "complex128", "int16"])
def test_a_long_sum_is_checked_in_parts(ours, monkeypatch, dtype):
    monkeypatch.setattr(formulas, "_TERMS_AT_ONCE", 1000)
    result = measure(Formula(dtype, Layout((3, 1001)), Layout((1001, 2))), ours)
    assert (result.ours.status, result.peers[0].status) == ("ok", "ok")


@pytest.mark.filterwarnings("ignore::gpuarray.FallbackWarning")
def test_float16_does_not_overflow_on_a_long_diagonal(ours):
    result = measure(Formula("float16", Layout((100_000, 2)), code="a.T @ a"), ours)
    assert result.ours.status == "ok"


@pytest.mark.parametrize("error", [NotImplementedError, TypeError])
def test_only_a_peer_may_refuse(ours, monkeypatch, error):
    replace_products(monkeypatch, NumPy, raiser(error()))
    result = measure(square("int32"), ours)
    assert (result.ours.status, result.peers[0].status) == ("ok", "refused")
    replace_products(monkeypatch, Ours, raiser(error()))
    assert measure(square("int32"), ours).failed


def test_peers_get_the_same_values_and_strides_in_other_memory(ours, monkeypatch):
    seen = []
    for library in (Ours, NumPy):
        replace_products(monkeypatch, library, lambda a, b: seen.append(a) or a @ b)
    layout = Layout((5, 4), inner=-2, step=2, padding=3, offset=1)
    measure(Formula("float32", layout, Layout((4,))), ours)
    mine, theirs = np.from_dlpack(seen[0]), seen[-1]
    assert mine.strides == theirs.strides == (2 * 4, 13 * 4)
    assert np.array_equal(mine, theirs)
    assert not np.shares_memory(mine, theirs)


# More rounds for close cases


def rounds_given(*times):
    """Each entrant's samples go round its own list."""
    entrants = [(Outcome("", False), cycle(seconds).__next__) for seconds in times]
    timing.race(entrants, rounds=3)
    return [len(outcome.samples) for outcome, _ in entrants]


@pytest.mark.parametrize(
    ("one", "other", "rounds"),
    [
        ([1, 1.3, 0.8], [2], 3),
        ([1, 1.005], [1], 3),
        ([1, 1.5, 2], [1, 1.5, 2], 3),
        ([0.9, 1.1], [1], 18),
        ([0.7, 0.7, 1], [1], 18),
        ([2, *[1] * 20], [1], 9),
    ],
    ids=["clear", "steady", "drifting together", "noisy tie", "doubtful lead", "one hiccup"],
)
def test_the_rule_for_more_rounds_is_the_same_for_both_sides(one, other, rounds):
    assert rounds_given(one, other) == rounds_given(other, one) == [rounds, rounds]


def test_a_peer_far_behind_sits_out_the_later_heats():
    assert rounds_given([0.9, 1.1], [5], [1], [1.1]) == [18, 3, 18, 18]
    assert rounds_given([0.9, 1.1]) == [3]


# The cases


def test_the_suite_runs_only_if_named_and_at_full_size():
    assert "science" not in settings_of("--quick").suites
    settings = settings_of("science")
    assert settings.side == FULL_SIDE
    assert settings.sweep_cases >= 200
    assert square("float16", 4097) in FULL["Ragged"].formulas


def test_a_family_bound_by_memory_does_not_fit_in_a_cache():
    bound = [x for family in FULL.values() if family.limit == "memory" for x in family.formulas]
    assert min(formula.nbytes for formula in bound) > 150e6


def test_a_seed_fixes_the_sweep():
    assert sweep(1, 30, FULL_SIDE)[:20] == sweep(1, 20, FULL_SIDE) != sweep(2, 20, FULL_SIDE)


def test_the_sweep_is_varied_and_within_its_budget():
    drawn = sweep(0, 300, FULL_SIDE)
    layouts = [layout for formula in drawn for layout in formula.layouts]
    sizes = [size for layout in layouts for size in layout.shape]
    assert len({formula.dtype for formula in drawn}) == 14
    assert {"a @ b", "a @ a.T", "a.T @ a", "a @ a.conj().T"} <= {formula.code for formula in drawn}
    assert {len(layout.shape) for layout in layouts} == {1, 2, 3, 4}
    assert {(layout.inner, layout.step) for layout in layouts} >= {(-2, 2), (0, 1), (-1, -1)}
    assert any(layout.padding and layout.offset for layout in layouts)
    assert {len(str(size)) for size in sizes} >= {*range(1, 8)}
    assert sum(formula.nbytes > 2e7 or formula.flops > 1e9 for formula in drawn) > 100
    assert max(formula.nbytes for formula in drawn) <= 2**30
