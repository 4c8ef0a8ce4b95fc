from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from gpuarray._core.array import ndarray
from gpuarray._runtime.dtypes import DType
from gpuarray._runtime.prepared import Product

PRECISIONS: tuple[str, ...]
current_precision: ContextVar[str]

class Prepared:
    def __init__(
        self,
        plan: Any,
        describe: Callable[[], str],
        replan: Callable[[str], Prepared],
        without_scratch: Callable[[], Prepared] | None,
        shape: tuple[int, ...],
        dtype: DType,
        run: Callable[[Any, Any, ndarray, Any], None],
        product: Product | None,
        b_first: bool,
    ) -> None: ...

def checked_precision(precision: str | None) -> str: ...
def plan_for(a: object, b: object, dtype: Any, precision: str | None) -> Any: ...
def forget_plans() -> None: ...
def multiply(
    a: object,
    b: object,
    out: ndarray | None,
    dtype: Any,
    precision: str | None,
    terms: object = None,
) -> ndarray: ...
