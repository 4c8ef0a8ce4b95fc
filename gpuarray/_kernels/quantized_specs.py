"""Descriptions of the kernels that make and use quantized matrices. See specs.py for the rules.

A stack of quantized matrices is *codes* and *scales*. Codes lie by rows, each padded with zeros to
its *pitch*. Scales are float32 and are described by six words, the *grid*: their address; their
strides for a matrix, a row group and a column group; and log2 of a group's rows and columns.
"""

from enum import IntEnum
from typing import NamedTuple

from gpuarray._kernels.codes import (
    LARGEST_MAGNITUDE,
    NF4_BOUNDARIES,
    NIBBLE_VALUES,
    Code,
    bound_and_floor,
)
from gpuarray._kernels.recipe import Recipe, float_literals
from gpuarray._runtime.dtypes import DType


class Phase(IntEnum):
    WHOLE = 0  # find each segment's scale, and apply it
    MEASURE = 1  # only leave each block's largest magnitude in `peaks`
    APPLY = 2  # apply one scale, from the largest of `peaks`


class QuantizeSpec(NamedTuple):
    """Scale, round, pad and transpose a stack of matrices.

    A group of `span` x `lanes` threads takes a *band* of `span` x `rows` rows, over one *segment*
    of their columns. Each row of that has its own scale unless it is `tiled`.

    Words: addresses of the source, the codes, the peaks and the mask; the grid; rows, columns,
    padded rows, padded columns, a segment's columns, segments a row, bands a matrix, batches,
    peaks; the source's row and column strides; the batch shape; batch strides.
    """

    source: DType
    code: Code
    codes: DType
    phase: Phase
    batch_ndim: int
    down: bool  # the source is contiguous down its columns
    aligned: bool  # 16-byte loads are allowed
    rows: int
    span: int
    lanes: int
    held: int  # runs of columns that a thread keeps; a longer segment is read twice
    resident: int  # blocks that must fit on a multiprocessor, which caps a thread's registers
    tiled: bool
    masked: bool  # columns with a nonzero byte in the mask count as zero

    def recipe(self) -> Recipe:
        bound, floor = bound_and_floor(self.code, self.codes)
        limits = {"BOUND": bound, "FLOOR": floor, "LARGEST_MAGNITUDE": LARGEST_MAGNITUDE}
        definitions = {name: float_literals([value]) for name, value in limits.items()}
        if self.code is Code.NF4:
            definitions["NF4_BOUNDARIES"] = float_literals(NF4_BOUNDARIES)
        return Recipe("patch codes quantize", definitions, starts_early=True)


class DequantizeSpec(NamedTuple):
    """target = codes x scales, contiguous.

    Words: addresses of the codes and the target; the grid; rows, columns, batches, the codes'
    strides for a matrix and a row.
    """

    code: Code
    codes: DType
    target: DType
    aligned: bool  # the target's rows start on 16-byte boundaries

    def recipe(self) -> Recipe:
        return Recipe("codes dequantize", _nibble_values(self.code))


class ColumnsSpec(NamedTuple):
    """picked[..., j] = whole[..., columns[j]], or the reverse. `picked` is contiguous.

    Words: addresses of whole, picked and the int64 columns; picked's size and its columns;
    whole's column stride; the shape of the other axes, and whole's strides for them.
    """

    value: DType
    scatter: bool
    ndim: int

    def recipe(self) -> Recipe:
        return Recipe("columns")


class DecodeSpec(NamedTuple):
    """A few dense rows times 4-bit weights, which are decoded as they are read. For any device.

    It computes x W' or, if `across`, x W. Weights are rounded to `value` as dequantizing does.

    Words: addresses of the codes, x and the output; the grid; the weights' rows and columns, x's
    rows, batches; strides for a matrix and a row of the codes; for a row and a column of x; for a
    matrix, a row and a column of the output; the batch shape; its strides in matrices of weights,
    and then in x.
    """

    code: Code
    value: DType
    x: DType
    output: DType
    batch_ndim: int
    decode_rows: int  # of x, for one pass over the weights
    across: bool
    aligned: bool  # x is contiguous along k, and 16-byte loads are allowed

    def recipe(self) -> Recipe:
        return Recipe("codes decode", _nibble_values(self.code))


class ThinSpec(NamedTuple):
    """x W' for a few rows of x, on matrix units, at the speed at which W can be read.

    Either both hold byte codes, or W holds 4-bit ones and x is a 16-bit float with no scales. A
    warp takes 16 `weight_tiles` rows of W by 8 `x_tiles` rows of x, in steps of `pieces` x 64
    bytes of W's rows, and `split` warps share out the steps.

    Words: addresses of W, x and the output; the grids of W and x; the rows of W and of x, batches;
    strides for a matrix and a row of W, and then of x; the output's strides for a matrix, a row
    of W and a row of x. Sizes must fit in 31 bits, and the grid must hold every block.
    """

    code: Code
    codes: DType
    x: DType
    output: DType
    weight_tiles: int
    x_tiles: int
    pieces: int
    split: int
    resident: int  # as in QuantizeSpec
    # A piece of 4-bit codes meets 128 values of x: 4 parts, one a lane, of 4 loads of 8 values.
    # These are the bytes between those loads. Above 16, x lies as (piece, load, row, part, value).
    x_load: int
    whole: bool  # W is a whole number of steps wide, and of a warp's rows high
    blockwise: bool  # byte codes whose scales change every 128 columns

    def recipe(self) -> Recipe:
        weights = "thin_bytes" if self.code is Code.BYTE else "thin_nibbles"
        return Recipe(
            f"codes epilogue thin_layout {weights} thin",
            _nibble_values(self.code),
            starts_early=True,
        )


def _nibble_values(code: Code) -> dict[str, str]:
    values = NIBBLE_VALUES.get(code)
    return {} if values is None else {"NIBBLE_VALUES": float_literals(values)}
