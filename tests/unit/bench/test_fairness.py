"""How the libraries take turns, and what a timed call works on."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._bench.libraries.numpy import NumPy
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.measuring import rotation, timing, trials
from gpuarray._bench.measuring.results import Label, Outcome, Result
from gpuarray._bench.suites.basic import array_cases, product_cases
from gpuarray._bench.suites.cases import Product
from gpuarray._bench.suites.science import suite as science
from unit.bench.support import (
    CPU,
    GPU,
    replace_products,
    settings_of,
)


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
    assert Result(Label(""), ours, [host, slow, fast]).speedup() == (1.5, "fast")
    assert Result(Label(""), ours, [host]).speedup() == (0.25, "host")


def test_numpy_sits_out_what_would_take_it_long():
    beside_gpu, alone = NumPy(GPU), NumPy(CPU)
    large = product_cases(settings_of("")) + array_cases(8192)
    assert all(case.refusal(beside_gpu) for case in large)
    assert Product("float32", 16, 16, 16).refusal(beside_gpu) is None
    assert Product("float32", 4096, 4096, 4096).refusal(alone) is None
    assert Product("float16", 1024, 1024, 1024).refusal(alone)


@pytest.mark.parametrize(
    ("operand_bytes", "copies"), [(0, 1), (100, 256), (2**21, 128), (2**28 - 1, 2), (2**28, 1)]
)
def test_the_copies_together_outgrow_a_gpus_cache(operand_bytes, copies):
    assert rotation.copies_needed(operand_bytes, on_host=False) == copies


@pytest.mark.parametrize("library", [Ours, NumPy])
@pytest.mark.parametrize("line", ["--shapes 8x8x8 --dtypes float32", "science --sizes 8 --quick"])
def test_timed_calls_go_round_equal_operands_in_different_memory(bench, monkeypatch, library, line):
    timed, seen = [], []

    def timer(call, owner, seconds):
        seen.clear()
        for _ in range(6):
            call()
        timed.extend([[*seen]] if seen else [])
        return lambda: 1.0

    monkeypatch.setattr(rotation, "_MOST_COPIES", 3)
    monkeypatch.setattr(trials, "batch_timer", timer)
    monkeypatch.setattr(science, "families", lambda side: [])
    replace_products(monkeypatch, library, lambda a, b: seen.append((a, b)) or a @ b)
    assert bench(f"{line} --peers numpy").status == 0
    assert timed
    for calls in timed:
        assert [id(a) for a, _ in calls[:3]] == [id(a) for a, _ in calls[3:]]
        for first, other in itertools.combinations(calls[:3], 2):
            for x, y in zip(first, other, strict=True):
                assert x.strides == y.strides
                assert (x == y).all()
                assert not (ga if library is Ours else np).shares_memory(x, y)
