"""Getting an operand's codes and scales to lie as a route needs them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.elementwise import copy_into
from gpuarray._core.launch import clear
from gpuarray._gemm.packing import packer, padded
from gpuarray._gemm.problem import Operand
from gpuarray._quant.outliers import quantize_with_outliers
from gpuarray._quant.pairing import Side
from gpuarray._quant.quantizer import quantizer
from gpuarray._quant.storage import Geometry, Stored
from gpuarray._runtime.backend import Scaling
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import FLOAT32


class Staged(NamedTuple):
    """`get(operand)` gives codes and scales that lie as `geometry` says, with k along rows."""

    geometry: Geometry
    batch: tuple[int, ...]
    get: Callable[[Any], Stored]

    def codes(self, rows: int) -> Operand:
        """The first `rows` rows of each matrix, with k padded."""
        geometry = self.geometry
        layout = Operand.dense(
            geometry.coding.codes, (*self.batch, geometry.held_rows, geometry.pitch)
        )
        return layout._replace(shape=(*self.batch, rows, geometry.pitch))

    def scale_strides(self) -> tuple[int, ...]:
        """Over its batch axes and its rows, for one scale a row or fewer."""
        matrix, row, _ = self.geometry.scale_strides
        *batch, _, _ = Operand.dense(FLOAT32, (*self.batch, 1, 1)).strides
        return (*(matrix * stride for stride in batch), row)


def stage(
    context: Context, side: Side, multiple: int = 1, scaling: Scaling | None = None
) -> Staged:
    """Rows are held in a multiple of `multiple`, and scales are repeated to suit `scaling`."""
    assert side.coding is not None
    (*batch, rows, k), held = side.layout.shape, side.held
    coding = side.coding.scaled_by(scaling) if scaling else side.coding
    if held and not side.flipped and held.coding == coding and held.held_rows % multiple == 0:
        return Staged(held, tuple(batch), _as_stored)

    geometry = Geometry(coding, side.batches, rows, k, padded(rows, multiple))
    if held is not None:
        return Staged(geometry, tuple(batch), _rearranger(context, held, side.flipped, geometry))
    if (threshold := side.threshold) is not None:
        return Staged(
            geometry,
            tuple(batch),
            lambda x: quantize_with_outliers(x, side.layout, geometry, threshold),
        )
    return Staged(geometry, tuple(batch), quantizer(context, side.layout, geometry))


def _as_stored(operand: Any) -> Stored:
    stored: Stored = operand._stored
    return stored


def _rearranger(
    context: Context, held: Geometry, flipped: bool, geometry: Geometry
) -> Callable[[Any], Stored]:
    codes, batches = geometry.coding.codes, geometry.batches
    source = Operand(codes, (batches, held.rows, held.columns), (held.matrix_bytes, held.pitch, 1))
    layout = Operand.dense(codes, (batches, geometry.held_rows, geometry.pitch))
    pack = packer(source.transposed if flipped else source, layout)
    moves_codes = flipped or held.held_rows != geometry.held_rows

    def rearrange(operand: Any) -> Stored:
        given: Stored = operand._stored._replace(geometry=held)
        stored = given._replace(geometry=geometry)
        if moves_codes:
            stored = stored._replace(codes=new_array(context, layout.shape, codes))
            pack(stored.codes, given.codes, None)
        if geometry.coding.scaling != "tensor":
            stored = stored._replace(scales=new_array(context, geometry.scale_count, FLOAT32))
            clear(stored.scales)
            scales = given.scale_view().mT if flipped else given.scale_view()
            if (held.coding.scaling, geometry.coding.scaling) == ("tile", "block"):
                scales = _for_each_row(scales, held.coding.block)[:, : geometry.rows]
            copy_into(stored.scale_view(), scales)
        return stored

    return rearrange


def _for_each_row(tiles: ndarray, height: int) -> ndarray:
    (batches, down, across), (matrix, band, step) = tiles.shape, tiles.strides
    repeated = tiles._view((batches, down, height, across), (matrix, band, 0, step))
    return repeated.reshape(batches, down * height, across)
