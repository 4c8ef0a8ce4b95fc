"""int8's outlier columns: finding them, and their part of a product, as in LLM.int8."""

from math import prod

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.element import scalar
from gpuarray._core.elementwise import evaluate_into
from gpuarray._core.launch import launch
from gpuarray._core.product import multiply
from gpuarray._core.reduction import Reducer, reduce_into
from gpuarray._core.transfer import download, upload
from gpuarray._gemm.problem import Operand
from gpuarray._gemm.scales import largest_magnitude
from gpuarray._kernels.quantized_specs import ColumnsSpec
from gpuarray._kernels.specs import THREADS, Expression
from gpuarray._quant.quantizer import quantizer
from gpuarray._quant.storage import Geometry, Outliers, Stored
from gpuarray._runtime.dtypes import (
    BFLOAT16,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT8,
    INT64,
    UINT8,
    DType,
    HostArray,
    arithmetic_type,
    largest,
)

_SMALLEST_NORMAL_FLOAT16 = 2.0**-14


def quantize_with_outliers(
    x: ndarray, source: Operand, geometry: Geometry, threshold: float
) -> Stored:
    """This waits for the device, since the number of such columns decides what is allocated."""
    context, x = x._context, source.view(x)
    peaks = _column_peaks(x)
    is_outlier = ~(peaks < threshold)  # NaN too
    columns = np.flatnonzero(is_outlier).astype(INT64)
    index = upload(columns, context)
    picked = take_columns(x, index)
    dtype = _sixteen_bits(picked, peaks[columns])
    values, real = new_array(context, picked.shape, dtype), arithmetic_type(x.dtype)
    saturate = Expression((x.dtype, real)).then("saturate", real, 1)
    evaluate_into(values, saturate, picked, scalar(largest(dtype), real))

    mask = upload(is_outlier.view(UINT8), context) if columns.size else 0
    stored = quantizer(context, source, geometry, columns.size > 0)(x, mask)
    return stored._replace(outliers=Outliers(threshold, columns, index, values))


def _column_peaks(x: ndarray) -> HostArray:
    if x.size == 0:
        return np.zeros(x.shape[-1])
    real, peaks = arithmetic_type(x.dtype), new_array(x._context, x.shape[-1], FLOAT64)
    magnitude = Expression((x.dtype,)).then("absolute", real)
    reduce_into(peaks, Reducer("maximum", real, 0), magnitude, [x], tuple(range(x.ndim - 1)))
    return download(peaks)


def _sixteen_bits(picked: ndarray, peaks: HostArray) -> DType:
    if picked.dtype in (FLOAT16, BFLOAT16):
        return picked.dtype
    if picked.size == 0:
        return FLOAT16
    too_small = (peaks < _SMALLEST_NORMAL_FLOAT16).any()
    return BFLOAT16 if too_small or largest_magnitude(picked).item() > largest(FLOAT16) else FLOAT16


def outlier_product(
    left: Stored, right: Stored, left_shape: tuple[int, ...], right_shape: tuple[int, ...]
) -> ndarray | None:
    """left right' over the columns that either keeps in 16 bits, where their codes give zero.

    The shapes are those of the two stacks, without their columns.
    """
    kept = [side.outliers.columns for side in (left, right) if side.outliers]
    columns = np.unique(np.concatenate(kept))
    if columns.size == 0:
        return None
    a = _columns_of(left, columns).reshape(*left_shape, columns.size)
    b = _columns_of(right, columns).reshape(*right_shape, columns.size)
    return multiply(a, b.mT, None, None, "auto")


def _columns_of(stored: Stored, columns: HostArray) -> ndarray:
    context = stored.codes._context
    codes = take_columns(stored.code_view(), upload(columns, context))
    values = new_array(context, codes.shape, FLOAT32)
    scale = Expression((INT8, FLOAT32)).then("multiply", FLOAT32, 1)
    evaluate_into(values, scale, codes, stored.scale_view())
    if stored.outliers:
        places = np.searchsorted(columns, stored.outliers.columns).astype(INT64)
        put_columns(values, upload(places, context), stored.outliers.values.astype(FLOAT32))
    return values


def take_columns(whole: ndarray, index: ndarray) -> ndarray:
    picked = new_array(whole._context, (*whole.shape[:-1], index.size), whole.dtype)
    _move_columns(whole, picked, index, scatter=False)
    return picked


def put_columns(whole: ndarray, index: ndarray, picked: ndarray) -> None:
    """`picked` is contiguous, and has the type of `whole`."""
    _move_columns(whole, picked, index, scatter=True)


def _move_columns(whole: ndarray, picked: ndarray, index: ndarray, scatter: bool) -> None:
    size = prod(whole.shape[:-1]) * index.size
    if size:
        axes = merged(map(Axis, whole.shape[:-1], zip(whole.strides)), 1)
        kernel = whole._context.kernel(ColumnsSpec(whole.dtype, scatter, len(axes)))
        words = (size, index.size, whole.strides[-1], *space_words(axes))
        written = whole if scatter else picked
        launch(kernel, ceiling_divide(size, THREADS), written, (whole, picked, index, *words))
