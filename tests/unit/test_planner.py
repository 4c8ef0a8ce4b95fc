"""The planner on described devices, either side of every gate."""

import pytest

import gpuarray as ga
from gpuarray._cpu.backend import describe_host
from gpuarray._cuda.gates import GATES, SHORTCUTS
from gpuarray._gemm.terms import Epilogue
from unit.described import HOPPER, nvidia, operand, planned, planned_layer

AMPERE = nvidia((8, 0))  # where the routes that race the library are off

# How each gated feature is asked for: operand type, precision, route, compute type.
REQUESTS = {
    "float16": [
        (ga.float16, "auto", "gemm", "float16"),
        (ga.float32, "fp16", "rounded", "float16"),
    ],
    "bfloat16": [
        (ga.bfloat16, "native", "gemm", "bfloat16"),
        (ga.float64, "bf16", "rounded", "bfloat16"),
    ],
    "tf32": [(ga.float32, "tf32", "rounded", "tf32"), (ga.float64, "tf32", "rounded", "tf32")],
    "fp8": [
        (ga.float8_e4m3fn, "auto", "fp8", "float8_e4m3fn"),
        (ga.bfloat16, "fp8", "fp8", "float8_e4m3fn"),
    ],
}

# Written out, not read from the table: feature, the nearest (capability, cuBLAS) on the shut
# side, the first on the open side, and what the reason must name.
EDGES = [
    ("float16", ((6, 1), (12, 0, 2)), ((7, 0), (12, 0, 2)), ["FP16", "7.0", "6.1"]),
    ("float16", ((7, 0), (10, 2, 2)), ((7, 0), (11, 0, 0)), ["FP16", "11.0", "10.2.2"]),
    ("bfloat16", ((7, 5), (13, 1, 0)), ((8, 0), (13, 1, 0)), ["BF16", "8.0", "7.5"]),
    ("bfloat16", ((8, 0), (10, 2, 2)), ((8, 0), (11, 0, 0)), ["BF16", "11.0", "10.2.2"]),
    ("tf32", ((7, 5), (13, 1, 0)), ((8, 0), (13, 1, 0)), ["TF32", "8.0", "7.5"]),
    ("tf32", ((8, 0), (10, 2, 2)), ((8, 0), (11, 0, 0)), ["TF32", "11.0", "10.2.2"]),
    ("fp8", ((8, 7), (13, 1, 0)), ((8, 9), (13, 1, 0)), ["FP8", "8.9", "8.7"]),
    ("fp8", ((8, 9), (12, 1, 0)), ((8, 9), (12, 1, 3)), ["FP8", "12.1.3", "12.1.0"]),
    ("fp8", ((9, 0), (11, 10, 3)), ((9, 0), (11, 11, 3)), ["FP8", "11.11", "11.10.3"]),
    ("fp8", ((10, 0), (12, 6, 4)), ((10, 0), (12, 8, 3)), ["FP8", "12.8", "12.6.4"]),
    ("fp8", ((12, 0), (12, 6, 4)), ((12, 0), (12, 8, 3)), ["FP8", "12.8", "12.6.4"]),
]


@pytest.mark.parametrize(("feature", "shut", "open_", "named"), EDGES)
def test_either_side_of_a_gate(feature, shut, open_, named):
    for dtype, precision, route, compute in REQUESTS[feature]:
        hardware = planned(nvidia(*open_), dtype, precision=precision)
        assert (hardware.route, hardware.compute, hardware.fallback) == (route, compute, None)
        fallback = planned(nvidia(*shut), dtype, precision=precision)
        assert (fallback.route, fallback.compute) == ("float32", "float32")
        assert all(word in fallback.fallback for word in named)
        assert fallback.refused[route] == fallback.fallback


QUANTIZED_REQUESTS = {
    "int8": (["int8", "int8 outliers"], "rescaled", "int8"),
    "fp8": (["fp8_e4m3 tensor"], "scaled", "float8_e4m3fn"),
    "fp8_blocks": (["fp8_e4m3 block", "fp8_e4m3 tile"], "scaled", "float8_e4m3fn"),
}
QUANTIZED_EDGES = [
    *(edge for edge in EDGES if edge[0] == "fp8"),
    ("int8", ((7, 2), (12, 0, 2)), ((7, 5), (12, 0, 2)), ["INT8", "7.5", "7.2"]),
    ("int8", ((7, 5), (10, 2, 2)), ((7, 5), (11, 0, 0)), ["INT8", "11.0", "10.2.2"]),
    ("fp8_blocks", ((8, 9), (13, 1, 0)), ((9, 0), (13, 1, 0)), ["block scales", "9.0", "8.9"]),
    ("fp8_blocks", ((10, 0), (13, 1, 0)), ((9, 0), (13, 1, 0)), ["block scales", "9.0", "10.0"]),
    ("fp8_blocks", ((9, 0), (12, 8, 4)), ((9, 0), (12, 9, 0)), ["block scales", "12.9", "12.8.4"]),
]


