"""The specifications of elementwise kernels."""

from typing import NamedTuple

from gpuarray._kernels.recipe import Recipe
from gpuarray._kernels.specs import Access, Expression, expression_recipe
from gpuarray._runtime.dtypes import DType

STRAND = 64  # neighbouring threads that stay neighbours in a woven map


class MapSpec(NamedTuple):
    """output = expression. The last axis counts packs of `vector` elements.

    A thread takes `unroll` places along the first axis, 2^spread apart. With three axes or more,
    2^weave strands of threads take the same columns of neighbouring rows. Both let a stencil find
    its neighbours in the first-level cache.

    Words: input slots, with an array's cut after its address; output address; number of threads;
    spread; weave; true number of rows; elements in a row's last pack, or 0 if it is full; the
    shape, in which woven rows count once; the strides of each layout, the output's first.
    """

    expression: Expression
    output: DType
    access: tuple[Access, ...]
    layouts: tuple[int, ...]  # which strides each input has; sharing them shares their arithmetic
    wraps: tuple[int, ...]  # each input's axis on which position p reads (p + cut) % size, or -1
    ndim: int
    vector: int
    unroll: int
    wide: bool  # offsets need 64 bits, or there are more threads than a grid holds

    def recipe(self) -> Recipe:
        definitions = {
            "LAYOUTS": str(max(self.layouts) + 1),
            "INPUT_LAYOUTS": ", ".join(map(str, self.layouts)),
            "WRAP_AXES": ", ".join(map(str, self.wraps)),
            "STRAND": str(STRAND),
        }
        return expression_recipe(self.expression, self.access, Recipe("map", definitions))


class TiledMapSpec(NamedTuple):
    """A map for inputs that are contiguous down the columns of the last two axes, as in a
    transposing copy. They cross through shared memory. The space counts tiles on those axes.

    Words: input slots, output address, number of tiles, space, numbers of rows and of columns.
    """

    expression: Expression
    output: DType
    access: tuple[Access, ...]
    ndim: int
    crossed: int  # a bit for each such input
    row_bits: int  # log2 of a tile's height
    column_bits: int
    wide: bool  # offsets need 64 bits

    def recipe(self) -> Recipe:
        return expression_recipe(self.expression, self.access, Recipe("tiled_map", {"VECTOR": "1"}))
