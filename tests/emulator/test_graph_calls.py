"""What a replay asks of the vendor's runtime, and what it does when that refuses."""

import gc

import pytest

import emulator
import gpuarray as ga

from .support import HOST_WAITS, PRODUCTS, WORK, assert_is_product, handle_of, named, operand

pytestmark = [pytest.mark.pooled, pytest.mark.any_vendor]

LAUNCHES = {"cuGraphLaunch", "hipGraphLaunch"}
NAMES = {
    "begin": {"cuda": "cuStreamBeginCapture_v2", "hip": "hipStreamBeginCapture"},
    "instantiate": {"cuda": "cuGraphInstantiateWithFlags", "hip": "hipGraphInstantiateWithFlags"},
    "launch": {"cuda": "cuGraphLaunch", "hip": "hipGraphLaunch"},
}


def cubed(x):
    square = ga.matmul(x, x, precision="native")
    return ga.matmul(square, x, precision="native")


def test_a_replay_is_one_graph_between_two_copies_with_no_wait():
    step, inputs = ga.graph(cubed), [operand(16, 16, seed=seed) for seed in range(3)]
    with ga.Stream() as stream:
        step(inputs[0])
        step(inputs[1])
        with emulator.recording() as calls:
            result = step(inputs[2])
    (launch,) = named(calls, LAUNCHES)
    assert (launch.size, launch.stream) == (2, handle_of(stream))
    assert len(named(calls, WORK)) == 2
    assert named(calls, PRODUCTS | HOST_WAITS) == []
    assert_is_product(result, inputs[2] @ inputs[2], inputs[2])


def test_a_dropped_function_destroys_its_graphs():
    step, x = ga.graph(cubed), operand(16, 16)
    with emulator.recording() as calls:
        step(x), step(x)
        del step
        gc.collect()
    made, destroyed = (
        [call for call in calls if part in call.name] for part in ("Instantiate", "ExecDestroy")
    )
    assert len(made) == len(destroyed) == 1


@pytest.mark.may_fall_back
@pytest.mark.parametrize("stage", ["begin", "instantiate"])
def test_without_a_capture_the_calls_are_launched_singly(stage, device, monkeypatch):
    monkeypatch.setattr("gpuarray._runtime.fallback._reported", set())
    step, x = ga.graph(cubed), operand(16, 16)
    with (
        emulator.failing(NAMES[stage][device.kind], 999, times=None),
        pytest.warns(ga.FallbackWarning, match="cannot be captured"),
    ):
        results = [step(x) for _ in range(6)]
    for result in results:
        assert_is_product(result, x @ x, x)


def test_a_failed_launch_is_raised_and_the_next_works(device):
    step, x = ga.graph(cubed), operand(16, 16)
    step(x)
    with emulator.failing(NAMES["launch"][device.kind], 999), pytest.raises(ga.DeviceError):
        step(x)
    assert_is_product(step(x), x @ x, x)
