"""What the products do alike with their operands and with `out`."""

from typing import Any, TypeAlias

from gpuarray._core.array import ndarray
from gpuarray._core.elementwise import copy_into
from gpuarray._core.launch import common_context
from gpuarray._core.transfer import as_arrays
from gpuarray._core.ufunc import checked_output
from gpuarray._gemm.problem import broadcast_shapes, result_type
from gpuarray._quant.array import QuantizedArray, as_operands
from gpuarray._routines.copying import check_cast

Factor: TypeAlias = ndarray | QuantizedArray


def as_factors(a: Any, b: Any, beside: object = None) -> tuple[Factor, Factor]:
    """Upload host operands to the device of the other, or of `beside`."""
    if type(a) is QuantizedArray or type(b) is QuantizedArray:
        common_context((a if type(a) is QuantizedArray else b)._codes, beside)
        return as_operands(a, b)
    a, b = as_arrays(a, b, beside=beside)
    return a, b


def check_casts(a: Factor, b: Factor, dtype: Any, casting: str) -> None:
    result = result_type(a.dtype, b.dtype, dtype)
    check_cast(a.dtype, result, casting)
    check_cast(b.dtype, result, casting)


def deliver(result: ndarray, out: ndarray, core: int, casting: str) -> ndarray:
    """Put a result in `out`, over whose leading axes it may broadcast, but not the last `core`."""
    if result is out:
        return out
    out = checked_output(out)
    fits = broadcast_shapes(result.shape, out.shape) == out.shape
    if not fits or result.shape[result.ndim - core :] != out.shape[out.ndim - core :]:
        raise ValueError(f"out has shape {out.shape}, but the product has {result.shape}")
    check_cast(result.dtype, out.dtype, casting)
    copy_into(out, result)
    return out
