"""What quantizing and quantized products ask of the driver and the libraries."""

import gc
import warnings
from collections import Counter

import numpy as np
import pytest

import emulator
import gpuarray as ga
from emulator import amd
from gpuarray._core.product import forget_plans

from .support import (
    BATCHED,
    CUBLAS_STATUS_NOT_SUPPORTED,
    GEMM,
    HIP_GEMMS,
    HIP_LIGHT,
    HIPBLAS_STATUS_NOT_SUPPORTED,
    HOST_WAITS,
    LIGHT,
    PRODUCTS,
    WAVE32,
    WAVE64,
    WORK,
    address_of,
    handle_of,
    machine_id,
    named,
    on,
    steady_calls,
)

pytestmark = [
    pytest.mark.usefixtures("fresh_plans"),
    pytest.mark.filterwarnings("error::gpuarray.FallbackWarning"),
]

HEURISTIC = "cublasLtMatmulAlgoGetHeuristic"
SCHEMES = {
    "tensor": {"format": "fp8_e4m3", "scaling": "tensor"},
    "row": {"format": "fp8_e4m3"},
    "block": {"format": "fp8_e4m3", "scaling": "block"},
    "tile": {"format": "fp8_e4m3", "block_size": (128, 128)},
    "int8": {"format": "int8"},
    "nf4": {"format": "nf4"},
}
FP8 = ["tensor", "row", "block", "tile"]
M, N, K = 80, 96, 512  # too many rows for the thin kernel


def signs(*shape):
    """-1, 0 or 1 times a power of two for each row, which every scheme holds exactly."""
    values = np.random.default_rng(shape).integers(-1, 2, shape)
    return (values * 2 ** (np.arange(shape[-2]) % 3)[:, None]).astype(np.float32)


def dense(*shape):
    return ga.asarray(signs(*shape).astype(ga.bfloat16))


def quantized(scheme, *shape):
    return ga.quantize(dense(*shape), **SCHEMES[scheme])


def sums_of(x, weights):
    return signs(*x.shape) @ signs(*weights.shape).mT


def assert_is_layer(result, x, weights):
    np.testing.assert_array_equal(result.get().astype(np.float32), sums_of(x, weights))


def steps(calls):
    """The work that was queued: a product's function, a kernel's family, or another call."""
    return [
        call.kernel.split("_")[1] if hasattr(call, "kernel") else call.name
        for call in named(calls, WORK)
    ]


def layer_calls(x, weights, **options):
    multiply = ga.gemm if options else ga.matmul
    result, calls = steady_calls(lambda: multiply(x, weights.mT, **options))
    assert_is_layer(result, x, weights)
    return calls


@pytest.mark.parametrize("scheme", SCHEMES)
def test_quantizing_is_one_launch_or_two_for_a_whole_tensor(scheme):
    x = dense(M, K)
    _, calls = steady_calls(lambda: ga.quantize(x, **SCHEMES[scheme]))
    assert steps(calls) == ["quantize"] * (2 if scheme == "tensor" else 1)


def test_padding_and_transposing_take_no_launch_of_their_own():
    x = dense(33, 21).T
    _, calls = steady_calls(lambda: ga.quantize(x, "fp8_e4m3"))
    assert steps(calls) == ["quantize"]


