"""Turning codes and scales back into values."""

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.launch import launch
from gpuarray._kernels.quantized_specs import DequantizeSpec
from gpuarray._kernels.specs import THREADS
from gpuarray._quant.outliers import put_columns
from gpuarray._quant.storage import Stored
from gpuarray._runtime.dtypes import DType


def dequantize(stored: Stored, shape: tuple[int, ...], dtype: DType) -> ndarray:
    """`shape` splits the stack's rows in any way, and ends with its columns."""
    context, geometry = stored.codes._context, stored.geometry
    coding, batches, rows, columns, _ = geometry
    target = new_array(context, shape, dtype)
    if target.size == 0:
        return target
    spec = DequantizeSpec(coding.code, coding.codes, dtype, columns * dtype.itemsize % 16 == 0)
    words = (*geometry.grid, rows, columns, batches, geometry.matrix_bytes, geometry.pitch)
    blocks = ceiling_divide(target.nbytes, 16 * THREADS)
    launch(context.kernel(spec), blocks, target, (stored.codes, target, stored.scales, *words))
    if stored.outliers:
        put_columns(
            target, stored.outliers.on_device, stored.outliers.values.astype(dtype, copy=False)
        )
    return target
