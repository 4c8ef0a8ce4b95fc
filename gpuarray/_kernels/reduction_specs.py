"""Descriptions of the kernels that reduce and scan. specs.py explains the terms."""

from enum import IntEnum
from typing import NamedTuple

from gpuarray._kernels.operations import operation_for
from gpuarray._kernels.recipe import Recipe
from gpuarray._kernels.specs import Access, Expression, expression_recipe
from gpuarray._runtime.dtypes import EXACT, DType


class Fold(IntEnum):
    """What a reduction makes of its terms. Each has a file source/reduce_<name>.cuh."""

    TOTAL = 0  # `operation`, which may be applied in any order, over all of them
    MEAN = 1  # their sum over their count
    MOMENTS = 2  # their variance
    PLACE = 3  # the place of the first "maximum" or "minimum", or -1 if all were skipped
    ORDERED = 4  # `operation` from left to right, each step rounded to the accumulator's type
    RANGE = 5  # their "maximum" less their minimum


class Start(IntEnum):
    """What the initial slot of a reduction holds."""

    NOTHING = 0
    VALUE = 1
    ADDRESS = 2


class Reducer(NamedTuple):
    """ReduceSpec explains most of these."""

    operation: str
    accumulator: DType
    identity: complex
    fold: Fold = Fold.TOTAL
    masked: bool = False
    skips_nan: bool = False
    correction: float = 0  # taken from the count that a mean or a variance divides by
    root: bool = False  # a mean or a variance ends with a square root
    segment: int = 0  # if the terms are segmented, the length to plan for

    @property
    def takes_any_order(self) -> bool:
        """Whether the result is the same to the bit however the terms are grouped."""
        return self.fold is Fold.PLACE or self.accumulator in EXACT

    def state_size(self, wide: bool) -> int:
        """sizeof(State) in the fold's source file."""
        total = self.accumulator.itemsize
        if self.fold is Fold.MOMENTS:
            return total * (3 if self.accumulator.kind == "c" else 4)
        if self.fold is Fold.RANGE:
            return 2 * total
        counted = self.fold is Fold.MEAN and (self.masked or self.skips_nan)
        return 2 * max(total, 8 if wide else 4) if counted or self.fold is Fold.PLACE else total


class ReduceSpec(NamedTuple):
    """output = a fold over the reduced space of the expression.

    Packs lie along the last reduced axis, or the last kept one if `across`. A thread has a set of
    outputs: a pack across, or else `rows`. The kept space counts sets, and `lanes` threads share
    each. With several splits, each block folds one chunk of packs, and they merge their states
    through memory, with a zeroed counter for each block. In the reduced space the output's strides
    count places.

    Words: input slots; addresses of the output, the states and the counters; initial slot, Start,
    identity slot, terms for each output, the bits of a float64 to take from their count, whether
    to take the result's square root; sets, terms, chunk, splits, log2(lanes); the strides within a
    set, kept space, reduced space.
    """

    expression: Expression
    operation: str
    accumulator: DType
    output: DType
    access: tuple[Access, ...]
    kept_ndim: int
    reduced_ndim: int
    across: bool
    vector: int
    group: int  # packs that are folded together before they join a thread's state
    unroll: int  # and that it loads at once: a multiple or a divisor, which changes no result
    wide: bool
    fold: Fold = Fold.TOTAL
    masked: bool = False  # the last input says which terms count
    skips_nan: bool = False
    ragged: bool = False  # rows start and end inside packs
    segmented: bool = False  # the last input points at two int64: where the terms start and end
    whole: bool = False  # a row is one group
    guarded: bool = False  # every group checks for the end, which halves the code
    rows: int = 1
    shared: int = 0  # a bit for each input that is the same for all `rows`
    singly: int = 0  # and for each whose packs are loaded one element at a time
    straddles: bool = False  # a pack may run on from the end of the last reduced axis

    def recipe(self) -> Recipe:
        files = f"reduce_terms reduce_{self.fold.name.lower()} reduce_gather reduce"
        alone = self.whole or self.fold is Fold.ORDERED  # one lane, and one split
        operations = ("less_equal",) if self.fold is Fold.PLACE else ()
        return _recipe(self, files, operations, ALONE=str(int(alone)))


class ScanSpec(NamedTuple):
    """Running totals along rows of `length`, which follow one another in the space.

    A block takes a tile of THREADS * `unroll` packs. The space counts elements. If `chained`, a
    row has `share` tiles, which talk through a zeroed board: a counter, then for each row
    `levels` * `share` totals, in a word for each 4 bytes. If not, a tile has `share` rows.

    Words: input slots, output address, board address, identity slot, elements, length, tiles,
    share, levels, space.
    """

    expression: Expression
    operation: str
    accumulator: DType
    output: DType
    access: tuple[Access, ...]
    ndim: int
    vector: int
    unroll: int
    wide: bool
    skips_nan: bool
    chained: bool

    def recipe(self) -> Recipe:
        return _recipe(self, "scan_look_back scan" if self.chained else "scan")


class ColumnScanSpec(NamedTuple):
    """Running totals down columns, of which a thread takes a pack for one chunk of their length.

    `carries` holds a row of totals for each chunk. With `totals_only` they are written, and
    nothing else. Otherwise a chunk starts from the row before its own.

    Words: input slots, output address, carries address, identity slot, packs of columns, length,
    chunk, chunks, the space down a column, the columns' space.
    """

    expression: Expression
    operation: str
    accumulator: DType
    output: DType
    access: tuple[Access, ...]
    ndim: int
    vector: int
    unroll: int
    wide: bool
    skips_nan: bool
    ordered: bool  # as Fold.ORDERED, in one chunk
    totals_only: bool
    walkers: int  # threads in a block

    def recipe(self) -> Recipe:
        return _recipe(self, "scan_columns")


def _recipe(
    spec: ReduceSpec | ScanSpec | ColumnScanSpec,
    files: str,
    operations: tuple[str, ...] = (),
    **more: str,
) -> Recipe:
    combine = operation_for(spec.operation, spec.accumulator)
    definitions = {
        "COMBINE": f"op_{combine}",
        "ADDS": str(int(spec.operation == "add")),
        "MULTIPLIES": str(int(spec.operation == "multiply")),
        "SEEKS_LARGEST": str(int(spec.operation == "maximum")),
        **more,
    }
    own = Recipe(f"totals {files}", definitions, (combine, *operations))
    return expression_recipe(spec.expression, spec.access, own)
