"""How a stack of quantized matrices lies on a device: ready for matrix units, with no copy."""

from typing import NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._gemm.packing import padded
from gpuarray._quant.formats import Coding
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import FLOAT32, HostArray

_ALL = 62  # as log2 of a group's size
_FEW_ROWS = 16  # that are cheaper to pad for each product than to hold padded


class Geometry(NamedTuple):
    """Scales lie as `Scaling` in the backend interface says. Padding is zero."""

    coding: Coding
    batches: int
    rows: int
    columns: int
    held_rows: int  # with padding

    @classmethod
    def at_rest(
        cls, coding: Coding, batches: int, rows: int, columns: int, device: Capabilities
    ) -> "Geometry":
        bare = coding.is_nibbles or rows <= _FEW_ROWS
        return cls(coding, batches, rows, columns, rows if bare else padded(rows, device.fp8_rows))

    @property
    def pitch(self) -> int:
        """The bytes of a row of codes."""
        return padded(self.columns) // (2 if self.coding.is_nibbles else 1)

    @property
    def matrix_bytes(self) -> int:
        return self.held_rows * self.pitch

    @property
    def shifts(self) -> tuple[int, int]:
        """log2 of the rows and columns that share a scale."""
        block = self.coding.block.bit_length() - 1
        by_scaling = {"tensor": (_ALL, _ALL), "row": (0, _ALL), "block": (0, block)}
        return by_scaling.get(self.coding.scaling, (block, block))

    @property
    def groups(self) -> tuple[int, int, int]:
        """The shape of the scales, without padding."""
        if self.coding.scaling == "tensor":
            return 1, 1, 1
        across = ceiling_divide(self.columns, self.coding.block) if self.coding.block else 1
        return self.batches, ceiling_divide(self.rows, 1 << self.shifts[0]), across

    @property
    def scale_strides(self) -> tuple[int, int, int]:
        _, down, across = self.groups
        if self.coding.scaling == "tensor":
            return 0, 0, 0
        if self.coding.scaling == "tile":
            return 4 * padded(across, 4) * down, 4 * padded(across, 4), 4
        return 4 * self.held_rows * across, 4, 4 * self.held_rows

    @property
    def scale_count(self) -> int:
        return 1 if self.coding.scaling == "tensor" else self.batches * self.scale_strides[0] // 4

    @property
    def grid(self) -> tuple[int, ...]:
        """A kernel's words for the scales, after their address."""
        return (*self.scale_strides, *self.shifts)


class Outliers(NamedTuple):
    """The columns of an int8 stack that are kept in 16 bits. Their codes are zero."""

    threshold: float
    columns: HostArray  # int64, ascending
    on_device: ndarray  # the same columns
    values: ndarray  # contiguous, with a column for each


class Stored(NamedTuple):
    geometry: Geometry
    codes: ndarray
    scales: ndarray
    outliers: Outliers | None = None

    @classmethod
    def allocate(cls, context: Context, geometry: Geometry) -> "Stored":
        size = geometry.batches * geometry.matrix_bytes
        codes = new_array(context, size, geometry.coding.codes)
        return cls(geometry, codes, new_array(context, geometry.scale_count, FLOAT32))

    @property
    def parts(self) -> tuple[ndarray, ...]:
        return (self.codes, self.scales, *(self.outliers or ())[2:])

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self.parts)

    def code_view(self) -> ndarray:
        """(batches, rows, the bytes that hold a row's values)."""
        geometry = self.geometry
        width = ceiling_divide(geometry.columns, 2 if geometry.coding.is_nibbles else 1)
        shape = (geometry.batches, geometry.rows, width)
        return self.codes._view(shape, (geometry.matrix_bytes, geometry.pitch, 1))

    def scale_view(self) -> ndarray:
        return self.scales._view(self.geometry.groups, self.geometry.scale_strides)
