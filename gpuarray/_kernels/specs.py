"""Descriptions of kernels, free of shapes and scalar values so that one serves many calls.

Every kernel takes one struct of 64-bit words, laid out as its specification says. Strides are
in bytes. A *slot* is two words: an address, or a scalar's bytes. A *space* is a shape followed
by the strides of each input and then of the output.
"""

from enum import IntEnum
from typing import NamedTuple

from gpuarray._kernels.recipe import Recipe, type_name
from gpuarray._runtime.dtypes import DType

THREADS = 256  # in every block
MATMUL_TILE = 64  # rows and columns of the result that a block computes
MATMUL_TEAM = 128  # the threads of that block
PACK_RUN = 16  # values that a thread of the pack and quantize kernels writes with one store
PACK_SPAN = 8  # neighbouring threads that read one stretch of memory when it transposes


class Step(NamedTuple):
    """One operation. Values are numbered: the inputs first, then each step's result."""

    operation: str
    arguments: tuple[int, ...]
    argument_types: tuple[DType, ...]  # each argument is cast to its type first
    result: DType


class Expression(NamedTuple):
    """Elementwise work. Its value is that of the last step, or of the first input."""

    inputs: tuple[DType, ...]
    steps: tuple[Step, ...] = ()

    @property
    def result(self) -> DType:
        return self.steps[-1].result if self.steps else self.inputs[0]

    @property
    def last(self) -> int:
        """The number of its value."""
        return len(self.inputs) + len(self.steps) - 1 if self.steps else 0

    def then(self, operation: str, dtype: DType, *inputs: int) -> "Expression":
        """Apply an operation in `dtype` to the value so far and to further `inputs`."""
        arguments = (self.last, *inputs)
        step = Step(operation, arguments, (dtype,) * len(arguments), dtype)
        return Expression(self.inputs, (*self.steps, step))


class Access(IntEnum):
    """How a thread reads its `vector` consecutive values of an input."""

    PACKED = 0  # side by side and aligned, in one load
    REPEATED = 1  # one element stands for all
    SCALAR = 2  # from the slot itself


def expression_recipe(expression: Expression, access: tuple[Access, ...], own: Recipe) -> Recipe:
    """A family's `own` recipe, with source/expression.cuh and what that needs before it."""
    inputs = enumerate(zip(expression.inputs, access, strict=True))
    definitions = {
        "INPUTS": str(len(expression.inputs)),
        "FOR_EACH_INPUT(X)": " ".join(
            f"X({i}, {type_name(dtype)}, {how.name})" for i, (dtype, how) in inputs
        ),
        "RESULT_TYPE": type_name(expression.result),
        "STEPS": " \\\n  ".join(_statements(expression)),
        "RESULT": f"value{expression.last}",
        **own.definitions,
    }
    operations = (*(step.operation for step in expression.steps), *own.operations)
    return Recipe(f"expression {own.files}", definitions, operations)


def _statements(expression: Expression) -> list[str]:
    lines = []
    for number, step in enumerate(expression.steps, len(expression.inputs)):
        arguments = ", ".join(
            f"widen(cast<{type_name(dtype)}>(value{argument}))"
            for argument, dtype in zip(step.arguments, step.argument_types, strict=True)
        )
        call = f"op_{step.operation}({arguments})"
        lines.append(f"const auto value{number} = cast<{type_name(step.result)}>({call});")
    return lines


class RangeSpec(NamedTuple):
    """Continue the difference between two real values, as NumPy's `arange` does.

    Words: the address and length of the contiguous output; the bytes of its first two values.
    """

    output: DType

    def recipe(self) -> Recipe:
        return Recipe("arithmetic range")


class MatmulSpec(NamedTuple):
    """An exact, wrapping product of integers, or a logical one of bools.

    Words: addresses of a, b and the contiguous output; m, n, k, batches; row and column strides
    of a, then of b; the batch shape; batch strides of a, then of b.
    """

    a: DType
    b: DType
    output: DType
    batch_ndim: int
    overlap: int = 0  # columns that neighbouring tiles share, to write only aligned runs of as many

    def recipe(self) -> Recipe:
        return Recipe("matmul", {"TEAM": str(MATMUL_TEAM)})


class PackSpec(NamedTuple):
    """Scale a stack of matrices, round it to FP8 and write it contiguously, padded with zeros.

    Words: addresses of the source, its float64 multiplier and the target; rows, columns, padded
    rows, padded columns, threads a matrix, batches; row and column strides; the batch shape;
    batch strides.
    """

    source: DType
    target: DType  # if it is the source's type, bytes are copied and there is no multiplier
    batch_ndim: int
    down: bool  # the source is contiguous down its columns
    rows: int  # that a thread takes; above 1, as many as one load down a column holds
    aligned: bool  # 16-byte loads are allowed

    def recipe(self) -> Recipe:
        return Recipe("patch pack")


class ScalesSpec(NamedTuple):
    """Turn two operands' largest magnitudes into power-of-two scales, as source/scales.cuh says.

    Words: addresses of the two float64 magnitudes and of the result; the bits of the float64
    bound; the largest exponent allowed for each operand, 0 leaving it unscaled.
    """

    def recipe(self) -> Recipe:
        return Recipe("scales")


class ScalesField(IntEnum):
    """Byte offsets in that kernel's result."""

    ALPHA = 0
    EXPONENT = 4
    REMAINDER = 8
    MULTIPLIERS = 16
    END = 32


class RescaleSpec(NamedTuple):
    """Multiply a contiguous array in place by 2 to an int32 power that is nearly always 0.

    Words: addresses of the exponent and the array; the number of elements.
    """

    value: DType

    def recipe(self) -> Recipe:
        return Recipe("rescale")
