"""Which of gemm's terms the library applies, and which are left to a pass of ours."""

import numpy as np
import pytest

import emulator
import gpuarray as ga
from emulator import amd

from .support import (
    CUBLAS_STATUS_NOT_SUPPORTED,
    GEMM,
    HIP_GEMMS,
    HIP_LIGHT,
    LIGHT,
    PRODUCTS,
    WAVE32,
    WAVE64,
    WORK,
    address_of,
    machine_id,
    named,
    on,
    steady_calls,
)
from .test_quantized_calls import E4M3, HEURISTIC, K, M, N, dense, quantized, signs, steps, sums_of

pytestmark = [
    pytest.mark.usefixtures("fresh_plans"),
    pytest.mark.filterwarnings("error::gpuarray.FallbackWarning"),
]

ACTIVATIONS = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
}


def operands(kind):
    if kind == "dense":
        return dense(M, K), dense(N, K)
    if kind == "raw fp8":
        return tuple(ga.asarray(signs(rows, K).astype(E4M3)) for rows in (M, N))
    return quantized(kind, M, K), quantized(kind, N, K)


def bias_with_nan(dtype="bfloat16"):
    values = np.arange(N) % 7 - 3.0
    values[5] = np.nan
    return ga.asarray(values.astype(dtype))


def assert_is_gemm(result, sums, c=None, alpha=1, beta=0, bias=None, activation=None, **_):
    c, bias = (0 if x is None else ga.asnumpy(x).astype(np.float64) for x in (c, bias))
    expected = ACTIVATIONS[activation](alpha * sums.astype(np.float64) + beta * c + bias)
    # Half a step of bfloat16, and float32's error in the scales where the terms cancel.
    np.testing.assert_allclose(result.get().astype(np.float64), expected, rtol=2**-8, atol=1e-4)


def gemm_calls(x, weights, dtype="bfloat16", **terms):
    result, calls = steady_calls(lambda: ga.gemm(x, weights.mT, dtype=dtype, **terms))
    assert_is_gemm(result, sums_of(x, weights), **terms)
    return calls


@pytest.mark.parametrize("kind", ["dense", "raw fp8", "tensor", "row", "block"])
def test_a_fused_gemm_is_one_call(kind):
    (x, weights), c, bias = operands(kind), dense(M, N), bias_with_nan()
    for terms, epilogue in [
        ({"alpha": -0.5}, "default"),
        ({"c": c, "beta": 3}, "default"),
        ({"bias": bias}, "bias"),
        ({"activation": "gelu"}, "gelu"),
        ({"activation": "relu"}, "relu"),
        ({"bias": bias, "activation": "relu"}, "relu_bias"),
        ({"c": c, "alpha": 0.125, "beta": -2, "bias": bias, "activation": "gelu"}, "gelu_bias"),
    ]:
        (call,) = named(gemm_calls(x, weights, **terms), WORK)
        assert (call.name, call.epilogue, call.fast_accum) == (LIGHT, epilogue, 0)
        assert call.bias == (address_of(bias) if "bias" in terms else 0)
        assert call.addend == (address_of(c) if "c" in terms else call.c)


def test_without_terms_it_is_the_plain_gemm():
    assert steps(gemm_calls(*operands("dense"), c=dense(M, N), beta=0, fast_accum=True)) == [GEMM]


def test_a_stack_is_one_call_too():
    terms = {"c": dense(2, M, N), "beta": 2, "bias": bias_with_nan()}
    (call,) = named(gemm_calls(dense(2, M, K), dense(2, N, K), **terms), WORK)
    assert (call.batches, call.epilogue) == (2, "bias")


@pytest.mark.parametrize("kind", ["dense", "row"])
def test_accumulating_into_c_copies_nothing(kind):
    (x, weights), c = operands(kind), dense(M, N)
    ga.gemm(x, weights.T, c, beta=2)  # the first call on a stream sets things up
    with emulator.recording() as calls:
        ga.gemm(x, weights.T, c, beta=2, out=c)
    (call,) = named(calls, WORK)
    assert call.addend == call.c == address_of(c)
    assert_is_gemm(c, sums_of(x, weights), signs(M, N), beta=2)


@pytest.mark.parametrize(("kind", "honoured"), [("raw fp8", 1), ("row", 1), ("dense", 0)])
def test_fast_accumulation_reaches_fp8_whether_the_epilogue_is_fused_or_not(kind, honoured):
    for bias in (bias_with_nan(), bias_with_nan("float32")):
        (call,) = named(gemm_calls(*operands(kind), bias=bias, fast_accum=True), PRODUCTS)
        assert getattr(call, "fast_accum", 0) == honoured


@pytest.mark.parametrize(
    "terms",
    [
        lambda: {"bias": bias_with_nan("float32")},
        lambda: {"bias": dense(1, N + 1)[0, 1:]},
        lambda: {"bias": dense(M, 1)},
        lambda: {"c": dense(1, N), "beta": 2},
        lambda: {"c": dense(M, N + 8)[:, :N], "beta": 2},
        lambda: {"alpha": 0},
    ],
    ids=["wider bias", "misaligned bias", "bias by row", "broadcast c", "padded c", "no alpha"],
)
def test_terms_that_the_library_cannot_take_are_one_pass_over_float32_sums(terms):
    for kind, name in [("dense", GEMM), ("row", LIGHT)]:
        calls = gemm_calls(*operands(kind), **terms())
        assert steps(calls) == [name, "map"]
        assert named(calls, PRODUCTS)[0].c_type == "float32"


