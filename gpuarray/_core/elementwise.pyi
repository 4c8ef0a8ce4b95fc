from collections.abc import Sequence

from gpuarray._core.array import ndarray
from gpuarray._core.element import Scalar
from gpuarray._kernels.specs import Expression
from gpuarray._runtime.dtypes import DType

def compute(
    expression: Expression,
    *inputs: ndarray | Scalar,
    dtype: DType | None = None,
    order: Sequence[int] | None = None,
    name: str | None = None,
) -> ndarray: ...
def rolled(array: ndarray, axis: int, distance: int, order: Sequence[int]) -> ndarray | None: ...
def evaluate_into(out: ndarray, expression: Expression, *inputs: ndarray | Scalar) -> None: ...
def copy_into(out: ndarray, source: ndarray) -> None: ...
