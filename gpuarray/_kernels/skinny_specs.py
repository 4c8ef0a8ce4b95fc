"""Specifications for products of tall matrices, which have very many rows of a few columns."""

from typing import Literal, NamedTuple

from gpuarray._kernels.recipe import Recipe, type_name
from gpuarray._runtime.dtypes import DType


class Panel(NamedTuple):
    """How a block moves a tile of a tall matrix's rows to or from shared memory.

    JOINED rows are one run of memory, any gaps between them included. Otherwise there is a run for
    each row, if they lie APART, or for each of the COLUMNS.
    """

    dtype: DType
    form: Literal["JOINED", "APART", "COLUMNS"]
    width: int
    pitch: int  # elements from row to row in shared memory
    piece: int  # elements that a thread moves at once. Only with 1 may a run have any stride.
    shifted: bool = False  # whether the pieces, of 16 bytes, may start anywhere
    share: int = 1  # columns that a thread computes with at once

    def definitions(self, name: str) -> dict[str, str]:
        dtype = type_name(self.dtype)
        sizes = (self.width, self.pitch, self.piece, int(self.shifted), self.share)
        return {
            f"{name}_PANEL": ", ".join([dtype, self.form, *map(str, sizes)]),
            f"{name}_TYPE": dtype,
            f"{name}_WIDTH": str(self.width),
            f"{name}_COUNT": str(self.share),
        }


class SkinnyRowsSpec(NamedTuple):
    """A stack of tall matrices times small ones, into a dense stack of tall ones.

    A matrix's tiles are dealt out to `shares` blocks. In a block, each part of the output's columns
    has `seats` threads, to which the tile's rows are dealt out in groups.

    Words: addresses of both operands and of the output; which operand is tall; its rows; shares;
    batches; row and column strides of the tall operand, the small one and the output; the batch
    shape; batch strides of the tall operand, then of the small one.
    """

    tall: Panel
    small: DType
    output: Panel
    rows: int  # in a tile
    group: int
    seats: int
    resident: int  # blocks that a multiprocessor should hold
    units: bool = False  # whether warps multiply on matrix units, which needs "warp_tiles"
    batch_ndim: int = 1

    def recipe(self) -> Recipe:
        definitions = self.tall.definitions("TALL") | self.output.definitions("OUTPUT")
        definitions |= {"OPERAND_TYPE": "TALL_TYPE", "RESULT_TYPE": "OUTPUT_TYPE"}
        return _recipe("skinny_rows", self.units, definitions)


class SkinnyInnerSpec(NamedTuple):
    """x.T @ y for stacks of tall matrices, with the work shared out as in SkinnyRowsSpec.

    A part is a rectangle of the result. With several shares, the output is MergeSpec's parts.
    If `symmetric`, y is not read: it is x, or if `hermitian` its conjugate.

    Words: addresses of x, y and the output; their rows; shares; batches; row and column strides of
    x, then of y; the batch shape; batch strides of x, then of y.
    """

    x: Panel
    y: Panel
    result: DType
    rows: int
    group: int
    seats: int
    resident: int
    units: bool = False
    symmetric: bool = False
    hermitian: bool = False
    batch_ndim: int = 1

    def recipe(self) -> Recipe:
        definitions = self.x.definitions("X") | self.y.definitions("Y")
        return _recipe("skinny_inner", self.units, definitions | {"OPERAND_TYPE": "X_TYPE"})


class OuterSpec(NamedTuple):
    """A stack of products with k up to `depth`, each block writing one tile of the dense result.

    A tile has `rows` rows and 32 times `width` columns. A thread works out `height` by `width`
    entries at a time, and stores them in pieces, of which a row of the result must be a multiple.

    Words: addresses of a, b and the output; m, n, k; tiles down and across; batches; row and column
    strides of a, then of b; the batch shape; batch strides of a, then of b.
    """

    a: DType
    b: DType
    output: DType
    depth: int
    rows: int
    height: int
    width: int
    piece: int
    batch_ndim: int = 1

    def recipe(self) -> Recipe:
        return Recipe("multiply_add outer", starts_early=True)


def _recipe(kernel: str, units: bool, definitions: dict[str, str]) -> Recipe:
    arithmetic = f"{kernel}_by_{'warps' if units else 'threads'}"
    files = f"multiply_add skinny_terms skinny_panel {arithmetic} {kernel}"
    return Recipe(files, definitions, starts_early=True)
