"""What `gemm` asks for beyond a @ b: the part that shapes a plan, and the values for one call."""

from typing import NamedTuple

from gpuarray._core.array import ndarray
from gpuarray._runtime.backend import Activation
from gpuarray._runtime.dtypes import DType


class Epilogue(NamedTuple):
    """result = activation(alpha (a @ b) + beta addend + bias)."""

    scaled: bool  # alpha is not 1
    addend: DType | None
    bias: DType | None
    activation: Activation | None
    # BLAS can take the terms as they are: the addend lies as the result does, the bias is one
    # aligned row, both have the result's type, and neither factor is 0 in float32.
    plain: bool

    def __str__(self) -> str:
        parts = {"alpha": self.scaled, "c": self.addend is not None, "bias": self.bias is not None}
        return "+".join(filter(None, [*filter(parts.get, parts), self.activation]))


class Request(NamedTuple):
    epilogue: Epilogue | None = None
    fast_accum: bool = False
    conjugates: bool = False  # a, as `vdot` and its like do; never with an epilogue


class Terms(NamedTuple):
    request: Request
    alpha: complex = 1
    beta: complex = 0
    addend: ndarray | None = None
    bias: ndarray | None = None
