"""The benchmark: what it checks, how it takes turns and what it prints. Nothing here is timed."""

import argparse
import subprocess
import sys
import warnings
from types import SimpleNamespace

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._bench import add_arguments, options, peers, run, timing
from gpuarray._bench.accuracy import WrongResultError, sample
from gpuarray._bench.cases import Add, Product, Sum
from gpuarray._bench.data import HostData, as_operand
from gpuarray._bench.libraries import Ours
from gpuarray._bench.results import Outcome, Result
from gpuarray._bench.routine_cases import routine_groups
from gpuarray._bench.suites import array_cases, product_cases

CPU = SimpleNamespace(kind="cpu", index=0)
GPU = SimpleNamespace(kind="cuda", index=0)


def parse(line):
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    return parser.parse_args(line.split())


class Report:
    """A run's exit status and output, with the tables' rows as dictionaries."""

    def __init__(self, status, text):
        self.status, self.text, self.rows = status, text, []
        for block in text.split("\n\n"):
            if block.startswith("|"):
                head, _rule, *body = (
                    [cell.strip() for cell in line.strip("|").split("|")]
                    for line in block.splitlines()
                )
                self.rows += [dict(zip(head, row, strict=True)) for row in body]

    def footnote(self, cell):
        mark = cell[cell.index("[") :]
        return next(line for line in self.text.splitlines() if line.startswith(f"- {mark}"))


def is_time(cell):
    return cell.endswith((" us", " ms", " s"))


@pytest.fixture
def bench(capsys, monkeypatch):
    monkeypatch.setattr(options, "_FULL", timing.Pace(rounds=2, batch_seconds=1e-6))
    return lambda line: Report(run(parse(line)), capsys.readouterr().out)


@pytest.fixture
def on_cpu(monkeypatch):
    """For tests that start a process, which would not find an emulated device."""
    monkeypatch.setenv("GPUARRAY_DEVICE", "cpu")
    with ga.Device("cpu"):
        yield


def replace_products(monkeypatch, library, product):
    monkeypatch.setattr(library, "bind_product", lambda self, a, b, mode: lambda: product(a, b))


def raiser(error):
    def fail(*arguments):
        raise error

    return fail


# Whole runs


def test_every_case_is_right_and_timed(bench):
    report = bench("products latency arrays --sizes 37 --peers numpy")
    assert report.status == 0, report.text
    assert len(report.rows) == 13 + 2 + 7 + sum(map(len, routine_groups(37).values()))
    assert all(is_time(row["Time"]) for row in report.rows)
    for row in report.rows:
        assert is_time(row["numpy"]) == (row["Type"] != "bfloat16")
        assert row["Speed-up"].endswith("x numpy") == is_time(row["numpy"])


def test_a_wrong_routine_is_caught(bench, monkeypatch):
    monkeypatch.setattr(ga, "sort", lambda a, axis=-1: a)
    report = bench("arrays --sizes 37 --peers none")
    wrong = {row["Work"] for row in report.rows if row["Time"].startswith("WRONG")}
    assert (report.status, wrong) == (1, {"sort(a)", "sort(a, 0)"})


def test_a_reduced_mode_says_what_the_peers_do(bench):
    report = bench("products --sizes 16 --peers numpy")
    notes = {
        (row["Type"], row["Precision"].split()[0]): report.footnote(row["Precision"])
        for row in report.rows
        if row["Precision"] != "auto"
    }
    assert "TF32 switch on" in notes["float32", "tf32"]
    assert "plain float32" in notes["float32", "fp8"]
    assert "plain bfloat16" in notes["bfloat16", "fp8"]


def test_torch_gets_every_case_right(bench):
    pytest.importorskip("torch")
    report = bench("products latency arrays --sizes 37 --peers torch")
    if "torch is left out" in report.text:
        pytest.skip("this PyTorch does not run on the device")
    assert all(is_time(row["torch"]) for row in report.rows), report.text


def test_startup_runs_new_processes(bench, on_cpu):
    report = bench("startup --peers numpy")
    (row,) = report.rows
    assert is_time(row["Time"]), report.text
    assert is_time(row["numpy"])


@pytest.mark.parametrize(
    ("script", "mark", "reason"),
    [("result = host", "WRONG", "over the bound"), ("exit('no luck')", "FAILED", "no luck")],
)
def test_startup_checks_the_new_process(bench, on_cpu, monkeypatch, script, mark, reason):
    monkeypatch.setattr(Ours, "startup_script", lambda self: script)
    report = bench("startup --peers none")
    assert report.status == 1
    assert report.rows[0]["Time"].startswith(mark)
    assert reason in report.footnote(report.rows[0]["Time"])


def test_the_command_line_runs_it_and_imports_no_peer_unasked(on_cpu):
    command = [sys.executable, "-X", "importtime", "-m", "gpuarray", "bench", "latency", "--quick"]
    process = subprocess.run([*command, "--peers", "numpy"], capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    assert "## Latency" in process.stdout
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"cupy", "torch"}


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


