"""The map kernel in NumPy. Its words are those of a wide map with no packs, weave or choices."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from gpuarray._cpu.memory import array_at
from gpuarray._cpu.words import Families, Words, cast, evaluate, scalar_in, take, values_of
from gpuarray._kernels.map_specs import MapSpec
from gpuarray._kernels.specs import Access
from gpuarray._runtime.dtypes import HostArray

_PIECE = 1 << 16  # elements, so that the values between steps stay in the processor's cache

_Piece = tuple[slice, ...]


def _map(spec: MapSpec, words: Words) -> None:
    slots = [take(words, 2) for _ in spec.access]
    address, *_ = take(words, 8)
    shape, *strides = (take(words, spec.ndim) for _ in range(max(spec.layouts) + 2))
    output = array_at(address, spec.output, shape, strides[0])
    # Steps on a repeated input alone are then done once for each of its elements.
    inputs = [
        scalar_in(slot, dtype)
        if how is Access.SCALAR
        else array_at(slot[0], dtype, _unrepeated(shape, strides[layout]), strides[layout])
        for slot, dtype, how, layout in zip(
            slots, spec.expression.inputs, spec.access, spec.layouts, strict=True
        )
    ]
    if max(spec.wraps) < 0 and (len(spec.expression.steps) < 2 or output.size <= _PIECE):
        _fill(output, spec, inputs)
        return
    for piece in _pieces(shape):
        parts = [
            _part(values, piece, axis, slot[1]) if values.ndim else values
            for values, axis, slot in zip(inputs, spec.wraps, slots, strict=True)
        ]
        _fill(output[piece], spec, parts)


def _fill(output: HostArray, spec: MapSpec, inputs: list[HostArray]) -> None:
    if not spec.saves:
        result = evaluate(spec.expression, inputs, output)
        if result is not output:
            output[...] = cast(result, output.dtype)
        return
    values = values_of(spec.expression, inputs, spec.saves)
    targets = [*inputs[-len(spec.saves) :], output]
    results = [values[number] for number in (*spec.saves, spec.expression.last)]
    # A value that is an input's own memory could be overwritten before its turn.
    results = [x if x.base is None else x.copy() for x in results]
    for target, result in zip(targets, results, strict=True):
        target[...] = cast(result, target.dtype)


def _unrepeated(shape: list[int], strides: list[int]) -> list[int]:
    return [size if stride else 1 for size, stride in zip(shape, strides, strict=True)]


def _pieces(shape: list[int]) -> Iterator[_Piece]:
    cuts = []
    for axis, size in enumerate(shape):
        step = max(_PIECE // math.prod(shape[axis + 1 :]), 1)
        cuts.append([slice(start, min(start + step, size)) for start in range(0, size, step)])
    return itertools.product(*cuts)


def _part(values: HostArray, piece: _Piece, axis: int, cut: int) -> HostArray:
    index = [own if size > 1 else slice(1) for own, size in zip(piece, values.shape, strict=True)]
    if axis < 0:
        return values[tuple(index)]
    size, start = values.shape[axis], (piece[axis].start + cut) % values.shape[axis]
    stop = start + piece[axis].stop - piece[axis].start
    before, after = index[:axis], index[axis + 1 :]
    first = values[(*before, slice(start, stop), *after)]
    if stop <= size:
        return first
    return np.concatenate([first, values[(*before, slice(stop - size), *after)]], axis)


FAMILIES: Families = {MapSpec: _map}
