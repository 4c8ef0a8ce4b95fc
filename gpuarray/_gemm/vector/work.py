"""A product with a short side, seen as a stack of matrices times one vector each, or a few."""

from math import gcd, prod
from typing import NamedTuple

from gpuarray._core.axes import Axis, ceiling_divide, merged
from gpuarray._gemm.problem import Operand, Problem

MATRIX, X, OUTPUT = range(3)  # places in an axis's strides, which count elements

_FEW_ROWS = 4  # one thread takes so few however they lie
_SMALL_ROWS, _SMALL_MATRIX = 16, 4096  # too little for a block, and dense in the cache


class Work(NamedTuple):
    matrix: Operand
    x: Operand
    matrix_place: int  # among the product's operands
    batch: tuple[Axis, ...]
    rows: Axis  # the axis of the result that a kernel shares out; it may be a batch axis
    terms: Axis
    vectors: Axis
    across: bool  # going from row to row is the shorter step through the matrix

    @property
    def matrices(self) -> int:
        return prod(axis.size for axis in self.batch)

    @property
    def outputs(self) -> int:
        return self.matrices * self.rows.size * self.vectors.size

    @property
    def nbytes(self) -> int:
        return self.matrices * self.rows.size * self.terms.size * self.matrix.dtype.itemsize

    @property
    def reach(self) -> int:
        """A bound on every offset and count, if rows are rounded up to groups."""
        spans = [x.span * x.dtype.itemsize for x in (self.matrix, self.x)]
        return max(*spans, 2 * self.outputs * ceiling_divide(self.terms.size, 8))

    @property
    def paired(self) -> bool:
        return self.rows.strides[X] != 0 or self.rows.size == 1

    @property
    def repeats(self) -> int:
        """How often the batch comes back to each matrix."""
        return prod(axis.size for axis in (*self.batch, self.rows) if axis.strides[MATRIX] == 0)

    @property
    def reuse(self) -> int:
        """How many rows meet each x."""
        return prod(axis.size for axis in (*self.batch, self.rows) if axis.strides[X] == 0)

    def aligned_width(self, operand: int, most: int) -> int:
        """The longest packs, up to `most` elements, that are gapless and aligned in the operand."""
        packed, other = (self.rows, self.terms) if self.across else (self.terms, self.rows)
        if packed.strides[operand] != 1 or not (self.matrix, self.x)[operand].aligned:
            return 1
        return gcd(most, *(axis.strides[operand] for axis in (*self.batch, self.vectors, other)))


def work_of(problem: Problem) -> Work:
    m, n = problem.m, problem.n
    matrix, x, steps = problem.a, problem.b.transposed, (n, 1)
    swapped = (n, prod(x.shape)) > (m, prod(matrix.shape))
    if swapped:
        matrix, x, steps = x, matrix, (1, n)
    kept = [
        Axis(size, (matrix.strides[i], x.strides[i], m * n * prod(problem.batch[i + 1 :])))
        for i, size in enumerate(problem.batch)
    ]
    kept.append(Axis(matrix.shape[-2], (matrix.strides[-2], 0, steps[0])))
    kept.sort(key=lambda axis: (axis.strides[MATRIX] != 0, -abs(axis.strides[MATRIX])))
    kept = merged(kept, 3)
    terms = Axis(problem.k, (matrix.strides[-1], x.strides[-1], 0))

    rows = kept[-1]
    across = _goes_across(rows, terms)
    if not across:
        rows = next((axis for axis in reversed(kept) if axis.strides[X] == 0), rows)
    batch = tuple([axis for axis in kept if axis is not rows]) or (Axis(1, (0, 0, 0)),)
    vectors = Axis(x.shape[-2], (0, x.strides[-2], steps[1]))
    return Work(matrix, x, int(swapped), batch, rows, terms, vectors, across)


def _goes_across(rows: Axis, terms: Axis) -> bool:
    down, along = abs(rows.strides[MATRIX]), abs(terms.strides[MATRIX])
    if down == 0 or 0 < along <= down:
        return False
    is_small = rows.size <= _SMALL_ROWS and rows.size * terms.size < _SMALL_MATRIX
    return rows.strides[X] != 0 or not (rows.size <= _FEW_ROWS or is_small)