@pytest.mark.parametrize(
    ("product", "mark"), [(raiser(OSError("two\nlines")), "FAILED"), (np.add, "WRONG")]
)
def test_a_peers_failure_is_a_note(bench, monkeypatch, product, mark):
    replace_products(monkeypatch, peers.NumPy, product)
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
    monkeypatch.setattr(peers, "import_module", raiser(OSError("library not found")))
    assert peers.load_peers(["cupy"], GPU) == ([], {"cupy": "OSError: library not found"})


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


# Fairness


def test_libraries_take_turns_and_the_first_rotates():
    order = []
    entrants = [(Outcome(n, False), lambda n=n: order.append(n) or len(order)) for n in "abc"]
    timing.take_turns(entrants, rounds=3)
    assert "".join(order) == "abc" + "bca" + "cab"
    assert [outcome.seconds for outcome, _ in entrants] == [6, 4, 5]  # the medians


def test_a_library_that_fails_midway_leaves_the_others_their_turns():
    steady, flaky = Outcome("steady", False), Outcome("flaky", False)
    timing.take_turns([(flaky, [1.0].pop), (steady, lambda: 2.0)], rounds=3)
    assert (flaky.status, flaky.seconds) == ("failed", None)
    assert steady.samples == [2.0] * 3


def test_a_batch_fills_its_time_and_counts_queued_work(monkeypatch):
    device = SimpleNamespace(clock=0.0, queued=0, batch=0)

    def launch():
        device.queued += 1

    def synchronize():
        device.clock += 1e-4 + device.queued * 1e-5
        device.batch, device.queued = device.queued, 0

    library = SimpleNamespace(synchronize=synchronize, evaluating=lambda call: call)
    monkeypatch.setattr(timing, "perf_counter", lambda: device.clock)
    timer = timing.batch_timer(launch, library, batch_seconds=0.03)
    assert timer() == pytest.approx(1e-5, rel=0.01)
    assert device.batch == pytest.approx(3000, rel=0.05)


def test_the_ratio_is_to_the_fastest_peer_on_the_gpu():
    host = Outcome("host", on_host=True, samples=[1.0])
    slow, fast = Outcome("slow", False, samples=[8.0]), Outcome("fast", False, samples=[6.0])
    ours = Outcome("gpuarray", False, samples=[4.0])
    assert Result(None, ours, [host, slow, fast]).speedup() == (1.5, "fast")
    assert Result(None, ours, [host]).speedup() == (0.25, "host")


def test_numpy_sits_out_what_would_take_it_long():
    beside_gpu, alone = peers.NumPy(GPU), peers.NumPy(CPU)
    large = product_cases([4096, 8192], with_complex=True) + array_cases(8192)
    assert all(beside_gpu.refusal(case) for case in large)
    assert beside_gpu.refusal(Product("float32", 16, 16, 16)) is None
    assert alone.refusal(Product("float32", 4096, 4096, 4096)) is None
    assert alone.refusal(Product("float16", 1024, 1024, 1024))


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
    numpy = peers.NumPy(CPU)
    for case in product_cases([size], with_complex=True) + array_cases(size):
        sources = HostData().sources(case.operand_shapes, case.dtype)
        answer = numpy.bind(case, [numpy.operand(source, case.dtype) for source in sources])()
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
        expected.check(peers.NumPy(CPU).bind(case, operands)()[expected.where])


# Options


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("prodcts", "products, latency, arrays, quantized, startup, llama"),
        ("--peers jaxx", "cupy, torch, numpy, none"),
        ("--peers cupy,", "cupy, torch, numpy, none"),
        ("--sizes 4k", "4096,8192"),
        ("--rows 1,few", "1,16,1024"),
        ("--seed=-1", "such as 7"),
        ("--json /no/such/folder/run.json", "can be written"),
        ("--parts example", "examples, expressions, steps, transfers, cold"),
        ("--processes 0", "such as 4"),
        ("--json .", "can be written"),
        ("--sizes 0", "4096,8192"),
        ("--sizes=-4", "4096,8192"),
        ("--sizes 64,,128", "4096,8192"),
    ],
)
def test_a_bad_option_shows_the_right_form(capsys, line, hint):
    with pytest.raises(SystemExit) as stop:
        parse(line)
    assert stop.value.code == 2
    assert hint in capsys.readouterr().err.splitlines()[-1]


def test_defaults_on_a_gpu():
    settings = options.read_settings(parse(""), on_host=False)
    assert settings.suites == ("products", "latency", "arrays", "quantized", "startup")
    assert (settings.product_sizes, settings.array_size) == ((4096, 8192), 8192)
    labels = {case.size_label for case in product_cases(settings.product_sizes, with_complex=True)}
    assert labels == {"4096^3", "8192^3", "64 x 1024^3", "512 x 256^3"}


def test_a_quick_run_starts_processes_only_when_asked():
    assert "startup" not in options.read_settings(parse("--quick"), on_host=True).suites
    assert options.read_settings(parse("--quick startup"), on_host=True).suites == ("startup",)
