from collections.abc import Sequence

from gpuarray._core.array import ndarray
from gpuarray._core.axes import Axis
from gpuarray._kernels.recipe import Spec
from gpuarray._runtime.context import Context
from gpuarray._runtime.prepared import Kernel, Product

class SingleLaunch:
    def __init__(
        self, context: Context, spec: Spec, blocks: int, words: Sequence[int], threads: int = ...
    ) -> None: ...
    def __call__(self, a: ndarray, b: ndarray, result: ndarray, terms: object) -> None: ...

def common_context(*operands: object) -> Context | None: ...
def launch(
    kernel: Kernel,
    blocks: int,
    written: ndarray | tuple[ndarray, ...],
    words: Sequence[int | ndarray],
    threads: int = ...,
) -> None: ...
def address_to_read(array: ndarray) -> int: ...
def address_to_write(array: ndarray) -> int: ...
def run_gemm(
    product: Product,
    a: ndarray,
    b: ndarray,
    c: ndarray,
    start: Sequence[int],
    loops: tuple[Axis, ...],
    scale_a: ndarray | None = None,
    scale_b: ndarray | None = None,
    terms: object = None,
) -> None: ...
def copy_from_host(array: ndarray, host: int) -> None: ...
def copy_to_host(array: ndarray, host: int) -> None: ...
def clear(array: ndarray) -> None: ...
