"""The table of routes on described devices: quantized operands, epilogues and stored winners.

Where the thin kernel and the library are close, the choice is a matter of measurement, and so is
left open here.
"""

import itertools

import pytest

import gpuarray as ga
from gpuarray._cpu.backend import describe_host
from gpuarray._gemm.terms import Epilogue
from gpuarray._gemm.winners import Winner
from unit.described import HOPPER, amd, nvidia, operand, planned, planned_layer, quantized

ADA, MI300 = nvidia((8, 9)), amd("gfx942", (7, 2))
DEVICES = [HOPPER, ADA, nvidia((7, 0)), MI300, amd("gfx1100", (6, 4)), describe_host()]
FP8 = ["fp8_e4m3 tensor", "fp8_e4m3 row", "fp8_e4m3 block", "fp8_e4m3 tile", "fp8_e5m2 row"]
BYTES = [*FP8, "int8", "int8 outliers"]
NIBBLES = ["nf4", "fp4"]
GELU = Epilogue(True, None, ga.bfloat16, "gelu", plain=True)


def dense(*shape):
    return operand("bfloat16", *shape)


def outcome(plan):
    return plan.route, plan.fallback


@pytest.mark.parametrize(
    ("scheme", "few", "many", "compute"),
    [
        ("fp8_e4m3 row", "thin", "scaled", "float8_e4m3fn"),
        ("fp8_e4m3 block", "thin", "scaled", "float8_e4m3fn"),
        ("fp8_e4m3 tile", "thin", "scaled", "float8_e4m3fn"),
        ("fp8_e5m2 row", "thin", "scaled", "float8_e4m3fn x float8_e5m2"),
        ("int8", "thin", "rescaled", "int8"),
        ("int8 outliers", "rescaled", "rescaled", "int8"),
        ("nf4", "thin", "dequantized", "bfloat16"),
        ("fp4", "thin", "dequantized", "bfloat16"),
    ],
)
def test_few_rows_and_many(scheme, few, many, compute):
    for m, route in [(1, few), (16, few), (257, many), (8192, many)]:
        plan = planned_layer(HOPPER, scheme, m, 28672, 8192)
        assert (*outcome(plan), plan.compute) == (route, None, compute)


@pytest.mark.parametrize("card", DEVICES)
@pytest.mark.parametrize("scheme", [*BYTES, *NIBBLES])
def test_the_weights_may_come_first(card, scheme):
    for m in (1, 512):
        plan = planned(card, quantized(scheme, 1024, 1024), dense(1024, m))
        assert outcome(plan) == outcome(planned_layer(card, scheme, m))


@pytest.mark.parametrize(
    ("scheme", "route"),
    [
        ("fp8_e4m3 tensor", "scaled"),
        ("fp8_e4m3 tile", "scaled"),
        ("fp8_e4m3 row", "dequantized"),
        ("fp8_e4m3 block", "dequantized"),
        ("int8", "dequantized"),
        ("nf4", "dequantized"),
    ],
)
def test_only_some_scales_suit_both_ways_round(scheme, route):
    weights = quantized(scheme, 1024, 1024)
    for a, b in [(dense(512, 1024), weights), (weights.T, dense(1024, 512)), (weights, weights)]:
        if scheme != "nf4" or a is not b:  # one of two 4-bit operands is dequantized beforehand
            assert outcome(planned(HOPPER, a, b)) == (route, None)


def test_unsuited_scales_are_named():
    weights, stack = quantized("fp8_e4m3 row", 64, 64), quantized("fp8_e4m3 tensor", 64, 64, 64)
    for a, b, words in [
        (dense(64, 64), weights, "do not run along k"),
        (dense(64, 64), stack.T, "not the ones that were quantized"),
        (operand("complex64", 64, 64), weights.T, "real floats"),
    ]:
        plan = planned(HOPPER, a, b)
        assert outcome(plan) == ("dequantized", None)
        assert words in plan.refused["scaled"]


