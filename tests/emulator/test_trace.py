"""GPUARRAY_TRACE names the vendor call that was really made."""

import pytest

import emulator
import gpuarray as ga

from .support import CUBLAS_STATUS_NOT_SUPPORTED, GEMM, PRODUCTS, named, operand


@pytest.fixture(autouse=True)
def _traced(monkeypatch, without_own_routes):
    monkeypatch.setenv("GPUARRAY_TRACE", "1")


@pytest.mark.parametrize("batch", [(), (3,)])
@pytest.mark.parametrize("precision", ["auto", "tf32", "fp16", "bf16", "fp8"])
def test_one_line_a_product(capsys, batch, precision):
    a, b = operand(*batch, 5, 7), operand(*batch, 7, 3)
    with emulator.recording() as calls:
        ga.matmul(a, b, precision=precision)
    (gemm,) = named(calls, PRODUCTS)
    output = capsys.readouterr()
    (line,) = output.err.splitlines()
    assert {gemm.name, "cuda:0", "m=5", "n=3", "k=7"} <= set(line.split())
    assert output.out == ""


def test_a_loop_of_calls_is_counted(capsys):
    with emulator.recording() as calls:
        operand(2, 1, 5, 4) @ operand(1, 3, 4, 6)
    gemms = named(calls, PRODUCTS)
    assert f"{gemms[0].name} x{len(gemms)}" in capsys.readouterr().err


def test_a_kernel_of_ours_is_not_passed_off_as_a_vendor_call(capsys):
    a = operand(16, 16, dtype="int32")
    a @ a
    (line,) = capsys.readouterr().err.splitlines()
    assert "kernel" in line
    assert "cublas" not in line


def test_a_declined_product_is_traced_once_as_the_fallback(capsys, fresh_plans):
    a = operand(8, 8, dtype="float16")
    with emulator.failing(GEMM, CUBLAS_STATUS_NOT_SUPPORTED):
        a @ a
    (line,) = capsys.readouterr().err.splitlines()
    assert "in float32" in line
    assert "fallback" in line


@pytest.mark.parametrize("setting", ["", "0"])
def test_it_can_be_turned_off(capsys, monkeypatch, setting):
    monkeypatch.setenv("GPUARRAY_TRACE", setting)
    operand(4, 4) @ operand(4, 4)
    assert capsys.readouterr().err == ""
