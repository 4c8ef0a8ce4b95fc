"""The kinds of work that are timed: their operands, their cost and their right answers."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gpuarray._bench.libraries.base import Array, Call, Library, is_fp8
from gpuarray._bench.measuring.accuracy import (
    Expected,
    effective_precision,
    rounding,
    sample,
    widen_for_sums,
)
from gpuarray._bench.measuring.data import (
    HostArray,
    HostData,
    Shape,
    as_operand,
    dtype_named,
    require_host_memory,
)
from gpuarray._bench.measuring.results import Label
from gpuarray._bench.measuring.rotation import on_copies
from gpuarray._bench.measuring.trials import Entrant, Trial

_SHORT_ACCUMULATORS = 1e-3  # the error that FP8 matrix units may add


@dataclass(frozen=True)
class Case(ABC):
    """One operation on operands of one type."""

    dtype: str

    @property
    @abstractmethod
    def expression(self) -> str: ...

    @property
    @abstractmethod
    def operand_shapes(self) -> tuple[Shape, ...]: ...

    @property
    @abstractmethod
    def result_shape(self) -> Shape: ...

    @abstractmethod
    def expected(self, sources: Sequence[HostArray]) -> Expected:
        """Work out a sample of the result in float64, from the host data of the operands."""

    @abstractmethod
    def bind(self, library: Library, *operands: Array) -> Call:
        """The call to time."""

    @property
    def result_dtype(self) -> str:
        return self.dtype

    @property
    def operand_bytes(self) -> int:
        return sum(map(math.prod, self.operand_shapes)) * dtype_named(self.dtype).itemsize

    @property
    def label(self) -> Label:
        written = math.prod(self.result_shape) * dtype_named(self.result_dtype).itemsize
        size = " x ".join(map(str, self.operand_shapes[0]))
        return Label(self.expression, size, self.dtype, nbytes=self.operand_bytes + written)

    def refusal(self, peer: Library) -> str | None:
        return peer.refusal(self.label)

    def prepare(self, data: HostData, libraries: Sequence[Library]) -> Entrant:
        # However narrow the type, its data is made in float32.
        widening = max(1, 4 // dtype_named(self.dtype).itemsize)
        require_host_memory(widening * self.label.nbytes, sum(x.on_host for x in libraries))
        draw = data.integers if dtype_named(self.dtype).kind in "iu" else data.sources
        sources = draw(self.operand_shapes, self.dtype)
        return partial(self._trial, sources, self.expected(sources))

    def _trial(self, sources: Sequence[HostArray], expected: Expected, library: Library) -> Trial:
        operands = [library.operand(source, self.dtype) for source in sources]
        return Trial(
            on_copies(library, operands, partial(self.bind, library)),
            lambda answer: library.check(answer, self.result_dtype, self.result_shape, expected),
            self.operand_bytes,
            factors=operands if isinstance(self, Product) else None,
            precision=self.label.precision,
        )


@dataclass(frozen=True)
class Product(Case):
    m: int
    n: int
    k: int
    batch: Shape = ()
    precision: str = "auto"

    @property
    def expression(self) -> str:
        return "a @ b"

    @property
    def operand_shapes(self) -> tuple[Shape, ...]:
        return (*self.batch, self.m, self.k), (*self.batch, self.k, self.n)

    @property
    def result_shape(self) -> Shape:
        return (*self.batch, self.m, self.n)

    @property
    def result_dtype(self) -> str:
        return "float32" if is_fp8(self.dtype) else self.dtype

    @property
    def mode(self) -> str:
        return effective_precision(self.dtype, self.precision)

    @property
    def label(self) -> Label:
        sides = (self.m, self.n, self.k)
        named = [f"{self.m}^3"] if self.m == self.n == self.k else sides
        per_term = 8 if dtype_named(self.dtype).kind == "c" else 2
        return super().label._replace(
            size=" x ".join(map(str, [*self.batch, *named])),
            precision=self.precision,
            flops=per_term * math.prod(self.result_shape) * self.k,
            sides=(*self.batch, *sides),
        )

    def refusal(self, peer: Library) -> str | None:
        return peer.refusal(self.label._replace(precision=self.mode))

    def bind(self, library: Library, *operands: Array) -> Call:
        a, b = operands
        return library.bind_product(a, b, self.mode)

    def expected(self, sources: Sequence[HostArray]) -> Expected:
        where = sample(self.result_shape)
        *batch, rows, columns = where
        a = as_operand(sources[0][(*batch, rows, slice(None))], self.dtype)
        b = as_operand(sources[1][(*batch, slice(None), columns)], self.dtype)
        values = a @ b
        if values.dtype.kind in "iu":
            return Expected(where, values, 0)
        # Twice the result's rounding allows for libraries that round partial sums.
        bound, summed_as = 2 * rounding(self.result_dtype), self.result_dtype
        if is_fp8(self.dtype):
            bound += _SHORT_ACCUMULATORS
        if self.mode not in ("auto", "native"):
            # Each term has two rounded factors.
            bound, summed_as = bound + 2 * rounding(self.mode), "float32"
        return Expected(where, values, widen_for_sums(bound, values, self.k, summed_as))


@dataclass(frozen=True)
class _OnShape(Case):
    """Work whose operands share one shape."""

    shape: Shape

    @property
    def operand_shapes(self) -> tuple[Shape, ...]:
        return (self.shape,)

    @property
    def result_shape(self) -> Shape:
        return self.shape


@dataclass(frozen=True)
class Add(_OnShape):
    @property
    def expression(self) -> str:
        return "a + b"

    @property
    def operand_shapes(self) -> tuple[Shape, ...]:
        return self.shape, self.shape

    def bind(self, library: Library, *operands: Array) -> Call:
        return partial(operator.add, *operands)

    def expected(self, sources: Sequence[HostArray]) -> Expected:
        where = sample(self.shape)
        a, b = (as_operand(source[where], self.dtype) for source in sources)
        return Expected(where, a + b, rounding(self.dtype))


@dataclass(frozen=True)
class Cast(_OnShape):
    target: str

    @property
    def expression(self) -> str:
        return f"a.astype({self.target})"

    @property
    def result_dtype(self) -> str:
        return self.target

    def bind(self, library: Library, *operands: Array) -> Call:
        return library.bind_cast(operands[0], self.target)

    def expected(self, sources: Sequence[HostArray]) -> Expected:
        where = sample(self.shape)
        return Expected(where, as_operand(sources[0][where], self.dtype), rounding(self.target))


@dataclass(frozen=True)
class Sum(_OnShape):
    axis: int | None

    @property
    def expression(self) -> str:
        return "a.sum()" if self.axis is None else f"a.sum({self.axis})"

    @property
    def result_shape(self) -> Shape:
        return () if self.axis is None else self.shape[: self.axis] + self.shape[self.axis + 1 :]

    def bind(self, library: Library, *operands: Array) -> Call:
        total = operands[0].sum
        return partial(total) if self.axis is None else partial(total, self.axis)

    def expected(self, sources: Sequence[HostArray]) -> Expected:
        where = sample(self.result_shape)
        read = () if self.axis is None else (*where[: self.axis], slice(None), *where[self.axis :])
        terms = as_operand(sources[0][read], self.dtype)
        values = np.asarray(terms.sum(self.axis))
        bound = widen_for_sums(rounding(self.dtype), values, terms.size // values.size, self.dtype)
        return Expected(where, values, bound)
