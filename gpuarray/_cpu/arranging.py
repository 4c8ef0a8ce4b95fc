"""Joining, padding, correlation and interpolation on NumPy."""

from typing import Any

import numpy as np

from gpuarray._cpu.memory import array_at
from gpuarray._cpu.words import Families, Words, cast, scalar_in, take, widen
from gpuarray._kernels.arranging_specs import (
    PAD_MODES,
    CorrelateSpec,
    InterpolateSpec,
    JoinSpec,
    PadSpec,
)
from gpuarray._runtime.dtypes import FLOAT64, UINT8, DType, HostArray


def _join(spec: JoinSpec, words: Words) -> None:
    address, rows, columns, count = take(words, 4)
    edges = [edge * spec.unit for edge in take(words, spec.pieces + 1)]
    output = array_at(address, UINT8, [rows, columns * spec.unit], [columns * spec.unit, 1])
    for piece, start, stop in zip(take(words, count), edges, edges[1:], strict=False):
        output[:, start:stop] = array_at(piece, UINT8, [rows, stop - start], [stop - start, 1])


def _pad(spec: PadSpec, words: Words) -> None:
    *slot, source, target, mode, _, _, _, ndim = take(words, 9)
    shape, before, lengths, strides = zip(*[take(words, 4) for _ in range(ndim)][::-1], strict=True)
    unit = np.dtype(f"{'c' if spec.unit > 8 else 'u'}{spec.unit}")
    widths = [(b, n - b - inside) for n, b, inside in zip(shape, before, lengths, strict=True)]
    options: dict[str, Any] = {"mode": PAD_MODES[mode]}
    options |= {} if mode else {"constant_values": scalar_in(slot, unit)}
    padded = np.pad(array_at(source, unit, lengths, strides), widths, **options)
    _vector(target, unit, padded.size).reshape(shape)[...] = padded


def _correlate(spec: CorrelateSpec, words: Words) -> None:
    signal, taps = (
        widen(array_at(address, spec.value, [length], [stride]), spec.value)
        for address, stride, length in (take(words, 3), take(words, 3))
    )
    address, outputs, lead = take(words, 3)  # with one multiprocessor the taps are never split
    inside = lead == 0 and outputs == signal.size - taps.size + 1
    sums = np.convolve(signal, taps[::-1], "valid" if inside else "full")
    first = 0 if inside else taps.size - 1 - lead
    _vector(address, spec.output, outputs)[:] = cast(sums[first : first + outputs], spec.output)


def _interpolate(spec: InterpolateSpec, words: Words) -> None:
    points, output, count, knots, values, length, left, right = words
    _vector(output, spec.value, count)[:] = np.interp(
        widen(_vector(points, spec.point, count), FLOAT64),
        _vector(knots, FLOAT64, length),
        _vector(values, spec.value, length),
        array_at(left, spec.value).item(),
        array_at(right, spec.value).item(),
    )


def _vector(address: int, dtype: DType, length: int) -> HostArray:
    return array_at(address, dtype, [length], [dtype.itemsize])


FAMILIES: Families = {
    JoinSpec: _join,
    PadSpec: _pad,
    CorrelateSpec: _correlate,
    InterpolateSpec: _interpolate,
}
