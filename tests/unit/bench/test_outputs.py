"""The files that a run writes, its progress, and what Ctrl-C leaves."""

import csv
import html
import json
import os
import pty
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.reports import plots, progress, records, spreadsheet
from gpuarray._runtime.commit import commit
from unit.bench.support import raiser, replace_products, set_times

LINE = "--shapes 10x20x30,40x40x40 --precisions auto,bf16 --peers numpy,cupy"


@pytest.fixture(autouse=True)
def in_a_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def steady(monkeypatch):
    set_times(monkeypatch, lambda library: 1e-6 if isinstance(library, Ours) else 3e-6)


def written(name="run.json"):
    return json.loads(Path(name).read_text())


def lines_of(name):
    with open(name, newline="") as file:
        return list(csv.DictReader(file))


def texts_of(name):
    """matplotlib draws letters as paths, and puts each text before them as a comment."""
    builder = ElementTree.TreeBuilder(insert_comments=True)
    tree = ElementTree.parse(name, ElementTree.XMLParser(target=builder))
    return [html.unescape(node.text.strip()) for node in tree.iter(ElementTree.Comment)]


def test_json_has_every_sample_and_where_it_comes_from(bench, steady):
    assert bench(f"{LINE} --json run.json").status == 0
    run = written()
    assert (run["device"]["label"], run["commit"]) == ("cpu", commit())
    assert run["versions"].items() >= {"gpuarray": ga.__version__, "numpy": np.__version__}.items()
    assert run["missing_peers"] == {"cupy": "it does not run on cpu"}
    first, _, reduced, _ = run["cases"]
    assert (first["sides"], first["flops"], first["bytes"]) == ([10, 20, 30], 12000, 4400)
    assert (first["speedup"], first["libraries"]["numpy"]["samples"]) == (3, [3e-6] * 3)
    assert "BF16 needs" in reduced["fallback"]
    assert reduced["libraries"]["numpy"]["status"] == "refused"


def test_csv_has_a_line_for_each_library_in_each_case(bench, steady):
    assert bench(f"{LINE} --csv run.csv").status == 0
    lines = lines_of("run.csv")
    assert [line["library"] for line in lines] == ["gpuarray", "numpy"] * 4
    ours, peer = lines[:2]
    assert [ours[name] for name in ("m", "n", "k", "dtype")] == ["10", "20", "30", "float32"]
    assert [float(x["tflops"]) for x in (ours, peer)] == pytest.approx([0.012, 0.004])
    assert (float(ours["speedup"]), peer["speedup"], lines[-1]["seconds"]) == (3, "", "")
    assert f"gpuarray {ga.__version__}" in ours["versions"]
    assert (ours["device"], ours["commit"]) == ("host processor", commit() or "")


def test_every_suite_reaches_the_files(bench):
    suites = "products latency arrays quantized llama science programs scale"
    line = f"{suites} --quick --sizes 16 --rows 1 --parts transfers --peers none"
    assert bench(f"{line} --json run.json --csv run.csv").status == 0
    cases = records.read(Path("run.json"))["cases"]
    assert list(dict.fromkeys(case["suite"] for case in cases)) == suites.split()
    assert len(lines_of("run.csv")) == sum(len(case["libraries"]) for case in cases)


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF")])
def test_a_plots_format_is_that_of_its_name(bench, name, start):
    assert bench(f"--shapes 8x8x8 --dtypes int8 --peers none --plot {name}").status == 0
    assert Path(name).read_bytes().startswith(start)


def test_a_plot_has_a_panel_and_a_point_for_each_precision(bench, steady):
    assert bench(f"{LINE} --plot speed.svg").status == 0
    texts = texts_of("speed.svg")
    assert texts.count("float32") == 2
    assert {"float32, bf16 (fallback)", "float32, bf16", "gpuarray", "numpy"} <= {*texts}
    assert {"Speed against error at 40^3", "a @ b on host processor"} <= {*texts}


def test_an_output_that_fails_costs_no_other(bench):
    report = bench("--shapes 9999999x9999999x9 --peers none --plot speed.png --json run.json")
    assert (report.status, os.listdir()) == (2, ["run.json"])
    assert "speed.png was not written: no product was timed" in report.errors


def test_a_failed_write_leaves_the_old_file(bench, monkeypatch):
    Path("run.json").write_text("old")
    monkeypatch.setattr(os, "fsync", raiser(OSError("disk full")))
    report = bench(f"{LINE} --json run.json")
    assert (report.status, Path("run.json").read_text()) == (2, "old")
    assert "disk full" in report.errors


def test_names_stay_text(bench):
    bench(f"{LINE} --json run.json")
    run = written()
    run["device"]["name"], run["cases"][0]["work"] = r"$\oops$ <b>", "=1+1"
    spreadsheet.write(run, Path("run.csv"))
    plots.write(run, Path("speed.svg"), "svg")
    assert lines_of("run.csv")[0]["work"] == "'=1+1"
    assert r"a @ b on $\oops$ <b>" in texts_of("speed.svg")


def test_ctrl_c_keeps_what_was_measured(bench, monkeypatch):
    interrupt = raiser(KeyboardInterrupt())
    replace_products(monkeypatch, Ours, lambda a, b: a @ b if len(a) == 10 else interrupt())
    report = bench(f"{LINE} --json run.json")
    assert (report.status, written()["interrupted"]) == (130, True)
    assert [case["size"] for case in written()["cases"]] == ["10 x 20 x 30"]


def test_a_reader_that_leaves_early_gets_no_traceback():
    command = [sys.executable, "-m", "gpuarray", "bench", *LINE.split()]
    reading, writing = os.pipe()
    os.close(reading)
    root = Path(ga.__file__).parents[1]
    process = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, cwd=root)
    os.close(writing)
    assert (process.returncode, process.stderr) == (141, b"")


# Progress


@pytest.mark.parametrize(
    "line",
    [
        "products",
        "latency",
        "arrays",
        "quantized",
        "llama",
        "science",
        "scale",
        "--programs kmeans",
    ],
)
def test_a_log_counts_each_suite_to_its_end(bench, monkeypatch, line):
    monkeypatch.setattr(progress, "_LOGGED_EVERY", 0)
    steps = bench(f"{line} --quick --sizes 8 --peers none").errors.splitlines()
    counts = [step.split()[1].rstrip(":") for step in steps]
    assert counts == [f"{done}/{len(steps)}" for done in range(1, len(steps) + 1)] != []


def test_a_terminal_has_one_line_that_is_wiped_for_each_row(bench, monkeypatch):
    screen, terminal = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with open(terminal, "w") as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", file)
        bench(LINE)
        os.set_blocking(screen, False)
        shown = os.read(screen, 4096).decode()
    os.close(screen)
    assert "products [##########          ] 3/4 a @ b, 10 x 20 x 30, float32, bf16\r\x1b[K" in shown
    assert "\n" not in shown


# The commit


def git(*words):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *who, *words], text=True).strip()


def test_the_commit_is_the_packages_own(tmp_path):
    package, installed = tmp_path / "gpuarray", tmp_path / "venv" / "gpuarray"
    for folder in (package, installed):
        folder.mkdir(parents=True)
        (folder / "code.py").write_text("")
    assert commit(package) is None
    for command in ("init -q", "add .", "commit -qm first", "tag -am one v1"):
        git(*command.split())
    head = git("rev-parse", "HEAD")
    assert (commit(package), commit(installed)) == (head, None)
    (package / "code.py").write_text("changed")
    (installed / "COMMIT").write_text("stamped\n")
    assert (commit(package), commit(installed)) == (
        f"{head}-dirty",
        "stamped",
    )