@pytest.mark.parametrize(("feature", "shut", "open_", "named"), QUANTIZED_EDGES)
def test_quantized_operands_either_side_of_a_gate(feature, shut, open_, named):
    schemes, route, compute = QUANTIZED_REQUESTS[feature]
    for scheme in schemes:
        hardware = planned_layer(nvidia(*open_), scheme)
        assert (hardware.route, hardware.compute, hardware.fallback) == (route, compute, None)
        for m in (1, 512):
            fallback = planned_layer(nvidia(*shut), scheme, m)
            assert (fallback.route, fallback.compute) == ("float32", "float32")
            assert all(word in fallback.fallback for word in named)
            assert fallback.refused[route] == fallback.fallback


PIECES_EDGES = [
    ("fp16x3", ((8, 9), (13, 1, 0)), ((9, 0), (12, 0, 2)), ["FP16x3", "9.0", "8.9"]),
    ("fp16x3", ((10, 0), (13, 1, 0)), ((9, 0), (12, 0, 2)), ["FP16x3", "9.0", "10.0"]),
]


@pytest.mark.parametrize(("feature", "shut", "open_", "named"), PIECES_EDGES)
def test_float16_pieces_either_side_of_their_gate(feature, shut, open_, named):
    large = operand("float32", 4096, 4096)
    hardware = planned(nvidia(*open_), large, precision=feature)
    assert (hardware.route, hardware.fallback) == ("split", None)
    fallback = planned(nvidia(*shut), large, precision=feature)
    assert (fallback.route, fallback.compute) == ("pieces", "float32")
    assert all(word in fallback.fallback for word in named)


def test_every_row_of_the_gate_table_has_an_edge_above():
    edges = [*EDGES, *QUANTIZED_EDGES, *PIECES_EDGES]
    tested = {(feature, open_[0]) for feature, _, open_, _ in edges}
    assert {(f, gate.capability) for f, rows in GATES.items() for gate in rows} <= tested


# For each shortcut: the first (capability, cuBLAS) that has it, and the nearest that do not.
SHORTCUT_EDGES = {
    "options": (((7, 0), (11, 3, 0)), [((6, 1), (12, 0, 2)), ((7, 0), (11, 2, 0))]),
    "relu": (
        ((9, 0), (13, 1, 0)),
        [((8, 9), (13, 1, 0)), ((10, 0), (13, 1, 0)), ((9, 0), (13, 0, 2))],
    ),
    "row_scales": (
        ((9, 0), (12, 9, 0)),
        [((8, 9), (13, 1, 0)), ((10, 0), (13, 1, 0)), ((9, 0), (12, 8, 4))],
    ),
    "warp_tiles": (((8, 0), (11, 0, 0)), [((7, 5), (13, 1, 0))]),
    "warp_groups": (((9, 0), (12, 0, 2)), [((8, 9), (13, 1, 0)), ((10, 0), (13, 1, 0))]),
    "even_sums": (
        ((9, 0), (13, 1, 0)),
        [((10, 0), (13, 1, 0)), ((9, 0), (13, 0, 2)), ((9, 0), (13, 2, 0))],
    ),
    "rank_updates": (((9, 0), (12, 0, 2)), [((8, 9), (13, 1, 0)), ((10, 0), (13, 1, 0))]),
    "own_routes": (((9, 0), (12, 0, 2)), [((8, 9), (13, 1, 0)), ((10, 0), (13, 1, 0))]),
    "early_start": (((9, 0), (12, 0, 2)), [((8, 9), (13, 1, 0)), ((10, 0), (13, 1, 0))]),
    "thin_bytes": (((9, 0), (12, 0, 2)), [((8, 9), (13, 1, 0)), ((10, 0), (13, 1, 0))]),
}
# Those that decide a route: a product, and its route with the shortcut and without.
BIAS = Epilogue(False, None, ga.float32, None, plain=True)
SHORTCUT_ROUTES = {
    "options": (lambda device: planned(device, ga.float32, epilogue=BIAS), "gemm", "separate"),
    "row_scales": (lambda device: planned_layer(device, "fp8_e4m3 row"), "scaled", "rescaled"),
    "warp_tiles": (lambda device: planned_layer(device, "nf4", 1), "thin", "decode"),
    "thin_bytes": (lambda device: planned_layer(device, "int8", 1), "thin", "rescaled"),
    "own_routes": (lambda device: planned(device, operand("float32", 16, 16)), "tiny", "gemm"),
}


@pytest.mark.parametrize("shortcut", SHORTCUTS)
def test_either_side_of_a_shortcut(shortcut):
    having, lacking = SHORTCUT_EDGES[shortcut]
    assert shortcut in nvidia(*having).shortcuts
    assert [edge for edge in lacking if shortcut in nvidia(*edge).shortcuts] == []


