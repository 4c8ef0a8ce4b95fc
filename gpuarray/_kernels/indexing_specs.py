"""Kernels that find elements through index arrays or masks, and kernels that count.

`MoveSpec`, `SurveySpec` and `AtomicSpec` walk one space with some index arrays, and take the same
words: the indexed array's address; a slot for the other operand; the addresses of a third operand
and of the flags; each index array's address; the number of elements; the length and the stride of
each indexed axis; the *extents* of the space; the strides over it of the array, the other operand,
the third, and each index array.

*Extents* are a shape, then for each size the word that `reciprocal` gives.
"""

from enum import IntEnum
from typing import NamedTuple

from gpuarray._kernels.recipe import Recipe, type_name
from gpuarray._kernels.specs import THREADS, Access, Expression, expression_recipe
from gpuarray._runtime.dtypes import DType

WALK_UNROLL = 4  # elements that a thread of a walk has in flight
COUNT_UNROLL = 8
COMPACT_TILE = 16 * THREADS  # bytes of a mask that a block reads at once
PRIVATE_BYTES = 32768  # of shared memory for a block's own counts
PRIVATE_SUM_BYTES = 49152  # and for its own sums of picked elements


def reciprocal(size: int) -> int:
    """The multiplier and shift with which source/extents.cuh divides by `size`."""
    shift = (size - 1).bit_length()
    return (((1 << shift) - size) << 32) // size + 1 | shift << 32


def _named(*enumerations: type[IntEnum]) -> dict[str, str]:
    return {member.name: str(member.value) for members in enumerations for member in members}


class Mode(IntEnum):
    """What becomes of an index out of range, in NumPy's numbering."""

    CLIP = 0
    WRAP = 1
    RAISE = 2  # the first flag is set, if there are flags, and the index counts as 0


class Walk(NamedTuple):
    indices: tuple[DType, ...]
    mode: Mode
    ndim: int
    wide: bool  # offsets need 64 bits

    def recipe_for(self, own: Recipe) -> Recipe:
        indices = " ".join(f"X({i}, {type_name(dtype)})" for i, dtype in enumerate(self.indices))
        definitions = {
            "INDICES": str(len(self.indices)),
            "FOR_EACH_INDEX(X)": indices,
            "MODE": self.mode.name,
            "NDIM": str(self.ndim),
            "WIDE": str(int(self.wide)),
            "UNROLL": str(WALK_UNROLL),
            **_named(Mode),
            **own.definitions,
        }
        return Recipe(f"extents walk {own.files}", definitions, own.operations)


class Move(IntEnum):
    GATHER = 0  # other = array[indices]
    SCATTER = 1  # array[indices] = other
    SCATTER_KEPT = 2  # only where the third operand, a mask, is true
    FILL = 3  # array[indices] = the bytes in the slot


class MoveSpec(NamedTuple):
    walk: Walk
    action: Move
    item: int  # bytes

    def recipe(self) -> Recipe:
        return self.walk.recipe_for(Recipe("move", _named(Move)))


class Survey(IntEnum):
    CHECK = 0  # only set the first flag
    KEYS = 1  # other[position] = key, as int64
    MARK = 2  # set the key's bit in `other`, and the second flag if it was set already
    CLAIM = 3  # raise the key's entry in the table `other` to position + 1
    JUDGE = 4  # third[position] = whether this position's claim stood


class SurveySpec(NamedTuple):
    """Look at indices without touching the array. Positions count the space in C's order.

    In place of the array's address comes the *key* of its first element, and its strides are in
    keys, which number the elements that could be picked. A table starts as zeros. One that is
    `hashed` holds pairs of a key and a claim, as many as the slot's second word says.
    """

    walk: Walk
    action: Survey
    hashed: bool = False

    def recipe(self) -> Recipe:
        return self.walk.recipe_for(Recipe("survey", _named(Survey)))


class SweepSpec(NamedTuple):
    """For each claim in a survey's table, array[its key] = values[its position].

    Words: addresses of the array, the values and the table; entries; the first element's key;
    bytes for each key; the values' extents and strides.
    """

    item: int
    entry: DType
    hashed: bool
    ndim: int
    wide: bool

    def recipe(self) -> Recipe:
        return Recipe("extents sweep", {"UNROLL": str(WALK_UNROLL)})


