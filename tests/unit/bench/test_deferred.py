"""A result that nobody uses is never computed, so no suite may time one as it comes."""

import pytest

import gpuarray as ga
from gpuarray._bench import settings
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.measuring import timing
from gpuarray._bench.suites.science import suite as science


@pytest.fixture(autouse=True)
def fusing(monkeypatch):
    monkeypatch.delenv("GPUARRAY_FUSE", raising=False)


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: (3, x)], ids=["array", "tuple"])
def test_a_timer_computes_each_result_and_the_operands_first(monkeypatch, wrap):
    operand, results = ga.ones(100) * 2, []

    def call():
        assert not operand._is_pending
        assert not (results and results[-1]._is_pending)
        results.append(operand + 1)
        assert results[-1]._is_pending
        return wrap(results[-1])

    assert operand._is_pending
    monkeypatch.setattr(timing, "perf_counter", lambda: len(results) / 100)
    timing.batch_timer(call, Ours(ga.default_device()), 0.04)()
    assert len(results) > 8


@pytest.mark.parametrize(
    ("suite", "defers"),
    [
        ("products", False),
        ("latency", True),
        ("arrays", True),
        ("quantized", False),
        ("llama --rows 1", False),
        ("science", False),
        ("programs --parts expressions,steps", True),
    ],
)
def test_every_timed_result_is_computed(bench, monkeypatch, suite, defers):
    evaluating, before, after = Ours.evaluating, [], []

    def watched(library, call):
        kept = []
        evaluated = evaluating(library, lambda: kept.append(call()) or note(before, kept[0]))
        return lambda: evaluated() or note(after, kept.pop())

    def note(states, result):
        parts = result if isinstance(result, tuple) else [result]
        states.append(any(getattr(part, "_is_pending", False) for part in parts))
        return result

    monkeypatch.setattr(Ours, "evaluating", watched)
    monkeypatch.setitem(settings._LLAMA_SIZES, (True, True), (256, (1,)))
    monkeypatch.setattr(science, "families", lambda side: [])
    report = bench(f"{suite} --quick --sizes 32 --peers none")
    assert report.status == 0, report.text
    assert after
    assert not any(after)
    assert any(before) or not defers
