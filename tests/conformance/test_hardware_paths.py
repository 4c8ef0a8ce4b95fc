"""Where a gate is open, the library takes every shape: a fallback would hide a wrong argument."""

import itertools

import numpy as np
import pytest

import gpuarray as ga

BATCHES = [((), ()), ((3,), (3,)), ((3,), ()), ((), (3,)), ((2, 1), (1, 3))]
SIZES = [(1, 1, 1), (1, 64, 64), (64, 1, 64), (3, 5, 7), (16, 16, 16), (67, 131, 45), (1, 16, 5000)]


@pytest.mark.hardware
@pytest.mark.usefixtures("either_table")
@pytest.mark.parametrize("precision", ["auto", "tf32", "fp16", "bf16", "fp8"])
@pytest.mark.parametrize("dtype", [ga.float16, ga.bfloat16, ga.float32, ga.float64])
def test_no_shape_falls_back(precision, dtype, monkeypatch):
    square = ga.empty((256, 256), dtype)
    if reason := ga.explain(square, square, precision=precision).fallback:
        pytest.skip(reason)
    monkeypatch.setenv("GPUARRAY_FALLBACK", "error")
    rng = np.random.default_rng(0)
    for (batch_a, batch_b), (m, n, k) in itertools.product(BATCHES, SIZES):
        a, b = rng.integers(-3, 4, (*batch_a, m, k)), rng.integers(-2, 3, (*batch_b, k, n))
        product = ga.matmul(ga.asarray(a, dtype), ga.asarray(b, dtype), precision=precision)
        np.testing.assert_array_equal(product.get(), (a @ b).astype(dtype))
