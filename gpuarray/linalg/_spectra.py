"""The library's iterations for eigenvalues and singular values, and the care that they need."""

from collections.abc import Callable

import numpy as np

from gpuarray._core.array import ndarray
from gpuarray._core.elementwise import copy_into
from gpuarray._core.launch import address_to_write
from gpuarray._core.transfer import upload
from gpuarray._kernels.linalg_specs import Outcome
from gpuarray._routines import indexing, products, sorting, ufuncs
from gpuarray._runtime.dtypes import FLOAT32, FLOAT64
from gpuarray.linalg._library import (
    MOST_VALUES,
    Calls,
    by_columns,
    calling,
    copy_by_columns,
    copy_triangle,
    largest_parts,
)
from gpuarray.linalg._operands import adjoint, diagonals

# Entries within so many powers of two of 1 have normal squares, with room for sums and for noise.
_REACH = {FLOAT32: 40, FLOAT64: 400}
_PROBES = 4


def _in_range(
    work: ndarray, values: ndarray, solve: Callable[[], Outcome], top: int = 0
) -> Outcome:
    """Iterate only on finite matrices, scaled up to 2 ** `top`, and unscale their `values`."""
    largest = largest_parts(work).get()
    if not np.isfinite(largest).all():
        return Outcome.NOT_FINITE
    parts, found = work.mT.view(largest.dtype), values.view(largest.dtype)
    exponents = upload(top - np.frexp(largest)[1][:, None], work._context)
    ufuncs.ldexp(parts, exponents[:, None], out=parts)
    outcome = solve()
    ufuncs.ldexp(found, -exponents, out=found)
    return outcome


def eigh(a: ndarray, values: ndarray, vectors: ndarray | None) -> Outcome:
    work = by_columns(a)

    def fill() -> None:
        copy_triangle(work, a, lower=True)
        if a.dtype.kind == "c":
            diagonals(work).imag = 0

    outcome = eigh_in_place(work, fill, values, vectors is not None)
    if vectors is not None:
        copy_into(vectors, work)
    return outcome


def eigh_in_place(
    work: ndarray, fill: Callable[[], None], values: ndarray, vectors: bool
) -> Outcome:
    """`fill` writes the matrices into `work`, which lies by columns and gets the eigenvectors.

    The library goes wrong, often silently, at a column whose squares are subnormal. Scaling up and
    dropping tiny entries keeps those out of the matrix, but in one of low rank or steeply graded
    they can still arise. Then it is solved again with a shift, whose rounding noise drowns them.
    """
    top, parts = _REACH[values.dtype], work.mT.view(values.dtype)

    def plain() -> Outcome:
        ufuncs.multiply(parts, abs(parts) >= 2.0**-top, out=parts)
        return _tridiagonal_eigh(work, values, vectors)

    def shifted() -> Outcome:
        shift, epsilon = 2.0 ** (top - 1), float(np.finfo(values.dtype).eps)
        ufuncs.multiply(parts, abs(parts) >= shift * epsilon / (4 * work.shape[1]), out=parts)
        diagonals(work)[...] += shift
        outcome = _tridiagonal_eigh(work, values, vectors)
        values[...] -= shift
        return outcome

    fill()
    outcome = _in_range(work, values, plain, top)
    if outcome is Outcome.FAILED or (not outcome and vectors and not _is_unitary(work)):
        fill()
        outcome = _in_range(work, values, shifted, top)
    return outcome


def _is_unitary(v: ndarray) -> bool:
    """As a few vectors find each matrix, to many times the usual error."""
    n = v.shape[1]
    on_host = np.sin(np.arange(n * _PROBES) ** 2.0).reshape(n, _PROBES).astype(v.dtype)
    probes = upload(on_host, v._context)
    images = products.matmul(v, probes, precision="auto")
    error = abs(products.matmul(adjoint(images), v, precision="auto").get() - on_host.T)
    return bool(error.max() <= (100 + 8 * n**0.5) * np.finfo(v.dtype).eps)


def _tridiagonal_eigh(work: ndarray, values: ndarray, vectors: bool) -> Outcome:
    count, n, _ = work.shape
    with calling(work) as calls:
        if count > 1 and "syev_batched" in work._context.backend.solver().extras:
            _eigh_together(calls, work, values, vectors)
        else:
            for matrix, own, info in calls.each(work, values):
                calls.session.syevd(work.dtype, vectors, n, matrix, own, info, calls.room)
    found = values.get()
    if calls.outcome() or np.isnan(found).any():
        return Outcome.FAILED
    if (found[:, :-1] > found[:, 1:]).any():
        # The library can leave a cluster out of order.
        order = sorting.argsort(values)
        copy_into(values, indexing.take_along_axis(values, order, 1))
        if vectors:
            copy_into(work, indexing.take_along_axis(work, order[:, None], 2))
    return Outcome.DONE


def _eigh_together(calls: Calls, work: ndarray, values: ndarray, vectors: bool) -> None:
    count, n, _ = work.shape
    most = max(MOST_VALUES // 16 // n**2, 1)
    for first in range(0, count, most):
        matrices, found, info = (address_to_write(x[first:]) for x in (work, values, calls.info))
        taken = min(most, count - first)
        calls.session.syev_batched(work.dtype, vectors, n, taken, matrices, found, info, calls.room)
        calls.held.clear()


def svd(a: ndarray, values: ndarray, u: ndarray | None, vh: ndarray | None) -> Outcome:
    """Of square matrices."""
    n = a.shape[1]
    work = copy_by_columns(a)

    def solve() -> Outcome:
        left, right = (None, None) if u is None else (by_columns(a), by_columns(a))
        with calling(a) as calls:
            for matrix, found, us, vs, info in calls.each(work, values, left, right):
                calls.session.gesvd(a.dtype, n, matrix, found, us, vs, info, calls.room)
            for result, computed in ((u, left), (vh, right)):
                if result is not None and computed is not None:
                    copy_into(result, computed)
            return calls.outcome()

    return _in_range(work, values, solve)


def eig(a: ndarray, values: ndarray, vectors: ndarray | None) -> Outcome:
    work, found = copy_by_columns(a), None if vectors is None else by_columns(a)

    def solve() -> Outcome:
        with calling(a) as calls:
            for matrix, roots, columns, info in calls.each(work, values, found):
                calls.session.geev(a.dtype, a.shape[1], matrix, roots, columns, info, calls.room)
            if vectors is not None and found is not None:
                copy_into(vectors, found)
                if a.dtype.kind != "c":
                    _unpack_pairs(vectors, found, values.imag[:, None])
            return calls.outcome()

    return _in_range(work, values, solve)


def _unpack_pairs(vectors: ndarray, packed: ndarray, imaginary: ndarray) -> None:
    """A conjugate pair of eigenvectors comes as two real columns, with the first one's parts."""
    first, left, right = imaginary[..., :-1] > 0, packed[..., :-1], packed[..., 1:]
    real, imag = vectors.real, vectors.imag
    real[..., 1:] = ufuncs.where(first, left, right)
    imag[..., :-1] = ufuncs.where(first, right, 0)
    imag[..., 1:] -= ufuncs.where(first, right, 0)
