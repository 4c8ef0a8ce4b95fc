"""The `products`, `latency`, `arrays` and `startup` suites: what they check and print."""

import subprocess
import sys
import warnings
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._bench import libraries
from gpuarray._bench.libraries import cupy
from gpuarray._bench.libraries.numpy import NumPy
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.measuring import timing
from gpuarray._bench.measuring.accuracy import WrongResultError, sample
from gpuarray._bench.measuring.data import HostData, as_operand
from gpuarray._bench.measuring.trials import contest
from gpuarray._bench.settings import DTYPES
from gpuarray._bench.suites.basic import array_cases, product_cases
from gpuarray._bench.suites.cases import Add, Product, Sum
from gpuarray._bench.suites.routine_cases import routine_groups
from unit.bench.support import (
    CPU,
    GPU,
    is_time,
    raiser,
    replace_products,
    settings_of,
)

# Whole runs


def test_every_case_is_right_and_timed(bench):
    report = bench("products latency arrays --sizes 37 --peers numpy")
    assert report.status == 0, report.text
    assert len(report.rows) == 13 + 2 + 7 + sum(map(len, routine_groups(37).values()))
    assert all(is_time(row["Time"]) for row in report.rows)
    for row in report.rows:
        assert is_time(row["numpy"]) != (
            row["Type"] == "bfloat16" or row.get("Precision", "").startswith(("bf16", "fp8"))
        )
        assert row["Speed-up"].endswith("x numpy") == is_time(row["numpy"])


def test_a_wrong_routine_is_caught(bench, monkeypatch):
    monkeypatch.setattr(ga, "sort", lambda a, axis=-1: a)
    report = bench("arrays --sizes 37 --peers none")
    wrong = {row["Work"] for row in report.rows if row["Time"].startswith("WRONG")}
    assert (report.status, wrong) == (1, {"sort(a)", "sort(a, 0)"})


def test_a_reduced_mode_says_what_the_peers_do(bench):
    report = bench("--shapes 8x8x8 --precisions tf32,fp16x3,fp16,fp8,native --peers numpy")
    *reduced, native = (row["Precision"] for row in report.rows)
    said = ["TF32 switch on", "plain float32", "operands to float16", "operands to e4m3"]
    assert all(x in report.footnote(cell) for x, cell in zip(said, reduced, strict=True))
    assert native == "native"


def test_every_type_is_right_in_every_mode(bench):
    modes = ["auto", "native", "fp16x3", "tf32", "fp16", "bf16", "fp8"]
    line = f"--dtypes {','.join(DTYPES)} --precisions {','.join(modes)} --peers numpy --quick"
    report = bench(f"--shapes 5x48x130 {line}")
    assert report.status == 0, report.text
    found = [(row["Size"], row["Type"], row["Precision"].split()[0]) for row in report.rows]
    assert found == [("5 x 48 x 130", dtype, mode) for dtype in DTYPES for mode in modes]
    assert all(is_time(row["Time"]) for row in report.rows)
    assert all(is_time(row["numpy"]) or row["numpy"].startswith("- [") for row in report.rows)


def test_a_mode_that_does_not_apply_says_so_and_is_held_to_the_full_bound(bench, monkeypatch):
    line = "--shapes 9x9x9 --dtypes complex64 --precisions bf16 --peers none"
    report = bench(line)
    assert "bf16 does not apply to complex64" in report.footnote(report.rows[0]["Precision"])
    replace_products(monkeypatch, Ours, lambda a, b: (a @ b) * 1.001)
    assert (report.status, bench(line).status) == (0, 1)


@pytest.mark.parametrize("dtype", ["int8", "uint64"])
def test_integers_span_their_range_and_must_be_exact(bench, monkeypatch, dtype):
    (values,) = HostData().integers([(4000,)], dtype)
    assert int(values.max()) - int(values.min()) > 0.99 * 2 ** (8 * values.itemsize)
    replace_products(monkeypatch, Ours, lambda a, b: a @ b ^ 1)
    assert bench(f"--shapes 9x9x9 --dtypes {dtype} --peers none").status == 1


@pytest.mark.parametrize("peer", ["torch", "jax"])
def test_a_peer_gets_every_case_right_or_refuses_it(bench, peer):
    pytest.importorskip(peer)
    report = bench(f"products latency arrays --sizes 32 --peers {peer}")
    amiss = [x for x in report.rows if not is_time(x[peer]) and not x[peer].startswith("- [")]
    assert amiss == [], report.text
    assert sum(is_time(row[peer]) for row in report.rows) > 0.9 * len(report.rows)
    sorts = [row[peer] for row in report.rows if "argsort" in row.get("Work", "")]
    assert list(map(is_time, sorts)) == [True, True]


