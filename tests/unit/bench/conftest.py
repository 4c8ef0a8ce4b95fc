"""The benchmark's tests run on cpu, with batches of a single call. None depends on a time."""

import pytest

import gpuarray as ga
from gpuarray.__main__ import main
from gpuarray._bench import settings
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.measuring import rotation
from gpuarray._bench.measuring.timing import Pace
from unit.bench.support import Report


@pytest.fixture(autouse=True)
def ours(monkeypatch):
    monkeypatch.setenv("GPUARRAY_DEVICE", "cpu")  # for the processes that it starts
    with ga.Device("cpu"):
        yield Ours(ga.default_device())


@pytest.fixture
def bench(capsys, monkeypatch):
    """Runs a command line, and gives its `Report`."""
    monkeypatch.setattr(settings, "_FULL", Pace(rounds=3, batch_seconds=1e-9))
    monkeypatch.setattr(settings, "_QUICK", Pace(rounds=1, batch_seconds=1e-9))
    monkeypatch.setattr(rotation, "_MOST_COPIES", 2)

    def run(line):
        try:
            status = main(["bench", *line.split()])
        except SystemExit as stop:
            status = stop.code
        return Report(status, *capsys.readouterr())

    return run
