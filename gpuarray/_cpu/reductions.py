"""Reductions and scans, carried out by NumPy. With one multiprocessor no work is ever split.

A reduction takes its terms in blocks of outputs by terms, so that an expression's temporaries stay
small. The blocks do not depend on how the inputs lie, and so neither does the rounding of a sum.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import Any, NamedTuple

import numpy as np

from gpuarray._cpu.memory import array_at
from gpuarray._cpu.words import (
    Families,
    Words,
    cast,
    evaluate,
    load_inputs,
    scalar_in,
    take,
    take_space,
    widen,
)
from gpuarray._kernels.operations import OPERATIONS
from gpuarray._kernels.reduction_specs import ColumnScanSpec, Fold, ReduceSpec, Start
from gpuarray._runtime import dtypes
from gpuarray._runtime.dtypes import DType, HostArray

# NumPy sums pairwise only along the fastest axis; more digits keep the others accurate.
_DOUBLED = {dtypes.FLOAT32: dtypes.FLOAT64, dtypes.COMPLEX64: dtypes.COMPLEX128}
_BLOCK = 2**16  # terms
_FEWEST_ACROSS = 2**10  # outputs in a block, if they are what lies side by side


class _Terms(NamedTuple):
    """A row for each output."""

    values: HostArray
    wanted: Any  # a mask, or True


@dataclass
class _Source:
    """The terms of some outputs, block by block."""

    spec: ReduceSpec
    inputs: list[HostArray]
    kept: list[int]
    reduced: list[int]
    outputs: range
    width: int  # terms of each in a block

    def __iter__(self) -> Iterator[_Terms]:
        count = prod(self.reduced)
        for first in range(0, count or 1, self.width):
            yield self._block(range(first, min(first + self.width, count)))

    def _block(self, terms: range) -> _Terms:
        spec, shape = self.spec, (len(self.outputs), len(terms))
        values = np.empty(shape, spec.expression.result, "F" if spec.across else "C")
        wanted: Any = np.empty_like(values, bool) if spec.masked else True
        for rows, outer, sizes in _boxes(self.kept, self.outputs):
            for columns, inner, more in _boxes(self.reduced, terms):
                inputs = [x[(*outer, *inner)] if x.ndim else x for x in self.inputs]
                box = (*sizes, *more)
                values[rows, columns].reshape(box)[...] = evaluate(spec.expression, inputs)
                if spec.masked:
                    wanted[rows, columns].reshape(box)[...] = widen(inputs[-1], dtypes.BOOL)
        if spec.skips_nan:
            wanted = wanted & ~np.isnan(values)
        return _Terms(_typed(spec, values), wanted)


def _boxes(shape: list[int], span: range) -> Iterator[tuple[slice, list[slice], list[int]]]:
    """Cuts a span of flat indices into boxes: the part of it that each is, its index and shape."""
    position = span.start
    while position < span.stop:
        index, sizes, unit, count = [], [], prod(shape), 0
        for size in shape:
            unit //= size
            first = position // unit % size
            if count:
                length = size
            else:
                length = 0 if position % unit else min(size - first, (span.stop - position) // unit)
                count = length * unit
            index.append(slice(first, first + (length or 1)))
            sizes.append(length or 1)
        yield slice(position - span.start, position - span.start + count), index, sizes
        position += count


def _reduce(spec: ReduceSpec, words: Words) -> None:
    slots = [take(words, 2) for _ in spec.access]
    address, _, _ = take(words, 3)
    initial = _initial(take(words, 2), Start(next(words)), spec.accumulator)
    identity = scalar_in(take(words, 2), spec.accumulator)[()]
    count, correction, root = take(words, 3)
    take(words, 6 + len(slots))  # how threads share the work
    kept = take_space(words, spec.kept_ndim, len(slots))
    reduced = take_space(words, spec.reduced_ndim, len(slots))
    if spec.fold is Fold.PLACE:
        by_place = sorted(range(spec.reduced_ndim), key=lambda axis: -reduced[-1][axis])
        reduced = [[each[axis] for axis in by_place] for each in reduced]
    shape, *strides, _ = (first + second for first, second in zip(kept, reduced, strict=True))
    inputs = load_inputs(spec, slots, shape, strides)
    output = array_at(address, spec.output, kept[0], kept[-1])
    if spec.segmented:
        output[...] = cast(_segments(spec, inputs), spec.output)
        return

    width = _BLOCK // min(output.size, _FEWEST_ACROSS) if spec.across else _BLOCK
    width = max(count if spec.fold is Fold.ORDERED else min(count, width), 1)
    height = max(_BLOCK // width, 1)
    for first in range(0, output.size, height):
        outputs = range(first, min(first + height, output.size))
        source = _Source(spec, inputs, kept[0], reduced[0], outputs, width)
        if spec.fold in (Fold.MEAN, Fold.MOMENTS):
            results = _moment(source, count, scalar_in([correction], dtypes.FLOAT64))
            results = np.sqrt(results) if root else results
        else:
            results = _FOLDS[spec.fold](source, identity, initial)
        results = cast(results, spec.output)
        for part, index, sizes in _boxes(kept[0], outputs):
            output[tuple(index)] = results[part].reshape(sizes)


def _total(source: _Source, identity: Any, initial: Any) -> Any:
    ufunc: Any = OPERATIONS[source.spec.operation].host
    dtype = _total_type(source.spec)
    parts = (ufunc.reduce(x, 1, dtype, initial=identity, where=wanted) for x, wanted in source)
    total = reduce(ufunc, parts)
    return total if initial is None else ufunc(initial, total)


def _ordered(source: _Source, identity: Any, initial: Any) -> Any:
    ((values, wanted),) = source
    ufunc: Any = OPERATIONS[source.spec.operation].host
    return ufunc.reduce(values, 1, source.spec.accumulator, initial=initial, where=wanted)


def _range(source: _Source, identity: Any, initial: Any) -> Any:
    return np.ptp([ends for x, _ in source for ends in (x.min(1), x.max(1))], 0)


def _place(source: _Source, identity: Any, initial: Any) -> Any:
    spec, rows = source.spec, np.arange(len(source.outputs))
    find = np.argmax if spec.operation == "maximum" else np.argmin
    places, extremes, found = [], [], np.zeros(len(rows), bool)
    for number, (values, wanted) in enumerate(source):
        if spec.skips_nan:
            values, found = np.where(wanted, values, identity), found | wanted.any(1)
        place = find(values, 1)
        places.append(place + number * source.width)
        extremes.append(values[rows, place])
    best = np.array(places)[find(extremes, 0), rows] if len(places) > 1 else places[0]
    return np.where(found, best, -1) if spec.skips_nan else best


def _moment(source: _Source, count: int, correction: HostArray) -> Any:
    spec, filtered = source.spec, source.spec.masked or source.spec.skips_nan
    total: Any = 0
    counts: Any = 0 if filtered else count
    for values, wanted in source:
        total = total + np.add.reduce(values, 1, _total_type(spec), where=wanted)
        counts = counts + wanted.sum(1) if filtered else count
    if spec.fold is Fold.MOMENTS:
        mean, total = (total / counts)[:, None], 0
        for values, wanted in source:
            distances = values - mean
            total = total + np.add.reduce((distances * distances.conj()).real, 1, where=wanted)
    divisor = np.maximum(counts - correction, 0)
    return total / (np.where(divisor > 0, divisor, np.nan) if spec.skips_nan else divisor)


_FOLDS = {Fold.TOTAL: _total, Fold.ORDERED: _ordered, Fold.RANGE: _range, Fold.PLACE: _place}


def _initial(slot: list[int], start: Start, dtype: DType) -> Any:
    if start is Start.NOTHING:
        return None
    return (scalar_in(slot, dtype) if start is Start.VALUE else array_at(slot[0], dtype))[()]


def _is_ordered(spec: ReduceSpec | ColumnScanSpec) -> bool:
    return spec.ordered if isinstance(spec, ColumnScanSpec) else spec.fold is Fold.ORDERED


def _typed(spec: ReduceSpec | ColumnScanSpec, values: HostArray) -> HostArray:
    """The terms in the type that the operation takes."""
    if _is_ordered(spec):
        return cast(widen(values, values.dtype), values.dtype)
    return widen(values, spec.accumulator)


def _total_type(spec: ReduceSpec | ColumnScanSpec) -> DType:
    if spec.operation == "add":
        return _DOUBLED.get(spec.accumulator, spec.accumulator)
    return spec.accumulator


def _segments(spec: ReduceSpec, inputs: list[HostArray]) -> Any:
    """The segments lie along the one axis that moves through their bounds, if there are several."""
    bounds = inputs[-1]
    axis = next((i for i, stride in enumerate(bounds.strides) if stride), None)
    starts = bounds[tuple(slice(None) if i == axis else slice(1) for i in range(bounds.ndim))]
    if axis is not None:
        inputs = [np.moveaxis(array, axis, 0)[0] for array in inputs]
    values = _typed(spec, evaluate(spec.expression, inputs))
    if axis is None:
        values = values[..., starts.item() :]
    ufunc: Any = OPERATIONS[spec.operation].host
    totals = ufunc.reduceat(values, [0] if axis is None else starts.ravel(), -1, _total_type(spec))
    return totals[..., 0] if axis is None else np.moveaxis(totals, -1, axis)


def _walk(spec: ColumnScanSpec, words: Words) -> None:
    slots = [take(words, 2) for _ in spec.access]
    address, _ = take(words, 2)
    take(words, 6)  # the identity, and how threads share the work
    down, columns = take_space(words, 1, len(slots)), take_space(words, spec.ndim, len(slots))
    shape, *strides, output_strides = (x + y for x, y in zip(down, columns, strict=True))
    values = evaluate(spec.expression, load_inputs(spec, slots, shape, strides))
    ufunc: Any = OPERATIONS[spec.operation].host
    if spec.skips_nan:
        values = np.where(np.isnan(values), np.array(ufunc.identity, values.dtype), values)
    totals = ufunc.accumulate(_typed(spec, values), 0, _total_type(spec))
    array_at(address, spec.output, shape, output_strides)[...] = cast(totals, spec.output)


FAMILIES: Families = {ReduceSpec: _reduce, ColumnScanSpec: _walk}
