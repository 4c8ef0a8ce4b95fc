"""Limits on dimensions, batches and grids that can be reached with little memory."""

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal, check, check_error
from .data import BFLOAT16, counting, small_integers
from .products import assert_exact_product

MANY = 65_535 + 6


@pytest.mark.parametrize(
    "statement",
    [
        "xp.empty(2**62)",
        "xp.empty(2**64, 'int8')",
        "xp.zeros((2**32, 2**32), 'int8')",
        "xp.ones((2**31, 2**31), 'float32')",
        "xp.empty((2**40, 2**40, 0))",
        "xp.empty_like(a, shape=(2**40, 2**40))",
        "xp.arange(2**62)",
        "xp.eye(2**32)",
        "xp.indices((2**31, 2**31))",
        "xp.linspace(0, 1, 2**62)",
        "xp.concatenate([xp.broadcast_to(a, 2**59)] * 4)",
        "xp.fft.fft(a, 2**62)",
        "xp.random.default_rng(0).random((2**32, 2**32))",
        "xp.broadcast_to(a, (2**40, 2**40))",
        "a[:0].reshape(2**32, 2**32)",
        "a.reshape(2**64 - 1, 2**64 - 1)",
        "xp.broadcast_to(a, (2**31, 1)) + xp.broadcast_to(a, (2**31,))",
        "xp.empty((2**31, 0)) @ xp.empty((0, 2**31))",
    ],
)
def test_a_byte_size_that_overflows_is_refused(statement):
    check_error(statement, a=np.ones(1))


def test_a_view_may_be_larger_than_memory():
    a = ga.broadcast_to(ga.asarray(counting(4)), (2**40, 4))
    assert (a.size, a.nbytes, len(a)) == (2**42, 2**44, 2**40)
    assert_equal(a[2**39 + 1], counting(4))
    assert a[:: 2**8].shape == (2**32, 4)


@pytest.mark.parametrize(
    "expression",
    [
        "a + a",
        "a.T.copy()",
        "a[..., ::-1].astype('float64')",
        "a.sum(axis=0)",
        "a.max(axis=(0, 63), keepdims=True)",
        "a.squeeze()",
        "a[(0,) * 64]",
        "a @ a.mT",
        "xp.vecdot(a, a[0])",
        "xp.vecdot(a, a, axis=0, keepdims=True)",
        "xp.matvec(a[0, 0], a)",
        "xp.vecmat(a, a[1].mT)",
        "xp.zeros((1,) * 64)",
        "xp.expand_dims(a[0], 0)",
    ],
)
def test_64_dimensions_work(expression):
    check(expression, a=counting(2, *[1] * 61, 3, 4))


def test_many_axes_that_cannot_be_merged():
    a = counting(*[2] * 14)
    check("a.T + a", a=a)
    check("a.sum(axis=tuple(range(0, 14, 2)))", a=a % 5)
    check("a.T @ a", a=a % 5)


@pytest.mark.parametrize(
    "statement",
    [
        "xp.zeros((1,) * 65)",
        "a.reshape((1,) * 65)",
        "a[None]",
        "xp.expand_dims(a, 0)",
        "xp.broadcast_to(a, (1,) * 65)",
        "xp.tensordot(a, a, 1)",
        "xp.dot(a, a)",
    ],
)
def test_65_dimensions_are_refused(statement):
    check_error(statement, a=np.ones((1,) * 64))


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex64", "int32", BFLOAT16], ids=str)
def test_more_than_65535_batches(dtype, rng):
    a, b = small_integers(rng, (MANY, 2, 3), dtype), small_integers(rng, (MANY, 3, 2), dtype)
    assert_exact_product(ga.asarray(a) @ ga.asarray(b), a, b)


@pytest.mark.parametrize(
    "mode", ["tf32", "bf16", "fp16", pytest.param("fp8", marks=pytest.mark.hardware)]
)
def test_more_than_65535_batches_in_a_reduced_precision(mode, rng):
    a, b = small_integers(rng, (2, MANY, 2, 2), "float32")
    assert_exact_product(ga.matmul(ga.asarray(a), ga.asarray(b), precision=mode), a, b)


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_more_than_65535_broadcast_batches_and_vectors(dtype, rng):
    a = small_integers(rng, (MANY, 2, 2), dtype)
    check("a[0] @ a", a=a)
    check("a[:257, None] @ a[:256]", a=a)
    check("xp.vecdot(a[:, 0], a[:, 1])", a=a)
    check("xp.matvec(a, a[:, 1])", a=a)


@pytest.mark.hardware
@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_more_than_65535_tiles_along_either_side(dtype, rng):
    tall, small = small_integers(rng, (MANY * 128, 2), dtype), small_integers(rng, (2, 2), dtype)
    check("tall @ small", tall=tall, small=small)
    check("small @ tall.T", tall=tall, small=small)
    check("tall.T.copy()", tall=tall)
    check("tall.sum(axis=1)", tall=tall)
