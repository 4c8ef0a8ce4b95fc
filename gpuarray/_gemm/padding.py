"""Which of a product's three matrices go through aligned scratch, and in how large panels."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from gpuarray._core.axes import ceiling_divide
from gpuarray._gemm.alignment import aligned_layout, is_aligned, room_for
from gpuarray._gemm.calls import is_expressible
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._gemm.staging import sources
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import DType

_TILE = 256  # panels are whole tiles of BLAS's kernels, which also keeps what is aligned so
_SPACING = 256  # bytes, between the starts of matrices that share an allocation


class Padding(NamedTuple):
    matrices: tuple[Operand, ...]  # a, b and the result, as they lie
    copies: tuple[Operand | None, ...]  # the layout in scratch of each that needs one

    @classmethod
    def of(cls, problem: Problem, dtype: DType, capabilities: Capabilities) -> "Padding":
        """For operands that are multiplied in `dtype`."""
        (a, spread_a), (b, spread_b) = sources(problem)
        result = Operand.dense(problem.result, (*problem.batch, problem.m, problem.n))
        copies = [
            None
            if x.dtype == dtype and not spread and is_aligned(x) and is_expressible(x, capabilities)
            else aligned_layout(dtype, x.shape, x.by_columns)
            for x, spread in ((a, spread_a), (b, spread_b))
        ]
        copies.append(None if is_aligned(result) else aligned_layout(result.dtype, result.shape))
        return cls((a, b, result), tuple(copies))

    @property
    def extents(self) -> tuple[int, ...]:
        """The batch axes, m and n."""
        return self.matrices[2].shape

    @property
    def sizes(self) -> list[int]:
        """The bytes of scratch for each matrix."""
        exact = [0 if x is None else room_for(x) * x.dtype.itemsize for x in self.copies]
        return [ceiling_divide(size, _SPACING) * _SPACING for size in exact]

    def panel(self, extents: tuple[int, ...]) -> "Padding":
        *batch, m, n = extents
        k = self.matrices[0].shape[-1]
        matrices = [
            x._replace(shape=tuple(map(min, x.shape, (*batch, *core))))
            for x, core in zip(self.matrices, ((m, k), (k, n), (m, n)), strict=True)
        ]
        copies = [
            copy and aligned_layout(copy.dtype, x.shape, copy.strides[-1] != 1)
            for x, copy in zip(matrices, self.copies, strict=True)
        ]
        return Padding(tuple(matrices), tuple(copies))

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
                if not useful:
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
