"""Kernel specifications carried out by NumPy, from the words that a GPU kernel would get."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from gpuarray._cpu import quantized
from gpuarray._cpu.memory import array_at
from gpuarray._kernels.operations import OPERATIONS
from gpuarray._kernels.quantized_specs import ColumnsSpec, DecodeSpec, DequantizeSpec, QuantizeSpec
from gpuarray._kernels.specs import (
    Access,
    Expression,
    MapSpec,
    MatmulSpec,
    ReduceSpec,
    RescaleSpec,
    ScalesField,
    ScalesSpec,
    Spec,
)
from gpuarray._runtime import dtypes
from gpuarray._runtime.dtypes import DType, HostArray, arithmetic_type, host_cast
from gpuarray._runtime.prepared import Kernel

Words = Iterator[int]


class CpuKernel(Kernel):
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._family = _FAMILIES[type(spec)]

    def run(self, words: list[int]) -> None:
        with np.errstate(all="ignore"):
            self._family(self._spec, iter(words))


def _take(words: Words, count: int) -> list[int]:
    return list(islice(words, count))


def _scalar(slot: Sequence[int], dtype: DType) -> HostArray:
    return np.ndarray((), dtype, np.array(slot, np.int64))


def _take_space(words: Words, ndim: int, inputs: int) -> list[list[int]]:
    """The shape, the strides of each input, and the strides of the output."""
    return [_take(words, ndim) for _ in range(inputs + 2)]


def _inputs(
    spec: MapSpec | ReduceSpec, slots: list[list[int]], shape: list[int], strides: list[list[int]]
) -> list[HostArray]:
    return [
        _scalar(slot, dtype) if access is Access.SCALAR else array_at(slot[0], dtype, shape, steps)
        for slot, dtype, access, steps in zip(
            slots, spec.expression.inputs, spec.access, strides, strict=True
        )
    ]


def _cast(values: HostArray, dtype: DType) -> HostArray:
    if values.dtype.kind == "c" and dtype.kind not in "cb":
        values = values.real  # the caller has given NumPy's warning
    return host_cast(values, dtype)


def _widen(values: HostArray, dtype: DType) -> HostArray:
    """`values` rounded to `dtype`, in the type that arithmetic on it is done in."""
    if values.dtype.kind == "b":
        values = values.view(np.uint8) != 0  # some of NumPy's loops trust a bool to be 0 or 1
    return _cast(_cast(values, dtype), arithmetic_type(dtype))


def _evaluate(
    expression: Expression, inputs: list[HostArray], spare: HostArray | None = None
) -> HostArray:
    """The last step writes straight into `spare` if it can."""
    values = list(inputs)
    for step in expression.steps:
        function = OPERATIONS[step.operation].host
        arguments = [
            _widen(values[number], dtype)
            for number, dtype in zip(step.arguments, step.argument_types, strict=True)
        ]
        if (
            spare is not None
            and step is expression.steps[-1]
            and isinstance(function, np.ufunc)
            and spare.dtype == step.result == arithmetic_type(step.result)
        ):
            function(*arguments, out=spare)
            return spare
        values.append(_cast(np.asarray(function(*arguments)), step.result))
    return values[-1] if expression.steps else values[0]


def _map(spec: MapSpec, words: Words) -> None:
    slots = [_take(words, 2) for _ in spec.access]
    address, _ = _take(words, 2)
    shape, *strides, output_strides = _take_space(words, spec.ndim, len(slots))
    output = array_at(address, spec.output, shape, output_strides)
    values = _evaluate(spec.expression, _inputs(spec, slots, shape, strides), output)
    if values is not output:
        output[...] = _cast(values, spec.output)


def _reduce(spec: ReduceSpec, words: Words) -> None:
    slots = [_take(words, 2) for _ in spec.access]
    address = next(words)
    identity = _scalar(_take(words, 2), spec.accumulator)
    _take(words, 6)  # how threads share the work; with one multiprocessor it is never split
    kept = _take_space(words, spec.kept_ndim, len(slots))
    reduced = _take_space(words, spec.reduced_ndim, len(slots))
    shape, *strides, _ = (first + second for first, second in zip(kept, reduced, strict=True))
    values = _evaluate(spec.expression, _inputs(spec, slots, shape, strides))
    # NumPy sums pairwise only along the fastest axis; more digits keep the others accurate.
    doubled = {dtypes.FLOAT32: dtypes.FLOAT64, dtypes.COMPLEX64: dtypes.COMPLEX128}
    total_type = spec.accumulator
    if spec.operation == "add":
        total_type = doubled.get(total_type, total_type)
    ufunc: Any = OPERATIONS[spec.operation].host
    totals = ufunc.reduce(
        _widen(values, spec.accumulator),
        axis=tuple(range(spec.kept_ndim, len(shape))),
        dtype=total_type,
        initial=identity[()],
    )
    array_at(address, spec.output, kept[0], kept[-1])[...] = _cast(totals, spec.output)


def _matmul(spec: MatmulSpec, words: Words) -> None:
    a, b, output, m, n, k, batches = _take(words, 7)
    a_strides, b_strides = _take(words, 2), _take(words, 2)
    batch, a_batch, b_batch = (_take(words, spec.batch_ndim) for _ in range(3))
    flat = array_at(output, spec.output, [batches * m * n], [spec.output.itemsize])
    np.matmul(
        _widen(array_at(a, spec.a, [*batch, m, k], a_batch + a_strides), spec.output),
        _widen(array_at(b, spec.b, [*batch, k, n], b_batch + b_strides), spec.output),
        out=flat.reshape(*batch, m, n),
    )


def _scales(spec: ScalesSpec, words: Words) -> None:
    magnitudes, address = _take(words, 2), next(words)
    bound_fraction, bound_exponent = math.frexp(_scalar([next(words)], dtypes.FLOAT64))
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
        values[...] = np.ldexp(_widen(values, spec.value), exponent)


# PackSpec and ThinSpec are absent: they need matrix units.
_FAMILIES: dict[type, Callable[[Any, Words], None]] = {
    MapSpec: _map,
    ReduceSpec: _reduce,
    MatmulSpec: _matmul,
    ScalesSpec: _scales,
    RescaleSpec: _rescale,
    QuantizeSpec: quantized.quantize,
    DequantizeSpec: quantized.dequantize,
    ColumnsSpec: quantized.move_columns,
    DecodeSpec: quantized.decode_product,
}
