"""Calls on shared operands, and their right answers."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial

import numpy as np

import gpuarray as ga
from gpuarray._bench.libraries.base import Array, Call, Library
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.measuring.accuracy import Expected, rounding, widen_for_chance, widen_for_sums
from gpuarray._bench.measuring.results import Label
from gpuarray._bench.measuring.schemes import Scheme
from gpuarray._bench.measuring.trials import Trial
from gpuarray._bench.suites.quantized.operands import Operand, Quantizer


class Work(ABC):
    @property
    @abstractmethod
    def operand_bytes(self) -> int: ...

    @abstractmethod
    def bind(self, library: Quantizer, copy: int) -> Call:
        """Make that copy of the operands, and return the call to time."""

    @abstractmethod
    def check(self, library: Quantizer, answer: Array) -> float:
        """Return the error in norm of what the call gave, or raise."""

    def factors(self, library: Quantizer) -> tuple[Array, Array] | None:
        """What the call multiplies, if it is a product."""
        return None

    def trial(self, library: Library) -> Trial:
        assert isinstance(library, Quantizer)
        bind, check = partial(self.bind, library), partial(self.check, library)
        factors = self.factors(library) if isinstance(library, Ours) else None
        return Trial(bind, check, self.operand_bytes, factors)


@dataclass(frozen=True)
class _Product(Work):
    x: Operand
    w: Operand

    def label(self, work: str) -> Label:
        sides = m, n, k = self.x.shape[0], *self.w.shape
        size = f"{m}^3" if m == n == k else f"{m} x {n} x {k}"
        return Label(work, size, self.x.dtype, flops=2 * m * n * k, sides=sides)


@dataclass(frozen=True)
class _OnOne(Work):
    x: Operand

    @property
    def operand_bytes(self) -> int:
        return self.x.nbytes()


@dataclass(frozen=True)
class Linear(_Product):
    """`x @ w.T`. An operand that has a scheme is quantized beforehand."""

    x_scheme: Scheme | None = None
    w_scheme: Scheme | None = None

    @property
    def operand_bytes(self) -> int:
        return self.x.nbytes(self.x_scheme) + self.w.nbytes(self.w_scheme)

    def bind(self, library: Quantizer, copy: int) -> Call:
        x, w = self.x.on(library, self.x_scheme, copy), self.w.on(library, self.w_scheme, copy)
        return library.bind_linear(x, w)

    def check(self, library: Quantizer, answer: Array) -> float:
        x, w = self.x, self.w
        values, k = x.exact_lines @ w.exact_lines.T, x.shape[1]
        bound = 2 * rounding(x.dtype)
        if self.w_scheme is not None:
            bound = widen_for_chance(self.w_scheme.error_limit, min(values.size, k))
        expected = Expected((x.lines, w.lines), values, widen_for_sums(bound, values, k, x.dtype))
        return library.check(answer, x.dtype, (x.shape[0], w.shape[0]), expected)

    def factors(self, library: Quantizer) -> tuple[Array, Array]:
        return self.x.on(library, self.x_scheme), self.w.on(library, self.w_scheme).T


@dataclass(frozen=True)
class GeluLayer(_Product):
    """`gelu(x @ w.T + bias)`, in the tanh form."""

    bias: Operand

    @property
    def operand_bytes(self) -> int:
        return self.x.nbytes() + self.w.nbytes()

    def bind(self, library: Quantizer, copy: int) -> Call:
        parts = (self.x, self.w, self.bias)
        return library.bind_gelu_layer(*(part.on(library, copy=copy) for part in parts))

    def check(self, library: Quantizer, answer: Array) -> float:
        x, w = self.x, self.w
        sums = x.exact_lines @ w.exact_lines.T + self.bias.exact_lines
        values = sums / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (sums + 0.044715 * sums**3)))
        bound = widen_for_sums(2 * rounding(x.dtype), values / w.scale, x.shape[1], x.dtype)
        expected = Expected((x.lines, w.lines), values, bound)
        return library.check(answer, x.dtype, (x.shape[0], w.shape[0]), expected)

    def factors(self, library: Quantizer) -> tuple[Array, Array]:
        return self.x.on(library), self.w.on(library).T


@dataclass(frozen=True)
class Quantize(_OnOne):
    scheme: Scheme
    transposed: bool = False

    def bind(self, library: Quantizer, copy: int) -> Call:
        x, scheme = self.x.on(library, copy=copy), self.scheme
        source = x.T if self.transposed else x
        return partial(
            ga.quantize, source, scheme.format, scaling=scheme.scaling, block_size=scheme.block_size
        )

    def check(self, library: Quantizer, answer: Array) -> float:
        x, found = self.x, answer.dequantize()
        bound = widen_for_chance(self.scheme.error_limit, x.exact_lines.size)
        expected = Expected((x.lines,), x.exact_lines, bound)
        return library.check(found.T if self.transposed else found, x.dtype, x.shape, expected)


@dataclass(frozen=True)
class Copy(_OnOne):
    def bind(self, library: Quantizer, copy: int) -> Call:
        return partial(self.x.on(library, copy=copy).copy)

    def check(self, library: Quantizer, answer: Array) -> float:
        x = self.x
        return library.check(answer, x.dtype, x.shape, Expected((x.lines,), x.exact_lines, 0))