@pytest.mark.parametrize(
    ("left", "right", "modes"),
    [
        ("tensor", "tensor", "scalar scalar"),
        ("row", "row", "outer_vec outer_vec"),
        ("block", "block", "vec128 vec128"),
        ("block", "tile", "blk128x128 vec128"),  # the library's A is our right operand
        ("tile", "block", "vec128 blk128x128"),
    ],
)
def test_ready_fp8_operands_are_one_call_on_their_own_codes_and_scales(left, right, modes):
    x, weights = quantized(left, M, K), quantized(right, N, K)
    (call,) = named(layer_calls(x, weights), WORK)
    assert (call.name, call.scale_modes, call.c_type) == (LIGHT, modes, "bfloat16")
    assert (call.a, call.scale_a) == tuple(map(address_of, weights._stored[1:3]))
    assert (call.b, call.scale_b) == tuple(map(address_of, x._stored[1:3]))


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        ("tensor", ["quantize", "quantize", LIGHT]),
        ("row", ["quantize", LIGHT]),
        ("block", ["quantize", LIGHT]),
        ("tile", ["quantize", LIGHT]),
        ("int8", ["quantize", GEMM, "map"]),
    ],
)
def test_a_dense_operand_adds_only_its_quantizing(scheme, expected):
    weights = quantized(scheme, N, K)
    calls = layer_calls(dense(M, K), weights)
    assert steps(calls) == expected
    assert named(calls, PRODUCTS)[0].a == address_of(weights._codes)


def test_wrapped_fp8_is_multiplied_where_it_lies():
    data = ga.asarray(signs(N, K).astype(ga.float8_e4m3fn))
    weights = ga.QuantizedArray.from_fp8(data, np.ones(N, np.float32))
    (call,) = named(layer_calls(quantized("row", M, K), weights), WORK)
    assert call.a == address_of(data)


@pytest.mark.parametrize(("batch", "name"), [((), GEMM), ((2,), BATCHED)])
def test_int8_codes_reach_the_library_as_they_are(batch, name):
    x, weights = quantized("int8", *batch, M, K), quantized("int8", *batch, N, K)
    calls = layer_calls(x, weights)
    assert steps(calls) == [name, "map"]
    (call,) = named(calls, PRODUCTS)
    assert (call.a_type, call.b_type, call.c_type) == ("int8", "int8", "int32")
    assert (call.compute, call.operations) == ("int32", "TN")
    assert (call.a, call.b) == (address_of(weights._codes), address_of(x._codes))


@pytest.mark.parametrize(
    ("scheme", "modes"),
    [("tensor", ["scalar scalar"]), ("row", ["scalar scalar"]), ("block", ["vec128 vec128"] * 2)],
)
def test_a_stack_is_one_call_unless_its_scales_are_by_block(scheme, modes):
    calls = layer_calls(quantized(scheme, 2, M, K), quantized(scheme, 2, N, K))
    assert [call.scale_modes for call in named(calls, PRODUCTS)] == modes


def test_a_stack_by_one_matrix_keeps_the_librarys_row_scales():
    (call,) = named(layer_calls(quantized("row", 2, M, K), quantized("row", N, K)), WORK)
    assert (call.n, call.batches, call.scale_modes) == (2 * M, 1, "outer_vec outer_vec")


@pytest.mark.parametrize(("scheme", "expected"), [("row", ["quantize", "thin"]), ("nf4", ["thin"])])
def test_one_row_needs_no_library(scheme, expected):
    assert steps(layer_calls(dense(1, K), quantized(scheme, N, K))) == expected


@pytest.mark.parametrize(
    ("scheme", "batch", "honoured"),
    [("tensor", (), 1), ("row", (), 1), ("row", (2,), 1), ("block", (), 0), ("tile", (), 0)],
)
def test_fast_accumulation_is_only_on_request_and_never_with_block_scales(scheme, batch, honoured):
    x, weights = dense(*batch, M, K), quantized(scheme, *batch, N, K)
    for options, expected in [({}, 0), ({"fast_accum": True}, honoured), ({}, 0)]:
        (call,) = named(layer_calls(x, weights, **options), PRODUCTS)
        assert call.fast_accum == expected


def everything(x, weights):
    """Quantizes in every way, and takes each kind of route."""
    results = []
    for options in SCHEMES.values():
        q = ga.quantize(weights, **options)
        results += [q.dequantize(), ga.gemm(x, q.T, activation="gelu"), x @ q.T]
        if options in (SCHEMES["row"], SCHEMES["nf4"]):
            results.append(x[:1] @ q.T)
    return results


