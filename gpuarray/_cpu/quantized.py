"""The kernels for quantized matrices, carried out by NumPy."""

from collections.abc import Iterator
from itertools import islice
from math import prod
from typing import NamedTuple

import numpy as np

from gpuarray._cpu.memory import array_at
from gpuarray._kernels.codes import (
    LARGEST_MAGNITUDE,
    NF4_BOUNDARIES,
    NIBBLE_VALUES,
    Code,
    bound_and_floor,
)
from gpuarray._kernels.quantized_specs import (
    ColumnsSpec,
    DecodeSpec,
    DequantizeSpec,
    Phase,
    QuantizeSpec,
)
from gpuarray._runtime.dtypes import (
    FLOAT32,
    FLOAT64,
    FP8,
    INT64,
    UINT8,
    DType,
    HostArray,
    host_cast,
)

Words = Iterator[int]
_SLAB = 1 << 18  # weights that are decoded at a time


class _Grid(NamedTuple):
    address: int
    matrix_stride: int
    row_stride: int
    column_stride: int
    row_shift: int
    column_shift: int

    def scales(self, batches: int, rows: int, columns: int) -> HostArray:
        groups = ((rows - 1 >> self.row_shift) + 1, (columns - 1 >> self.column_shift) + 1)
        return array_at(self.address, FLOAT32, (batches, *groups), self[1:4])

    def spread(self, scales: HostArray, rows: range, columns: int) -> HostArray:
        """The scales, in a shape that broadcasts to these rows."""
        scales = scales[..., np.asarray(rows) >> self.row_shift, :]
        return (
            scales
            if scales.shape[-1] == 1
            else scales[..., np.arange(columns) >> self.column_shift]
        )


def quantize(spec: QuantizeSpec, words: Words) -> None:
    source, codes, peaks_address, mask = islice(words, 4)
    grid = _Grid(*islice(words, 6))
    rows, columns, padded_rows, padded_columns, _, _, _, batches, peak_count = islice(words, 9)
    down, across = islice(words, 2)
    batch, strides = list(islice(words, spec.batch_ndim)), list(words)
    given = array_at(source, spec.source, [*batch, rows, columns], [*strides, down, across])
    if spec.source == FLOAT64:
        given = np.where(
            np.isfinite(given), given.clip(-LARGEST_MAGNITUDE, LARGEST_MAGNITUDE), given
        )
    values = np.zeros((batches, padded_rows, padded_columns), FLOAT32)
    values[:, :rows, :columns] = given.reshape(batches, rows, columns)
    if spec.masked:
        values[..., np.flatnonzero(array_at(mask, UINT8, [columns], [1]))] = 0

    peaks = abs(values)
    if spec.codes in FP8:
        peaks[~np.isfinite(peaks)] = 0
    if spec.phase is Phase.MEASURE:
        array_at(peaks_address, FLOAT32, [peak_count], [4])[:] = peaks.max()
        return
    if spec.phase is Phase.APPLY:
        peaks = array_at(peaks_address, FLOAT32, [peak_count], [4]).max().reshape(1, 1, 1)
    for axis, shift in ((2, grid.column_shift), (1, grid.row_shift)):
        peaks = np.maximum.reduceat(peaks, range(0, peaks.shape[axis], 1 << shift), axis)
    bound, floor = bound_and_floor(spec.code, spec.codes)
    scales = np.maximum(np.minimum(peaks, LARGEST_MAGNITUDE) / bound, floor)
    scales[~np.isfinite(peaks)] = np.nan
    grid.scales(batches, padded_rows, padded_columns)[...] = scales

    reciprocals = grid.spread(1 / scales, range(padded_rows), padded_columns)
    encoded = _encode(spec, np.where(np.isnan(reciprocals), 0, values * reciprocals)).ravel()
    array_at(codes, spec.codes, encoded.shape, [1])[:] = encoded


