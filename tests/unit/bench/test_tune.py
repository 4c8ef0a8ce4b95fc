"""`python -m gpuarray tune`: what it asks `tune` for and what it prints, on cpu."""

from types import SimpleNamespace

import pytest

import gpuarray as ga
from gpuarray.__main__ import main
from gpuarray._bench import arguments


class StandInPlan:
    route = "gemm"

    def __str__(self):
        return "route:    gemm\ncompute:  float32\nfallback: Too old.\ntuned:    the second of two"


@pytest.fixture
def asked(monkeypatch):
    """The calls of `ga.tune`, which is replaced."""
    calls = []

    def tune(a, b, *, precision):
        calls.append(SimpleNamespace(a=a, b=b, precision=precision))
        return StandInPlan()

    monkeypatch.setattr(ga, "tune", tune)
    with ga.Device("cpu"):
        yield calls


def tune(line):
    return main(["tune", *line.split()])


def test_a_line_has_the_route_and_what_was_tuned(asked, capsys):
    assert tune("--shapes 2x3x5 --dtypes float32 --precisions auto,bf16") == 0
    plan = "route gemm; tuned: the second of two; fallback: Too old."
    assert capsys.readouterr().out.splitlines() == [
        f"2x3x5 float32 a @ b: {plan}",
        f"2x3x5 float32 a @ b, precision bf16: {plan}",
    ]
    assert [call.precision for call in asked] == ["auto", "bf16"]


@pytest.mark.parametrize(("option", "strides"), [("", (6, 2)), ("--transposed", (2, 10))])
def test_dense_operands_have_the_layout_asked_for(asked, option, strides):
    tune(f"--shapes 2x3x5 --dtypes bfloat16 {option}")
    (call,) = asked
    assert (call.a.shape, call.a.strides, call.a.dtype) == ((2, 5), (10, 2), ga.bfloat16)
    assert (call.b.shape, call.b.strides, call.b.dtype) == ((5, 3), strides, ga.bfloat16)


def test_the_data_is_normal(asked):
    tune("--shapes 64x64x64 --dtypes float32")
    for operand in (asked[0].a.get(), asked[0].b.get()):
        assert (operand.mean(), operand.std()) == pytest.approx((0, 1), abs=0.1)


def test_the_defaults_are_a_few_dense_products(asked):
    assert tune("") == 0
    assert len(asked) == 6
    assert {str(call.b.dtype) for call in asked} == {"float16", "bfloat16", "float32"}


@pytest.mark.parametrize(
    ("line", "schemes"),
    [
        ("--formats fp8_e5m2", [("fp8_e5m2", "row", None)]),
        (
            "--formats fp8_e4m3,nf4 --scaling tensor,128x128",
            [
                ("fp8_e4m3", "tensor", None),
                ("fp8_e4m3", "block", (128, 128)),
                ("nf4", "block", None),
            ],
        ),
    ],
)
def test_weights_are_quantized_once_along_k(asked, monkeypatch, line, schemes):
    made, quantize = [], ga.quantize

    def noting(x, format, *, scaling, block_size):
        made.append((x.shape, format, scaling, block_size))
        return quantize(x, format, scaling=scaling, block_size=block_size)

    monkeypatch.setattr(ga, "quantize", noting)
    assert tune(f"--shapes 1x3x5,2x3x5 {line}") == 0
    assert made == [((3, 5), *scheme) for scheme in schemes]
    assert [call.a.shape for call in asked] == [(1, 5), (2, 5)] * len(schemes)
    assert all(isinstance(call.b, ga.QuantizedArray) and call.b.shape == (5, 3) for call in asked)


def test_llama_stands_for_the_suites_shapes():
    shapes = arguments.shapes("2x3x5,llama,1x4096x4096")
    assert len(shapes) == 1 + 8 * 8
    assert {(2, 3, 5), (1, 28672, 8192), (8192, 4096, 14336)} < set(shapes)


def test_a_product_that_cannot_be_tuned_leaves_the_others_their_turn(asked, capsys):
    assert tune("--shapes 1000000000x1000000000x1,2x2x2 --dtypes float32") == 1
    skipped, tuned = capsys.readouterr().out.splitlines()
    assert "skipped" in skipped
    assert "GiB" in skipped
    assert "tuned:" in tuned


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("--shapes 64x64", "MxNxK such as"),
        ("--shapes 64x0x64", "MxNxK such as"),
        ("--shapes 8x8x8,", "MxNxK such as"),
        ("--shapes lama", "or llama"),
        ("--shapes", "--shapes MxNxK,..."),
        ("--shpes 8x8x8", "--shapes MxNxK,..."),
        ("llama", "--shapes MxNxK,..."),
        ("--dtypes half", "float16, bfloat16"),
        ("--precisions fast", "tf32"),
        ("--formats fp8", "fp8_e4m3, fp8_e5m2, int8, nf4, fp4"),
        ("--formats fp8_e4m3 --scaling rows", "tensor, row, block, 128x128"),
        ("--scaling row", "--formats fp8_e4m3"),
        ("--formats int8 --scaling tensor", "choose from row"),
        ("--formats nf4 --dtypes complex64", "bfloat16"),
        ("--formats nf4 --precisions bf16", "not both"),
    ],
)
def test_a_bad_option_gets_one_line_with_the_right_form(asked, capsys, line, hint):
    with pytest.raises(SystemExit) as stop:
        tune(line)
    assert stop.value.code == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert hint in message
    assert not asked