@pytest.mark.pooled
def test_nothing_waits_for_the_device_or_is_timed_and_all_is_on_the_current_stream():
    x, weights, stream = dense(M, K), dense(N, K), ga.Stream()
    with stream:
        everything(x, weights)
        forget_plans()
        with emulator.recording() as calls:
            everything(x, weights)
    assert named(calls, HOST_WAITS) == []
    assert [call.name for call in calls if "Event" in call.name] == []
    assert {call.stream for call in named(calls, WORK)} == {handle_of(stream)}


@pytest.mark.pooled
def test_outliers_wait_for_their_own_stream_alone():
    x, weights, busy, stream = dense(M, K), dense(N, K), ga.Stream(), ga.Stream()
    with busy:
        ga.quantize(x, "int8")
    with stream, emulator.recording() as calls:
        result = x @ ga.quantize(weights, "int8", outlier_threshold=100).T
    assert {call.stream for call in named(calls, WORK | HOST_WAITS)} == {handle_of(stream)}
    assert named(calls, HOST_WAITS)
    assert not busy.done
    assert_is_layer(result, x, weights)


@pytest.mark.pooled
@pytest.mark.parametrize("scheme", ["tensor", "row", "tile", "int8"])
def test_codes_and_scales_from_another_stream_are_waited_for_and_not_reused_early(scheme):
    x, values, first, second = dense(M, K), dense(N, K), ga.Stream(), ga.Stream()
    others = ga.asarray(np.full((N, K), 9, ga.bfloat16))
    with first:
        weights = ga.quantize(values, **SCHEMES[scheme])
    with second:
        result = x @ weights.T
    del weights
    with first:
        ga.quantize(others, **SCHEMES[scheme])
    first.synchronize()
    assert_is_layer(result, x, values)


@pytest.mark.parametrize("name", [HEURISTIC, LIGHT])
def test_declined_row_scales_are_applied_afterwards_and_nothing_is_said(name):
    x, weights = dense(M, K), quantized("row", N, K)
    with emulator.failing(name, CUBLAS_STATUS_NOT_SUPPORTED) as failure:
        assert_is_layer(x @ weights.T, x, weights)
    assert failure.count == 1
    (call,) = named(layer_calls(x, weights), PRODUCTS)
    assert (call.a_type, call.scale_modes) == ("float8_e4m3fn", "scalar scalar")
    assert ga.explain(x, weights.T).fallback is None


def assert_falls_back(x, weights, refusal, reason):
    with refusal, pytest.warns(ga.FallbackWarning, match=reason) as caught:
        assert_is_layer(x @ weights.mT, x, weights)
    assert len(caught) == 1
    assert [call.a_type for call in named(layer_calls(x, weights), PRODUCTS)] == ["float32"]
    assert reason in ga.explain(x, weights.mT).fallback


@pytest.mark.parametrize("scheme", FP8)
def test_a_library_with_no_algorithm_leads_to_the_fallback(scheme):
    assert_falls_back(
        dense(M, K), quantized(scheme, N, K), emulator.no_algorithms(), "offered no algorithm"
    )


@pytest.mark.parametrize("scheme", FP8)
def test_a_lasting_refusal_leads_to_the_fallback(scheme):
    refusal = emulator.failing(LIGHT, CUBLAS_STATUS_NOT_SUPPORTED, times=None)
    assert_falls_back(dense(M, K), quantized(scheme, N, K), refusal, LIGHT)


def test_declined_int8_leads_to_the_fallback():
    refusal = emulator.failing(GEMM, CUBLAS_STATUS_NOT_SUPPORTED)
    assert_falls_back(dense(M, K), quantized("int8", N, K), refusal, "INT8")


def test_a_refusal_part_way_through_a_stack_redoes_all_of_it():
    refusal = emulator.failing(LIGHT, CUBLAS_STATUS_NOT_SUPPORTED, nth=2)
    assert_falls_back(dense(2, M, K), quantized("block", 2, N, K), refusal, "block scales")


