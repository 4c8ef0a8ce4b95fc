"""Gathers, scatters and counts, carried out by NumPy."""

from typing import Any

import numpy as np

from gpuarray._cpu.memory import array_at
from gpuarray._cpu.words import Families, Words, scalar_in, take, widen
from gpuarray._kernels.indexing_specs import (
    AtomicSpec,
    Binning,
    Compact,
    CompactSpec,
    CountSpec,
    ExtremesSpec,
    Mode,
    Move,
    MoveSpec,
    Survey,
    SurveySpec,
    TallySpec,
    Walk,
)
from gpuarray._runtime.dtypes import COMPLEX128, INT32, INT64, UINT8, UINT64, DType, HostArray


def _item_type(size: int) -> DType:
    return COMPLEX128 if size == 16 else np.dtype(f"u{size}")


def _flat(address: int, dtype: DType, length: int) -> HostArray:
    return array_at(address, dtype, [length], [dtype.itemsize])


class _Walker:
    """A walk's words. `offsets` are the picked elements', along every axis but a plain `row`."""

    def __init__(self, walk: Walk, words: Words, *, rows: bool) -> None:
        self.array, self.slot = next(words), take(words, 2)
        _, self.flags = take(words, 2)
        addresses = take(words, len(walk.indices))
        next(words)
        axes = [take(words, 2) for _ in addresses]
        self.shape, _, strides, self.other_strides, _, *index_strides = (
            take(words, walk.ndim) for _ in range(5 + len(addresses))
        )
        rows = rows and not any(steps[-1] for steps in index_strides)
        self.row = (self.shape[-1], strides[-1]) if rows else None
        self.outer = self.shape[:-1] if rows else self.shape
        offsets: Any = 0
        for axis, size in enumerate(self.outer):
            if strides[axis]:
                after = (1,) * (len(self.outer) - 1 - axis)
                offsets = offsets + np.arange(size).reshape(size, *after) * strides[axis]
        for dtype, address, (length, stride), steps in zip(
            walk.indices, addresses, axes, index_strides, strict=True
        ):
            steps = steps[: len(self.outer)]
            shape = [size if step else 1 for size, step in zip(self.outer, steps, strict=True)]
            index = array_at(address, dtype, shape or [1], steps or [0])
            offsets = offsets + self._resolve(index, length, walk.mode) * stride
        self.offsets = np.broadcast_to(offsets, self.outer or [1]).ravel()

    def _resolve(self, index: HostArray, length: int, mode: Mode) -> Any:
        index = index.astype(UINT64 if index.dtype.kind == "u" else INT64, copy=False)
        low, high = int(index.min()), int(index.max())
        if mode is Mode.RAISE and (low < -length or high >= length):
            if self.flags:
                array_at(self.flags, INT32)[...] = 1
            return np.zeros(index.shape, INT64)
        if low < 0 or high >= length:
            index = index.clip(0, length - 1) if mode is Mode.CLIP else index % length
        return index.view(INT64)

    def picked(self, dtype: DType) -> tuple[HostArray, HostArray]:
        """The array's memory, as elements or overlapping rows, and which of them are picked."""
        low, high = int(self.offsets.min()), int(self.offsets.max())
        shape, strides = [(high - low) // dtype.itemsize + 1], [dtype.itemsize]
        if self.row:
            shape, strides = [*shape, self.row[0]], [*strides, self.row[1]]
        memory = array_at(self.array + low, dtype, shape, strides)
        return memory, (self.offsets - low) >> (dtype.itemsize.bit_length() - 1)

    def other(self, dtype: DType) -> HostArray:
        return array_at(self.slot[0], dtype, self.shape, self.other_strides)

    def values(self, dtype: DType, constant: bool) -> HostArray:
        if constant:
            return scalar_in(self.slot, dtype)
        return self.other(dtype).reshape((-1, self.row[0]) if self.row else -1)


def _move(spec: MoveSpec, words: Words) -> None:
    """NumPy assigns in order, so nothing here needs Move.SCATTER_KEPT."""
    walker, dtype = _Walker(spec.walk, words, rows=True), _item_type(spec.item)
    memory, picks = walker.picked(dtype)
    if spec.action is Move.GATHER:
        walker.other(dtype)[...] = memory[picks].reshape(walker.shape)
    else:
        memory[picks] = walker.values(dtype, spec.action is Move.FILL)


def _survey(spec: SurveySpec, words: Words) -> None:
    walker = _Walker(spec.walk, words, rows=False)
    if spec.action is Survey.KEYS:
        _flat(walker.slot[0], INT64, walker.offsets.size)[:] = walker.offsets + walker.array


def _atomic(spec: AtomicSpec, words: Words) -> None:
    walker, ufunc = _Walker(spec.walk, words, rows=True), getattr(np, spec.operation)
    operands = [walker.values(spec.value, spec.constant)] if ufunc.nin == 2 else []
    if operands and spec.value.kind == "b":
        operands = [widen(operands[0], spec.value)]
    ufunc.at(*walker.picked(spec.target), *operands)


def _tally(spec: TallySpec, words: Words) -> None:
    mask, tallies, length, _ = words
    array_at(tallies, INT64)[...] = np.count_nonzero(_flat(mask, UINT8, length))


def _compact(spec: CompactSpec, words: Words) -> None:
    address, tallies, length, _, array, dense, dense_stride, axis_stride = take(words, 8)
    shape, _, strides = (take(words, spec.ndim) for _ in range(3))
    mask = _flat(address, UINT8, length).reshape(shape) != 0
    count, dtype = int(array_at(tallies, INT64)), _item_type(spec.item)
    if spec.action is Compact.POSITIONS:
        array_at(dense, INT64, [spec.ndim, count], [axis_stride, dense_stride])[:] = mask.nonzero()
        return
    elements = array_at(array, dtype, shape, strides)
    listed = array_at(dense, dtype, [count], [dense_stride])
    if spec.action is Compact.EXTRACT:
        listed[:] = elements[mask]
    else:
        elements[mask] = listed


def _count(spec: CountSpec, words: Words) -> None:
    totals, weights, weight_stride, count, size, _ = take(words, 6)
    flat, inside = np.zeros(count, INT64), np.ones(count, bool)
    for _ in range(spec.dimensions):
        address, stride, edges_address, bins = take(words, 4)
        samples = own = widen(array_at(address, spec.sample, [count], [stride]), spec.edge)
        if spec.binning is not Binning.DIRECT:
            edges = _flat(edges_address, spec.edge, bins + 1)
            inside &= (samples >= edges[0]) & (samples <= edges[-1])
            own = edges[1:-1].searchsorted(samples, "right")
        flat = flat * bins + own
    amounts: Any = 1
    if spec.weighted:
        amounts = widen(array_at(weights, spec.weight, [count], [weight_stride]), spec.total)
        amounts = amounts[inside]
    np.add.at(_flat(totals, spec.total, size), flat[inside], amounts)


def _extremes(spec: ExtremesSpec, words: Words) -> None:
    address, extremes, stride, count = words
    values = array_at(address, spec.value, [count], [stride])
    bias = 2**63 if spec.value.kind == "i" else 0
    least, greatest = int(values.min()) + bias, int(values.max()) + bias
    _flat(extremes, UINT64, 2)[:] = 2**64 - 1 - least, greatest


# FoldSpec and SweepSpec are absent: work goes in order here.
FAMILIES: Families = {
    MoveSpec: _move,
    SurveySpec: _survey,
    AtomicSpec: _atomic,
    TallySpec: _tally,
    CompactSpec: _compact,
    CountSpec: _count,
    ExtremesSpec: _extremes,
}
