"""What `tune` tries, what it turns down, and what the library is asked for afterwards.

Timings here are the host's, so no test says which of the right candidates wins.
"""

import re

import numpy as np
import pytest

import emulator
import gpuarray as ga
from gpuarray._core.product import forget_plans
from gpuarray._gemm import winners
from gpuarray._gemm.problem import Operand, pose

from .support import (
    CUBLAS_STATUS_NOT_SUPPORTED,
    GEMM,
    LIGHT,
    PRODUCTS,
    WAVE32,
    WORK,
    handle_of,
    named,
    noise,
    on,
)
from .test_quantized_calls import E4M3, assert_is_layer, dense, layer_calls, quantized, signs

pytestmark = [
    pytest.mark.usefixtures("fresh_plans", "without_own_routes"),
    pytest.mark.filterwarnings("error::gpuarray.FallbackWarning"),
]

OFFERED = 3  # algorithms, by the emulated libraries
MANY = 272  # rows, so that the thin kernel's tiles are not among the candidates


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUARRAY_CACHE_DIR", str(tmp_path))
    return tmp_path / "tuning"


def raw_fp8():
    return tuple(ga.asarray(signs(rows, 64).astype(E4M3)) for rows in (48, 64))


def candidates_in(plan):
    return int(re.search(r"tuned: +the fastest of (\d+)", str(plan))[1])


def algorithm_in(plan):
    found = re.match(r"route:.*\(algorithm (\d)\)", str(plan))
    return found and int(found[1])


def algorithm_used(x, weights):
    """None for the plain GEMM."""
    (call,) = named(layer_calls(x, weights), PRODUCTS)
    return getattr(call, "algorithm", None)


def prefer(x, weights, route, variant):
    problem = pose(Operand.of(x), Operand.of(weights.T))
    winners.store(x._context.capabilities, problem, winners.Winner(route, variant, 1, 2, 3))
    forget_plans()


def check_turned_down(spoiled, x, weights, right):
    with emulator.wrong_algorithm(spoiled):
        plan = ga.tune(x, weights.T)
        assert candidates_in(plan) == right, plan
        assert algorithm_used(x, weights) == algorithm_in(plan) != spoiled, plan
    return plan


@pytest.mark.parametrize("spoiled", range(OFFERED))
def test_a_wrong_algorithm_is_turned_down_and_the_winner_is_used(spoiled):
    check_turned_down(spoiled, *raw_fp8(), OFFERED - 1)


def test_damage_to_a_winner_cannot_bring_back_a_wrong_algorithm(store):
    x, weights = raw_fp8()
    plan = check_turned_down(1, x, weights, OFFERED - 1)
    (entry,) = store.glob("*/*")
    winner = str(plan._variant)
    assert winner in entry.read_text()
    entry.write_text(entry.read_text().replace(winner, "algorithm 1"))
    winners._shelf.cache_clear()
    forget_plans()
    with emulator.wrong_algorithm(1):
        assert_is_layer(x @ weights.T, x, weights)


@pytest.mark.parametrize("value", [0, float("nan")])
def test_operands_that_hide_a_wrong_result_keep_the_heuristics_choice(value):
    x, weights = ga.full((48, 64), value, "bfloat16"), dense(64, 64)
    assert candidates_in(ga.tune(x, weights.T)) == 1


def test_the_plain_gemm_competes_with_the_algorithms():
    check_turned_down(1, dense(48, 64), dense(64, 64), OFFERED)


def test_both_ways_to_apply_row_scales_compete():
    x, weights = quantized("row", MANY, 16), quantized("row", MANY + 16, 16)
    check_turned_down(0, x, weights, 2 * (OFFERED - 1))


@on(WAVE32)
def test_hipblaslts_algorithms_are_tuned_too():
    x, weights = raw_fp8()
    check_turned_down(0, x, weights, OFFERED - 1)
    for place in range(OFFERED):
        prefer(x, weights, "fp8", f"algorithm {place}")
        assert algorithm_used(x, weights) == place


def test_native_precision_has_only_the_plain_gemm():
    x, weights = dense(48, 64), dense(64, 64)
    with emulator.recording() as calls:
        plan = ga.tune(x, weights.T, precision="native")
    assert candidates_in(plan) == 1
    assert {call.name for call in named(calls, PRODUCTS)} == {GEMM}


