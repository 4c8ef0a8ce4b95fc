"""Which vendor call a product makes, and on what. BLAS is column-major, so its A is our b."""

import gc

import numpy as np
import pytest

import emulator
import gpuarray as ga

from .support import (
    BATCHED,
    GEMM,
    HOST_WAITS,
    LIGHT,
    PRODUCTS,
    WORK,
    address_of,
    assert_is_product,
    named,
    operand,
    steady_calls,
)

pytestmark = pytest.mark.usefixtures("without_own_routes")


def only_call(a, b, **options):
    """The one GEMM of a product that must launch nothing else and allocate only its result."""
    result, calls = steady_calls(lambda: ga.matmul(a, b, **options))
    (gemm,) = named(calls, WORK)
    assert [call.size for call in named(calls, {"cuMemAlloc_v2"})] == [result.nbytes]
    assert gemm.c == address_of(result)
    assert_is_product(result, a, b)
    return gemm


@pytest.mark.parametrize(
    ("dtype", "compute"),
    [
        ("float16", "float32"),
        ("bfloat16", "float32"),
        ("float32", "float32"),
        ("float64", "float64"),
        ("complex64", "complex64"),
        ("complex128", "complex128"),
    ],
)
def test_a_product_is_one_gemm_in_its_own_type(dtype, compute):
    a, b = operand(5, 7, dtype=dtype), operand(7, 3, dtype=dtype)
    gemm = only_call(a, b)
    assert (gemm.name, gemm.operations, gemm.m, gemm.n, gemm.k) == (GEMM, "NN", 3, 5, 7)
    assert (gemm.a, gemm.b) == (address_of(b), address_of(a))
    assert (gemm.lda, gemm.ldb, gemm.ldc) == (3, 7, 3)
    assert (gemm.a_type, gemm.b_type, gemm.c_type, gemm.compute) == (dtype, dtype, dtype, compute)
    assert gemm.workspace_size > 0
    assert not gemm.reduced_precision_sums


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_float32_out_of_16_bit_operands_needs_no_upcast(dtype):
    gemm = only_call(operand(5, 8, dtype=dtype), operand(8, 3, dtype=dtype), dtype=ga.float32)
    assert (gemm.a_type, gemm.b_type, gemm.c_type) == (dtype, dtype, "float32")


@pytest.mark.parametrize(
    ("left", "right", "operations", "lda", "ldb", "skip_a", "skip_b"),
    [
        ("x.T", "y", "NT", 10, 12, 0, 0),
        ("y.T", "x.T", "TT", 12, 10, 0, 0),
        ("x", "x.T", "TN", 12, 12, 0, 0),
        ("x[2:7, 1:9]", "y[3:11, 5:9]", "NN", 10, 12, 35, 25),
        ("x[::2]", "y[:, :3]", "NN", 10, 24, 0, 0),
        ("x[::3, 1:].T", "y[1::3]", "NT", 30, 36, 10, 1),
    ],
)
def test_views_pass_by_leading_dimension(left, right, operations, lda, ldb, skip_a, skip_b):
    arrays = {"x": operand(12, 12), "y": operand(12, 10)}
    gemm = only_call(eval(left, arrays), eval(right, arrays))
    assert (gemm.name, gemm.operations, gemm.lda, gemm.ldb) == (GEMM, operations, lda, ldb)
    assert gemm.a == address_of(arrays[right[0]]) + 4 * skip_a
    assert gemm.b == address_of(arrays[left[0]]) + 4 * skip_b


@pytest.mark.parametrize(
    ("left", "right"),
    [("x[3]", "x"), ("x", "x[:, 3]"), ("x[:, 2]", "x[:, 3]"), ("x[0, ::2]", "x[::2]")],
)
def test_vectors_with_any_positive_step_need_no_copy(left, right):
    arrays = {"x": operand(12, 12)}
    assert only_call(eval(left, arrays), eval(right, arrays)).name == GEMM


