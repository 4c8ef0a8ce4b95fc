"""The quicker methods for tall, triangular and positive definite matrices."""

from unittest import mock

import numpy as np
import pytest

import gpuarray as ga
from gpuarray.linalg import _structure, _tall
from gpuarray.linalg._structure import Form

from . import factored
from .factored import TYPES, definite, normal, with_values

composed, hardware = pytest.mark.composed, pytest.mark.hardware


@pytest.fixture
def successes():
    """Every matrix is offered to the method for tall ones. This lists what came of it."""
    found, qr = [], _tall.qr

    def noting(*arguments):
        found.append(qr(*arguments))
        return found[-1]

    def serves(a, k):
        return k <= a.shape[2] < a.shape[1] and a.shape[2] * a.itemsize <= 1024

    with mock.patch.object(_tall, "serves", serves), mock.patch.object(_tall, "qr", noting):
        yield found


def graded(m, n, dtype, depth):
    """Its condition is epsilon to the power -depth."""
    return with_values(m, n, np.logspace(0, depth * np.log10(np.finfo(dtype).eps), n), dtype)


def test_a_tall_qr_has_lapacks_signs(successes):
    factored.check_qr(graded(70, 18, "float64", 0.3))
    assert successes == [True]


@composed
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(300, 1), (1001, 30), (2, 700, 33), (2500, 64), (600, 128)])
def test_tall_matrices_of_any_condition(shape, dtype, successes):
    *_, m, n = shape
    n = min(n, 1024 // np.dtype(dtype).itemsize)
    factored.check_qr(normal((*shape[:-1], n), dtype))
    factored.check_qr(np.asfortranarray(graded(m, n, dtype, 0.3)))
    factored.check_qr(graded(m, n, dtype, 0.7), signs=False)
    factored.check_qr((normal((m, n)) * np.logspace(-9, 9, n)).astype(dtype), signs=False)
    assert successes == [True] * 4
    factored.check_qr(graded(m, n, dtype, 2), signs=False)
    factored.check_svd(graded(m, n, dtype, 0.9).T)


@composed
@pytest.mark.parametrize("dtype", TYPES)
def test_awkward_tall_matrices(dtype, successes):
    for a in factored.awkward(400, 20, dtype):
        factored.check_qr(a, signs=False)
        factored.check_svd(a)
    assert {*successes} == {True, False}


@composed
def test_signs_that_hang_on_a_zero_are_left_to_householder(successes):
    a = normal((300, 6))
    for matrix in (np.triu(a), a * (np.arange(300) > 8)[:, None]):
        factored.check_qr(matrix)
    a[7, 2] = np.nan
    assert np.isnan(ga.linalg.qr(a, "r").get()[2, 2])
    assert successes == [False] * 3


@composed
def test_least_squares_that_fit_exactly(successes):
    a, x = graded(900, 10, "float64", 0.2), normal(10)
    found, residual, rank, _ = ga.linalg.lstsq(a, a @ x)
    np.testing.assert_allclose(found.get(), x, atol=1e-11)
    assert (int(rank), successes) == (10, [True])
    assert float(residual[0]) < 1e-28


def changed(a, place, value):
    a = a.copy()
    a[place] = value
    return a


@pytest.mark.parametrize("dtype", ["float32", pytest.param("complex128", marks=composed)])
def test_forms_are_told_apart_by_a_single_entry(dtype):
    a = definite((37, 37), dtype)
    cases = [
        (a, Form.MAYBE_DEFINITE),
        (np.triu(a), Form.UPPER),
        (np.tril(a), Form.LOWER),
        (np.asfortranarray(np.tril(a)), Form.LOWER),
        (changed(np.triu(a), (36, 35), 1e-40), Form.GENERAL),
        (changed(np.tril(a), (2, 36), 1), Form.GENERAL),
        (changed(np.tril(a), (33, 33), 0), Form.GENERAL),
        (changed(np.tril(a), (34, 1), np.inf), Form.GENERAL),
        (changed(a, (35, 3), a[35, 3] * 1.000001), Form.GENERAL),
        (changed(a, (36, 36), -1), Form.GENERAL),
        (changed(a, ([3, 35], [35, 3]), 9), Form.GENERAL),
        (np.stack([np.triu(a), np.tril(a)]), Form.GENERAL),
    ]
    for matrix, form in cases:
        stack = ga.asarray(matrix if matrix.ndim == 3 else matrix[None])
        assert _structure.form_of(_structure.find_flaws(stack).get()) is form


@pytest.mark.parametrize("transposed", [False, True])
def test_one_triangle_is_kept_in_place(transposed):
    a = normal((2, 37, 37), "float32")
    stack = ga.array(a)
    _structure.keep_upper(stack, transposed)
    np.testing.assert_array_equal(stack.get(), np.triu(a).mT if transposed else np.triu(a))


@hardware
@pytest.mark.parametrize("dtype", TYPES)
def test_large_triangular_and_definite_systems(dtype):
    a = definite((300, 300), dtype)
    factor = np.linalg.cholesky(a)
    indefinite = a - np.eye(300, dtype=dtype) * 1.5
    for matrix in (a, factor, factor.T, indefinite):
        factored.check_solve(matrix)
        factored.check_det(matrix)
        for columns in (1, 7, 400):
            factored.check_solve(matrix, normal((300, columns), dtype))
    path = (2 * np.eye(300) - np.eye(300, k=1) - np.eye(300, k=-1)).astype(dtype)
    for singular in (changed(2 * path, ([0, -1], [0, -1]), 2), changed(factor.T, (9, 9), 0)):
        with pytest.raises(ga.linalg.LinAlgError):
            ga.linalg.inv(singular)
