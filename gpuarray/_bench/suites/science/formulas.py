"""A product as a user writes it, on operands of any layout that are made on the device."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

import gpuarray as ga
from gpuarray._bench.libraries.base import Array, Call, Library
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.measuring.accuracy import Expected, rounding, sample, widen_for_sums
from gpuarray._bench.measuring.data import HostData, Shape, dtype_named, require_host_memory
from gpuarray._bench.measuring.results import Label
from gpuarray._bench.measuring.rotation import on_copies
from gpuarray._bench.measuring.trials import Entrant, Trial

GENERAL = "a @ b"
_SAMPLED_LINES = 24
_SAMPLED_MATRICES = 16
_TERMS_AT_ONCE = 2**25


@dataclass(frozen=True)
class Layout:
    """How an operand lies in a flat array. A line is what runs along the `inner` axis."""

    shape: Shape
    inner: int = -1  # the axis that is innermost in memory
    step: int = 1  # along a line
    padding: int = 0  # unused values after each line
    offset: int = 0  # and before the first

    def __str__(self) -> str:
        marks = {
            "T" if self.inner == -2 else "stack innermost": self.inner != -1,
            f"step {self.step}": self.step != 1,
            f"pad {self.padding}": self.padding,
            f"offset {self.offset}": self.offset,
        }
        said = ", ".join(mark for mark, applies in marks.items() if applies)
        return " x ".join(map(str, self.shape)) + (f" ({said})" if said else "")

    @property
    def stored_size(self) -> int:
        return self.offset + math.prod(self._stored_shape)

    def view(self, flat: Array) -> Array:
        """The operand, by the slices that every library has."""
        lines = flat[self.offset :].reshape(self._stored_shape)
        array = lines[..., : lines.shape[-1] - self.padding][..., :: self.step]
        return array if self.inner == -1 else array.swapaxes(self.inner, -1)

    @property
    def _stored_shape(self) -> Shape:
        shape = list(self.shape)
        shape[self.inner], shape[-1] = shape[-1], shape[self.inner]
        return (*shape[:-1], shape[-1] * abs(self.step) + self.padding)


@dataclass(frozen=True)
class Formula:
    """`code` has one `@`. With no `b`, it multiplies `a` by a transpose of itself."""

    dtype: str
    a: Layout
    b: Layout | None = None
    code: str = GENERAL
    precision: str = "auto"

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return (self.a,) if self.b is None else (self.a, self.b)

    @property
    def function(self) -> Callable[..., Array]:
        return _function(self.code)

    @property
    def factors(self) -> Callable[..., tuple[Array, Array]]:
        """Gives what stands on each side of the `@`."""
        return _function(f"({self.code.replace('@', ',')})")

    @cached_property
    def sizes(self) -> tuple[Shape, int, int, int]:
        """The stack's shape, then m, n and k."""
        left, right = self._factor_shapes
        m = left[-2] if len(left) > 1 else 1
        n = right[-1] if len(right) > 1 else 1
        return np.broadcast_shapes(left[:-2], right[:-2]), m, n, left[-1]

    @property
    def result_shape(self) -> Shape:
        left, right = self._factor_shapes
        return (*self.sizes[0], *left[-2:-1], *right[1:][-1:])

    @property
    def flops(self) -> int:
        """Of the plain method, whatever a library saves."""
        batch, m, n, k = self.sizes
        return (8 if self._kind == "c" else 2) * math.prod(batch) * m * n * k

    @property
    def nbytes(self) -> int:
        """The least traffic: each operand read once and the result written once."""
        shapes = [*(layout.shape for layout in self.layouts), self.result_shape]
        return sum(map(math.prod, shapes)) * dtype_named(self.dtype).itemsize

    @property
    def label(self) -> Label:
        batch, *sides = self.sizes
        size = ", ".join(map(str, self.layouts))
        figures = self.flops, self.nbytes, (*batch, *sides)
        return Label(self.code, size, self.dtype, self.precision, *figures)

    def refusal(self, peer: Library) -> str | None:
        if not peer.has_negative_strides and any(layout.step < 0 for layout in self.layouts):
            return "it has no negative strides"
        return peer.refusal(self.label)

    def prepare(self, data: HostData, libraries: Sequence[Library]) -> Entrant:
        require_host_memory(self.nbytes * libraries[0].on_host, len(libraries))
        values = self.random_values()
        factors = self.factors(*self._views(values))
        expected = self.expected(*factors)
        # Peers get a copy: memory that has been lent is no longer treated as a user's own would be.
        lent = [flat.view(ga.uint8).copy() for flat in values] if len(libraries) > 1 else []

        def trial(library: Library) -> Trial:
            is_ours = isinstance(library, Ours)
            own = values if is_ours else [library.borrow(raw, self.dtype) for raw in lent]
            return Trial(
                on_copies(library, own, partial(self._bind, library)),
                lambda answer: library.check(answer, self.dtype, self.result_shape, expected),
                sum(flat.nbytes for flat in values),
                factors,
                self.precision,
            )

        return trial

    def random_values(self) -> list[ga.ndarray]:
        """A flat array for each layout. Integers fill their whole range; the rest are normal."""
        generator = ga.random.default_rng(0)
        return [self._random(generator, layout.stored_size) for layout in self.layouts]

    def expected(self, left: ga.ndarray, right: ga.ndarray) -> Expected:
        """A sample of the result in 64 bits. It is summed term by term, so by no product route."""
        batch, m, n, k = self.sizes
        *stack, rows, columns = sample((*batch, m, n), _SAMPLED_LINES, _SAMPLED_MATRICES)
        where = (*stack, *[rows] * (left.ndim > 1), *[columns] * (right.ndim > 1))
        across = right.swapaxes(-1, -2) if right.ndim > 1 else right
        sums = _sums_of_terms(
            ga.broadcast_to(left, (*batch, m, k))[(*stack, rows)],
            ga.broadcast_to(across, (*batch, n, k))[(*stack, columns)],
        ).reshape(np.broadcast_to(False, self.result_shape)[where].shape)
        if self._kind in "iu":
            return Expected(where, sums.astype(self.dtype), 0)
        bound = widen_for_sums(2 * rounding(self.dtype), sums / self._scale**2, k, self.dtype)
        return Expected(where, sums, bound)

    def _views(self, values: Sequence[Array]) -> list[Array]:
        return [layout.view(flat) for layout, flat in zip(self.layouts, values, strict=True)]

    def _bind(self, library: Library, *values: Array) -> Call:
        operands = self._views(values)
        if self.b is not None:
            return library.bind_product(operands[0], operands[1], self.precision)
        library.allow_tf32(False)
        return partial(self.function, *operands)

    @property
    def _kind(self) -> str:
        return dtype_named(self.dtype).kind

    @property
    def _factor_shapes(self) -> tuple[Shape, Shape]:
        if self.b is not None:
            return self.a.shape, self.b.shape
        *batch, rows, columns = shape = self.a.shape
        transposed = (*batch, columns, rows)
        return (shape, transposed) if self.code.startswith("a @") else (transposed, shape)

    @property
    def _scale(self) -> float:
        """Keeps float16 from overflowing, even on the diagonal of `a @ a.T`."""
        return float(self.sizes[-1] ** -0.25)

    def _random(self, generator: ga.random.Generator, size: int) -> Array:
        dtype = dtype_named(self.dtype)
        if self._kind in "iu":
            words = generator.integers(0, 2**64, size * dtype.itemsize // 8 + 1, ga.uint64)
            return words.view(dtype)[:size]
        is_complex = self._kind == "c"
        real = ga.float64 if self.dtype in ("float64", "complex128") else ga.float32
        values = generator.standard_normal(size * (1 + is_complex), real) * self._scale
        return values.view(dtype) if is_complex else values.astype(dtype, copy=False)


def _function(code: str) -> Callable[..., Array]:
    function: Callable[..., Array] = eval(f"lambda a, b=None: {code}")
    return function


def _sums_of_terms(rows: ga.ndarray, columns: ga.ndarray) -> Array:
    wide = {"c": ga.complex128, "i": ga.int64, "u": ga.int64}.get(rows.dtype.kind, ga.float64)
    k = rows.shape[-1]
    at_once = max(1, _TERMS_AT_ONCE // (math.prod(rows.shape[:-1]) * columns.shape[-2]))
    parts = []
    for start in range(0, k, at_once):
        x, y = (v[..., start : start + at_once].astype(wide, order="C") for v in (rows, columns))
        parts.append(ga.asnumpy((x[..., :, None, :] * y[..., None, :, :]).sum(-1)))
    return np.sum(parts, axis=0)
