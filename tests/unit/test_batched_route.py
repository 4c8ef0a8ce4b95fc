"""Which stacks the batched route takes, and that each has a launch that fits."""

import numpy as np
import pytest

from gpuarray._gemm.batched.groups import plan_launch

from .described import HOPPER, amd, operand, planned, posed

MANY = 10**6


def stacks(dtype, m, k, n):
    return operand(dtype, MANY, m, k), operand(dtype, MANY, k, n)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "bfloat16", "float32", "complex128"])
@pytest.mark.parametrize("sizes", [(1, 1, 1), (3, 3, 3), (16, 16, 16), (1, 30, 1), (200, 3, 3)])
def test_it_takes_its_family(dtype, sizes):
    assert planned(HOPPER, *stacks(dtype, *sizes)).route == "batched"


def test_it_leaves_alone_what_others_do_as_well():
    assert planned(HOPPER, *stacks("float64", 32, 32, 32)).route == "gemm"
    assert planned(HOPPER, *stacks("float32", 1, 200, 1)).route == "vector"
    a, b = stacks("float16", 32, 32, 32)
    assert planned(HOPPER, a, b).route == "batched"
    assert planned(HOPPER, a, operand("float16", 32, 32)).route != "batched"
    assert planned(HOPPER, operand("float16", 32, 32), b).route == "batched"


@pytest.mark.parametrize("precision", ["native", "tf32", "bf16"])
def test_other_precisions_pass_it_by(precision):
    assert "batched" in planned(HOPPER, *stacks("float32", 4, 4, 4), precision=precision).refused


def test_it_is_off_where_it_was_not_measured():
    assert "batched" in planned(amd("gfx942", (6, 4)), *stacks("float32", 4, 4, 4)).refused


def test_the_kernel_does_not_depend_on_the_length_of_the_stack():
    problems = [posed(HOPPER, operand("float32", count, 5, 5))[0] for count in (2, 1001, 2**33)]
    assert len({plan_launch(problem).spec for problem in problems}) == 1


@pytest.mark.parametrize("sizes", [(9, 256, 1), (5, 232, 6), (29, 29, 29), (37, 7, 52)])
def test_the_largest_matrices_fit_in_shared_memory(sizes):
    problem, _ = posed(HOPPER, *stacks("complex128", *sizes))
    rooms = [staging.room for staging in plan_launch(problem).spec.stagings]
    assert sum(rooms) * np.dtype("complex128").itemsize < 48 << 10
