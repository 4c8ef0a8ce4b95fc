"""`--compare`: what counts as a regression, and what a bad file gets."""

import copy
import json
import random
from itertools import cycle
from pathlib import Path

import pytest

import gpuarray as ga
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.reports import comparison, records
from unit.bench.support import raiser, replace_products, set_times

LINE = "--shapes 8x8x8 --dtypes float32 --peers numpy"
STORED = Path(__file__).with_name("stored_run.json")  # format 1, which must stay readable


@pytest.fixture
def timed(bench, monkeypatch, tmp_path):
    """Runs a line with these samples for gpuarray, and one time for its peer."""
    monkeypatch.chdir(tmp_path)

    def run(line, samples, peer=1.0):
        ours = cycle(samples)
        set_times(monkeypatch, lambda library: next(ours) if isinstance(library, Ours) else peer)
        return bench(line)

    return run


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ([1, 1, 1], [1, 1, 1], None),
        ([1, 1, 1], [1.04, 1.04, 1.04], None),
        ([1, 1.01, 0.99], [1.1, 1.11, 1.09], "REGRESSION"),
        ([1, 1.2, 0.9], [1.2, 1.2, 1.2], None),
        ([1, 1, 1], [1.2, 1.3, 1.7], None),
        ([1, 1.2, 0.9], [2, 2.4, 1.9], "REGRESSION"),
        ([2, 2, 2], [1, 1, 1], "faster"),
    ],
    ids=["same", "clock", "steady", "old noisy", "new noisy", "beyond noise", "faster"],
)
def test_a_change_is_judged_by_the_noise_of_both_runs(timed, old, new, verdict):
    timed(f"{LINE} --json old.json", old)
    report = timed(f"{LINE} --compare old.json", new)
    flagged = [row["Verdict"] for row in report.rows if "Verdict" in row]
    assert (flagged, report.status) == ([verdict] * bool(verdict), verdict == "REGRESSION")


def test_a_slower_peer_is_shown_and_excuses_nothing(timed):
    line = "--shapes 1x1x1,2x2x2,3x3x3 --dtypes float32 --peers numpy"
    timed(f"{line} --json old.json", [1])
    report = timed(f"{line} --compare old.json", [1.5], peer=1.5)
    row = report.rows[-1]
    assert (report.status, row["Change"], row["Peers' change"]) == (1, "+50%", "+50%")


def test_peers_that_wander_between_runs_widen_the_noise(timed):
    timed("--shapes 1x1x1,2x2x2,3x3x3 --dtypes float32 --peers numpy --json old.json", [1])
    old = records.read(Path("old.json"))
    new = copy.deepcopy(old)
    new["cases"][0]["libraries"]["gpuarray"] |= {"seconds": 1.2, "samples": [1.2] * 3}
    assert comparison.compare(old["cases"], new["cases"])[0].is_regression
    for case, seconds in zip(new["cases"], (0.9, 1, 1.1), strict=True):
        case["libraries"]["numpy"]["seconds"] = seconds
    assert not comparison.compare(old["cases"], new["cases"])[0].is_regression


def test_a_case_whose_peer_alone_slowed_as_much_is_noise(timed):
    timed("--shapes 1x1x1,2x2x2,3x3x3 --dtypes float32 --peers numpy --json old.json", [1])
    old = records.read(Path("old.json"))["cases"]
    new = copy.deepcopy(old)
    for case, peer in zip(new, (1.4, 1, 1), strict=True):
        case["libraries"]["gpuarray"] |= {"seconds": 1.3, "samples": [1.3] * 3}
        case["libraries"]["numpy"]["seconds"] = peer
    assert [x.is_regression for x in comparison.compare(old, new)] == [False, True, True]


@pytest.mark.parametrize(
    ("times", "repeats", "status"),
    [([1], [], 0), ([2, 1], [1], 0), ([2, 2, 1], [2, 1], 0), ([2, 2, 2, 1], [2, 2], 1)],
)
def test_a_regression_must_show_three_times_and_the_first_time_is_kept(
    timed, times, repeats, status
):
    timed(f"{LINE} --json old.json", [1])
    report = timed(
        f"{LINE} --compare old.json --json new.json", [x for x in times for _ in range(3)]
    )
    (case,) = records.read(Path("new.json"))["cases"]
    assert (report.status, case["libraries"]["gpuarray"]["seconds"]) == (status, times[0])
    assert [repeat["seconds"] for repeat in case["repeats"]] == repeats