@pytest.mark.parametrize(
    ("left", "right", "batches", "stride_a", "stride_b", "ldb"),
    [
        ("x", "y", 6, 24, 20, 4),
        ("x[::2]", "y[1::2]", 3, 48, 40, 4),
        ("x[0]", "y", 6, 24, 0, 4),
        ("ga.broadcast_to(x[0], x.shape)", "y", 6, 24, 0, 4),
        ("x[:, :3]", "y[0]", 6, 0, 20, 4),
        ("x.transpose(1, 0, 2)", "y[:5]", 5, 24, 4, 20),
        ("x.reshape(2, 3, 5, 4)", "y.reshape(2, 3, 4, 6)", 6, 24, 20, 4),
    ],
)
def test_stacks_pass_by_batch_stride(left, right, batches, stride_a, stride_b, ldb):
    arrays = {"ga": ga, "x": operand(6, 5, 4), "y": operand(6, 4, 6)}
    gemm = only_call(eval(left, arrays), eval(right, arrays))
    assert (gemm.name, gemm.batches) == (BATCHED, batches)
    assert (gemm.stride_a, gemm.stride_b, gemm.ldb) == (stride_a, stride_b, ldb)


def test_a_stack_times_one_matrix_is_one_tall_gemm():
    gemm = only_call(operand(6, 5, 4), operand(4, 3))
    assert (gemm.name, gemm.m, gemm.n, gemm.k) == (GEMM, 3, 30, 4)


def test_batch_axes_that_do_not_merge_are_looped_over_without_a_copy():
    a, b = operand(2, 1, 5, 4), operand(1, 3, 4, 6)
    result, calls = steady_calls(lambda: a @ b)
    assert [(call.name, call.batches) for call in named(calls, WORK)] == [(BATCHED, 3)] * 2
    assert_is_product(result, a, b)


def test_more_batches_than_one_call_takes_are_split():
    a, b = operand(65540, 1, 2), operand(65540, 2, 1)
    result, calls = steady_calls(lambda: a @ b)
    assert [call.batches for call in named(calls, WORK)] == [65535, 5]
    assert_is_product(result, a, b)


@pytest.mark.parametrize("view", ["x[::-1]", "x[::2, ::2]", "ga.broadcast_to(x[0], x.shape)"])
def test_only_the_operand_that_blas_cannot_read_is_copied(view):
    a = eval(view, {"ga": ga, "x": operand(12, 12)})
    b = operand(a.shape[1], 3)
    result, calls = steady_calls(lambda: a @ b)
    copy, gemm = named(calls, WORK)
    assert (copy.name, gemm.name, gemm.a) == ("cuLaunchKernel", GEMM, address_of(b))
    assert_is_product(result, a, b)


def test_a_product_goes_straight_into_a_suitable_out():
    a, b, out = operand(5, 7), operand(7, 3), ga.empty((5, 3), ga.float32)
    _, calls = steady_calls(lambda: ga.matmul(a, b, out=out))
    (gemm,) = named(calls, WORK | {"cuMemAlloc_v2"})
    assert gemm.c == address_of(out)


@pytest.mark.parametrize(
    "function",
    [ga.dot, ga.inner, ga.ndarray.dot, lambda a, b: ga.tensordot(a, b, (0, 1))],
    ids=["dot", "inner", "method", "tensordot"],
)
def test_the_other_products_are_one_gemm_too(function):
    a, b = operand(6, 6), operand(6, 6, seed=1)
    _, calls = steady_calls(lambda: function(a, b))
    assert [call.name for call in named(calls, WORK)] == [GEMM]


@pytest.mark.parametrize("dtype", ["int8", "int64", "bool"])
def test_exact_types_never_reach_blas(dtype):
    a = operand(16, 16, dtype=dtype)
    result, calls = steady_calls(lambda: a @ a)
    (launch,) = named(calls, WORK)
    assert launch.name in ("cuLaunchKernel", "cuLaunchKernelEx")
    np.testing.assert_array_equal(result.get(), a.get() @ a.get())


