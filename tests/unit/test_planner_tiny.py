"""Which products the tiny route takes, and with which of its kernels."""

import pytest

from gpuarray._cpu.backend import describe_host
from unit.described import HOPPER, amd, nvidia, operand, planned


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", "float32", "complex128"])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((64,), (64,)),
        ((4096,), (4096,)),
        ((99, 99), (99,)),
        ((32, 32), (32, 32)),
        ((9, 5, 5), (5,)),
    ],
)
def test_one_kernel_serves_all_the_smallest_products(dtype, left, right):
    plan = planned(HOPPER, operand(dtype, *left), operand(dtype, *right))
    assert (plan.route, plan._variant, plan.fallback) == ("tiny", "sums", None)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_larger_squares_go_through_tiles(dtype):
    plan = planned(HOPPER, dtype)
    assert (plan.route, plan._variant) == ("tiny", "tiles")


@pytest.mark.parametrize(
    ("m", "k", "n"), [(512, 512, 512), (1, 10**6, 1), (32, 30000, 32), (4096, 1, 4096)]
)
def test_a_kernel_that_would_outlast_the_call_is_passed_over(m, k, n):
    assert "tiny" in planned(HOPPER, operand("float32", m, k), operand("float32", k, n)).refused


@pytest.mark.parametrize(
    ("dtype", "precision", "route"),
    [
        ("float32", "native", "gemm"),
        ("float32", "bf16", "rounded"),
        ("float8_e4m3fn", "auto", "fp8"),
        ("int32", "native", "tiny"),
    ],
)
def test_a_precision_that_asks_for_the_library_gets_it(dtype, precision, route):
    assert planned(HOPPER, operand(dtype, 16, 16), precision=precision).route == route


@pytest.mark.parametrize("other", [nvidia((8, 0)), amd("gfx942", (6, 4)), describe_host()])
def test_it_is_the_default_only_where_it_was_measured(other):
    assert planned(other, operand("float32", 16, 16)).route == "gemm"