@pytest.mark.parametrize("card", DEVICES)
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_4_bit_weights_are_never_expanded_for_up_to_16_rows(card, dtype):
    weights = quantized("nf4", 4096, 4096, dtype=dtype)
    for a, b in [
        (operand(dtype, 16, 4096), weights.T),
        (operand(dtype, 16, 4096), weights),
        (operand("float32", 4, 4, 4096), weights.T),
        (weights, operand(dtype, 4096)),
        (weights.T, operand(dtype, 4096, 16)),
        (operand(dtype, 8, 16, 4096), quantized("fp4", 8, 64, 4096, dtype=dtype).mT),
    ]:
        assert outcome(planned(card, a, b)) in [("thin", None), ("decode", None)]


def test_the_rows_of_a_stack_that_meet_one_matrix_count_together():
    plan = planned(HOPPER, dense(512, 1, 1024), quantized("nf4", 1024, 1024).T)
    assert plan.route == "dequantized"


@pytest.mark.parametrize(
    ("left", "right", "route"),
    [
        ("fp8_e4m3 tensor", "fp8_e5m2 row", "scaled"),
        ("fp8_e5m2 row", "fp8_e4m3 block", "scaled"),
        ("fp8_e4m3 tile", "fp8_e4m3 tile", "scaled"),
        ("int8", "int8 outliers", "rescaled"),
        ("fp8_e5m2 row", "fp8_e5m2 row", "float32"),
        ("int8", "fp8_e4m3 row", "float32"),
        ("fp8_e4m3 tensor", "int8", "float32"),
    ],
)
def test_two_quantized_operands(left, right, route):
    plan = planned(HOPPER, quantized(left, 512, 1024), quantized(right, 1024, 1024).T)
    assert plan.route == route
    assert ("does not multiply" in str(plan.fallback)) == (route == "float32")


def test_row_scales_of_a_stack_are_applied_afterwards_unless_it_is_one_taller_matrix():
    x = dense(3, 512, 1024)
    assert planned(HOPPER, x, quantized("fp8_e4m3 row", 1024, 1024).T).route == "scaled"
    plan = planned(HOPPER, x, quantized("fp8_e4m3 row", 3, 1024, 1024).mT)
    assert outcome(plan) == ("rescaled", None)
    assert "stacks" in plan.refused["scaled"]


@pytest.mark.parametrize("m", [1, 512])
def test_int8_sums_that_might_overflow_are_taken_in_float32(m):
    longest = (2**31 - 1) // (128 * 128)
    assert planned_layer(HOPPER, "int8", m, k=longest).compute == "int8"
    plan = planned_layer(HOPPER, "int8", m, k=longest + 1)
    assert plan.route == "float32"
    assert f"{longest:,}" in plan.fallback


@pytest.mark.parametrize("sizes", [(2**31, 512, 64), (512, 2**31, 64), (512, 512, 2**31)])
def test_sizes_past_what_blas_takes_are_not_offered_to_it(sizes):
    plan = planned_layer(HOPPER, "fp8_e4m3 row", *sizes)
    assert plan.route == "float32"
    assert "sizes up to" in plan.fallback


@pytest.mark.parametrize("sizes", [(0, 8, 8), (8, 0, 8), (8, 8, 0)])
def test_empty_products_need_no_hardware(sizes):
    for scheme in [*BYTES, *NIBBLES]:
        assert planned_layer(nvidia((5, 0)), scheme, *sizes).fallback is None


def test_dequantized_values_need_the_gate_of_their_own_type():
    plan = planned_layer(nvidia((7, 5)), "nf4")
    assert (plan.route, plan.compute) == ("dequantized", "float32")
    assert "BF16" in plan.fallback


SHAPES = [
    ((1, 130), (7, 130)),
    ((130,), (130,)),
    ((40, 9000), (300, 9000)),
    ((3, 300, 130), (300, 130)),
    ((2, 1, 5, 130), (1, 3, 130, 130)),
    ((70000, 130, 130), (70000, 130, 130)),
    ((4, 2**23), (2**23, 2**23)),
]