def _encode(spec: QuantizeSpec, values: HostArray) -> HostArray:
    if spec.code is Code.BYTE:
        return host_cast(values if spec.codes in FP8 else np.rint(values), spec.codes)
    if spec.code is Code.NF4:
        nibbles = np.searchsorted(NF4_BOUNDARIES, values).astype(UINT8)
    else:
        size = abs(values)
        nibbles = np.minimum(
            np.minimum(np.rint(2 * size), np.rint(size) + 2), np.rint(size / 2) + 4
        ).astype(UINT8)
        nibbles |= np.signbit(values).view(UINT8) << 3
    packed: HostArray = nibbles[..., ::2] | nibbles[..., 1::2] << 4
    return packed


def _decode(code: Code, codes: HostArray, columns: int) -> HostArray:
    byte = np.arange(256, dtype=UINT8)
    if code is Code.BYTE:
        table = byte.view(codes.dtype).astype(FLOAT32)
    else:
        table = NIBBLE_VALUES[code][np.stack([byte & 15, byte >> 4], -1)]
    values: HostArray = table[codes.view(UINT8)].reshape(*codes.shape[:-1], -1)
    return values[..., :columns]


def dequantize(spec: DequantizeSpec, words: Words) -> None:
    address, target = islice(words, 2)
    grid = _Grid(*islice(words, 6))
    rows, columns, batches, matrix_stride, pitch = words
    codes = array_at(address, spec.codes, (batches, rows, pitch), (matrix_stride, pitch, 1))
    scales = grid.spread(grid.scales(batches, rows, columns), range(rows), columns)
    values = host_cast(_decode(spec.code, codes, columns) * scales, spec.target)
    array_at(target, spec.target, [values.size], [spec.target.itemsize])[:] = values.ravel()


def move_columns(spec: ColumnsSpec, words: Words) -> None:
    whole_address, picked_address, columns_address, size, count, stride = islice(words, 6)
    shape, strides = list(islice(words, spec.ndim)), list(words)
    columns = array_at(columns_address, INT64, [count], [8])
    whole = array_at(
        whole_address, spec.value, [*shape, int(columns.max()) + 1], [*strides, stride]
    )
    picked = array_at(picked_address, spec.value, [size], [spec.value.itemsize])
    if spec.scatter:
        whole[..., columns] = picked.reshape(*shape, count)
    else:
        picked[:] = whole[..., columns].ravel()


def decode_product(spec: DecodeSpec, words: Words) -> None:
    address, x_address, output_address = islice(words, 3)
    grid = _Grid(*islice(words, 6))
    rows, columns, x_rows, batches, matrix_stride, pitch = islice(words, 6)
    x_strides, output_strides = list(islice(words, 2)), list(islice(words, 3))
    batch, steps, x_batch = (list(islice(words, spec.batch_ndim)) for _ in range(3))
    k, n = (rows, columns) if spec.across else (columns, rows)
    real: DType = FLOAT64 if spec.output == FLOAT64 else FLOAT32
    x = array_at(x_address, spec.x, (*batch, x_rows, k), x_batch + x_strides).astype(real)
    stack = [size if step else 1 for size, step in zip(batch, steps, strict=True)]
    matrices = prod(stack)
    codes = array_at(address, UINT8, (matrices, rows, pitch), (matrix_stride, pitch, 1))
    scales = grid.scales(matrices, rows, columns)

    sums = np.zeros((*batch, x_rows, n), real)
    height = max(_SLAB // (matrices * columns), 1)
    for top in range(0, rows, height):
        slab = slice(top, top + height)
        values = _decode(spec.code, codes[:, slab], columns)
        values = values * grid.spread(scales, range(rows)[slab], columns)
        weights = host_cast(values, spec.value).astype(real).reshape(*stack, -1, columns)
        if spec.across:
            sums += x[..., slab] @ weights
        else:
            sums[..., slab] = x @ weights.mT
    output = array_at(output_address, spec.output, (batches, x_rows, n), output_strides)
    output[...] = host_cast(sums, spec.output).reshape(output.shape)
