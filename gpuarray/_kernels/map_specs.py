"""The specifications of elementwise kernels."""

from typing import NamedTuple

from gpuarray._kernels.recipe import Recipe, type_name
from gpuarray._kernels.specs import Access, Expression, Step, expression_recipe
from gpuarray._runtime.dtypes import DType

STRAND = 64  # neighbouring threads that stay neighbours in a woven map

_RING = ("positive", "add", "subtract", "multiply", "negative", "square")
_ORDERED = (*_RING, "absolute", "maximum", "minimum")
_LONG = ("divide", "sqrt")  # and so not to be done for turns past the end
_ARITHMETIC = {"i": _ORDERED, "f": (*_ORDERED, *_LONG), "c": (*_RING, "conjugate")}
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
_UNARY = ("positive", "negative", "square", "absolute", "sqrt", "conjugate")


class MapSpec(NamedTuple):
    """output = expression. The last axis counts packs of `vector` elements.

    A thread takes `unroll` places along the first axis, 2^spread apart. With three axes or more,
    2^weave strands of threads take the same columns of neighbouring rows. Both let a stencil find
    its neighbours in the first-level cache.

    With `choices`, the expression is two inputs and no steps, and the launch says which operation
    to apply and how to read each input. That is as fast as a kernel for each, and compiles once.

    Words: input slots, with an array's cut after its address; output address; number of threads;
    spread; weave; true number of rows; elements in a row's last pack, or 0 if it is full; the
    choice; a bit for each scalar input; the shape, in which woven rows count once; the strides of
    each layout, the output's first.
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
    choices: tuple[str, ...] = ()
    saves: tuple[int, ...] = ()  # values that are also stored, to as many of the last inputs

    def recipe(self) -> Recipe:
        definitions = {
            "LAYOUTS": str(max(self.layouts) + 1),
            "INPUT_LAYOUTS": ", ".join(map(str, self.layouts)),
            "WRAP_AXES": ", ".join(map(str, self.wraps)),
            "STRAND": str(STRAND),
            **_saving(self.expression, self.saves),
        }
        files = "map_places map"
        if self.choices:
            files = "arithmetic comparison maths map_places map_of_choice"
            definitions["FOR_EACH_CHOICE(X)"] = " ".join(
                f"X({i}, {int(name in _LONG)}, op_{name}({'x' if name in _UNARY else 'x, y'}))"
                for i, name in enumerate(self.choices)
            )
        return expression_recipe(self.expression, self.access, Recipe(files, definitions))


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
    saves: tuple[int, ...] = ()

    def recipe(self) -> Recipe:
        definitions = {"VECTOR": "1", **_saving(self.expression, self.saves)}
        return expression_recipe(self.expression, self.access, Recipe("tiled_map", definitions))


def _saving(expression: Expression, saves: tuple[int, ...]) -> dict[str, str]:
    destinations = enumerate(saves, len(expression.inputs) - len(saves))
    return {
        "SAVES": str(len(saves)),
        "FOR_EACH_SAVE(X)": " ".join(
            f"X({i}, {type_name(expression.inputs[i])}, {number})" for i, number in destinations
        ),
    }


def choices_with(expression: Expression, output: DType) -> tuple[tuple[str, ...], int]:
    """The choices of a kernel that can do this work, and the one that does it; or none."""
    dtype = expression.inputs[0]
    step, *more = expression.steps or [Step("positive", (0,), (dtype,), dtype)]
    choices = _ARITHMETIC.get(dtype.kind, ()) if output == dtype else ()
    if output.kind == "b" and dtype.kind in "if":
        choices = _COMPARISONS
    fits = (
        not more
        and dtype.itemsize >= 4
        and step.operation in choices
        and step.arguments == tuple(range(len(expression.inputs)))
        and {*expression.inputs, *step.argument_types} == {dtype}
        and step.result == output
    )
    return (choices, choices.index(step.operation)) if fits else ((), 0)