class AtomicSpec(NamedTuple):
    """array[indices] = operation(array[indices], other), once for each index.

    A GPU takes only what `ATOMIC_OPERATIONS` lists, with values of the target's type. A device
    that runs in order takes any ufunc.

    Real sums into a small array may be `privatized`: each block first adds up in shared memory, in
    copies that lanes spread over. The third operand's word then has four fields of 16 bits, from
    the lowest: the elements that the array spans, and how many lie below its first; log2 of the
    neighbouring lanes that share a copy, and of the number of copies.
    """

    walk: Walk
    operation: str
    target: DType
    value: DType
    constant: bool  # the value is in the slot
    privatized: bool = False

    def recipe(self) -> Recipe:
        definitions = {"COMBINE": f"op_{self.operation}", f"IS_{self.operation.upper()}": "1"}
        definitions["PRIVATE_BYTES"] = str(PRIVATE_SUM_BYTES)
        return self.walk.recipe_for(Recipe("atomic", definitions, (self.operation,)))


# The kinds of dtype that each takes, in words of 32 or 64 bits. Those that have no instruction
# stop changing their target after a few turns, so a contested element cannot stall them.
ATOMIC_OPERATIONS = {
    **dict.fromkeys(["add", "subtract"], "iufc"),
    **dict.fromkeys(["maximum", "minimum", "fmax", "fmin"], "iuf"),
    **dict.fromkeys(["bitwise_and", "bitwise_or", "bitwise_xor"], "iu"),
}


class FoldSpec(NamedTuple):
    """row = expression(row, values[position]), for each position of the row's key in turn.

    Words: addresses of the array, the values, the sorted int64 keys and their positions; the
    first element's key; bytes for each key; positions; elements in a row; the values' stride
    between positions; a row's space.
    """

    expression: Expression
    ndim: int

    def recipe(self) -> Recipe:
        access = (Access.PACKED,) * len(self.expression.inputs)
        target = type_name(self.expression.inputs[0])
        own = Recipe("fold", {"WIDE": "1", "VECTOR": "1", "TARGET_TYPE": target})
        return expression_recipe(self.expression, access, own)


class TallySpec(NamedTuple):
    """The nonzero bytes in each chunk of an aligned mask, as int64. A block takes a chunk.

    Words: addresses of the mask and the tallies; its length; a chunk's, in whole tiles.
    """

    def recipe(self) -> Recipe:
        return Recipe("mask tally")


class Compact(IntEnum):
    POSITIONS = 0  # dense[axis] = nonzero(mask)[axis]
    EXTRACT = 1  # dense = array[mask]
    EXPAND = 2  # array[mask] = dense


class CompactSpec(NamedTuple):
    """Words: those of TallySpec; addresses of the array and of `dense`; the stride of `dense`,
    and that between its axes' rows; the array's extents and strides.
    """

    action: Compact
    item: int
    ndim: int
    wide: bool

    def recipe(self) -> Recipe:
        return Recipe("extents mask compact", _named(Compact))


class ExtremesSpec(NamedTuple):
    """Raise two cleared uint64 to the least value, inverted, and to the greatest. Signed values
    are biased by 2**63.

    Words: addresses of the values and the result; the values' stride and number.
    """

    value: DType

    def recipe(self) -> Recipe:
        return Recipe("extremes", {"UNROLL": str(COUNT_UNROLL)})


class Binning(IntEnum):
    DIRECT = 0  # a sample is its bin's number, and in range
    EVEN = 1  # edges are about equally spaced
    SEARCH = 2  # edges only never decrease


class CountSpec(NamedTuple):
    """totals[bin of each sample] += its weight, or 1. The last bin includes its right edge.

    Words: addresses of the totals and the weights; the weights' stride; samples; bins; log2 of the
    copies that a block keeps of each; then for each dimension the address and stride of the
    samples, the address of the edges, and the number of bins.
    """

    sample: DType
    edge: DType  # what samples are compared in
    binning: Binning
    dimensions: int
    weight: DType
    weighted: bool
    total: DType  # int64 or float64
    privatized: bool  # each block counts in shared memory first

    def recipe(self) -> Recipe:
        sizes = {"UNROLL": str(COUNT_UNROLL), "PRIVATE_BYTES": str(PRIVATE_BYTES)}
        return Recipe("count", {**_named(Binning), **sizes})
