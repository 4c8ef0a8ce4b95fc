"""What follows from singular values: least squares, pseudo-inverses, ranks and conditioning."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.transfer import as_array, as_arrays
from gpuarray._routines import ufuncs
from gpuarray._routines.products import matmul
from gpuarray._runtime.dtypes import FLOAT64, INT32
from gpuarray.linalg import _routes
from gpuarray.linalg._factors import svd, svdvals
from gpuarray.linalg._norms import norm, sum_of_squares
from gpuarray.linalg._operands import (
    DOUBLE,
    REAL,
    adjoint,
    as_matrices,
    as_square,
    check_single,
    working_type,
)
from gpuarray.linalg._systems import try_inverse

_NOT_GIVEN: Any = np._NoValue
_EPSILON = float(np.finfo(FLOAT64).eps)


def lstsq(a: Any, b: Any, rcond: float | None = None) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """The shortest x that minimizes |b - a @ x|, the squared residuals, a's rank and its S.

    The work is done in double precision, as NumPy's is: the default cutoff is far below what
    single precision can tell from 0.
    """
    a, b = as_arrays(a, b)
    sides = b[:, None] if b.ndim == 1 else b
    check_single(a, sides)
    (m, n), k = a.shape, sides.shape[1]
    if len(sides) != m:
        raise LinAlgError(f"Incompatible dimensions: shapes {a.shape} and {b.shape}")
    dtype = working_type(a, b)
    cutoff = _EPSILON * max(m, n) if rcond is None else float(rcond)
    if not 0 < cutoff < 1:
        cutoff = _EPSILON / 2  # as LAPACK has it

    if m > n + k and k <= max(n, 16):
        # The R of both together poses the same problem in few rows, and Q is never formed.
        both = new_array(a._context, (n + k, m), DOUBLE[dtype]).T
        both[:, :n], both[:, n:] = a, sides
        r = new_array(a._context, (n + k, n + k), both.dtype)
        if r.size:
            _routes.qr(both[None], None, r[None], any_signs=True)
        a, sides = r[:, :n], r[:, n:]
        u, s, vh = svd(a[:n])
        inside = matmul(adjoint(u), sides[:n], precision="auto")
        outside = sides[n:]
    else:
        sides = sides.astype(DOUBLE[dtype], copy=False)
        u, s, vh = svd(a.astype(DOUBLE[dtype], copy=False), full_matrices=False)
        inside = matmul(adjoint(u), sides, precision="auto")
        outside = sides - matmul(u, inside, precision="auto") if m > n else sides[:0]

    kept = s > cutoff * s[:1]
    x = matmul(adjoint(vh), ufuncs.where(kept[:, None], inside / s[:, None], 0), precision="auto")
    rank = kept.sum(dtype=INT32)
    if m > n and int(rank) == n:
        residuals = sum_of_squares(outside, (0,), REAL[dtype])
    else:
        residuals = new_array(a._context, (0,), REAL[dtype])
    x = x[:, 0] if b.ndim == 1 else x
    return x.astype(dtype, copy=False), residuals, rank, s.astype(REAL[dtype], copy=False)


def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = _NOT_GIVEN) -> ndarray:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as 0.

    The work is done in double precision, for the reason that `lstsq` gives.
    """
    if rcond is not None and rtol is not _NOT_GIVEN:
        raise ValueError("give pinv either rcond or rtol, not both")
    a = as_matrices(a)
    m, n = a.shape[-2:]
    if rcond is None:
        rcond = 1e-15 if rtol is _NOT_GIVEN else rtol
    if rcond is None:
        rcond = max(m, n) * float(np.finfo(a.dtype).eps)
    if m == 0 or n == 0:
        return new_array(a._context, (*a.shape[:-2], n, m), a.dtype)
    dtype = working_type(a)
    u, s, vh = svd(a.astype(DOUBLE[dtype], copy=False), full_matrices=False, hermitian=hermitian)
    inverses = ufuncs.where(s > _per_matrix(rcond, s) * s[..., :1], 1 / s, 0)
    inverse = matmul(adjoint(vh) * inverses[..., None, :], adjoint(u), precision="auto")
    return inverse.astype(dtype, copy=False)


def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    """How many singular values exceed `tol`, or `rtol` times the largest."""
    if tol is not None and rtol is not None:
        raise ValueError("give matrix_rank either tol or rtol, not both")
    a = as_array(A)
    if a.ndim < 2:
        return int(a.any())
    s = svd(a, compute_uv=False, hermitian=hermitian)
    if tol is not None:
        return (s > _per_matrix(tol, s)).sum(-1)
    if rtol is None:
        rtol = max(a.shape[-2:]) * float(np.finfo(s.dtype).eps)
    return (s > _per_matrix(rtol, s) * s[..., :1]).sum(-1)


def _per_matrix(tolerance: Any, s: ndarray) -> Any:
    """A tolerance, as it broadcasts against singular values."""
    if isinstance(tolerance, int | float):
        return np.float64(tolerance)
    return as_arrays(tolerance, s)[0][..., None]


def cond(x: Any, p: Any = None) -> ndarray:
    """The condition number in the norm `p`. It is infinite for a singular matrix."""
    a = as_matrices(x)
    if 0 in a.shape[-2:]:
        raise LinAlgError("cond is not defined on empty arrays")
    a = a.astype(working_type(a), copy=False)
    if p is None or p in (2, -2):
        s = _values_or_nan(a)
        ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    else:
        inverse, _ = try_inverse(as_square(a))
        if p == "nuc":
            ratio = _values_or_nan(a).sum(-1) * _values_or_nan(inverse).sum(-1)
        else:
            ratio = norm(a, p, (-2, -1)) * norm(inverse, p, (-2, -1))
            if p in (-1, -np.inf):  # a smallest sum may miss the part that is not finite
                ratio = ufuncs.where(ufuncs.isfinite(inverse).all((-2, -1)), ratio, np.nan)
    singular = ufuncs.isnan(ratio) & ~ufuncs.isnan(a).any((-2, -1))
    result: ndarray = ufuncs.where(singular, np.inf, ratio)
    return result._as_result()


def _values_or_nan(a: ndarray) -> ndarray:
    finite = ufuncs.isfinite(a).all((-2, -1))[..., None]
    values: ndarray = ufuncs.where(finite, svdvals(ufuncs.where(finite[..., None], a, 0)), np.nan)
    return values
