"""Counting the occurrences of integers."""

import operator
from typing import Any

from gpuarray._core.array import ndarray
from gpuarray._core.bounds import known_range
from gpuarray._core.counting import Dimension, count, measure
from gpuarray._core.transfer import as_arrays
from gpuarray._kernels.indexing_specs import Binning
from gpuarray._routines.copying import check_cast
from gpuarray._runtime.dtypes import EXACT, FLOAT64, INT64, REAL_FLOATS


def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> ndarray:
    given = x
    (x,) = as_arrays(x, beside=weights)
    if x.size == 0 and not hasattr(given, "dtype"):
        x = x.astype(INT64)
    if x.ndim != 1:
        raise ValueError(f"bincount takes an array with one axis, not shape {x.shape}")
    if x.dtype not in EXACT:
        check_cast(x.dtype, INT64, "safe")
    if (bins := operator.index(minlength)) < 0:
        raise ValueError("'minlength' must not be negative")
    if x.size == 0:
        return count([Dimension(x, bins)], Binning.DIRECT, None)
    least, largest = known_range(x) or (-1, 0)
    if least < 0 or largest >= bins:
        least, largest = measure(x)
    if least < 0 or largest >= 2**63:
        raise ValueError("'list' argument must have no negative elements")
    if weights is not None:
        (weights,) = as_arrays(weights, beside=x)
        if weights.dtype not in REAL_FLOATS:
            weights = weights.astype(FLOAT64, casting="safe")
        if weights.shape != x.shape:
            raise ValueError("The weights and list don't have the same length.")
    return count([Dimension(x, max(bins, largest + 1))], Binning.DIRECT, weights)
