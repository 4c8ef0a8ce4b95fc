"""Calls on shared operands, and their right answers."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from itertools import cycle

import numpy as np

import gpuarray as ga
from gpuarray._bench.accuracy import Expected, rounding, widen_for_chance, widen_for_sums
from gpuarray._bench.libraries import Array, Call
from gpuarray._bench.operands import Operand, Quantizer
from gpuarray._bench.schemes import Scheme


class Work(ABC):
    @abstractmethod
    def bind(self, library: Quantizer) -> Call:
        """Make the operands, and return the call to time."""

    @abstractmethod
    def check(self, library: Quantizer, answer: Array) -> float:
        """Return the error in norm of what the call gave, or raise."""

    def factors(self, library: Quantizer) -> tuple[Array, Array] | None:
        """What the call multiplies, if it is a product."""
        return None


@dataclass(frozen=True)
class Linear(Work):
    """`x @ w.T`. An operand that has a scheme is quantized beforehand.

    Calls take the `copies` of the weights in turn.
    """

    x: Operand
    w: Operand
    x_scheme: Scheme | None = None
    w_scheme: Scheme | None = None
    copies: int = 1

    def bind(self, library: Quantizer) -> Call:
        x = self.x.on(library, self.x_scheme)
        weights = (self.w.on(library, self.w_scheme, copy) for copy in range(self.copies))
        calls = cycle([library.bind_linear(x, w) for w in weights])
        return lambda: next(calls)()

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
class GeluLayer(Work):
    """`gelu(x @ w.T + bias)`, in the tanh form."""

    x: Operand
    w: Operand
    bias: Operand

    def bind(self, library: Quantizer) -> Call:
        return library.bind_gelu_layer(*(part.on(library) for part in (self.x, self.w, self.bias)))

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
class Quantize(Work):
    x: Operand
    scheme: Scheme
    transposed: bool = False

    def bind(self, library: Quantizer) -> Call:
        x, scheme = self.x.on(library), self.scheme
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
class Copy(Work):
    x: Operand

    def bind(self, library: Quantizer) -> Call:
        return partial(self.x.on(library).copy)

    def check(self, library: Quantizer, answer: Array) -> float:
        x = self.x
        return library.check(answer, x.dtype, x.shape, Expected((x.lines,), x.exact_lines, 0))
