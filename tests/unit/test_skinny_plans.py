"""Which products the skinny and outer routes take, and that each has a launch that fits."""

import itertools

import numpy as np
import pytest

from gpuarray._gemm.problem import Operand
from gpuarray._gemm.skinny.tiles import inner_spec, panel_of, rows_spec

from .described import HOPPER, amd, operand, planned

LONG = 10**7
DTYPES = ["bool", "int8", "int32", "uint64", "bfloat16", "float32", "float64", "complex128"]


def family(dtype, p, q, length=LONG):
    tall, small = operand(dtype, length, p), operand(dtype, p, q)
    return [
        (tall, small),
        (small.transposed, tall.transposed),
        (tall.transposed, operand(dtype, length, q)),
    ]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("sizes", [(2, 2), (3, 3), (7, 16), (13, 13), (40, 2)])
def test_it_takes_its_families(dtype, sizes):
    for a, b in family(dtype, *sizes):
        assert planned(HOPPER, a, b).route == "skinny"


def test_it_leaves_to_blas_what_that_does_as_well():
    for a, b in family("float64", 32, 32):
        assert planned(HOPPER, a, b).route == "gemm"
    stepped = operand("float64", LONG, 32, strides=(64, 2))
    assert planned(HOPPER, stepped, operand("float64", 32, 32)).route == "skinny"


def test_a_stack_with_one_small_matrix_is_one_tall_matrix():
    a, b = operand("float16", 10**5, 40, 40), operand("float16", 40, 40)
    assert planned(HOPPER, a, b).route == "skinny"


def test_outer_takes_a_wide_result_of_a_short_k():
    points = operand("float64", 10**4, 3)
    assert planned(HOPPER, points, points.transposed).route == "outer"


@pytest.mark.parametrize("precision", ["native", "tf32", "bf16"])
def test_other_precisions_pass_both_by(precision):
    for a, b in family("float32", 3, 3):
        assert {"skinny", "outer"} <= set(planned(HOPPER, a, b, precision=precision).refused)


def test_it_is_off_where_it_was_not_measured():
    for a, b in family("float32", 3, 3):
        assert "skinny" in planned(amd("gfx942", (6, 4)), a, b).refused


@pytest.mark.parametrize("dtype", [*map(np.dtype, ["i1", "f2", "f4", "f8", "c16"])], ids=str)
def test_all_that_it_accepts_has_a_tile(dtype):
    for p, q in itertools.product([1, 15, 32, 63, 128], repeat=2):
        if "shared memory" in planned(HOPPER, *family(dtype, p, q)[0]).refused.get("skinny", ""):
            continue
        for strides in [(p, 1), (1, LONG + 1), (p + 1, 1), (300, 2)]:
            tall = panel_of(Operand(dtype, (LONG, p), strides))
            other = panel_of(Operand.dense(dtype, (LONG, q)))
            for units in {False, dtype.itemsize <= 2}:
                fewest = 32 if units else 1
                assert rows_spec(tall, dtype, other, units).seats >= fewest
                assert inner_spec(tall, other, dtype, "", units).seats >= fewest


@pytest.mark.parametrize(("k", "route"), [(3, "outer"), (20, "gemm")])
def test_a_stack_of_few_rows_by_one_wide_matrix_is_one_large_product(k, route):
    a, b = operand("float32", 5000, 4, k), operand("float32", k, 1000)
    assert planned(HOPPER, a, b).route == route
