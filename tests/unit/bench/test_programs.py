"""The benchmark's `programs` suite, on cpu. Nothing here is timed."""

import json
from collections import Counter

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._bench.measuring.results import Label, Outcome, Peak, Result
from gpuarray._bench.settings import PARTS
from gpuarray._bench.suites.programs import report as programs_report, snippets
from gpuarray._bench.suites.programs.examples import CHECKOUT_FOLDER, find_examples
from gpuarray._bench.suites.programs.report import Row
from gpuarray._bench.suites.programs.snippets import Target
from unit.bench.support import (
    Report,
    is_time,
    settings_of,
)


@pytest.fixture
def bench(bench):
    return lambda line: bench(f"programs --quick {line}")


@pytest.fixture
def program(tmp_path):
    """Makes a folder with one program, and gives the options that run it."""

    def write(*lines):
        body = "".join(f"    {line}\n" for line in lines)
        (tmp_path / "own.py").write_text(f"\nimport gpuarray as np\ndef main(size):\n{body}")
        (tmp_path / "sizes.toml").write_text("[own]\nsmall = { size = 4096 }\n")
        return f"--examples {tmp_path} --peers numpy"

    return write


# Whole runs


def test_every_row_is_right_and_is_in_both_outputs(bench, tmp_path):
    report = bench(f"--sizes 40 --peers numpy --json {tmp_path / 'run.json'}")
    assert report.status == 0, report.text
    written = json.loads((tmp_path / "run.json").read_text())
    counts = Counter(case["table"] for case in written["cases"])
    count = len(list(CHECKOUT_FOLDER.glob("*.py")))
    assert counts == {"examples": count, "expressions": 4, "steps": 4, "transfers": 2}
    for row in written["cases"]:
        assert row["libraries"]["gpuarray"]["error"] < 1e-5
        assert row["libraries"]["numpy"]["seconds"] > 0
    assert all(is_time(row["Time"]) for row in report.rows if row["Error"] != "-")
    targets = written["summaries"]["programs"]["targets"]
    assert {x["target"] for x in targets} >= {row["Target"] for row in report.rows}
    assert {x["met"] for x in targets} == {None}


def test_torch_gets_every_snippet_right(bench):
    pytest.importorskip("torch")
    report = bench("--sizes 40 --parts expressions,steps,transfers --peers torch")
    assert all(is_time(row["torch"]) for row in report.rows), report.text


@pytest.mark.parametrize("fault", ["x + 1e-6", "x[1:]", "(x, x)", "x * np.nan", "x[::-1]"])
def test_a_result_unlike_the_peers_is_not_timed(bench, program, fault):
    draw = "x = np.random.default_rng(0).random(size)"
    report = bench(
        program(draw, f"return x if np.__name__ == 'numpy' else {fault}") + " --parts examples"
    )
    assert (report.status, report.rows[0]["Speed-up"]) == (1, "-")
    assert report.rows[0]["Time"].startswith("WRONG")


def test_a_wrong_snippet_is_caught(bench, monkeypatch):
    monkeypatch.setattr(ga, "exp", ga.exp2)
    report = bench("--sizes 40 --parts expressions --peers none")
    wrong = {row["Work"] for row in report.rows if row["Time"].startswith("WRONG")}
    assert (report.status, wrong) == (1, {"exp(-(a - b)**2 / 2) * a + 1", "row softmax"})


def test_the_peak_is_the_programs_own(bench, program, tmp_path):
    ga.ones(2**20).sum()
    line = program("a, b = np.empty(size), np.empty(size)", "del a, b", "return np.ones(1)")
    bench(f"{line} --parts examples --json {tmp_path / 'run.json'}")
    (row,) = json.loads((tmp_path / "run.json").read_text())["cases"]
    assert row["libraries"]["gpuarray"]["peak_bytes"]["used"] == 2 * 4096 * 8


def test_a_first_run_has_a_process_and_empty_caches_of_its_own(bench, program, tmp_path):
    line = program(
        "import os",
        "caches = [os.environ[f'{x}_CACHE_DIR'] for x in ('GPUARRAY', 'CUPY')]",
        "assert size == 4096 and not any(map(os.path.exists, caches))",
        f"print(os.getpid(), *caches, file=open({str(tmp_path / 'seen')!r}, 'a'))",
        "return [np.ones(size) + 1]",
    )
    report = bench(f"{line} --parts cold --processes 2")
    (row,) = report.rows
    assert all(is_time(row[column]) for column in ("Time", "numpy", "Import")), report.text
    assert len(set((tmp_path / "seen").read_text().split())) == 6
    assert "2 processes ran side by side" in report.text


def test_a_first_run_that_fails_says_why(bench, program):
    report = bench(program("raise OSError('no luck')") + " --parts cold --peers none")
    assert report.status == 1
    assert "no luck" in report.footnote(report.rows[0]["Time"])


@pytest.mark.parametrize(
    ("line", "hint"),
    [("--examples /no/such/folder", "--examples"), ("--programs kmean", "kmeans, monte_carlo")],
)
def test_missing_examples_are_refused_at_once(bench, line, hint):
    report = bench(line)
    assert (report.status, report.rows) == (2, [])
    assert hint in report.errors
    assert bench(f"{line} --parts transfers --sizes 8 --peers none").status == 0


def test_the_suite_runs_only_if_named_and_at_full_size():
    assert "programs" not in settings_of("").suites
    settings = settings_of("programs")
    assert (settings.parts, [*settings.examples]) == (
        PARTS,
        find_examples(CHECKOUT_FOLDER, "large"),
    )
    assert snippets.expressions(settings.array_size)[-1].shapes == ((7000, 9000),)


def test_a_step_has_20_operations():
    calls = []

    class Counted(np.ndarray):
        def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
            calls.append(ufunc)
            return getattr(ufunc, method)(*map(np.asarray, inputs), **keywords).view(Counted)

    for step in snippets.steps():
        calls.clear()
        step.function(np, *(np.ones(shape).view(Counted) for shape in step.shapes))
        assert len(calls) == 20


# Targets


def result(ours, **peers):
    first, *rest = (
        Outcome(n, False, samples=[t] if t else []) for n, t in ({"": ours} | peers).items()
    )
    return Result(Label(""), first, rest)


@pytest.mark.parametrize(
    ("found", "peers", "verdict"),
    [
        (result(1, cupy=3, torch=1.5), ("cupy",), (3, True)),
        (result(1, cupy=3, torch=1.5), ("cupy", "torch"), (1.5, False)),
        (result(1, cupy=3, torch=None), ("cupy", "torch"), (None, None)),
        (result(None, cupy=3), ("cupy",), (None, False)),
    ],
)
def test_a_target_is_judged_against_the_peers_that_it_names(found, peers, verdict):
    assert Row(found, ()).verdict(Target(2, peers))[2:] == verdict


@pytest.mark.parametrize(
    ("last", "mean"), [(0.9, "2x cupy: MISSED"), (2, "2x cupy: met"), (None, "2x cupy")]
)
def test_the_mean_and_the_memory_are_judged(capsys, last, mean):
    results = [result(1, cupy=4), result(1, cupy=last)]
    for found, used in zip(results, (100, 101), strict=True):
        found.ours.peak, found.peers[0].peak = Peak(used, 200), Peak(100, 200)
    programs_report.print_examples(results, [])
    rows = Report(0, capsys.readouterr().out).rows
    assert [row["Memory"] for row in rows] == ["no higher: met", "no higher: MISSED", "-"]
    assert rows[-1]["Target"] == mean
