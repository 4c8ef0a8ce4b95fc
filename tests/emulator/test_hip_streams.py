"""The tests of streams and threads again, on AMD."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "names",
    ["streams fft_calls solver_calls", pytest.param("workload", marks=pytest.mark.lengthy)],
)
def test_every_test_that_suits_any_vendor(names):
    options = ["--device=emulator-wave64", "-m", "any_vendor", "-q", "-p", "no:cacheprovider"]
    tests = [Path(__file__).with_name(f"test_{name}.py") for name in names.split()]
    command = [sys.executable, "-m", "pytest", *options, *tests]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert " passed" in result.stdout
