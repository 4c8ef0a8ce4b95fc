"""When float32 is split, and how its work is cut up."""

from math import prod

import numpy as np
import pytest
from hypothesis import given, strategies as st

from gpuarray._gemm.choice import scratch_limit
from gpuarray._gemm.plan import plan
from gpuarray._gemm.problem import Operand, pose
from gpuarray._gemm.split.schedule import Slab, fitted, jobs_of, leanest, scratch_bytes, slabs_of
from gpuarray._gemm.terms import Epilogue, Request

from .described import HOPPER, amd, nvidia


def posed(m, n, k, dtype="float32", precision="auto", batch=()):
    a, b = (Operand.dense(np.dtype(dtype), shape) for shape in [(*batch, m, k), (k, n)])
    return pose(a, b, None, precision)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize(
    "sizes", [(4096,) * 3, (1537, 9001, 3333), (60_000,) * 3, (10**7, 999, 999)]
)
def test_large_products_are_split_within_the_scratch_limit(dtype, sizes):
    chosen = plan(posed(*sizes, dtype), HOPPER)
    assert (chosen.route, chosen.compute, chosen.fallback) == ("split", "bfloat16x3", None)
    assert 0 < chosen._choice.scratch <= scratch_limit(HOPPER)


def test_a_stack_of_short_matrices_by_one_matrix_is_split():
    assert plan(posed(16, 2048, 2048, batch=(500,)), HOPPER).route == "split"


@pytest.mark.parametrize(
    "problem",
    [
        posed(4096, 4096, 4096, precision="native"),
        posed(4096, 4096, 4096, "float64"),
        posed(700, 700, 700),
        posed(8192, 8192, 100),
        posed(64, 8192, 8192),
    ],
)
def test_others_are_left_to_the_plain_gemm(problem):
    assert plan(problem, HOPPER).route == "gemm"


@pytest.mark.parametrize("card", [nvidia((8, 0)), nvidia((10, 0)), amd("gfx942", (6, 4))])
def test_only_fp16x3_is_a_fallback_on_other_devices(card):
    chosen = plan(posed(4096, 4096, 4096), card)
    assert (chosen.route, chosen.fallback) == ("gemm", None)
    assert "FP16x3" in plan(posed(4096, 4096, 4096, precision="fp16x3"), card).fallback


def test_an_epilogue_does_not_cost_the_split():
    request = Request(Epilogue(True, None, None, None, True))
    routes = [plan(posed(n, n, n)._replace(request=request), HOPPER).route for n in (512, 4096)]
    assert routes == ["gemm", "separate"]


def test_sums_that_would_pass_the_scratch_limit_are_left_to_the_library():
    request = Request(Epilogue(False, np.dtype("float32"), None, None, True))
    plans = [plan(posed(n, n, 4096)._replace(request=request), HOPPER) for n in (4096, 2**16)]
    assert [(p.route, p._choice.scratch) for p in plans] == [("separate", 4 * 4096**2), ("gemm", 0)]


SIDES = st.integers(1, 20_000)


@given(st.integers(1, 5), SIDES, SIDES, SIDES, st.integers(1, 2), st.booleans())
def test_slabs_cover_the_product_and_each_fits(matrices, m, n, k, parts, is_triangle):
    whole = Slab(matrices, m, m if is_triangle else n, k, 3, parts, 4, (True, True), is_triangle)
    most = fitted(whole, 132, 1 << 29)
    slabs = [slab for _, slab in slabs_of(whole, most)]
    assert sum(prod(slab[:4]) for slab in slabs) == prod(whole[:4])
    for slab in set(slabs):
        jobs = jobs_of(slab, 132)
        assert (
            slab.packed_bytes + (jobs.parts + min(jobs.total, 132)) * slab.tile_bytes
            <= scratch_bytes(most, 132)
            <= 1 << 29
        )
        assert jobs.uncut_tiles + jobs.cut_tiles == slab.matrices * slab.matrix_tiles
        assert jobs.parts == jobs.cut_tiles * -(-slab.chunks // jobs.part_chunks)


@pytest.mark.parametrize(
    "sizes", [(1, 65536, 1024, 1024), (1, 1024, 1024, 65536), (64, 999, 999, 999)]
)
def test_a_long_product_takes_less_scratch_than_its_operands(sizes):
    whole = Slab(*sizes, 3, 1, 4, (True, True), False)
    matrices, m, n, k = sizes
    assert leanest(whole, 132).packed_bytes < 4 * matrices * (m + n) * k < whole.packed_bytes


def test_a_square_product_is_not_cut_for_room_alone():
    whole = Slab(1, 8192, 8192, 8192, 3, 1, 4, (True, True), False)
    assert leanest(whole, 132) == whole