@pytest.mark.parametrize("peer", ["numpy", "torch", "jax"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_peer_is_as_precise_as_gpuarray_and_no_more(ours, peer, dtype):
    pytest.importorskip(peer)
    loaded, _ = libraries.load_peers([peer], CPU)
    for mode in ["auto", "fp16", *["bf16", "fp8"] * (peer != "numpy")]:
        case = Product(dtype, 32, 48, 640, precision=mode)
        result = contest(case, HostData(), ours, loaded, timing.Pace(1, 1e-9))
        assert result.peers[0].error == pytest.approx(result.ours.error, rel=0.5, abs=1e-15), mode


def test_startup_runs_new_processes(bench):
    report = bench("startup --peers numpy")
    (row,) = report.rows
    assert is_time(row["Time"]), report.text
    assert is_time(row["numpy"])


@pytest.mark.parametrize(
    ("script", "mark", "reason"),
    [("result = host", "WRONG", "over the bound"), ("exit('no luck')", "FAILED", "no luck")],
)
def test_startup_checks_the_new_process(bench, monkeypatch, script, mark, reason):
    monkeypatch.setattr(Ours, "startup_script", lambda self: script)
    report = bench("startup --peers none")
    assert report.status == 1
    assert report.rows[0]["Time"].startswith(mark)
    assert reason in report.footnote(report.rows[0]["Time"])


def test_the_command_line_runs_it_and_imports_no_peer_unasked():
    command = [sys.executable, "-X", "importtime", "-m", "gpuarray", "bench", "latency", "--quick"]
    process = subprocess.run([*command, "--peers", "numpy"], capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    assert "## Latency" in process.stdout
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"cupy", "torch", "jax", "matplotlib"}


# Things that go wrong


@pytest.mark.parametrize(
    "product",
    [
        pytest.param(lambda a, b: b @ a, id="operands swapped"),
        pytest.param(lambda a, b: a[:, 1:] @ b[1:], id="a term dropped"),
        pytest.param(lambda a, b: a.astype("float16").astype("float32") @ b, id="digits lost"),
        pytest.param(lambda a, b: a @ b + float("nan"), id="nan"),
        pytest.param(lambda a, b: (a @ b).astype("float64"), id="dtype"),
        pytest.param(lambda a, b: (a @ b)[None], id="shape"),
    ],
)
def test_a_wrong_result_is_reported_and_not_timed(bench, monkeypatch, product):
    calls = []
    replace_products(monkeypatch, Ours, lambda a, b: calls.append(1) or product(a, b))
    report = bench("latency --peers numpy")
    wrong, right = report.rows
    assert report.status == 1
    assert wrong["Time"].startswith("WRONG")
    assert wrong["Speed-up"] == "-"
    assert len(calls) == 1
    assert is_time(right["Time"])
    assert "1 of 2 cases" in report.text


@pytest.mark.parametrize(
    ("error", "mark", "status"),
    [(ga.OutOfMemoryError("no room"), "skipped", 0), (RuntimeError("no room"), "FAILED", 1)],
)
def test_our_error_ends_only_its_case(bench, monkeypatch, error, mark, status):
    replace_products(monkeypatch, Ours, raiser(error))
    report = bench("latency --peers none")
    assert report.status == status
    assert report.rows[0]["Time"].startswith(mark)
    assert "no room" in report.footnote(report.rows[0]["Time"])
    assert is_time(report.rows[1]["Time"])


def test_a_size_beyond_memory_is_skipped_with_its_reason(bench):
    report = bench("arrays --sizes 10000000000 --peers none")
    assert report.status == 0
    assert all(row["Time"].startswith("skipped") for row in report.rows)
    assert "GiB" in report.footnote(report.rows[0]["Time"])


def test_a_shape_beyond_the_device_is_skipped_before_its_data_is_made(bench, monkeypatch):
    sources, asked = HostData.sources, []
    monkeypatch.setattr(HostData, "sources", lambda *a: asked.append(a[1]) or sources(*a))
    report = bench("--shapes 1000000x1000000x8,8x8x8 --dtypes float32 --peers numpy")
    large, small = report.rows
    assert "take 3725.3 GiB, and cpu has" in report.footnote(large["Time"])
    assert (report.status, is_time(small["Time"]), asked) == (0, True, [((8, 8), (8, 8))])


@pytest.mark.parametrize(
    ("product", "mark"), [(raiser(OSError("two\nlines")), "FAILED"), (np.add, "WRONG")]
)
def test_a_peers_failure_is_a_note(bench, monkeypatch, product, mark):
    replace_products(monkeypatch, NumPy, product)
    report = bench("latency --peers numpy")
    assert report.status == 0
    assert is_time(report.rows[0]["Time"])
    assert report.rows[0]["numpy"].startswith(mark)
    assert report.rows[0]["Speed-up"] == "-"


def test_a_missing_peer_is_a_note(bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    report = bench("latency --peers torch,numpy")
    assert report.status == 0
    assert "torch is left out: it is not installed" in report.text
    assert "torch" not in report.rows[0]


def test_a_broken_peer_is_a_note(monkeypatch):
    monkeypatch.setattr(cupy, "import_module", raiser(OSError("library not found")))
    assert libraries.load_peers(["cupy"], GPU) == ([], {"cupy": "OSError: library not found"})


@pytest.mark.parametrize(("suite", "column"), [("products", "Route"), ("latency", "Time")])
def test_a_fallback_is_marked_with_its_reason(bench, monkeypatch, suite, column):
    def explain(a, b, precision):
        if a.dtype != np.float32:
            return SimpleNamespace(route="direct", fallback=None)
        warnings.warn("The device is too old.", ga.FallbackWarning, stacklevel=1)
        return SimpleNamespace(route="widened", fallback="The device is too old.")

    monkeypatch.setattr(ga, "explain", explain)
    with warnings.catch_warnings(action="error"):
        report = bench(f"{suite} --sizes 16 --peers none")
    assert report.status == 0
    for row in report.rows:
        is_product = row.get("Work", "a @ b") == "a @ b"
        assert ("(FALLBACK) [1]" in row[column]) == (is_product and row["Type"] == "float32")
    assert report.text.count("- [1] The device is too old.\n") == 1


# Data and bounds


def test_operands_are_distinct_views_of_data_made_once():
    data = HostData()
    a, b = data.sources([(200, 200)] * 2, "float16")
    assert not np.array_equal(a, b)
    assert np.shares_memory(a, data.sources([(100, 100)], "complex64")[0])
    assert np.array_equal(a.ravel(), data.sources([(10**5,)], "float64")[0][: a.size])


@pytest.mark.parametrize("length", [1, 47, 48, 100, 4097, 8192])
def test_a_sample_is_small_and_reaches_the_edge(length):
    for where in sample((length, length, length)):
        indices = range(length)[where]
        assert indices[-1] == length - 1
        assert min(length, 3) <= len(indices) <= 150


@pytest.mark.parametrize("size", [1, 2, 3, 10, 300])
def test_numpys_answers_are_within_the_bounds(size):
    numpy = NumPy(CPU)
    for case in product_cases(settings_of(f"--sizes {size}")) + array_cases(size):
        case = replace(case, precision="auto") if isinstance(case, Product) else case
        sources = HostData().sources(case.operand_shapes, case.dtype)
        answer = case.bind(numpy, *(numpy.operand(source, case.dtype) for source in sources))()
        expected = case.expected(sources)
        expected.check(np.asarray(answer).astype(case.result_dtype)[expected.where])


@pytest.mark.parametrize(
    ("case", "narrower"),
    [
        (Product("float64", 64, 64, 8192), "float32"),
        (Product("complex128", 64, 64, 8192), "complex64"),
        (Product("float32", 64, 64, 8192), "float16"),
        (Product("float32", 64, 64, 8192, precision="tf32"), "bfloat16"),
        (Product("float32", 64, 64, 8192, precision="bf16"), "float8_e4m3fn"),
        (Add("float32", (64,)), "float16"),
        (Sum("float32", (8192, 64), 0), "float16"),
    ],
)
def test_the_next_precision_down_is_beyond_the_bounds(case, narrower):
    sources = HostData().sources(case.operand_shapes, case.dtype)
    operands = [as_operand(source, narrower) for source in sources]
    expected = case.expected(sources)
    with pytest.raises(WrongResultError):
        expected.check(case.bind(NumPy(CPU), *operands)()[expected.where])
