"""Products, norms and transforms of operands that have not been computed yet."""

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._core import fusion
from gpuarray._routines import products

from .compare import check_error

pytestmark = pytest.mark.composed


@pytest.fixture(autouse=True)
def _everything_is_worth_fusing(monkeypatch):
    monkeypatch.delenv("GPUARRAY_FUSE", raising=False)
    monkeypatch.setattr(products, "_WORTH_FUSING", 1)
    former = fusion.insist(True)
    yield
    fusion.insist(former)


def check(expression, rng, dtype):
    """The operands are small integers, so that the order of a sum does not matter."""
    shapes = {"t": (4, 5, 3), "m": (4, 5), "s": (5, 5), "v": (5,)}
    host = {name: rng.integers(-4, 5, shape).astype(dtype) for name, shape in shapes.items()}
    if np.dtype(dtype).kind == "c":
        host = {name: x + 1j * np.flip(x) for name, x in host.items()}
    expected = eval(expression, {"xp": np, **host})
    found = eval(expression, {"xp": ga, **{name: ga.array(x) for name, x in host.items()}})
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(found.get(), expected, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["int32", "float32", "complex128"])
@pytest.mark.parametrize(
    "expression",
    [
        "xp.einsum('ijk,ij,j->ik', t - 1, m * 2, v)",
        "xp.einsum('ijk,ji->kj', t - 1, m.T)",
        "xp.einsum('jj,ij', s, m + v)",
        "xp.einsum('ij,ij', m + 1, m[:1] - 1)",
        "xp.einsum('ij,ji->i', s + 1, s - 1)",
        "xp.einsum('...k,...->k...', t + 1, m)",
        "xp.einsum('ijk->j', t * t)",
        "xp.einsum('ij,ij->j', m[:1] + 1, m)",
        "xp.einsum('ii,i', s + 1, v)",
        "xp.einsum('ij,,j->i', m + 1, v[0], v.astype('f8'))",
        "xp.vdot(t + 1, t)",
        "xp.vdot(m.T * 2, m + 1)",
        "xp.dot(v + 1, v - 1)",
        "xp.inner(v, v * 3)",
        "xp.vecdot(t, t + 1, axis=1)",
        "xp.vecdot(t - 1, t, keepdims=True)",
        "xp.linalg.norm(t - 1)",
        "xp.linalg.norm(t - 1, axis=1)",
    ],
)
def test_values(expression, dtype, rng):
    check(expression, rng, dtype)


def test_errors_are_unchanged():
    for statement in ("xp.vecdot(m + 1, m, axis=2)", "xp.einsum('ij,i', m + 1, m[0])"):
        check_error(f"m = xp.ones((2, 3)); {statement}")


@pytest.mark.parametrize("name", ["ifft2", "irfft2"])
def test_a_scaled_transform_computes_its_operand_as_it_copies(name, rng, own_kernels):
    host = rng.standard_normal((16, 9)) + 1j * rng.standard_normal((16, 9))
    operand = ga.asarray(host) * 2j
    found = getattr(ga.fft, name)(operand).get()
    assert operand._is_pending
    np.testing.assert_allclose(found, getattr(np.fft, name)(host * 2j), atol=1e-14)
