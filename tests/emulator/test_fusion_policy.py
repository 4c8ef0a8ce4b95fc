"""Compiling takes time, so only chains that are hot, huge or already cached are fused."""

import pytest

import emulator
import gpuarray as ga
from gpuarray._core import chains

from .support import operand


@pytest.fixture
def verdicts(monkeypatch, capsys, tmp_path):
    """Gives "ran" or "fused" for each chain since it was last asked, in a process new to all."""
    a = operand(5)
    ga.evaluate(a + a, -a)
    (-(a + a)).get()
    monkeypatch.setattr("gpuarray._core.composing.cache_directory", lambda part: tmp_path / part)
    monkeypatch.setenv("GPUARRAY_TRACE", "1")
    chains.forget_chains()
    yield lambda: [line.split()[1] for line in capsys.readouterr().err.splitlines()]
    chains.forget_chains()


def test_a_chain_runs_step_by_step_until_it_is_hot(verdicts):
    a = operand(5)
    for _ in range(10):
        assert (-(a + a)).tolist() == (-2 * a.get()).tolist()
    assert verdicts() == ["ran"] * 7 + ["fused"] * 3


def test_a_later_process_fuses_it_at_once(verdicts):
    a = operand(5)
    for _ in range(8):
        ga.evaluate(-(a + a))
    verdicts()
    chains.forget_chains()
    ga.evaluate(-(a + a), -a + a)
    assert verdicts() == ["fused", "ran"]


def test_a_huge_chain_is_fused_at_once(verdicts):
    column, row = operand(2048, 1), operand(2048)
    ga.evaluate(-(column + row))
    assert verdicts() == ["fused"]


def test_cold_chains_compile_nothing(verdicts):
    a = operand(5)
    with emulator.recording() as calls:
        for length in range(2, 12):
            y = a
            for _ in range(length):
                y = -y + a
            ga.evaluate(y)
    assert verdicts() == ["ran"] * 10
    assert not [call for call in calls if "ModuleLoad" in call.name]


def test_one_kernel_is_compiled_rather_than_one_for_each_step(verdicts):
    a = operand(5, dtype="uint16")
    ga.evaluate(ga.bitwise_count(ga.gcd(a, a)))
    assert verdicts() == ["fused"]