LATER = """
    from emulator.test_tuning import algorithm_used, ga, raw_fp8
    x, weights = raw_fp8()
    with emulator.recording() as calls:
        plan = ga.explain(x, weights.T)
        x @ weights.T
    assert not any("Event" in call.name for call in calls)
    print("tuned" in str(plan), algorithm_used(x, weights))
"""


def test_a_later_process_uses_the_winner_without_timing_unless_its_library_differs():
    plan = check_turned_down(0, *raw_fp8(), OFFERED - 1)
    assert emulator.run(LATER).stdout.split() == ["True", str(algorithm_in(plan))]
    assert emulator.run(LATER, cublas=(13, 1, 1)).stdout.split() == ["False", "0"]


def test_without_tuning_nothing_is_timed_tried_or_stored(store):
    for x, weights in [raw_fp8(), (dense(48, 64), dense(64, 64))]:
        with emulator.recording() as calls:
            ga.explain(x, weights.T)
            for _ in range(50):
                x @ weights.T
        assert [call.name for call in calls if "Event" in call.name] == []
        algorithms = [getattr(call, "algorithm", 0) for call in named(calls, PRODUCTS)]
        assert algorithms == [0] * 50
    assert not store.exists()


def test_a_winner_that_is_no_longer_offered_gives_way_to_the_heuristic():
    x, weights = raw_fp8()
    prefer(x, weights, "fp8", f"algorithm {OFFERED}")
    assert algorithm_used(x, weights) == 0
    assert "tuned" not in str(ga.explain(x, weights.T))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_a_winner_that_is_declined_gives_way_to_the_heuristic(dtype):
    x, weights = (ga.asarray(signs(rows, 64).astype(dtype)) for rows in (48, 64))
    prefer(x, weights, "gemm", "algorithm 1")
    assert algorithm_used(x, weights) == 1
    with emulator.failing(LIGHT, CUBLAS_STATUS_NOT_SUPPORTED, times=None):
        (call,) = named(layer_calls(x, weights), PRODUCTS)
    assert (call.name, call.a_type) == (GEMM, dtype)
    assert "tuned" not in str(ga.explain(x, weights.T))


def test_a_candidate_that_is_declined_is_left_out():
    x, weights = raw_fp8()
    with emulator.failing(LIGHT, CUBLAS_STATUS_NOT_SUPPORTED):
        plan = ga.tune(x, weights.T)
    assert candidates_in(plan) == OFFERED - 1
    assert algorithm_used(x, weights) == algorithm_in(plan) != 0


def test_an_error_while_timing_is_raised_and_leaves_nothing(store):
    x, weights = raw_fp8()
    assert_is_layer(x @ weights.T, x, weights)
    used = ga.memory.stats().used
    with emulator.failing(LIGHT, 14, nth=OFFERED + 2), pytest.raises(ga.DeviceError, match=LIGHT):
        ga.tune(x, weights.T)
    assert ga.memory.stats().used == used
    assert not store.exists()


@pytest.mark.pooled
def test_the_work_and_its_timing_are_on_the_current_stream():
    (x, weights), stream = raw_fp8(), ga.Stream()
    with stream:
        x @ weights.T
        with emulator.recording() as calls:
            ga.tune(x, weights.T)
    records = named(calls, {"cuEventRecord"})
    assert {call.stream for call in records} == {handle_of(stream)}
    assert {call.stream for call in named(calls, WORK)} == {handle_of(stream)}


def test_float32_sums_are_not_held_to_a_float64_result():
    x, weights = (ga.quantize(noise(rows, 16, dtype="bfloat16"), "int8") for rows in (MANY, 288))
    assert candidates_in(ga.tune(x, weights.T, dtype="float64")) == 1


def test_tuning_meets_no_fallback_that_the_product_does_not(monkeypatch):
    monkeypatch.setenv("GPUARRAY_FALLBACK", "error")
    with ga.Device("cpu"):
        x, weights = dense(4, 64), quantized("nf4", 32, 64)
        assert candidates_in(ga.tune(x, weights.T)) == 1
        np.testing.assert_array_equal((x @ weights.T).get(), signs(4, 64) @ signs(32, 64).T)