def test_a_case_that_no_longer_fits_is_a_regression(timed, monkeypatch):
    timed(f"{LINE} --json old.json", [1])
    replace_products(monkeypatch, Ours, raiser(ga.OutOfMemoryError("no room")))
    report = timed(f"{LINE} --compare old.json", [1])
    assert (report.status, report.rows[-1]["Now"]) == (1, "skipped")


def test_too_few_samples_are_not_judged_and_it_says_so(timed):
    timed(f"{LINE} --quick --json old.json", [1])
    assert "1 not judged" in timed(f"{LINE} --compare old.json", [9]).text


def test_alone_it_repeats_the_old_run_and_may_replace_it(timed):
    timed("--shapes 2x3x4 --dtypes int8,float64 --peers none --json old.json", [1])
    report = timed("--compare old.json --json old.json --peers none", [2])
    assert [row.get("Case") for row in report.rows[2:]] == [
        "a @ b, 2 x 3 x 4, int8",
        "a @ b, 2 x 3 x 4, float64",
    ]
    assert (report.status, timed("--compare old.json --peers none", [2]).status) == (1, 0)


def test_runs_with_nothing_in_common_do_not_pass(timed):
    timed(f"{LINE} --json old.json", [1])
    report = timed("--shapes 9x9x9 --peers none --compare old.json", [1])
    assert report.status == 2
    assert "no case in common" in report.errors


def test_what_differs_between_the_runs_is_said(timed):
    timed("--shapes 8x8x8,9x9x9 --dtypes float32 --peers none --json old.json", [1])
    old = json.loads(Path("old.json").read_text())
    old["device"]["name"], old["versions"]["numpy"] = "abacus", "0.1"
    Path("old.json").write_text(json.dumps(old))
    text = timed(f"{LINE} --compare old.json", [1]).text
    for said in ("device was abacus", "numpy was 0.1", "1 more only in the old run"):
        assert said in text


def test_a_run_in_the_first_format_still_compares(timed):
    report = timed(f"--compare {STORED} --peers none", [60])
    assert (report.status, report.text.count("REGRESSION")) == (1, 4)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_editors_encoding_does_not_matter(tmp_path, encoding):
    (tmp_path / "old.json").write_text(STORED.read_text(), encoding, newline="\r\n")
    assert records.read(tmp_path / "old.json") == records.read(STORED)


@pytest.mark.parametrize(
    ("content", "hint"),
    [
        (None, "No such file"),
        (b"", "not a run"),
        (b"suite,table\n", "not a run"),
        (b"\xff\xfe\xfa", "not a run"),
        (b"[" * 100_000, "not a run"),
        (b"[]", "'format' is missing"),
        (b'{"format": 2}', "needs a later gpuarray"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_before_the_run(timed, content, hint):
    if content is not None:
        Path("old.json").write_bytes(content)
    report = timed("--compare old.json", [1])
    (said,) = report.errors.splitlines()
    assert (report.status, report.text) == (2, "")
    assert "old.json" in said
    assert hint in said


def test_a_damaged_file_is_refused_or_compared(tmp_path, capsys):
    good, generator, refused = records.read(STORED), random.Random(0), 0
    values = [None, True, 0, -1, 1e308, 10**400, float("nan"), "", "x", [], [None], {}, {"x": 1}]
    for _ in range(500):
        holder = damaged = copy.deepcopy(good)
        while True:
            key = generator.choice(list(holder if isinstance(holder, dict) else range(len(holder))))
            if (
                not (holder[key] and isinstance(holder[key], dict | list))
                or generator.random() < 0.2
            ):
                break
            holder = holder[key]
        holder[key] = generator.choice(values)
        (tmp_path / "old.json").write_text(json.dumps(damaged))
        try:
            old = records.read(tmp_path / "old.json")
        except records.BadRecordError:
            refused += 1
        else:
            changes = comparison.compare(old["cases"], good["cases"])
            comparison.print_changes(changes, old, good, STORED)
    assert 0 < refused < 500
