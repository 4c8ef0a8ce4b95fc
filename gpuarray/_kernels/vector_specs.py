"""Specifications for the product of a matrix with one vector, or a few."""

from typing import NamedTuple

from gpuarray._kernels.recipe import Recipe
from gpuarray._runtime.dtypes import DType

BUNDLE_ROWS, BUNDLE_DEPTH = 128, 32  # of the matrix's tiles


class VectorSpec(NamedTuple):
    """A stack of matrices times up to `most_vectors` vectors x each, reading every entry once.

    A team of threads, its lanes, shares out the sums of one group of a matrix's rows. Along the
    rows, a group is `height` rows that lie `groups` apart, and a team 2^`spread` neighbouring
    threads. `across` them, a group is the `width` rows in one pack, and `spread` neighbouring
    threads are of different teams. A block, whose teams make a tile, takes one chunk of the sums.

    Words: addresses of both operands and of the output, which is MergeSpec's parts if there are
    several splits; which operand is the matrix; the offset past its last byte; its rows and their
    length; vectors; groups in a matrix; teams; tiles; spread; the steps after which a ragged
    matrix's alignment repeats; chunk; splits; outputs; the matrix's and x's strides along a sum;
    x's and the output's between vectors; the matrix's, x's and the output's between rows; for each
    batch axis, its size and those three strides. The output's count elements, and the others bytes.
    """

    matrix: DType
    x: DType
    factor: DType  # what both are cast to
    output: DType
    across: bool
    width: int  # elements in one load of the matrix
    height: int
    unroll: int  # loads from one row that are in flight together
    most_vectors: int = 1
    # Packs of the matrix are aligned though its rows are not, and x is read an element at a time.
    # A pack may start before the operand, but never before its allocation, which is aligned.
    ragged: bool = False
    paired: bool = False  # each row has an x of its own
    conjugates_matrix: bool = False
    conjugates_x: bool = False
    batch_ndim: int = 1
    wide: bool = False  # indices and offsets take 64 bits
    most_threads: int = 256
    resident: int = 4  # blocks that a multiprocessor is to hold, which sets a thread's registers

    @property
    def sum_bytes(self) -> int:
        return max(self.factor.itemsize, 4)

    def recipe(self) -> Recipe:
        kernel = "vector_across" if self.across else "vector_along"
        return Recipe(f"arithmetic multiply_add vector_terms {kernel}", starts_early=True)


class BundleSpec(NamedTuple):
    """A float64 matrix times up to `width` vectors. A block takes a chunk of some rows' sums.

    Words: the matrix's address, its rows, and its strides between and along them; the same for the
    vectors; the address of the output, which is MergeSpec's parts if there are several splits; the
    length of a sum; chunk; splits; the output's strides by row and vector. Strides are in values.
    """

    width: int
    rows: int = BUNDLE_ROWS
    depth: int = BUNDLE_DEPTH

    def recipe(self) -> Recipe:
        return Recipe("bundle")


class MergeSpec(NamedTuple):
    """Add the rows of a dense (splits, outputs) array in a fixed order, and cast the totals.

    Words: addresses of the parts and of the output; outputs; splits; log2 of a block's outputs.
    """

    sum: DType  # a type whose Accumulator the parts are
    output: DType

    def recipe(self) -> Recipe:
        return Recipe("multiply_add merge_sums", starts_early=True)
