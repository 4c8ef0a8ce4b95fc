"""The formats and scalings that users name, and what each comes to on a device."""

import sys
from numbers import Integral, Real
from typing import Any, NamedTuple

from gpuarray._kernels.codes import FNUZ_TWINS, Code
from gpuarray._runtime.backend import Scaling
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import E4M3, E4M3_FNUZ, E5M2, INT8, UINT8, DType

FP8_BLOCK = 128
NIBBLE_BLOCKS = tuple(2**power for power in range(5, 13))
_DEFAULT_NIBBLE_BLOCK = 64


class Format(NamedTuple):
    code: Code
    codes: DType
    scalings: tuple[Scaling, ...]  # the default first


FORMATS = {
    "fp8_e4m3": Format(Code.BYTE, E4M3, ("row", "tensor", "block")),
    "fp8_e5m2": Format(Code.BYTE, E5M2, ("row", "tensor", "block")),
    "int8": Format(Code.BYTE, INT8, ("row",)),
    "nf4": Format(Code.NF4, UINT8, ("block",)),
    "fp4": Format(Code.FP4, UINT8, ("block",)),
}


class Coding(NamedTuple):
    format: str
    codes: DType
    scaling: Scaling
    block: int = 0  # the columns that share a block's or a tile's scale

    @property
    def code(self) -> Code:
        return FORMATS[self.format].code

    @property
    def is_nibbles(self) -> bool:
        return self.codes == UINT8

    @property
    def block_size(self) -> tuple[int, int] | None:
        """As users write it. They know a tile as a block."""
        return (self.block if self.scaling == "tile" else 1, self.block) if self.block else None

    def scaled_by(self, scaling: Scaling) -> "Coding":
        """For byte codes."""
        return self._replace(scaling=scaling, block=FP8_BLOCK * (scaling in ("block", "tile")))

    def __str__(self) -> str:
        scaling = "{}x{}".format(*self.block_size) if self.block_size else self.scaling
        return f"{self.format if self.is_nibbles else self.codes}/{scaling}"


def coding_for(format: Any, scaling: Any, block_size: Any, device: Capabilities) -> Coding:
    """Check `quantize`'s arguments, and fill in their defaults."""
    if not isinstance(format, str) or format not in FORMATS:
        raise ValueError(f"unknown format {format!r}; valid ones: {', '.join(FORMATS)}")
    code, codes, scalings = FORMATS[format]
    if scaling is None:
        scaling = "block" if block_size is not None and "block" in scalings else scalings[0]
    if not isinstance(scaling, str) or scaling not in scalings:
        raise ValueError(f"{format} has no scaling {scaling!r}; valid ones: {', '.join(scalings)}")
    coding = Coding(format, native(codes, device), scalings[scalings.index(scaling)])
    if scaling != "block":
        if block_size is not None:
            raise ValueError(f"block_size is for scaling='block', not {scaling!r}")
        return coding
    if code is Code.BYTE:
        return coding.scaled_by(fp8_block_scaling(block_size))
    rows, columns = _as_pair(block_size, _DEFAULT_NIBBLE_BLOCK)
    if rows != 1 or columns not in NIBBLE_BLOCKS:
        valid = ", ".join(map(str, NIBBLE_BLOCKS))
        raise ValueError(f"{format} has no block_size {block_size!r}; valid ones: {valid}")
    return coding._replace(block=columns)


def native(codes: DType, device: Capabilities) -> DType:
    """An OCP type in the device's own encoding."""
    return FNUZ_TWINS.get(codes, codes) if device.fp8_type == E4M3_FNUZ else codes


def fp8_block_scaling(block_size: Any) -> Scaling:
    rows, columns = _as_pair(block_size, FP8_BLOCK)
    if columns != FP8_BLOCK or rows not in (1, FP8_BLOCK):
        raise ValueError(
            f"FP8 has no block_size {block_size!r}; valid ones: 128, (1, 128), (128, 128)"
        )
    return "block" if rows == 1 else "tile"


def checked_threshold(threshold: Any, format: str) -> float | None:
    if threshold is None:
        return None
    if format != "int8":
        raise ValueError(f"outlier_threshold is for int8, not {format}")
    if not isinstance(threshold, Real) or isinstance(threshold, bool):
        raise TypeError(f"outlier_threshold must be a number, not {threshold!r}")
    if threshold <= 0 or not threshold <= sys.float_info.max:
        raise ValueError(f"outlier_threshold must be positive and finite, not {threshold!r}")
    return float(threshold)


def _as_pair(block_size: Any, default: int) -> tuple[int, int]:
    """(0, 0) for what is no size at all."""
    size = default if block_size is None else block_size
    pair = size if isinstance(size, tuple | list) else (1, size)
    if len(pair) != 2 or not all(isinstance(side, Integral) for side in pair):
        return 0, 0
    return int(pair[0]), int(pair[1])