def test_any_call_may_fail_and_nothing_leaks():
    x, values, bias = dense(M, K), dense(N, K), dense(1, N)[0]

    def work():
        forget_plans()
        fused = ga.gemm(x, ga.quantize(values, "fp8_e4m3").T, bias=bias, fast_accum=True)
        return fused, x @ ga.quantize(values, "int8").T

    def held():
        forget_plans()
        gc.collect()
        return emulator.live(), ga.memory.stats().used

    calls = steady_calls(work)[1]
    before, seen = held(), Counter()
    for name in [call.name for call in calls]:
        seen[name] += 1
        # A clean-up has nobody to raise to, and the queries fail where their neighbours do.
        if not any(part in name for part in ("Destroy", "Free", "Ctx")):
            status = 14 if name.startswith("cublas") else 999
            failing = emulator.failing(name, status, nth=seen[name])
            with failing, pytest.raises(ga.DeviceError, match="failed with"):
                work()
    assert {HEURISTIC, LIGHT, GEMM, "cuMemAlloc_v2"} <= set(seen)
    assert held() == before
    assert_is_layer(work()[1], x, values)


def check_machine(expected):
    """`expected` has the type in which the library gets each scheme. float32 is the fallback."""
    x, seen = dense(M, K), {}
    for scheme, dtype in expected.items():
        weights = quantized(scheme, N, K)
        with warnings.catch_warnings(record=True, action="always") as caught:
            (seen[scheme],) = named(layer_calls(x, weights), PRODUCTS)
        reason = ga.explain(x, weights.T).fallback
        assert seen[scheme].a_type == dtype, seen[scheme]
        assert (reason is not None) == (dtype == "float32"), reason
        assert all(str(reason) in str(warning.message) for warning in caught), caught
    layer_calls(dense(1, K), quantized("nf4", N, K))
    return seen


E4M3, FNUZ = "float8_e4m3fn", "float8_e4m3fnuz"


@pytest.mark.parametrize(
    ("machine", "fp8"),
    [
        ({"architecture": (8, 0)}, "float32"),
        ({"architecture": (8, 9)}, E4M3),
        ({"architecture": (10, 0)}, E4M3),
        ({"driver": 12040, "nvrtc": (12, 4), "cublas": (12, 4, 5)}, E4M3),
    ],
    ids=["8.0", "8.9", "10.0", "9.0 with an old cuBLAS"],
)
@on()
def test_other_nvidia_machines_give_the_same_answers(machine, fp8):
    calls = check_machine({"tensor": fp8, "row": fp8, "tile": "float32", "int8": "int8"})
    assert fp8 == "float32" or calls["row"].scale_modes == "scalar scalar"


@pytest.mark.parametrize(
    ("machine", "fp8"),
    [(WAVE64, FNUZ), (WAVE32, E4M3), (amd((5, 7), "gfx90a"), "float32")],
    ids=machine_id,
)
@on()
def test_amd_machines_give_the_same_answers(machine, fp8):
    calls = check_machine({"tensor": fp8, "row": fp8, "tile": "float32", "int8": "int8"})
    assert calls["int8"].name in HIP_GEMMS and calls["int8"].compute == "int32", calls["int8"]
    if fp8 == "float32":
        return

    # Wrapped OCP values, some beyond FNUZ's range, enter in the device's own encoding.
    data = ga.asarray((signs(N, K) * 112).astype(E4M3))
    x, weights = quantized("tensor", M, K), ga.QuantizedArray.from_fp8(data, 1 / 112)
    (call,) = named(layer_calls(x, weights, fast_accum=True), WORK)
    assert (call.name, call.a_type, call.b_type, call.fast_accum) == (HIP_LIGHT, fp8, fp8, 0), call

    refusal = emulator.failing(HIP_LIGHT, HIPBLAS_STATUS_NOT_SUPPORTED, times=None)
    assert_falls_back(x, weights, refusal, HIP_LIGHT)
