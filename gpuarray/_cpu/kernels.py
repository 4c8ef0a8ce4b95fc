"""Kernel specifications carried out by NumPy, from the words that a GPU kernel would get."""

import math

import numpy as np

from gpuarray._cpu import (
    arranging,
    cross,
    fft,
    indexing,
    linalg,
    mapping,
    quantized,
    random,
    reductions,
    sorting,
    symmetric,
)
from gpuarray._cpu.memory import array_at
from gpuarray._cpu.words import Families, Words, cast, scalar_in, take, widen
from gpuarray._kernels.quantized_specs import ColumnsSpec, DecodeSpec, DequantizeSpec, QuantizeSpec
from gpuarray._kernels.recipe import Spec
from gpuarray._kernels.specs import (
    MatmulSpec,
    RangeSpec,
    RescaleSpec,
    ScalesField,
    ScalesSpec,
)
from gpuarray._kernels.user import UserSpec
from gpuarray._runtime import dtypes
from gpuarray._runtime.errors import DeviceError
from gpuarray._runtime.prepared import Kernel


class CpuKernel(Kernel):
    def __init__(self, spec: Spec | UserSpec) -> None:
        if isinstance(spec, UserSpec):
            raise DeviceError("a Kernel runs on a GPU, and cpu is none")
        self._spec = spec
        self._family = _FAMILIES[type(spec)]

    def run(self, words: list[int]) -> None:
        with np.errstate(all="ignore"):
            self._family(self._spec, iter(words))


def _range(spec: RangeSpec, words: Words) -> None:
    address, count = take(words, 2)
    head = np.array([scalar_in([word], spec.output) for word in words])
    first, second = widen(head, spec.output)
    output = array_at(address, spec.output, [count], [spec.output.itemsize])
    output[...] = cast(first + np.arange(count).astype(first.dtype) * (second - first), spec.output)
    output[:2] = head[:count]


def _matmul(spec: MatmulSpec, words: Words) -> None:
    a, b, output, m, n, k, batches = take(words, 7)
    a_strides, b_strides = take(words, 2), take(words, 2)
    batch, a_batch, b_batch = (take(words, spec.batch_ndim) for _ in range(3))
    flat = array_at(output, spec.output, [batches * m * n], [spec.output.itemsize])
    np.matmul(
        widen(array_at(a, spec.a, [*batch, m, k], a_batch + a_strides), spec.output),
        widen(array_at(b, spec.b, [*batch, k, n], b_batch + b_strides), spec.output),
        out=flat.reshape(*batch, m, n),
    )


def _scales(spec: ScalesSpec, words: Words) -> None:
    magnitudes, address = take(words, 2), next(words)
    bound_fraction, bound_exponent = math.frexp(scalar_in([next(words)], dtypes.FLOAT64))
    exponents = []
    for magnitude, limit in zip(magnitudes, words, strict=True):
        fraction, exponent = math.frexp(array_at(magnitude, dtypes.FLOAT64) if limit else 0)
        exponent += (fraction > bound_fraction) - bound_exponent
        exponents.append(min(max(exponent, -limit), limit) if fraction else 0)
    total = sum(exponents)
    held = min(max(total, -126), 126)
    array_at(address + ScalesField.ALPHA, dtypes.FLOAT32)[...] = 2.0**held
    array_at(address + ScalesField.EXPONENT, dtypes.INT32)[...] = total
    array_at(address + ScalesField.REMAINDER, dtypes.INT32)[...] = total - held
    multipliers = array_at(address + ScalesField.MULTIPLIERS, dtypes.FLOAT64, [2], [8])
    multipliers[:] = [2.0**-exponent for exponent in exponents]


def _rescale(spec: RescaleSpec, words: Words) -> None:
    exponent_address, address, count = words
    if exponent := int(array_at(exponent_address, dtypes.INT32)):
        values = array_at(address, spec.value, [count], [spec.value.itemsize])
        values[...] = np.ldexp(widen(values, spec.value), exponent)


# Absent are the kernels that need matrix units or shared memory.
_FAMILIES: Families = {
    RangeSpec: _range,
    MatmulSpec: _matmul,
    ScalesSpec: _scales,
    RescaleSpec: _rescale,
    QuantizeSpec: quantized.quantize,
    DequantizeSpec: quantized.dequantize,
    ColumnsSpec: quantized.move_columns,
    DecodeSpec: quantized.decode_product,
    **mapping.FAMILIES,
    **reductions.FAMILIES,
    **indexing.FAMILIES,
    **sorting.FAMILIES,
    **arranging.FAMILIES,
    **cross.FAMILIES,
    **random.FAMILIES,
    **linalg.FAMILIES,
    **fft.FAMILIES,
    **symmetric.FAMILIES,
}
