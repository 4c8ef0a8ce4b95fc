"""`python -m gpuarray`, and the build's choice of backends."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import gpuarray as ga

ROOT = Path(__file__).parents[2]


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    environment = os.environ | environment
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT, env=environment)


def test_info_names_versions_devices_and_gates():
    process = python("-m", "gpuarray", "info", GPUARRAY_DEVICE="cpu")
    assert process.returncode == 0
    for expected in (f"gpuarray {ga.__version__}", "default device: cpu", "FP8:  in float32"):
        assert expected in process.stdout


def test_a_bad_device_setting_is_one_line_that_lists_the_valid_ones():
    process = python("-m", "gpuarray", "bench", "--quick", GPUARRAY_DEVICE="abacus")
    assert process.returncode == 1
    (line,) = process.stderr.splitlines()
    assert all(word in line for word in ("abacus", "cuda", "hip", "cpu"))


@pytest.mark.parametrize(
    ("options", "right"),
    [("--transposed", "w"), ("--formats fp8_e4m3", "ga.quantize(w, 'fp8_e4m3')")],
)
def test_a_later_process_uses_what_tune_stored(tmp_path, options, right):
    environment = {"GPUARRAY_DEVICE": "cpu", "GPUARRAY_CACHE_DIR": str(tmp_path)}
    explain = (
        "import gpuarray as ga; x, w = (ga.ones((rows, 48), ga.bfloat16) for rows in (16, 32)); "
        f"print(ga.explain(x, {right}.T))"
    )
    line = f"-m gpuarray tune --shapes 16x32x48 --dtypes bfloat16 {options}"
    process = python(*line.split(), **environment)
    assert (process.returncode, process.stderr) == (0, "")
    (printed,) = process.stdout.splitlines()
    assert printed.startswith("16x32x48 bfloat16 ")
    assert "; tuned: " in printed
    assert "\ntuned:" in python("-c", explain, **environment).stdout


def test_an_unknown_backend_stops_the_build_with_the_valid_ones():
    process = python("setup.py", "--version", GPUARRAY_BACKENDS="cuda,metal")
    assert process.returncode == 1
    assert "unknown backend 'metal'" in process.stderr
    assert "cuda" in process.stderr.split("Valid names")[1]
