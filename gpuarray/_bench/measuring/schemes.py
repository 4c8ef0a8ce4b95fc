"""The ways of quantizing that are measured, and the error that each is allowed."""

from dataclasses import dataclass

# In norm on normal data, for a round trip or for a product with activations.
_ERROR_LIMITS = {"fp8_e4m3": 0.04, "fp8_e5m2": 0.065, "int8": 0.015, "nf4": 0.1, "fp4": 0.12}


@dataclass(frozen=True)
class Scheme:
    """The arguments of `quantize`."""

    format: str
    scaling: str
    block_size: int | tuple[int, int] | None = None

    def __str__(self) -> str:
        return f"{self.format} {self.scales}"

    @property
    def scales(self) -> str:
        """The scaling's name on the command line and in tables."""
        if isinstance(self.block_size, tuple):
            return "x".join(map(str, self.block_size))
        return self.scaling

    @property
    def bits(self) -> int:
        return 4 if self.format in ("nf4", "fp4") else 8

    @property
    def error_limit(self) -> float:
        return _ERROR_LIMITS[self.format]


def _fp8(format: str) -> tuple[Scheme, ...]:
    plain = (Scheme(format, scaling) for scaling in ("tensor", "row", "block"))
    return *plain, Scheme(format, "block", (128, 128))


TENSOR, ROW, BLOCK, SQUARE = _fp8("fp8_e4m3")
INT8 = Scheme("int8", "row")
NF4 = Scheme("nf4", "block")
FP4 = Scheme("fp4", "block")
SCHEMES = (TENSOR, ROW, BLOCK, SQUARE, *_fp8("fp8_e5m2"), INT8, NF4, FP4)
