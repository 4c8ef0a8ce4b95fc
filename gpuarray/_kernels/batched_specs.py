"""The kernel for stacks of small matrices."""

from typing import NamedTuple

from gpuarray._kernels.recipe import Recipe
from gpuarray._runtime.dtypes import DType


class Staging(NamedTuple):
    """How one array's share of a group of matrices moves through shared memory.

    It keeps the order that its three axes have in global memory, so that whole pieces move as they
    are. A matrix's "side" is a's rows or b's columns. For the result, "depth" is its columns.
    All distances count elements.
    """

    fast: int  # the lengths of the axes
    middle: int
    slow: int
    stack_axis: int  # which of them counts matrices. Its length is 1 if a group shares one.
    joined: int  # how many of them, from the fastest, form a run without gaps
    piece: int  # elements in each copy
    shifted: bool  # the group is one run, which may start anywhere within a piece
    listed: bool  # no single stride leads from one matrix to the next
    reused: bool  # it is broadcast along some axis of the stack
    direct: bool = False  # it is listed, and a thread reads its whole matrix from global memory
    line_pad: int = 0  # in shared memory, after the fast axis and after the middle one
    plane_pad: int = 0
    matrix_step: int = 0  # the strides that result there
    side_step: int = 0
    depth_step: int = 0
    side_run: int = 1  # elements in each access to a tile. One of the two is 1.
    depth_run: int = 1
    room: int = 0  # with what overhanging tiles read


class BatchedSpec(NamedTuple):
    """A block multiplies a group of matrices in shared memory, and a thread a tile of one.

    The stack is cut into rows, and each row into groups. Neighbouring threads take the same tile
    of `abreast` matrices that lie `spread` apart.

    Words: addresses of a, b and the C-contiguous output; the groups in all and in a row; the
    matrices in a row; a's three byte strides in its staging's order, then b's; the shape of the
    stack; its strides in a, then in b.
    """

    a: DType
    b: DType
    output: DType
    rows: int
    columns: int
    depth: int
    batch_ndim: int
    block: int  # threads
    group: int
    tile_rows: int
    tile_columns: int
    tile_depth: int
    row_weave: int  # a tile's rows come in runs of this many, in turn with other tiles'
    column_weave: int
    abreast: int
    spread: int
    mirrored: bool  # the complex result is symmetric or, if conjugated, Hermitian
    conjugated: bool
    stagings: tuple[Staging, ...]  # of a, b and the output

    def recipe(self) -> Recipe:
        lists = [", ".join([str(int(field)) for field in staging]) for staging in self.stagings]
        names = ("A_STAGING", "B_STAGING", "OUTPUT_STAGING")
        return Recipe(
            "multiply_add staged_group batched",
            dict(zip(names, lists, strict=True)),
            starts_early=True,
        )
