"""Which way integers are multiplied, and the panels of the limbs route."""

import dataclasses

import numpy as np
import pytest

from gpuarray._gemm.choice import scratch_limit
from gpuarray._gemm.integers.digits import limbs_of
from gpuarray._gemm.integers.layout import lay_out
from unit.described import HOPPER, amd, nvidia, operand, planned, posed


def matrices(dtype, m, n, k, batch=()):
    return operand(dtype, *batch, m, k), operand(dtype, *batch, k, n)


def layout_of(device, a, b, dtype=None):
    problem, _ = posed(device, a, b, dtype=dtype)
    return lay_out(problem, limbs_of(a.dtype, b.dtype, problem.result), device)


@pytest.mark.parametrize(
    ("types", "pairs"),
    [
        ("bool bool bool", 1),
        ("uint8 uint8 uint8", 1),
        ("int8 int8 int64", 1),
        ("uint8 int8 int32", 2),
        ("int16 int16 int16", 3),
        ("uint32 uint32 uint32", 10),
        ("int64 int64 int64", 36),
    ],
)
def test_only_the_pairs_that_survive_the_wrap_are_multiplied(types, pairs):
    assert limbs_of(*map(np.dtype, types.split())).pairs == pairs


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "uint64"])
@pytest.mark.parametrize("precision", ["auto", "native"])
def test_large_products_go_to_blas(dtype, precision):
    plan = planned(HOPPER, *matrices(dtype, 3001, 4097, 2500), precision=precision)
    assert (plan.route, plan.fallback) == ("limbs", None)


@pytest.mark.parametrize(
    ("sizes", "on_limbs", "in_parts"),
    [
        ((300, 300, 300), True, False),
        ((96, 96, 96, (1000,)), True, False),
        ((100, 100, 10**5), True, True),
        ((4096, 4096, 4), False, False),
    ],
)
def test_smaller_and_shallower_ones_are_tiled(sizes, on_limbs, in_parts):
    plan = planned(HOPPER, *matrices("int32", *sizes))
    assert (plan.route, plan._variant is not None) == ("tiled", on_limbs)
    assert (on_limbs and plan._variant.parts > 1) == in_parts


@pytest.mark.parametrize("card", [nvidia((7, 0)), nvidia((8, 0)), amd("gfx942", (6, 4))])
def test_a_shut_gate_or_an_unmeasured_device_means_plain_tiles_and_no_warning(card):
    plan = planned(card, *matrices("int32", 4096, 4096, 4096))
    assert (plan.route, plan._variant, plan.fallback) == ("tiled", None, None)


@pytest.mark.parametrize(("dtype", "pairs"), [("i1", 1), ("i2", 2), ("i4", 4), ("i8", 8)])
@pytest.mark.parametrize("k", [16_383, 16_384, 32_768, 65_536, 131_071, 131_072, 10**6])
def test_no_sum_of_blas_can_overflow(dtype, pairs, k):
    assert layout_of(HOPPER, *matrices(dtype, 64, 64, k)).panel.k * pairs * 128**2 < 2**31


@pytest.mark.parametrize(
    "sizes", [(40_000, 30_000, 9000), (10**7, 200, 300), (600, 600, 600, (5, 1000))]
)
@pytest.mark.parametrize("memory", [2**30, 2**36])
def test_scratch_is_bounded(sizes, memory):
    device = dataclasses.replace(HOPPER, memory=memory)
    assert 0 < layout_of(device, *matrices("int64", *sizes)).scratch <= scratch_limit(device)
