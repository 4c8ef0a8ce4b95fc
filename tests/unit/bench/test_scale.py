"""The benchmark's `scale` suite, on cpu. Nothing here is timed."""

import pytest

import gpuarray as ga
from unit.bench.support import (
    is_time,
)


@pytest.fixture
def bench(bench):
    return lambda size: bench(f"scale --peers none --sizes {size}")


def test_each_row_has_its_times_and_the_limit_is_put_back(bench):
    report = bench(40)
    assert (report.status, [row["Type"] for row in report.rows]) == (0, ["float64", "float32"])
    assert all(
        is_time(row[name]) for row in report.rows for name in ("Time", "In memory", "Copies")
    )
    assert ga.memory.stats().limit is None


def test_a_wrong_product_fails_the_run(bench, monkeypatch):
    monkeypatch.setattr(ga, "matmul_out_of_core", lambda a, b: b @ a)
    report = bench(40)
    assert (report.status, report.rows[0]["Time"][:5]) == (1, "WRONG")


def test_matrices_beyond_the_host_are_skipped(bench):
    report = bench(1_000_000)
    assert report.status == 0
    assert "the host cannot hold the matrices" in report.text
