"""What the options choose, and the one line that a wrong one gets."""

import sys

import pytest

from gpuarray._bench import options
from gpuarray._bench.suites.basic import product_cases
from unit.bench.support import parse, settings_of


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("prodcts", "products, latency, arrays, quantized, startup, llama"),
        ("--peers jaxx", "cupy, torch, jax, numpy, none"),
        ("--peers cupy,", "cupy, torch, jax, numpy, none"),
        ("--sizes 4k", "4096,8192"),
        ("--sizes 0", "4096,8192"),
        ("--sizes=-4", "4096,8192"),
        ("--sizes 64,,128", "4096,8192"),
        ("--sizes " + "9" * 5000, "4096,8192"),
        ("--shapes 4096", "MxNxK such as 16x4096x4096"),
        ("--shapes 8x8x0", "MxNxK"),
        ("--shapes 8*8*8", "MxNxK"),
        ("--shapes 8x8x8 9x9x9", "commas"),
        ("--shapes", "as in --shapes MxNxK,..."),
        ("--shpaes 8x8x8", "did you mean --shapes MxNxK,...?"),
        ("--frobnicate 3", "[--peers NAME,...]"),
        ("-x", "[--peers NAME,...]"),
        ("--dtypes fp16", "float16, bfloat16"),
        ("--precisions float16", "fp16x3"),
        ("--rows 1,few", "1,16,1024"),
        ("--seed=-1", "such as 7"),
        ("--parts example", "examples, expressions, steps, transfers, cold"),
        ("--processes 0", "such as 4"),
        ("--json /no/such/folder/run.json", "can be written"),
        ("--json .", "can be written"),
        ("--csv /dev/null/run.csv", "can be written"),
        ("--plot speed.txt", "speed.png"),
        ("--json same --csv ./same", "a file of its own"),
        ("latency --plot speed.png", "bench products --plot"),
        ("latency --dtypes float32", "bench products --dtypes"),
        ("products --seed 0", "bench science --seed"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_option_gets_one_line_with_the_right_form(bench, monkeypatch, tmp_path, line, hint):
    monkeypatch.chdir(tmp_path)
    report = bench(line)
    (said,) = report.errors.splitlines()
    assert (report.status, report.text, list(tmp_path.iterdir())) == (2, "", [])
    assert hint in said


def test_a_plot_without_matplotlib_is_refused_before_the_run(bench, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    report = bench(f"--plot {tmp_path / 'speed.png'}")
    assert (report.status, report.text) == (2, "")
    assert "pip install matplotlib" in report.errors


def test_the_flags_stay_as_released():
    assert set(vars(parse(""))) >= {
        *["suites", "quick", "sizes", "peers", "shapes", "dtypes", "precisions", "rows", "seed"],
        *["parts", "programs", "examples", "processes", "json", "csv", "plot", "compare"],
    }


def test_defaults_on_a_gpu():
    settings = settings_of("")
    assert settings.suites == ("products", "latency", "arrays", "quantized", "startup")
    assert settings.peers == ("cupy", "torch", "jax", "numpy")
    assert (settings.side, settings.array_size) == (8192, 8192)
    labels = {case.label.size for case in product_cases(settings)}
    assert labels == {"4096^3", "8192^3", "64 x 1024^3", "512 x 256^3"}


def test_a_quick_run_has_the_slow_starters_only_when_asked():
    assert "startup" not in settings_of("--quick").suites
    assert "jax" not in settings_of("--quick").peers
    asked = settings_of("--quick startup --peers jax")
    assert (asked.suites, asked.peers) == (("startup",), ("jax",))


@pytest.mark.parametrize(
    ("line", "suites"),
    [
        ("--shapes 1x2x3", ("products",)),
        ("--precisions fp8 --seed 0", ("products", "science")),
        ("--rows 4", ("llama",)),
        ("latency products --dtypes int8", ("latency", "products")),
    ],
)
def test_a_suites_own_option_chooses_it(line, suites):
    assert settings_of(line).suites == suites


def test_a_plot_gets_sizes_enough_for_a_curve(tmp_path):
    line = f"products --plot {tmp_path / 'speed.png'}"
    assert [m for m, _, _ in settings_of(line).shapes] == [512, 1024, 2048, 4096, 8192]
    assert settings_of(f"{line} --sizes 7").shapes == ((7, 7, 7),)


@pytest.mark.parametrize(
    "line",
    [
        "--shapes 1x2x3,4X5X6 --dtypes int8,float16 --precisions fp8,auto --quick",
        "science llama programs --seed 0 --rows 1,2 --parts steps --programs kmeans --sizes 5",
    ],
)
def test_the_recorded_options_choose_the_same_cases(line):
    words = options.choosing_words(parse(line))
    assert vars(options.with_choice(parse(""), words)) == vars(parse(line))
