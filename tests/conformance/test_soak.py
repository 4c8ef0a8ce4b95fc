"""Under a long mix of operations with ever-changing shapes, memory and every cache level off."""

import pytest

from .mixed import OPERATIONS

pytestmark = [pytest.mark.may_fall_back, pytest.mark.usefixtures("own_kernels")]
SCRIPT = "from conformance.soak import soak; print(*soak({rounds}, {side}, {checked}), sep='\\n')"


@pytest.mark.composed
def test_a_short_run(run):
    assert run(SCRIPT.format(rounds=40, side=40, checked=8), imports=False) == ""


@pytest.mark.composed
def test_the_search_finds_a_table_that_grows(run):
    script = """
    from conformance.soak import soak
    seen = {}
    print(*soak(40, 8, 40, ["chain"], lambda number: seen.update({number: 0})), sep="\\n")
    """
    assert run(script, imports=False) == "a dict went from 20 to 40: 39"


@pytest.mark.hardware
def test_100_000_operations(run):
    rounds = 100_000 // len(OPERATIONS) + 1
    assert (
        run(SCRIPT.format(rounds=rounds, side=400, checked=25), imports=False, timeout=3000) == ""
    )
