"""Picking from and reordering a population."""

import operator
from collections.abc import MutableSequence
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.bounds import note_range
from gpuarray._core.views import as_shape
from gpuarray._kernels.random_specs import Sampler
from gpuarray._routines import indexing, reductions, sorting, ufuncs
from gpuarray._routines.copying import copyto
from gpuarray._routines.shapes import moveaxis
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import FLOAT32, FLOAT64, INT64, NAMES, NARROW_FLOATS
from gpuarray.random._draws import fill_integers, permutations, sample
from gpuarray.random._parameters import context_for, on_device, real, refuse, returned
from gpuarray.random._philox import Philox
from gpuarray.random._single import single_integer


def as_population(values: Any) -> Any:
    """An array of either kind. What no device can hold, such as strings, stays on the host."""
    return values if type(values) is ndarray else np.asarray(values)


def _gathered(population: Any, indices: ndarray, axis: int) -> Any:
    if population.dtype.newbyteorder("=") not in NAMES:
        return population.take(indices.get(), axis)
    return indexing.take(on_device(population, indices._context), indices, axis)


def choice(bits: Philox, a: Any, size: Any, replace: bool, p: Any, axis: int) -> Any:
    population = as_population(a)
    shape = () if size is None else as_shape(size)
    if population.ndim:
        axis = normalize_axis_index(axis, population.ndim)
        length = population.shape[axis]
    else:
        try:
            length = operator.index(population.item())
        except TypeError:
            raise ValueError(f"a must be a sequence or an integer, not {type(a)}") from None
    if length <= 0 and 0 not in shape:
        raise ValueError("a must be positive or not empty, unless no samples are taken")
    refuse(length >= 2**63, "a is too large for an int64")
    refuse(min(shape, default=0) < 0, "negative dimensions are not allowed")
    if not replace and prod(shape) > max(length, 0):
        raise ValueError("Cannot take a larger sample than population when replace is False")

    if size is None and replace and p is None and population.ndim == 0:
        return single_integer(bits, length)
    context = context_for(population, p)
    if p is not None:
        chances = _checked_chances(p, length)
        draw = _weighted if replace else _weighted_distinct
        indices = draw(bits, context, chances, shape)
    elif replace:
        indices = fill_integers(bits, new_array(context, shape, INT64), 0, max(length, 1))
    else:
        indices = permutations(bits, context, (prod(shape),), length).reshape(shape)

    if population.ndim == 0:
        return returned(indices, size)
    return _gathered(population, indices, axis)


def _checked_chances(p: Any, length: int) -> Any:
    dtype = getattr(p, "dtype", FLOAT64)
    epsilon = 2.0**-10 if dtype in NARROW_FLOATS else 2.0**-23 if dtype == FLOAT32 else 2.0**-52
    chances = real(p)
    if getattr(chances, "ndim", 0) != 1:
        raise ValueError("p must be 1-dimensional")
    if len(chances) != length:
        raise ValueError("a and p must have same size")
    error, negative = abs(chances.sum() - 1), (chances < 0).any()
    if negative | ~(error <= epsilon**0.5):
        refuse(error != error, "Probabilities contain NaN")
        refuse(negative, "Probabilities are not non-negative")
        raise ValueError("Probabilities do not sum to 1")
    return chances


def _weighted(bits: Philox, context: Context, chances: Any, shape: tuple[int, ...]) -> Any:
    # Sums of integers are the same in any order: on every device, and across a chance of 0.
    weights = (chances * 2.0**60).astype(INT64)
    if type(weights) is ndarray:
        ends = reductions.cumsum(weights)
    else:
        ends = on_device(weights.cumsum(), context)
    points = sample(bits, new_array(context, shape, INT64), Sampler.INTEGERS, [0, ends[-1, ...], 0])
    return note_range(sorting.searchsorted(ends, points, side="right"), 0, len(chances) - 1)


def _weighted_distinct(bits: Philox, context: Context, chances: Any, shape: tuple[int, ...]) -> Any:
    """The largest sums of a log chance and a Gumbel variate are a sample drawn one by one."""
    refuse((chances > 0).sum() < prod(shape), "Fewer non-zero entries in p than size")
    logs = ufuncs.log(on_device(chances, context))
    keys = sample(bits, new_array(context, logs.shape, FLOAT64), Sampler.GUMBEL, [logs, 1.0])
    chosen = sorting.argsort(ufuncs.negative(keys, keys))[: prod(shape)].reshape(shape).copy()
    return note_range(chosen, 0, len(chances) - 1, distinct=True)


def permutation(bits: Philox, x: Any, axis: int) -> Any:
    population = as_population(x)
    context = context_for(population)
    is_number = isinstance(x, int | np.integer) or getattr(x, "_is_value", False)
    if is_number and population.dtype.kind in "iu":
        length = max(operator.index(x), 0)
        return permutations(bits, context, (length,), length)
    axis = normalize_axis_index(axis, population.ndim)
    length = population.shape[axis]
    return _gathered(population, permutations(bits, context, (length,), length), axis)


def shuffle(bits: Philox, x: Any, axis: int) -> None:
    length = len(x)
    if isinstance(x, ndarray | np.ndarray):
        refuse(not x.flags.writeable, "array is read-only")
        if type(x) is ndarray:
            x[...] = permutation(bits, x, axis)
        else:
            length = x.shape[normalize_axis_index(axis, x.ndim)]
            x[...] = x.take(permutation(bits, length, 0).get(), axis)
    elif axis != 0:
        raise NotImplementedError("Axis argument is only supported on ndarray objects")
    elif isinstance(x, MutableSequence):
        items = list(x)
        for position, source in enumerate(permutation(bits, length, 0).tolist()):
            x[position] = items[source]
    else:
        raise TypeError(f"cannot shuffle a {type(x).__name__}, which is not a mutable sequence")


def permuted(bits: Philox, x: Any, axis: int | None, out: ndarray | None) -> Any:
    x = on_device(x, context_for(x, out))
    if out is not None:
        if type(out) is not ndarray:
            raise TypeError("out must be a gpuarray.ndarray")
        refuse(not out.flags.writeable, "out is read-only")
        refuse(out.shape != x.shape, "out must have the same shape as x")
    if axis is None:
        result = permutation(bits, x.reshape(-1), 0).reshape(x.shape)
    else:
        axis = normalize_axis_index(axis, x.ndim)
        length = x.shape[axis]
        rows = moveaxis(x, axis, -1)
        indices = permutations(bits, x._context, rows.shape, length)
        result = indexing.take_along_axis(x, moveaxis(indices, -1, axis), axis)
    if out is None:
        return result
    copyto(out, result, "safe")
    return out
