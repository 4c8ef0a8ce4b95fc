"""Kernels that join or pad arrays, slide one along another, and interpolate in a table."""

from typing import NamedTuple

from gpuarray._kernels.recipe import Recipe
from gpuarray._runtime.dtypes import DType

JOIN_PIECES = 64  # that one launch takes
JOIN_UNROLL = 8  # loads that a thread has in flight
PAD_MODES = ("constant", "edge", "wrap", "reflect", "symmetric")
PAD_AXES = 6
PAD_UNROLL = 8
CORRELATE_RUN = 9  # outputs of one thread; odd, so that threads read different banks
CORRELATE_CHUNK = 32 * CORRELATE_RUN  # taps that a block holds at a time


class JoinSpec(NamedTuple):
    """Set contiguous matrices side by side in a contiguous one. Columns are `unit` bytes wide.

    Words: output address, rows, the output's columns, number of pieces; JOIN_PIECES + 1 columns
    at which the pieces begin and the last one ends; JOIN_PIECES addresses.
    """

    unit: int
    wide: bool  # counts of units need 64 bits
    pieces: int = JOIN_PIECES
    unroll: int = JOIN_UNROLL

    def recipe(self) -> Recipe:
        return Recipe("join")


class CorrelateSpec(NamedTuple):
    """output[split, i] = the sum over a split's taps j of signal[i + j - lead] * taps[j].

    Terms that would lie outside the signal are left out. There are no more taps than samples.

    Words: address, stride and length of the signal, then of the taps; address and columns of the
    contiguous output; lead, splits, taps in a split.
    """

    value: DType
    output: DType
    run: int = CORRELATE_RUN
    chunk: int = CORRELATE_CHUNK

    def recipe(self) -> Recipe:
        return Recipe("arithmetic correlate")


class InterpolateSpec(NamedTuple):
    """Piecewise linear interpolation in a table with float64 knots. All arrays are contiguous.

    Words: addresses of the points and the output, their length; addresses of the knots and the
    values, their length; addresses of the values for points to the left and to the right.
    """

    point: DType
    value: DType  # float64 or complex128

    def recipe(self) -> Recipe:
        return Recipe("interpolate")


class PadSpec(NamedTuple):
    """Fill a contiguous array from a smaller one, which is extended as one of PAD_MODES says.

    Some lanes take each run of a row: PAD_UNROLL elements, of `unit` bytes, for each lane.

    Words: the constant's slot; addresses of the input and the output; the mode; the number of runs,
    those in a row, and log2 of the lanes; the rank; then for each of PAD_AXES axes, last first,
    the output's length, the margin before the input, the input's length and its stride.
    """

    unit: int
    axes: int = PAD_AXES
    unroll: int = PAD_UNROLL

    def recipe(self) -> Recipe:
        return Recipe("pad")
