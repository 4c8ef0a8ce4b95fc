from collections.abc import Sequence

from gpuarray._core.array import ndarray
from gpuarray._core.element import Scalar
from gpuarray._kernels.reduction_specs import ReduceSpec
from gpuarray._runtime.context import Context

class Plan:
    def __init__(
        self,
        context: Context,
        spec: ReduceSpec | None,
        blocks: int,
        states: int,
        counters: int,
        words: Sequence[int],
    ) -> None: ...
    @property
    def spec(self) -> ReduceSpec | None: ...
    def run(
        self, out: ndarray, inputs: Sequence[ndarray | Scalar], initial: tuple[ndarray | int, ...]
    ) -> None: ...

def signature(operands: Sequence[ndarray | Scalar]) -> bytes: ...