@pytest.mark.parametrize("card", DEVICES)
def test_every_problem_gets_a_route_and_says_if_it_is_the_fallback(card):
    pairs = [(None, scheme) for scheme in [*BYTES, "nf4"]]
    pairs += [*itertools.product(["fp8_e5m2 tensor", "fp8_e4m3 block", "int8"], BYTES)]
    pairs += [("nf4", None), ("fp8_e4m3 tile", None)]
    requests = [{}, {"dtype": "float64"}, {"epilogue": GELU}]
    for (left, right), (first, second), request in itertools.product(pairs, SHAPES, requests):
        if len(first) == 1 and "tile" in f"{left} {right}":
            continue
        a = quantized(left, *first) if left else dense(*first)
        b = quantized(right, *second) if right else dense(*second)
        if len(second) > 1:
            b = b.mT if right else b.transposed
        plan = planned(card, a, b, **request)
        assert plan.route not in plan.refused and all(plan.refused.values())
        if plan.route != "dequantized":
            assert (plan.fallback is not None) == (plan.route == "float32")


@pytest.mark.parametrize(
    ("a", "b", "options", "route"),
    [
        (ga.bfloat16, None, {}, "gemm"),
        (dense(5, 64, 64), dense(5, 64, 64), {}, "gemm"),
        (ga.float32, None, {"precision": "tf32"}, "rounded"),
        (ga.float8_e4m3fn, None, {"dtype": ga.bfloat16}, "fp8"),
        (ga.float8_e4m3fn, None, {}, "separate"),  # no float32 bias
        (ga.float32, None, {"precision": "fp8"}, "separate"),  # its scales are undone first
        (ga.float64, None, {}, "separate"),
        (ga.int32, None, {}, "separate"),
        (dense(64, 64), dense(64, 1), {}, "separate"),
        (dense(64, 64)._replace(aligned=False), dense(64, 64), {}, "separate"),
        (dense(2, 1, 64, 64), dense(3, 64, 64), {}, "separate"),
        (dense(70000, 8, 8), dense(70000, 8, 8), {}, "separate"),
        (dense(64, 0), dense(0, 64), {}, "separate"),
    ],
)
def test_which_dense_products_take_their_epilogue_to_the_library(a, b, options, route):
    assert outcome(planned(HOPPER, a, b, epilogue=GELU, **options)) == (route, None)
    assert planned(HOPPER, a, b, epilogue=GELU._replace(plain=False), **options).route == "separate"


def winner(route, variant=None):
    return Winner(route, str(variant), 1.0, 2.0, 3)


def test_a_winner_overrules_the_heuristic_in_route_and_variant():
    plan = planned_layer(HOPPER, "fp8_e4m3 row", winner=winner("rescaled", "algorithm 2"))
    assert str(plan).splitlines()[0] == "route:    rescaled (algorithm 2)"
    assert "tuned:    the fastest of 3, at 1.0 us" in str(plan)
    assert plan.refused["scaled"] == "it was slower when timed"


def test_a_winner_may_be_a_route_that_the_heuristic_thinks_slow():
    assert planned_layer(MI300, "nf4", 200).route == "dequantized"
    assert planned_layer(MI300, "nf4", 200, winner=winner("decode")).route == "decode"


@pytest.mark.parametrize(
    "stored",
    [
        winner("gone"),
        winner("scaled"),
        winner("scaled", "algorithm 8"),
        winner("scaled", "algorithm -1"),
        winner("gemm", "algorithm 1"),
        # These refuse the problem, and would give another answer.
        winner("decode"),
        winner("dequantized"),
        winner("float32"),
    ],
)
def test_a_winner_that_matches_nothing_is_passed_over(stored):
    plan = planned_layer(HOPPER, "fp8_e4m3 row", winner=stored)
    assert str(plan) == str(planned_layer(HOPPER, "fp8_e4m3 row"))
    assert "tuned" not in str(plan)


def test_a_winner_opens_no_gate_and_takes_no_liberty_with_precision():
    shut = planned_layer(nvidia((8, 0)), "fp8_e4m3 row", winner=winner("scaled", "algorithm 0"))
    assert shut.route == "float32"
    stored = winner("gemm", "algorithm 1")
    assert "tuned" in str(planned(HOPPER, ga.float32, winner=stored))
    for precision in ("native", "bf16"):
        assert "tuned" not in str(planned(HOPPER, ga.float32, precision=precision, winner=stored))


def test_the_thin_kernels_variants_have_names_of_their_own():
    # A winner is stored by name.
    for scheme, m in itertools.product(["fp8_e4m3 row", "fp8_e4m3 block", "nf4"], [1, 16]):
        variants = planned_layer(HOPPER, scheme, m)._choice.variants
        assert len(set(map(str, variants))) == len(variants) > 1
