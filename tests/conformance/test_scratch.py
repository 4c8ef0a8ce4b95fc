"""Scratch memory only buys speed, so a product that cannot get it is done without."""

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._core.array import new_array
from gpuarray._core.product import forget_plans
from gpuarray._gemm import table
from gpuarray._gemm.choice import Choice, Launcher

from .data import small_integers
from .products import assert_exact_product

pytestmark = pytest.mark.usefixtures("empty_pool")

MEBIBYTE = 2**20
WRONG = 99


class Greedy:
    """A route that spoils the result before it asks for its scratch, and leaves it so."""

    def __init__(self, declared, slower=None):
        self.declared, self.slower = declared, slower

    def consider(self, problem, entry, capabilities):
        def run(a, b, result, terms):
            result.fill(WRONG)
            new_array(result._context, 64 * MEBIBYTE, "uint8")

        launcher = Launcher("greedy", run)
        return Choice(entry.name, lambda *_: launcher, slower=self.slower, scratch=self.declared)


@pytest.fixture
def put_first(monkeypatch):
    forget_plans()
    yield lambda **routes: monkeypatch.setattr(table, "ROUTES", routes | table.ROUTES)
    forget_plans()


def leave_room(nbytes):
    ga.memory.set_limit(ga.memory.stats().used + nbytes)


@pytest.mark.parametrize("use_out", [False, True])
def test_only_the_call_that_finds_no_room_takes_another_route(put_first, rng, use_out):
    put_first(greedy=Greedy(64 * MEBIBYTE), second=Greedy(1))
    host = small_integers(rng, (8, 8), "float32")
    a, out = ga.array(host), ga.empty((8, 8), "float32") if use_out else None
    used = ga.memory.stats().used
    leave_room(8 * MEBIBYTE)
    assert_exact_product(ga.matmul(a, a, out), host, host)
    assert ga.memory.stats().used == used

    ga.memory.set_limit(None)
    assert (ga.matmul(a, a, out).get() == WRONG).all()


def test_a_route_that_declares_no_scratch_is_not_replaced(put_first):
    put_first(greedy=Greedy(0))
    a = ga.ones((8, 8), "float32")
    leave_room(8 * MEBIBYTE)
    with pytest.raises(ga.OutOfMemoryError):
        a @ a


def test_no_room_for_the_result_is_still_an_error(put_first):
    put_first(greedy=Greedy(64 * MEBIBYTE))
    a, b = ga.ones((4096, 1), "float32"), ga.ones((1, 4096), "float32")
    leave_room(8 * MEBIBYTE)
    with pytest.raises(ga.OutOfMemoryError, match="67,108,864 bytes"):
        a @ b


def test_tuning_passes_over_a_route_that_finds_no_room(put_first, tmp_path, monkeypatch):
    monkeypatch.setenv("GPUARRAY_CACHE_DIR", str(tmp_path))
    put_first(greedy=Greedy(64 * MEBIBYTE, slower="it has not been timed"))
    a = ga.ones((8, 8), "float32")
    ga.matmul(a, a, precision="native")  # BLAS takes its workspace
    leave_room(48 * MEBIBYTE)
    assert ga.tune(a, a).route != "greedy"


def test_an_update_in_place_needs_no_room_for_its_sums(rng):
    rows, square = (small_integers(rng, shape, "float32") for shape in [(2**15, 16), (16, 16)])
    a, b, c = ga.array(rows), ga.array(square), ga.array(rows)
    if "options" not in a._context.capabilities.shortcuts:
        pytest.skip("this device's GEMM takes no addend")
    ga.gemm(a, b, c, beta=1, out=c, precision="native")  # BLAS takes its workspace
    leave_room(MEBIBYTE)
    ga.gemm(a, b, c, beta=1, out=c)
    np.testing.assert_array_equal(c.get(), rows + 2 * rows @ square)


@pytest.mark.hardware
@pytest.mark.parametrize(("dtype", "size"), [("float16", 2049), ("float32", 4096), ("int32", 2048)])
def test_large_products_with_room_for_the_result_alone(rng, dtype, size):
    host = small_integers(rng, (size, size), dtype)
    a, reversal = ga.array(host), ga.array(np.eye(size, dtype=dtype)[::-1].copy())
    if not ga.explain(a, reversal)._choice.scratch:
        pytest.skip("this device's route takes no scratch")
    leave_room(host.nbytes + 2 * MEBIBYTE)
    np.testing.assert_array_equal((a @ reversal).get(), host[:, ::-1])