@pytest.mark.parametrize("shortcut", SHORTCUT_ROUTES)
def test_without_a_shortcut_another_route_is_no_fallback(shortcut):
    having, lacking = SHORTCUT_EDGES[shortcut]
    plan_on, short, long = SHORTCUT_ROUTES[shortcut]
    plans = [plan_on(nvidia(*edge)) for edge in (having, *lacking)]
    assert [plan.route for plan in plans] == [short] + [long] * len(lacking)
    assert {plan.fallback for plan in plans} == {None}


def test_a_reason_says_what_is_needed_and_what_was_found():
    plan = planned(nvidia((8, 0), name="A100"), ga.float32, precision="fp8")
    assert plan.fallback == "FP8 needs compute capability 8.9; cuda:0 (A100) has 8.0."
    assert f"fallback: {plan.fallback}" in str(plan)


@pytest.mark.parametrize("feature", REQUESTS)
def test_the_host_has_every_gate_shut(feature):
    for dtype, precision, _, _ in REQUESTS[feature]:
        plan = planned(describe_host(), dtype, precision=precision)
        assert plan.route == "float32"
        assert "cpu" in plan.fallback


@pytest.mark.parametrize("scheme", ["int8", "fp8_e4m3 row", "fp8_e5m2 tile"])
def test_the_host_multiplies_no_codes(scheme):
    plan = planned_layer(describe_host(), scheme)
    assert plan.route == "float32"
    assert "cpu" in plan.fallback


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("precision", ["auto", "native"])
def test_full_types_need_no_gate(dtype, precision):
    plan = planned(nvidia((5, 0), (10, 0, 0)), dtype, precision=precision)
    assert (plan.route, plan.compute, plan.fallback) == ("gemm", dtype, None)


@pytest.mark.parametrize(
    ("a", "b", "route"),
    [
        (ga.float8_e4m3fn, ga.float8_e5m2, "fp8"),
        (ga.float8_e5m2, ga.float8_e4m3fn, "fp8"),
        (ga.float8_e5m2, ga.float8_e5m2, "float32"),
        (ga.float8_e4m3fnuz, ga.float8_e4m3fnuz, "float32"),
        (ga.float8_e4m3fn, ga.float8_e5m2fnuz, "float32"),
    ],
)
def test_only_the_devices_own_fp8_pairs_use_its_hardware(a, b, route):
    plan = planned(HOPPER, a, b)
    assert plan.route == route
    assert (plan.fallback is None) == (route == "fp8")


@pytest.mark.parametrize(
    ("a", "b", "precision", "compute"),
    [
        (ga.int32, ga.float32, "bf16", "float64"),
        (ga.complex64, ga.complex64, "tf32", "complex64"),
        (ga.float16, ga.float16, "tf32", "float16"),
        (ga.bfloat16, ga.bfloat16, "fp16", "bfloat16"),
        (ga.float16, ga.float32, "bf16", "float32"),
    ],
)
def test_a_mode_that_does_not_apply_is_refused_with_a_reason(a, b, precision, compute):
    plan = planned(AMPERE, a, b, precision=precision)
    assert (plan.route, plan.compute, plan.fallback) == ("gemm", compute, None)
    assert precision in plan.refused["rounded"]


@pytest.mark.parametrize(
    ("dtype", "result", "compute"),
    [
        (ga.float16, ga.float32, "float16"),
        (ga.bfloat16, ga.float32, "bfloat16"),
        (ga.float16, ga.float64, "float64"),
        (ga.float32, ga.float16, "float16"),
    ],
)
def test_the_result_type_widens_operands_only_where_it_must(dtype, result, compute):
    assert planned(HOPPER, dtype, dtype=result).compute == compute


@pytest.mark.parametrize(
    ("m", "n", "k", "route"),
    [(512, 512, 512, "tiled"), (8, 8, 64, "tiled"), (4096, 1, 64, "dots"), (32, 32, 10**6, "dots")],
)
def test_integers_take_the_kernel_that_fills_the_device(m, n, k, route):
    assert planned(AMPERE, operand("int32", m, k), operand("int32", k, n)).route == route


@pytest.mark.parametrize("sizes", [(2**31, 2, 2), (2, 2**31, 2), (2, 2, 2**31)])
def test_sizes_past_what_blas_takes_go_to_our_kernel(sizes):
    m, n, k = sizes
    plan = planned(AMPERE, operand("float16", m, k), operand("float16", k, n))
    assert (plan.route, plan.compute) == ("dots", "float32")
    assert "sizes up to" in plan.refused["gemm"]


def test_a_huge_matrix_by_a_vector_avoids_the_versions_that_overrun():
    a, b = operand("float16", 2**16, 2**16), operand("float16", 2**16)
    assert planned(nvidia((9, 0), (12, 8, 3)), a, b, precision="native").route == "dots"
    assert planned(nvidia((9, 0), (12, 8, 4)), a, b, precision="native").route == "gemm"


def test_no_terms_need_no_hardware():
    plan = planned(nvidia((5, 0)), operand("float16", 3, 0), operand("float16", 0, 4))
    assert (plan.route, plan.fallback) == ("empty", None)
