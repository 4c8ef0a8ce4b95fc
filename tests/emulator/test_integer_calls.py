"""What the limbs route asks of BLAS, and what happens when it cannot have it."""

import warnings

import numpy as np
import pytest

import emulator
import gpuarray as ga
from gpuarray._core.product import forget_plans
from gpuarray._gemm import table
from gpuarray._gemm.integers import costs as integer_costs

from .support import (
    CUBLAS_STATUS_NOT_SUPPORTED,
    GEMM,
    PRODUCTS,
    assert_is_product,
    named,
    operand,
    steady_calls,
)


@pytest.fixture
def operands(monkeypatch):
    """Small ones, which the planner is made to give to BLAS."""
    monkeypatch.setattr(integer_costs, "blas_time", lambda *_: 0)
    routes = list(table.ROUTES.items())
    monkeypatch.setattr(table, "ROUTES", dict(routes[list(table.ROUTES).index("limbs") :]))
    forget_plans()
    yield operand(20, 127, dtype=np.int64), operand(127, 24, dtype=np.int64)
    forget_plans()


def test_each_weight_is_one_product_in_the_layout_for_matrix_units(operands):
    a, b = operands
    result, calls = steady_calls(lambda: a @ b)
    assert_is_product(result, a, b)
    asked = [(call.operations, call.a_type, call.m, call.k) for call in named(calls, PRODUCTS)]
    assert asked == [("TN", "int8", 32, 128 * pairs) for pairs in range(1, 9)]


def test_a_declining_library_means_tiles_and_no_warning(operands):
    a, b = operands
    assert ga.explain(a, b).route == "limbs"
    declining = emulator.failing(GEMM, CUBLAS_STATUS_NOT_SUPPORTED, nth=3)
    with declining, warnings.catch_warnings(action="error"):
        assert_is_product(a @ b, a, b)
    assert ga.explain(a, b).route == "tiled"
