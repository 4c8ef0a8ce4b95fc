"""The benchmark's `quantized` and `llama` suites, on cpu. Nothing here is timed."""

import sys
from collections import Counter

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.measuring import trials
from gpuarray._bench.measuring.data import HostData
from gpuarray._bench.measuring.results import Label, Outcome, Result
from gpuarray._bench.measuring.schemes import NF4, ROW, SCHEMES, TENSOR
from gpuarray._bench.runs import Run
from gpuarray._bench.suites.quantized import llama_report, projections
from gpuarray._bench.suites.quantized.operands import Operand
from gpuarray._bench.suites.quantized.works import Linear
from unit.bench.support import (
    Report,
    is_time,
    raiser,
    settings_of,
)

# The smallest of each model's four.
TWO_PROJECTIONS = projections.PROJECTIONS[1::4]


@pytest.fixture
def bench(bench):
    return lambda line: bench(f"{line} --quick")


@pytest.fixture
def two_projections(monkeypatch):
    monkeypatch.setattr(projections, "PROJECTIONS", TWO_PROJECTIONS)


def set_times(monkeypatch, seconds_of):
    """Have each call take `seconds_of(library, work)`, in place of timing it."""
    enter = trials._enter

    def entering(library, entrant, outcome, pace):
        timer = enter(library, entrant, outcome, pace)
        return timer and (lambda: seconds_of(library, entrant.__self__))

    monkeypatch.setattr(trials, "_enter", entering)


def table(report, title):
    (section,) = (part for part in report.text.split("\n### ")[1:] if part.startswith(title))
    return Report(report.status, section)


# quantized


@pytest.mark.parametrize("size", [1, 3, 37, 160])
def test_every_quantized_case_is_right(bench, size):
    report = bench(f"quantized --sizes {size} --peers none")
    assert report.status == 0, report.text
    timed = [row for row in report.rows if "Time" in row]
    assert len(timed) == 5 + 2 * 10 + 2
    assert all(is_time(row["Time"].split(" (FALLBACK)")[0]) for row in timed)


def test_each_scaling_is_compared_with_the_tensor_scaled_product(bench, monkeypatch):
    set_times(monkeypatch, lambda _, work: 4 if getattr(work, "w_scheme", None) == TENSOR else 5)
    products = table(bench("quantized --sizes 16 --peers none"), "q @ p.T")
    assert {row["Operands"]: row["Of tensor"] for row in products.rows} == {
        "fp8_e4m3 tensor": "1.00x",
        "fp8_e4m3 row": "0.80x",
        "fp8_e4m3 block": "0.80x",
        "fp8_e4m3 block by 128x128": "0.80x",
        "int8 row": "0.80x",
    }
    assert "(FALLBACK) [" in products.rows[0]["Route"]


def test_the_share_of_copy_counts_the_input_and_the_result(bench, monkeypatch):
    set_times(monkeypatch, lambda _, work: 1e-6)
    rows = table(bench("quantized --sizes 128 --peers none"), "quantize,").rows
    shares = {(row["Type"], row["Input"], row["Format"]): row["Of copy"] for row in rows}
    for dtype in ("bfloat16", "float32"):
        x = ga.ones((128, 128), getattr(ga, dtype))
        assert shares[dtype, "a", "(copy)"] == "100%"
        for layout, format, scaling in [("a", "nf4", "block"), ("a.T", "fp8_e4m3", "row")]:
            share = (x.nbytes + ga.quantize(x, format).nbytes) / (2 * x.nbytes)
            assert shares[dtype, layout, f"{format} {scaling}"] == f"{share:.0%}"


def test_the_errors_are_each_formats_own(bench):
    rows = table(bench("quantized --sizes 128 --peers none"), "Error").rows
    assert [row["Format"] for row in rows] == [str(scheme) for scheme in SCHEMES]
    for row, scheme in zip(rows, SCHEMES, strict=True):
        for column in ("Round trip", "x @ q.T"):
            assert scheme.error_limit / 3 < float(row[column].split()[0]) < scheme.error_limit


