"""Which products the planner gives to the vector route."""

import pytest

from gpuarray._gemm.plan import plan
from gpuarray._gemm.problem import pose
from gpuarray._gemm.terms import Request

from .described import HOPPER, nvidia, operand, planned

FAMILY = [
    ((10**7,), (10**7,)),
    ((8191, 8193), (8193,)),
    ((8191,), (8191, 8193)),
    ((100, 10**6), (10**6,)),
    ((1000, 256, 256), (1000, 256, 1)),
    ((10**5, 1, 1000), (10**5, 1000, 1)),
]


@pytest.mark.parametrize("shapes", FAMILY)
@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "complex128"])
def test_it_takes_its_family_with_little_scratch(dtype, shapes):
    a, b = (operand(dtype, *shape) for shape in shapes)
    chosen = planned(HOPPER, a, b)
    assert chosen.route == "vector"
    assert chosen._choice.scratch < 16 << 20


@pytest.mark.parametrize("shapes", FAMILY)
def test_the_plain_call_is_kept_when_asked_for_and_where_nothing_was_measured(shapes):
    a, b = (operand("float32", *shape) for shape in shapes)
    assert planned(HOPPER, a, b, precision="native").route == "gemm"
    assert planned(nvidia((8, 0)), a, b).route == "gemm"


def test_it_conjugates_without_a_copy():
    vector = operand("complex64", 10**7)
    problem = pose(vector, vector)._replace(request=Request(conjugates=True))
    assert plan(problem, HOPPER).route == "vector"
    assert plan(problem, nvidia((8, 0))).route == "conjugated"


def test_one_matrix_times_a_stack_of_vectors_is_a_product_of_matrices():
    plan = planned(HOPPER, operand("float64", 4096, 4096), operand("float64", 500, 4096, 1))
    assert plan.route == "gemm"
