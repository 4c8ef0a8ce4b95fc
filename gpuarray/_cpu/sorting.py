"""Sorts and searches, carried out by NumPy."""

import numpy as np

from gpuarray._cpu.memory import array_at
from gpuarray._cpu.words import Families, Words, widen
from gpuarray._kernels.sorting_specs import PartitionSpec, SearchSpec, SelectSpec, SortRowsSpec
from gpuarray._runtime.dtypes import EXACT, INT64, UINT64, DType, HostArray


def _matrix_at(address: int, dtype: DType, rows: int, length: int) -> HostArray:
    return array_at(address, dtype, (rows, length), (length * dtype.itemsize, dtype.itemsize))


def _sort_rows(spec: SortRowsSpec, words: Words) -> None:
    source, values, indices, flip, rows, length = words
    unsorted = _matrix_at(source, spec.value, rows, length)
    keys = widen(unsorted, spec.value)
    if flip and spec.value not in EXACT:
        keys = -keys
    elif flip:
        keys = keys ^ np.int64(flip).astype(keys.dtype)
    if spec.value.kind == "u" and not indices:
        # Equal integers are alike, so NumPy's quicker, unstable sort will do.
        result = _matrix_at(values, spec.value, rows, length)
        np.bitwise_xor(np.sort(keys), np.int64(flip).astype(keys.dtype), out=result)
        return
    order = np.argsort(keys, stable=True)
    if values:
        _matrix_at(values, spec.value, rows, length)[...] = np.take_along_axis(unsorted, order, 1)
    if indices:
        _matrix_at(indices, INT64, rows, length)[...] = order


def _rank_keys(values: HostArray, flip: int) -> HostArray:
    """As in source/cuts.cuh."""
    bits = values.view(f"u{values.itemsize}")
    if values.dtype in EXACT:
        return np.asarray(bits ^ np.int64(flip).astype(bits.dtype))
    last = np.iinfo(bits.dtype).max
    keys = np.where(bits > last // 2, ~bits, bits | last // 2 + 1)
    keys[np.isnan(values)] = last
    return keys


def _select(spec: SelectSpec, words: Words) -> None:
    source, values, cuts, _, flip, rows, length, _, _, count, *targets = words
    lower = [target % 2**32 for target in targets[:count]]
    upper = [target % 2**32 + (target >> 32) for target in targets[:count]]
    unsorted = _matrix_at(source, spec.value, rows, length)
    keys = _rank_keys(unsorted, flip)
    if spec.quantiles:
        order = np.argpartition(keys, lower + upper)[:, lower + upper]
        found = np.take_along_axis(unsorted, order, 1)
        if spec.value not in EXACT:
            found[np.isnan(unsorted).any(1)] = np.nan
        _matrix_at(values, spec.value, 2 * rows, count)[...] = np.vstack(np.hsplit(found, 2))
    else:
        _matrix_at(cuts, UINT64, rows, 3)[:, :1] = np.partition(keys, lower)[:, lower]


def _partition(spec: PartitionSpec, words: Words) -> None:
    source, values, indices, cuts, _, flip, rows, length, _, _ = words
    unsorted = _matrix_at(source, spec.value, rows, length)
    keys, cut = _rank_keys(unsorted, flip), _matrix_at(cuts, UINT64, rows, 3)[:, :1]
    order = np.argsort(np.add(keys >= cut, keys > cut, dtype=np.uint8), stable=True)
    if values:
        _matrix_at(values, spec.value, rows, length)[...] = np.take_along_axis(unsorted, order, 1)
    else:
        _matrix_at(indices, INT64, rows, length)[...] = order


def _search(spec: SearchSpec, words: Words) -> None:
    row, sought, positions, stride, length, count, right, _ = words
    _matrix_at(positions, INT64, 1, count)[...] = np.searchsorted(
        widen(array_at(row, spec.value, (length,), (stride,)), spec.value),
        widen(_matrix_at(sought, spec.value, 1, count), spec.value),
        "right" if right else "left",
    )


FAMILIES: Families = {
    SortRowsSpec: _sort_rows,
    SelectSpec: _select,
    PartitionSpec: _partition,
    SearchSpec: _search,
}