@pytest.mark.parametrize(
    "changes", [{"bias": None}, {"activation": None}, {"activation": "relu"}], ids=str
)
def test_a_wrong_epilogue_is_caught(bench, monkeypatch, changes):
    gemm = ga.gemm
    monkeypatch.setattr(ga, "gemm", lambda a, b, **keywords: gemm(a, b, **keywords | changes))
    report = bench("quantized --sizes 64 --peers none")
    assert report.status == 1
    assert [row["Time"].split()[0] for row in table(report, "gemm").rows] == ["WRONG"] * 2


def test_wrong_quantizing_is_caught_in_every_table_that_has_it(bench, monkeypatch):
    quantize = ga.quantize
    monkeypatch.setattr(ga, "quantize", lambda x, *a, **k: quantize(x + x, *a, **k))
    report = bench("quantized --sizes 32 --peers none")
    assert report.status == 1
    assert report.text.count("WRONG") == 5 + 2 * 9 + 2 * len(SCHEMES)


@pytest.mark.parametrize("line", ["quantized --sizes", "llama --rows"])
def test_a_size_beyond_memory_is_skipped_with_its_reason(bench, line):
    report = bench(f"{line} 10000000000 --peers none")
    assert report.status == 0
    assert all(any(cell.startswith("skipped") for cell in row.values()) for row in report.rows)
    assert "GiB" in report.text


@pytest.mark.filterwarnings("ignore::gpuarray.FallbackWarning")
@pytest.mark.parametrize(("claimed", "used"), [(ROW, "fp8_e5m2"), (ROW, "nf4"), (None, "fp8_e4m3")])
def test_a_coarser_format_is_beyond_the_bound(ours, monkeypatch, claimed, used):
    x, w = (Operand(HostData(), (64, 4096), "bfloat16", position) for position in range(2))
    coarse = ga.quantize(w.on(ours), used)
    monkeypatch.setattr(Ours, "bind_linear", lambda self, a, b: lambda: a @ coarse.T)
    assert trials.check_only(ours, Linear(x, w, None, claimed).trial).status == "wrong"


# llama


def test_llama_has_a_table_for_each_work(bench):
    report = bench("llama --rows 1,129 --peers none")
    assert report.status == 0, report.text
    assert len(report.rows) == 5 * 8
    assert report.rows[6]["Weights"] == "70B gate/up"
    assert report.rows[6]["n x k"] == "448 x 128"
    for row in report.rows[:32]:
        assert is_time(row["m=1"].split(" (FALLBACK) [")[0])
        assert is_time(row["m=129"].split(" (FALLBACK) [")[0])
    assert all("x (" in row["m=1"] and "m=129" not in row for row in table(report, "NF4").rows)


def test_nf4_is_compared_with_our_bfloat16(bench, two_projections, monkeypatch):
    set_times(monkeypatch, lambda _, work: 2e-6 if work.w_scheme == NF4 else 5e-6)
    nf4 = table(bench("llama --rows 16 --peers none"), "NF4")
    assert all(row["m=16"].startswith("2.50x (2.00 us)") for row in nf4.rows)
    assert "gpuarray bfloat16 took a fallback: BF16 needs" in nf4.text
    assert "- 70B: minimum 2.50x (output, m=16), geometric mean 2.50x.\n" in nf4.text


def test_weights_are_uploaded_once_and_each_copy_quantized_once(
    bench, two_projections, monkeypatch
):
    made = Counter()
    upload, quantize = Ours.upload, Ours.quantize
    monkeypatch.setattr(Ours, "upload", lambda s, x: made.update([x.shape]) or upload(s, x))
    monkeypatch.setattr(
        Ours, "quantize", lambda s, x, how: made.update([(x.shape, how)]) or quantize(s, x, how)
    )
    assert bench("llama --rows 1,2,3 --peers none").status == 0
    assert (made[128, 128], made[(128, 128), NF4]) == (1, 2)
    assert set(made.values()) == {1, 2}


@pytest.mark.parametrize(
    ("product", "mark"),
    [(lambda x, w: -(x @ w.T), "WRONG"), (raiser(RuntimeError("no luck")), "FAILED")],
)
def test_a_bad_product_is_not_timed(bench, two_projections, monkeypatch, product, mark):
    calls = []
    monkeypatch.setattr(
        Ours, "bind_linear", lambda self, x, w: lambda: calls.append(1) or product(x, w)
    )
    report = bench("llama --rows 1 --peers none")
    assert report.status == 1
    assert all(row["m=1"].startswith(mark) for row in report.rows)
    assert len(calls) == 2 * 6
    assert "12 of 12 cases" in report.text
    assert "minimum" not in report.text


