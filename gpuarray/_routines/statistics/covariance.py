"""Covariance and correlation between variables."""

from typing import Any

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.transfer import as_arrays
from gpuarray._routines import products, ufuncs
from gpuarray._runtime.dtypes import FLOAT64, DType, supported
from gpuarray._runtime.fallback import warn_caller


def _checked_weights(given: Any, name: str, variables: ndarray) -> ndarray:
    weights = as_arrays(given, beside=variables)[0].astype(FLOAT64, copy=False)
    if name == "fweights" and (weights != ufuncs.rint(weights)).any():
        raise TypeError("fweights must be integer")
    if weights.shape != variables.shape[1:]:
        raise RuntimeError(f"{name} has shape {weights.shape}, for {variables.shape[1]} samples")
    if (weights < 0).any():
        raise ValueError(f"{name} cannot be negative")
    return weights


def _joined(first: ndarray, second: ndarray, dtype: DType) -> ndarray:
    if first.shape[1] != second.shape[1]:
        raise ValueError(f"m has {first.shape[1]} observations, but y has {second.shape[1]}")
    both = new_array(first._context, (len(first) + len(second), first.shape[1]), dtype)
    both[: len(first)], both[len(first) :] = first, second
    return both


def _centred(x: ndarray, means: ndarray) -> ndarray:
    return (x - means).astype(x.dtype, casting="same_kind", copy=False)


def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> ndarray:
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    ddof = int(not bias if ddof is None else ddof)
    given = as_arrays(m) if y is None else as_arrays(m, y)
    if any(x.ndim > 2 for x in given):
        raise ValueError("m and y may have at most 2 dimensions")
    dtype = (
        np.result_type(*[x.dtype for x in given], FLOAT64) if dtype is None else supported(dtype)
    )
    x, *more = (x if x.ndim == 2 else x.reshape(1, x.size) for x in given)
    x = x if rowvar or given[0].ndim == 1 else x.T
    if len(x) == 0:
        return new_array(x._context, (0, 0), FLOAT64)
    if more:
        x = _joined(x, more[0] if rowvar or len(more[0]) == 1 else more[0].T, dtype)
    else:
        x = x.astype(dtype, copy=False)

    weights = None if fweights is None else _checked_weights(fweights, "fweights", x)
    if aweights is not None:
        aweights = _checked_weights(aweights, "aweights", x)
        weights = aweights if weights is None else weights * aweights
    freedom: float
    if weights is None:
        freedom = x.shape[1] - ddof
        weighted = x = _centred(x, x.mean(axis=1, keepdims=True))
    else:
        total = float(weights.sum())
        if total == 0:
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        freedom = total - ddof * (
            1 if aweights is None else float((weights * aweights).sum()) / total
        )
        x = _centred(x, (x * weights).sum(axis=1, keepdims=True) / total)
        weighted = x * weights
    if freedom <= 0:
        warn_caller("Degrees of freedom <= 0 for slice", RuntimeWarning)
    result = products.dot(x, weighted.T.conj(), precision="auto")
    result *= np.float64(np.inf if freedom <= 0 else 1 / freedom)
    return result.squeeze()


def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> ndarray:
    c = cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    deviations = ufuncs.sqrt(c._view(c.shape[:1], (sum(c.strides),)).real)
    c /= deviations[:, None]
    c /= deviations
    # Rounding can leave a coefficient just outside its range.
    for part in (c.real, c.imag) if c.dtype.kind == "c" else (c,):
        part.clip(-1, 1, out=part)
    return c
