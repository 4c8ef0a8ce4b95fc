"""Eight threads on their own streams, sharing inputs."""

import pytest

from .crowd import run_crowd

pytestmark = [pytest.mark.pooled, pytest.mark.may_fall_back, pytest.mark.usefixtures("own_kernels")]


def test_pending_inputs_and_products():
    run_crowd(2, 12, ["shared_chain", "shared_sum", "native", "replay"])


@pytest.mark.composed
def test_the_whole_mix_from_a_cold_start(run):
    """No module of routines is imported yet, no library opened and no kernel loaded."""
    run("from conformance.crowd import run_crowd; run_crowd(2, 24)")


@pytest.mark.hardware
@pytest.mark.parametrize(("rounds", "side"), [(40, 60), (6, 600)])
def test_work_that_overlaps_on_the_device(rounds, side):
    run_crowd(rounds, side)