def test_the_summary_is_by_model_and_says_what_it_lacks(capsys):
    def result(ratio):
        peer = Outcome("torch", False, samples=[ratio])
        if ratio is None:
            peer.stop("failed", "no luck")
        return Result(Label(""), Outcome("gpuarray", False, samples=[1.0]), [peer])

    ratios = {"8B": (8, 2, 0.5), "70B": (None, 4, 1)}
    cells = {
        (projection, m): result(ratio)
        for projection in TWO_PROJECTIONS
        for m, ratio in zip((1, 32, 64), ratios[projection.model], strict=True)
    }
    llama_report.print_tables({llama_report.Kind(ROW, ready=True): cells})
    report = Report(0, capsys.readouterr().out)
    assert [row["m=1"] for row in report.rows] == ["8.00x (1.00 s)", "1.00 s [1]"]
    assert report.text.splitlines()[-5:] == [
        "- [1] torch (failed): no luck.",
        "- 8B: minimum 0.50x (output, m=64), geometric mean 2.00x.",
        "- 8B, m <= 32: minimum 2.00x (output, m=32), geometric mean 4.00x.",
        "- 70B: minimum 1.00x (output, m=64), geometric mean 2.00x, over only 2 of 3 cells.",
        "- 70B, m <= 32: minimum 4.00x (output, m=32), geometric mean 4.00x, "
        "over only 1 of 2 cells.",
    ]


def test_llama_on_a_gpu_has_the_models_own_sizes():
    settings = settings_of("llama")
    assert (settings.suites, settings.llama_divisor) == (("llama",), 1)
    assert settings.llama_rows == (1, 16, 32, 64, 128, 256, 1024, 8192)


@pytest.mark.parametrize(("line", "on_host"), [("", True), ("--quick", True), ("--quick", False)])
def test_shrunk_weights_still_suit_torchs_fp8(line, on_host):
    divisor = settings_of(line, on_host).llama_divisor
    shrunk = [projection.shrunk(divisor) for projection in projections.PROJECTIONS]
    assert divisor > 1
    assert not np.any(np.array([(p.n, p.k) for p in shrunk]) % 16)


# The peer


@pytest.fixture
def stand_in(monkeypatch):
    """In torch's place, which need not be installed."""
    peer = Ours(ga.default_device())
    peer.name = "torch"
    monkeypatch.setattr(Run, "quantizing_peers", [peer])
    return peer


@pytest.mark.parametrize(("our_bfloat16", "nf4"), [(9, 7), (5, 5)])
def test_each_work_is_beside_its_own_peer(
    bench, two_projections, stand_in, monkeypatch, our_bfloat16, nf4
):
    def seconds(library, work):
        if library is stand_in:
            return {TENSOR: 2, ROW: 3, None: 7}[work.w_scheme]
        return 1 if work.w_scheme else our_bfloat16

    set_times(monkeypatch, seconds)
    rows = bench("llama --rows 4 --peers none").rows[::2]
    assert [float(row["m=4"].partition("x")[0]) for row in rows] == [2, 3, 7, 7, nf4]


def test_the_epilogue_is_beside_the_peers(bench, stand_in, monkeypatch):
    set_times(monkeypatch, lambda library, work: 3 if library is stand_in else 2)
    rows = table(bench("quantized --sizes 16 --peers none"), "gemm").rows
    assert [(row["torch"], row["Speed-up"]) for row in rows] == [("3.00 s", "1.50x torch")] * 2


def test_a_missing_torch_is_a_note(bench, two_projections, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    report = bench("llama quantized --sizes 16 --rows 1 --peers torch")
    assert report.status == 0
    assert "torch is left out: it is not installed" in report.text
    assert "FP8 cells have only the time" in report.text


def test_torch_gets_its_calls_right(bench, two_projections):
    pytest.importorskip("torch")
    report = bench("llama quantized --sizes 32 --rows 1,16 --peers torch")
    assert "torch (wrong)" not in report.text
    # Not every version has row scales on the host.
    for title in ("FP8 operands ready, tensor", "bfloat16 by FP8 weights, row"):
        assert all("x (" in row["m=1"] for row in table(report, title).rows), report.text
    assert all(is_time(row["torch"]) for row in table(report, "gemm").rows)
