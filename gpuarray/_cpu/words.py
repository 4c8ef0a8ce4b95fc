"""Reading a kernel's words, and evaluating its expression, with NumPy."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from gpuarray._cpu.memory import array_at
from gpuarray._kernels.operations import OPERATIONS
from gpuarray._kernels.specs import Access, Expression
from gpuarray._runtime.dtypes import DType, HostArray, arithmetic_type, host_cast

Words = Iterator[int]
Families = dict[type, Callable[[Any, Words], None]]  # what runs each kind of specification


def take(words: Words, count: int) -> list[int]:
    return list(islice(words, count))


def scalar_in(slot: Sequence[int], dtype: DType) -> HostArray:
    return np.ndarray((), dtype, np.array(slot, np.int64))


def take_space(words: Words, ndim: int, inputs: int) -> list[list[int]]:
    """The shape, the strides of each input, and the strides of the output."""
    return [take(words, ndim) for _ in range(inputs + 2)]


def load_inputs(
    spec: Any, slots: list[list[int]], shape: list[int], strides: list[list[int]]
) -> list[HostArray]:
    return [
        scalar_in(slot, dtype)
        if access is Access.SCALAR
        else array_at(slot[0], dtype, shape, steps)
        for slot, dtype, access, steps in zip(
            slots, spec.expression.inputs, spec.access, strides, strict=True
        )
    ]


def cast(values: HostArray, dtype: DType) -> HostArray:
    if values.dtype.kind == "c" and dtype.kind not in "cb":
        values = values.real  # the caller has given NumPy's warning
    return host_cast(values, dtype)


def widen(values: HostArray, dtype: DType) -> HostArray:
    """`values` rounded to `dtype`, in the type that arithmetic on it is done in."""
    if values.dtype.kind == "b":
        values = values.view(np.uint8) != 0  # some of NumPy's loops trust a bool to be 0 or 1
    return cast(cast(values, dtype), arithmetic_type(dtype))


def evaluate(
    expression: Expression, inputs: list[HostArray], spare: HostArray | None = None
) -> HostArray:
    """The last step writes straight into `spare` if it can."""
    return values_of(expression, inputs, (), spare)[expression.last]


def values_of(
    expression: Expression,
    inputs: list[HostArray],
    kept: Sequence[int],
    spare: HostArray | None = None,
) -> dict[int, HostArray]:
    """By number: the expression's own, and those `kept`. Others are freed after their last use."""
    values = dict(enumerate(inputs))
    last_uses = {x: place for place, step in enumerate(expression.steps) for x in step.arguments}
    for place, step in enumerate(expression.steps):
        function, number = OPERATIONS[step.operation].host, len(inputs) + place
        arguments = [
            widen(values[x], dtype)
            for x, dtype in zip(step.arguments, step.argument_types, strict=True)
        ]
        for x in step.arguments:
            if last_uses[x] == place and x not in kept:
                values.pop(x, None)
        if (
            spare is not None
            and place == len(expression.steps) - 1
            and isinstance(function, np.ufunc)
            and spare.dtype == step.result == arithmetic_type(step.result)
            # The vector loops of NumPy's isnan and its like can miss a strided output's elements.
            and (spare.dtype.kind != "b" or spare.flags.c_contiguous)
        ):
            values[number] = function(*arguments, out=spare)
        else:
            values[number] = cast(np.asarray(function(*arguments)), step.result)
        del arguments
    return values
