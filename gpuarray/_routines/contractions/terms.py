"""What the planning of a contraction deals in: layouts by label, and steps that fill them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import prod
from typing import NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._kernels.specs import Expression
from gpuarray._routines.contractions.subscripts import Labels
from gpuarray._runtime.dtypes import DType

Sizes = Mapping[int, int]
Layout = tuple[DType, tuple[int, ...], tuple[int, ...]]  # with a shape and its strides


class Term(NamedTuple):
    """The layout of an operand or a partial result. It has no label for an axis of size 1.

    It comes with an array, of which only the first element's address and the type matter.
    """

    dtype: DType
    strides: dict[int, int]

    @classmethod
    def dense(cls, dtype: DType, labels: Sequence[int], sizes: Sizes) -> "Term":
        spans = [volume(labels[i + 1 :], sizes) for i in range(len(labels))]
        return cls(dtype, {x: span * dtype.itemsize for x, span in zip(labels, spans, strict=True)})

    @classmethod
    def labelled(
        cls, labels: Labels, dtype: DType, shape: Sequence[int], strides: Sequence[int]
    ) -> "Term":
        """A repeated label steps along all its axes at once, which is their diagonal."""
        steps: dict[int, int] = {}
        for label, size, stride in zip(labels, shape, strides, strict=True):
            if size != 1:
                steps[label] = steps.get(label, 0) + stride
        return cls(dtype, steps)

    def along(self, labels: Iterable[int]) -> tuple[int, ...]:
        """Its strides, which are 0 for labels that it lacks."""
        return tuple([self.strides.get(label, 0) for label in labels])

    def in_memory_order(self, labels: Iterable[int]) -> Labels:
        """From slowest to fastest, starting with those that it is broadcast along."""
        return tuple(sorted(labels, key=lambda x: -(abs(self.strides.get(x, 0)) or float("inf"))))


class Goal(NamedTuple):
    """The result that a step is to give."""

    dtype: DType
    labels: Labels  # from slowest to fastest, as would be best
    strict: bool = False  # any other order would have to be copied into this one


class Stage(NamedTuple):
    """`run(target, operands, precision)` fills any gapless, aligned target of the right size."""

    result: Term  # dense, with its labels from slowest to fastest
    size: int
    run: Callable[[ndarray, Sequence[ndarray], str], None]

    def compute(self, operands: Sequence[ndarray], precision: str) -> ndarray:
        target = new_array(operands[0]._context, self.size, self.result.dtype)
        self.run(target, operands, precision)
        return target


def shape_of(labels: Iterable[int], sizes: Sizes) -> tuple[int, ...]:
    return tuple([sizes[label] for label in labels])


def volume(labels: Iterable[int], sizes: Sizes) -> int:
    return prod([sizes[label] for label in labels])


def product_of(dtypes: Sequence[DType], total: DType) -> Expression:
    expression = Expression(tuple(dtypes))
    for other in range(1, len(dtypes)):
        expression = expression.then("multiply", total, other)
    return expression


def labels_in(terms: Iterable[Term]) -> Labels:
    return tuple(dict.fromkeys(label for term in terms for label in term.strides))
