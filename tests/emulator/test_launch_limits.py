"""A kernel finishes its work when the grid is smaller than the work.

The few that cannot have a grid that follows the multiprocessors, or a route that refuses.
"""

import dataclasses

import numpy as np
import pytest

import emulator
import gpuarray as ga
from conformance.routes import answer_of, through
from gpuarray._core.transfer import upload
from gpuarray._devices import _backend
from gpuarray._gemm.mirror import mirror_for
from gpuarray._gemm.problem import Operand, pose
from gpuarray._runtime.context import Context


@pytest.fixture(scope="module")
def put(device):
    backend = _backend(device.kind).open_device(device.index)
    backend.capabilities = dataclasses.replace(backend.capabilities, max_blocks=2)
    context = Context(backend, device)
    yield lambda values: upload(values, context)
    context.pool.release()


def integers(*shape):
    return np.random.default_rng(0).integers(-3, 4, shape)


def test_map(put):
    values = integers(301, 203).astype("float32")
    np.testing.assert_array_equal((put(values) + 1).get(), values + 1)
    np.testing.assert_array_equal(put(values).T.copy().get(), values.T)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_reduce(put, axis):
    values = integers(700, 600).astype("float32")
    np.testing.assert_array_equal(put(values).sum(axis).get(), values.sum(axis))


@pytest.mark.parametrize(("dtype", "precision"), [("int32", "auto"), ("float32", "fp8")])
def test_products(put, dtype, precision):
    a, b = integers(3, 130, 150).astype(dtype), integers(3, 150, 144).astype(dtype)
    np.testing.assert_array_equal(ga.matmul(put(a), put(b), precision=precision).get(), a @ b)


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "expression",
    [
        "(a * a + a).sum(1)",
        "a.argmax(1)",
        "a.cumsum(0)",
        "a.cumsum(1)",
        "xp.sort(a)",
        "xp.sort(a, None)",
        "xp.searchsorted(xp.sort(a[0]), a)",
        "a[a[:, 0].astype(int)]",
        "xp.concatenate([a, a], 1)",
        "xp.pad(a, 2, 'edge')",
        "xp.convolve(a.ravel(), a[0, :5])",
        "xp.linalg.det(a.reshape(-1, 2, 2))",
    ],
)
def test_other_families(put, expression):
    values = integers(300, 100).astype("float32")
    with emulator.recording() as calls:
        found = eval(expression, {"xp": ga, "a": put(values)}).get()
    assert max(getattr(call, "blocks", 0) for call in calls) == 2
    np.testing.assert_allclose(found, eval(expression, {"xp": np, "a": values}), 1e-5, 1e-5)


@pytest.mark.lengthy
@pytest.mark.parametrize("format", ["fp8_e4m3", "int8", "nf4"])
def test_quantizing(put, format):
    values = np.sign(integers(300, 128)).astype("float32")
    np.testing.assert_allclose(ga.quantize(put(values), format).dequantize().get(), values, 1e-6)


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("route", "left", "right", "dtype"),
    [
        ("batched", (3000, 3, 3), (3000, 3, 3), "float32"),
        ("vector", (3000, 40), (40,), "float32"),
        ("skinny", (9000, 3), (3, 3), "float32"),
        ("bundle", (600, 128), (128, 12), "float64"),
        ("outer", (400, 3), (3, 300), "float32"),
        ("ragged", (133, 135), (135, 37), "float16"),
    ],
)
def test_routes(put, route, left, right, dtype):
    a, b = integers(*left).astype(dtype), integers(*right).astype(dtype)
    np.testing.assert_array_equal(through(route, put(a), put(b)).get(), a @ b)


@pytest.mark.lengthy
def test_mirroring_a_triangle(put):
    lower = np.tril(integers(100, 100)).astype("float32")
    a = put(lower)
    problem = pose(Operand.of(a), Operand.of(a.T), None, "auto")._replace(symmetry="symmetric")
    mirror_for(a._context, problem, 100)(a, a, a, None)
    np.testing.assert_array_equal(a.get(), lower + np.tril(lower, -1).T)


def test_a_route_whose_kernel_does_not_loop_refuses(put):
    a = integers(40, 40).astype("float32")
    assert isinstance(answer_of("tiny", put(a), put(a)), str)
    assert not isinstance(answer_of("tiny", ga.asarray(a), ga.asarray(a)), str)