@pytest.mark.parametrize(
    ("precision", "compute"), [("auto", "float32"), ("native", "float32"), ("tf32", "tf32")]
)
def test_tf32_is_used_only_when_asked_for_and_copies_nothing(precision, compute):
    assert only_call(operand(5, 7), operand(7, 3), precision=precision).compute == compute


@pytest.mark.pooled
@pytest.mark.parametrize(
    ("precision", "name", "dtype"),
    [("fp16", GEMM, "float16"), ("bf16", GEMM, "bfloat16"), ("fp8", LIGHT, "float8_e4m3fn")],
)
@pytest.mark.parametrize(("m", "k", "n"), [(32, 32, 32), (5, 7, 3)])
def test_reduced_modes_run_in_their_type_without_a_host_wait(precision, name, dtype, m, k, n):
    a, b = operand(m, k), operand(k, n)
    result, calls = steady_calls(lambda: ga.matmul(a, b, precision=precision))
    (gemm,) = named(calls, PRODUCTS)
    assert (gemm.name, gemm.a_type, gemm.b_type, gemm.c_type) == (name, dtype, dtype, "float32")
    assert not gemm.reduced_precision_sums
    assert named(calls, HOST_WAITS | {"cuMemcpyHtoDAsync_v2"}) == []
    assert_is_product(result, a, b)


@pytest.mark.pooled
@pytest.mark.parametrize("precision", ["fp16", "fp8"])
def test_scales_come_from_the_values_that_the_stream_will_see(precision):
    a, b = operand(16, 16), operand(16, 16, seed=1)
    a *= 2.0**30  # still queued when the product is
    assert_is_product(ga.matmul(a, b, precision=precision), a, b)


@pytest.mark.parametrize("result", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("left", ["float8_e4m3fn", "float8_e5m2"])
def test_fp8_arrays_in_the_librarys_layout_are_not_copied(left, result):
    a, b = operand(5, 32, dtype=left), operand(16, 32, dtype="float8_e4m3fn").T
    gemm = only_call(a, b, dtype=result)
    assert (gemm.name, gemm.operations, gemm.lda, gemm.ldb) == (LIGHT, "TN", 32, 32)
    assert (gemm.a_type, gemm.b_type, gemm.c_type) == ("float8_e4m3fn", left, result)


def test_fp8_of_any_shape_is_padded_and_batched_in_one_call():
    a, b = operand(3, 5, 20), operand(3, 20, 7)
    result, calls = steady_calls(lambda: ga.matmul(a, b, precision="fp8"))
    (gemm,) = named(calls, PRODUCTS)
    assert (gemm.name, gemm.m, gemm.n, gemm.k, gemm.batches) == (LIGHT, 16, 5, 32, 3)
    assert_is_product(result, a, b)


@pytest.mark.pooled
def test_a_repeated_product_makes_no_other_call():
    # The pool would poll for blocks that earlier tests left in use on other streams.
    gc.collect()
    ga.memory.release()
    a = operand(16, 16)
    _, calls = steady_calls(lambda: a @ a)
    assert [call.name for call in calls if call.name != "cuCtxGetCurrent"] == [GEMM]


def test_the_heuristic_is_asked_once_for_a_shape():
    a = operand(16, 16)
    _, calls = steady_calls(lambda: ga.matmul(a, a, precision="fp8"))
    assert named(calls, {"cublasLtMatmulAlgoGetHeuristic", "cublasLtCreate"}) == []


def test_explain_launches_nothing(fresh_plans):
    a = operand(16, 16)
    with emulator.recording() as calls:
        plan = ga.explain(a, a, precision="fp8")
    assert (plan.compute, plan.fallback) == ("float8_e4m3fn", None)
    assert named(calls, WORK | {"cuMemAlloc_v2"}) == []
