"""A library that declines a product leads to float32. Any other error of its is raised."""

import warnings

import numpy as np
import pytest

import emulator
import gpuarray as ga

from .support import (
    BATCHED,
    CUBLAS_STATUS_ARCH_MISMATCH,
    CUBLAS_STATUS_NOT_SUPPORTED,
    GEMM,
    LIGHT,
    PRODUCTS,
    assert_is_product,
    named,
    noise,
    operand,
)

HEURISTIC = "cublasLtMatmulAlgoGetHeuristic"

pytestmark = [
    pytest.mark.usefixtures("fresh_plans", "without_own_routes"),
    pytest.mark.filterwarnings("error::gpuarray.FallbackWarning"),
]


@pytest.mark.parametrize(
    ("name", "status", "dtype", "precision"),
    [
        (GEMM, CUBLAS_STATUS_NOT_SUPPORTED, "float16", "auto"),
        (GEMM, CUBLAS_STATUS_ARCH_MISMATCH, "bfloat16", "auto"),
        (GEMM, CUBLAS_STATUS_NOT_SUPPORTED, "float32", "tf32"),
        (GEMM, CUBLAS_STATUS_NOT_SUPPORTED, "float32", "fp16"),
        (BATCHED, CUBLAS_STATUS_NOT_SUPPORTED, "float32", "bf16"),
        (HEURISTIC, CUBLAS_STATUS_NOT_SUPPORTED, "float32", "fp8"),
        (LIGHT, CUBLAS_STATUS_NOT_SUPPORTED, "float32", "fp8"),
        (LIGHT, CUBLAS_STATUS_NOT_SUPPORTED, "float8_e4m3fn", "auto"),
    ],
)
def test_a_declined_product_warns_once_and_gives_the_same_answer(name, status, dtype, precision):
    batch = (2,) if name == BATCHED else ()
    a, b = noise(*batch, 9, 40, dtype=dtype), noise(*batch, 40, 16, dtype=dtype)
    with emulator.failing(name, status), pytest.warns(ga.FallbackWarning, match=name) as caught:
        declined = ga.matmul(a, b, precision=precision)
    assert [warning.filename for warning in caught] == [__file__]

    with emulator.recording() as calls:
        ga.matmul(a, b, precision=precision)  # a second warning would be an error
    (gemm,) = named(calls, PRODUCTS)
    assert (gemm.a_type, gemm.compute) == ("float32", "float32")
    plan = ga.explain(a, b, precision=precision)
    assert plan.compute == "float32"
    assert name in plan.fallback

    # Another layout is another plan, which the refusal has not touched.
    wider = ga.empty((*batch, 9, 48), dtype)
    wider[..., :40] = a
    assert ga.explain(wider[..., :40], b, precision=precision).fallback is None
    accepted = ga.matmul(wider[..., :40], b, precision=precision)
    assert declined.dtype == accepted.dtype
    np.testing.assert_array_equal(declined.get(), accepted.get())


def test_zero_algorithms_warn_once_for_all_shapes():
    descriptors = emulator.live()["descriptors"]
    with emulator.no_algorithms(), pytest.warns(ga.FallbackWarning, match="no algorithm") as caught:
        for size in [5, 16, 33]:
            a = operand(size, size)
            assert_is_product(ga.matmul(a, a, precision="fp8"), a, a)
    assert len(caught) == 1
    assert emulator.live()["descriptors"] == descriptors


def test_a_refusal_part_way_through_a_loop_redoes_all_of_it():
    a, b = operand(2, 1, 5, 4, dtype="float16"), operand(1, 3, 4, 6, dtype="float16")
    declining = emulator.failing(BATCHED, CUBLAS_STATUS_NOT_SUPPORTED, nth=2)
    with declining, pytest.warns(ga.FallbackWarning):
        assert_is_product(a @ b, a, b)


def test_a_declined_product_in_place_still_reads_the_old_values():
    a, b = operand(8, 8, dtype="float16"), operand(8, 8, dtype="float16", seed=1)
    before = a.copy()
    with emulator.failing(GEMM, CUBLAS_STATUS_NOT_SUPPORTED), pytest.warns(ga.FallbackWarning):
        a @= b
    assert_is_product(a, before, b)


@pytest.mark.parametrize("dtype", ["float8_e5m2", "float8_e4m3fnuz"])
def test_fp8_pairs_that_the_library_lacks_are_never_offered_to_it(dtype):
    a = operand(16, 16, dtype=dtype)
    with emulator.recording() as calls, pytest.warns(ga.FallbackWarning, match=dtype):
        result = a @ a.T
    assert [call.name for call in named(calls, PRODUCTS | {HEURISTIC})] == [GEMM]
    assert_is_product(result, a, a.T)


@pytest.mark.parametrize(
    ("status", "text"), [(7, "INVALID_VALUE"), (13, "EXECUTION_FAILED"), (14, "INTERNAL_ERROR")]
)
@pytest.mark.parametrize(
    ("name", "precision"), [(GEMM, "fp16"), (HEURISTIC, "fp8"), (LIGHT, "fp8")]
)
def test_other_errors_are_raised_and_not_remembered(name, precision, status, text):
    a = operand(16, 16)
    with emulator.failing(name, status), pytest.raises(ga.DeviceError, match=f"{name}.*{text}"):
        ga.matmul(a, a, precision=precision)
    assert_is_product(ga.matmul(a, a, precision=precision), a, a)
    assert ga.explain(a, a, precision=precision).fallback is None


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_refusal_with_nothing_left_to_fall_back_on_is_raised(dtype, monkeypatch):
    monkeypatch.setenv("GPUARRAY_FALLBACK", "ignore")
    a = operand(8, 8, dtype=dtype)
    declining = emulator.failing(GEMM, CUBLAS_STATUS_NOT_SUPPORTED, times=None)
    with declining, pytest.raises(ga.DeviceError, match="NOT_SUPPORTED"):
        a @ a
    assert_is_product(a @ a, a, a)


def test_the_error_policy_raises_every_time_and_computes_nothing(monkeypatch):
    monkeypatch.setenv("GPUARRAY_FALLBACK", "error")
    a = operand(16, 16)
    with emulator.no_algorithms(), emulator.recording() as calls:
        for _ in range(2):
            with pytest.raises(ga.FallbackError, match="no algorithm"):
                ga.matmul(a, a, precision="fp8")
        assert "no algorithm" in ga.explain(a, a, precision="fp8").fallback
    assert named(calls, PRODUCTS) == []
    assert_is_product(ga.matmul(a, a, precision="bf16"), a, a)


def test_the_ignore_policy_is_silent(monkeypatch):
    monkeypatch.setenv("GPUARRAY_FALLBACK", "ignore")
    a = operand(16, 16)
    with emulator.no_algorithms(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert_is_product(ga.matmul(a, a, precision="fp8"), a, a)
    assert caught == []


def test_an_unknown_policy_lists_the_valid_ones(monkeypatch):
    monkeypatch.setenv("GPUARRAY_FALLBACK", "quiet")
    a = operand(16, 16)
    with emulator.no_algorithms(), pytest.raises(ValueError, match="warn, error, ignore"):
        ga.matmul(a, a, precision="fp8")
