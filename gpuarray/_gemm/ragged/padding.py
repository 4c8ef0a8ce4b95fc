"""Which of a product's three matrices go through aligned scratch, and in how large panels."""

from collections.abc import Iterator
from itertools import product
from math import gcd, prod
from typing import NamedTuple

from gpuarray._core.axes import Axis, ceiling_divide, merged
from gpuarray._gemm.alignment import LINE, aligned_layout, is_aligned, room_for
from gpuarray._gemm.packing import padded
from gpuarray._gemm.problem import Operand
from gpuarray._runtime.dtypes import DType

_TILE = 256  # panels are whole tiles of BLAS's kernels, which also keeps what is aligned so
_SPACING = 256  # bytes, between the starts of matrices that share an allocation


class Scheme(NamedTuple):
    """A performance key: how BLAS is to see the operands. That decides which sizes are padded."""

    a_by_columns: bool
    b_by_columns: bool
    in_phases: bool = False  # see Phases

    def __str__(self) -> str:
        a, b = ("columns" if by_columns else "rows" for by_columns in self[:2])
        return f"a by {a}, b by {b}" + ", in phases" * self.in_phases


class Phases(NamedTuple):
    """Writing a result with misaligned rows in place.

    Rows that are `groups` apart are misaligned alike. Those that start with row i are aligned from
    column i * `step` on, so they are one product of a stack. That leaves a strip at either side.
    """

    groups: int
    step: int
    width: int  # of those products
    strip: int  # the width of the strips, which they overlap

    @classmethod
    def of(cls, n: int, dtype: DType) -> "Phases":
        """For operands of `dtype`."""
        unit = LINE // dtype.itemsize
        groups, step = unit // gcd(n, unit), -n % unit
        width = (n - (groups - 1) * step) // unit * unit
        return cls(groups, step, width, padded(n - width, unit))


class Padding(NamedTuple):
    scheme: Scheme
    matrices: tuple[Operand, ...]  # a, b and the result, as they lie
    copies: tuple[Operand | None, ...]  # the padded layout in scratch of each that needs one

    @classmethod
    def of(
        cls, scheme: Scheme, matrices: tuple[Operand, ...], dtype: DType, unreadable: list[bool]
    ) -> "Padding":
        """For operands that are multiplied in `dtype`. Those `unreadable` to BLAS are copied."""
        layouts = _layouts(scheme, matrices, dtype)
        copies = [
            layout if must or not _serves_as(x, layout) else None
            for x, layout, must in zip(matrices, layouts, (*unreadable, False), strict=True)
        ]
        return cls(scheme, matrices, tuple(copies))

    @property
    def extents(self) -> tuple[int, ...]:
        """The batch axes, m and n."""
        return self.matrices[2].shape

    @property
    def layouts(self) -> list[Operand]:
        """The three matrices as BLAS sees them."""
        return [copy or x for x, copy in zip(self.matrices, self.copies, strict=True)]

    @property
    def sizes(self) -> list[int]:
        """The bytes of scratch for each matrix."""
        return [padded(room_for(x) * x.dtype.itemsize, _SPACING) if x else 0 for x in self.copies]

    def panel(self, extents: tuple[int, ...]) -> "Padding":
        *batch, m, n = extents
        k = self.matrices[0].shape[-1]
        matrices = tuple(
            x._replace(shape=tuple(map(min, x.shape, (*batch, *core))))
            for x, core in zip(self.matrices, ((m, k), (k, n), (m, n)), strict=True)
        )
        layouts = _layouts(self.scheme, matrices, self.layouts[0].dtype)
        copies = [copy and layout for copy, layout in zip(self.copies, layouts, strict=True)]
        return Padding(self.scheme, matrices, tuple(copies))

    def within(self, limit: int) -> "Padding | None":
        """The first panel that halving finds to fit. Sums are never split, so none may."""
        panel = self
        while sum(panel.sizes) > limit:
            extents = list(panel.extents)
            if stacked := [axis for axis, size in enumerate(extents[:-2]) if size > 1]:
                extents[stacked[0]] = ceiling_divide(extents[stacked[0]], 2)
            else:
                of_a, of_b, of_result = panel.sizes
                useful = [
                    (size, extents[axis], axis)
                    for axis, size in ((-2, of_a), (-1, of_b))
                    if extents[axis] > _TILE and size + of_result
                ]
                if not useful or self.scheme.in_phases:
                    return None
                axis = max(useful)[-1]
                extents[axis] = ceiling_divide(extents[axis], 2 * _TILE) * _TILE
            panel = self.panel(tuple(extents))
        return panel

    def cut(self, steps: tuple[int, ...]) -> Iterator[tuple["Padding", list[int]]]:
        """Each panel, and how many bytes into a, b and the result it starts."""
        axes = list(zip(self.extents, steps, strict=True))
        for corner in product(*[range(0, size, step) for size, step in axes]):
            *batch, row, column = corner
            places = ((*batch, row, 0), (*batch, 0, column), corner)
            starts = [
                sum(i * stride for i, stride in zip(place, x.byte_strides, strict=True))
                for x, place in zip(self.matrices, places, strict=True)
            ]
            extents = [min(step, size - i) for (size, step), i in zip(axes, corner, strict=True)]
            yield self.panel(tuple(extents)), starts


def folded(a: Operand, b: Operand, result: Operand, limit: int) -> tuple[Operand, ...]:
    """A stack that meets one b, as a single taller matrix if its rows are evenly spaced."""
    rows = merged(map(Axis, a.shape[:-1], zip(a.strides)), 1)
    m, (down,) = rows[0]
    if m != prod(result.shape[:-1]) or m > limit or prod(b.shape[:-2]) > 1:
        return a, b, result
    taller = a._replace(shape=(m, a.shape[-1]), strides=(down, a.strides[-1]))
    return taller, b.first_matrix, Operand.dense(result.dtype, (m, result.shape[-1]))


def _layouts(scheme: Scheme, matrices: tuple[Operand, ...], dtype: DType) -> list[Operand]:
    """Only a size along which some matrix is contiguous is padded."""
    a, b, result = matrices
    (*batch, m, n), k, unit = result.shape, a.shape[-1], LINE // dtype.itemsize
    if scheme.a_by_columns:
        m = padded(m, unit)
    if scheme.b_by_columns or not scheme.a_by_columns:
        k = padded(k, unit)
    target: tuple[int, ...]
    if scheme.in_phases:
        target = (2, m, Phases.of(n, dtype).strip)
    else:
        n = padded(n, unit)
        target = (*batch, m, n)
    return [
        aligned_layout(dtype, (*a.shape[:-2], m, k), scheme.a_by_columns),
        aligned_layout(dtype, (*b.shape[:-2], k, n), scheme.b_by_columns),
        aligned_layout(result.dtype, target),
    ]


def _serves_as(x: Operand, layout: Operand) -> bool:
    return (x.shape, x.by_columns) == (layout.shape, layout.by_columns) and is_aligned(x)