def test_int8s_scales_and_epilogue_are_one_pass():
    calls = gemm_calls(*operands("int8"), alpha=0.125, bias=bias_with_nan(), activation="gelu")
    assert steps(calls) == [GEMM, "map"]


@pytest.mark.parametrize("activation", ["relu", "gelu"])
def test_the_activation_of_a_float32_result_is_ours(activation):
    terms = {"bias": bias_with_nan("float32"), "activation": activation}
    for kind, epilogue in [("dense", "bias"), ("row", "default")]:  # FP8 has no float32 bias
        calls = gemm_calls(*operands(kind), dtype="float32", **terms)
        assert steps(calls) == [LIGHT, "map"]
        assert named(calls, PRODUCTS)[0].epilogue == epilogue


def test_the_relu_of_ragged_operands_is_ours():
    calls = gemm_calls(dense(M, 21), dense(N, 21), bias=bias_with_nan(), activation="relu")
    assert steps(calls) == [LIGHT, "map"]
    assert named(calls, PRODUCTS)[0].epilogue == "bias"


def test_a_narrow_dtype_means_the_same_fused_or_not(without_own_routes):
    a = ga.asarray(np.full((16, 16), 1 + 2.0**-9, np.float32))  # which is 1 in bfloat16
    b, bias = ga.asarray(np.ones((16, 16), np.float32)), ga.asarray(np.full(17, -16, ga.bfloat16))
    with emulator.recording() as calls:
        results = [ga.gemm(a, b, bias=part, dtype="bfloat16") for part in (bias[:16], bias[1:])]
    assert [call.name for call in named(calls, PRODUCTS)] == [LIGHT, GEMM]
    assert not any(result.get().any() for result in results)


@pytest.mark.parametrize(("kind", "then"), [("dense", GEMM), ("raw fp8", LIGHT), ("row", LIGHT)])
@pytest.mark.parametrize("name", [HEURISTIC, LIGHT])
def test_a_declined_epilogue_becomes_a_pass_of_ours_and_nothing_is_said(name, kind, then):
    (x, weights), c, bias = operands(kind), dense(M, N), bias_with_nan()
    with emulator.failing(name, CUBLAS_STATUS_NOT_SUPPORTED) as failure:
        ga.gemm(x, weights.T, c, beta=2, bias=bias, dtype="bfloat16", out=c)
    assert failure.count == 1
    assert_is_gemm(c, sums_of(x, weights), signs(M, N), beta=2, bias=bias)
    calls = gemm_calls(x, weights, c=dense(M, N), beta=2, bias=bias)
    assert steps(calls) == [then, "map"]
    assert named(calls, PRODUCTS)[0].a_type != "float32"


@pytest.mark.parametrize(
    "refusal",
    [
        emulator.no_algorithms,
        lambda: emulator.failing(LIGHT, CUBLAS_STATUS_NOT_SUPPORTED, times=None),
    ],
    ids=["no algorithm", "not supported"],
)
def test_a_library_that_takes_nothing_is_a_fallback_for_fp8_alone(refusal):
    terms = {"c": dense(M, N), "beta": 2, "bias": bias_with_nan()}
    with refusal():
        (call,) = named(gemm_calls(*operands("dense"), **terms), PRODUCTS)
        assert call.a_type == "bfloat16"
        with pytest.warns(ga.FallbackWarning, match="FP8") as caught:
            for kind in ("raw fp8", "row"):
                (call,) = named(gemm_calls(*operands(kind), **terms), PRODUCTS)
                assert call.a_type == "float32"
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("machine", "light"),
    [(WAVE64, HIP_LIGHT), (WAVE32, HIP_LIGHT), ({"architecture": (8, 9)}, LIGHT)],
    ids=machine_id,
)
@on()
def test_where_the_librarys_relu_may_lose_nan_all_else_is_still_fused(machine, light):
    terms = {"c": dense(M, N), "beta": 2, "bias": bias_with_nan()}
    for kind in ("dense", "tensor"):
        x, weights = operands(kind)
        (call,) = named(gemm_calls(x, weights, **terms, activation="gelu"), WORK)
        assert (call.name, call.epilogue) == (light, "gelu_bias"), call
        calls = gemm_calls(x, weights, **terms, activation="relu")
        assert steps(calls) == [light, "map"], calls
        assert named(calls, PRODUCTS)[0].epilogue == "bias"
    calls = gemm_calls(x, weights, dtype="float32", bias=bias_with_nan("float32"))
    assert named(calls, PRODUCTS)[0].epilogue == "default"


@on({**amd((6, 4), "gfx942"), "missing": ["hipblaslt"]})
def test_an_epilogue_does_without_hipblaslt():
    product, finish = steps(gemm_calls(*operands("dense"), c=dense(M, N), beta=2))
    assert product in HIP_GEMMS and finish == "map"
