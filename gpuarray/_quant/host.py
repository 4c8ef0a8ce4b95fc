"""A quantized array on the host, in a form that owes nothing to its layout on any device."""

from math import prod
from numbers import Integral
from typing import NamedTuple

import numpy as np

from gpuarray._core.axes import ceiling_divide
from gpuarray._core.transfer import download, upload
from gpuarray._kernels.codes import FNUZ_TWINS, OCP_TWINS
from gpuarray._quant.array import QuantizedArray, holding
from gpuarray._quant.formats import FORMATS, Coding, checked_threshold, coding_for
from gpuarray._quant.storage import Outliers
from gpuarray._quant.wrapping import filled, geometry_for
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import (
    BFLOAT16,
    FLOAT16,
    FLOAT32,
    FP8,
    INT64,
    REAL_FLOATS,
    UINT8,
    DType,
    HostArray,
)

_MOST_AXES = 64


class HostForm(NamedTuple):
    """Every array is in C order and has no padding."""

    format: str
    scaling: str  # "tensor", "row" or "block"
    block_size: tuple[int, int] | None
    dtype: DType
    shape: tuple[int, ...]  # as it was quantized, so the scaled axis is last
    axes: tuple[int, ...]  # the array is that, transposed by these
    codes: HostArray  # FP8 is OCP where that is exact; 4-bit codes lie as `Code` says
    scales: HostArray
    outlier_threshold: float | None = None
    outlier_columns: HostArray | None = None
    outlier_values: HostArray | None = None


def to_host(array: QuantizedArray) -> HostForm:
    stored, (geometry, shape, axes, dtype, threshold) = array._stored, array._signature
    coding = geometry.coding
    codes = np.ascontiguousarray(download(stored.code_view())).reshape(_code_shape(coding, shape))
    scales = np.ascontiguousarray(download(stored.scale_view())).reshape(
        _scale_shape(coding, shape)
    )
    if coding.is_nibbles and shape[-1] % 2:
        codes[..., -1] &= 15
    if codes.dtype in OCP_TWINS:
        codes, scales = _recoded(codes, scales, OCP_TWINS[codes.dtype])
    scaling = "block" if coding.block else coding.scaling
    form = HostForm(coding.format, scaling, coding.block_size, dtype, shape, axes, codes, scales)
    if stored.outliers is None:
        return form
    columns = stored.outliers.columns.copy()
    values = download(stored.outliers.values).reshape(*shape[:-1], columns.size)
    return form._replace(
        outlier_threshold=threshold, outlier_columns=columns, outlier_values=values
    )


def from_host(form: HostForm, context: Context) -> QuantizedArray:
    """Raises ValueError if the fields disagree. FP8 takes the device's encoding where exact."""
    coding = coding_for(form.format, form.scaling, form.block_size, context.capabilities)
    _check(form, coding)
    codes, scales = form.codes, form.scales
    if codes.dtype != coding.codes:
        codes, scales = _recoded(codes, scales, coding.codes)
    on_device = upload(codes, context)
    geometry = geometry_for(coding._replace(codes=codes.dtype), form.shape, on_device)
    stored = filled(geometry, on_device, upload(scales, context))
    if form.outlier_threshold is not None:
        columns, values = np.array(form.outlier_columns), np.ascontiguousarray(form.outlier_values)
        index = upload(columns, context)
        outliers = Outliers(float(form.outlier_threshold), columns, index, upload(values, context))
        stored = stored._replace(outliers=outliers)
    return holding(stored, tuple(form.shape), form.dtype, tuple(form.axes))


def _recoded(codes: HostArray, scales: HostArray, twin: DType) -> tuple[HostArray, HostArray]:
    """The same values in the twin encoding, or unchanged if that lacks one of them."""
    factor = 2.0 if twin in OCP_TWINS else 0.5
    with np.errstate(all="ignore"):
        values = np.arange(256, dtype=UINT8).view(codes.dtype).astype(FLOAT32) / factor
        table = values.astype(twin)
        exact = (table.astype(FLOAT32) == values) | np.isnan(values)
        rescaled = np.asarray(scales * factor)
        scales_fit = np.array_equal(rescaled / factor, scales, equal_nan=True)
    if not scales_fit or not (exact.all() or exact[codes.view(UINT8)].all()):
        return codes, scales
    return table[codes.view(UINT8)], rescaled


def _code_shape(coding: Coding, shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape[:-1], ceiling_divide(shape[-1], 2 if coding.is_nibbles else 1))


def _scale_shape(coding: Coding, shape: tuple[int, ...]) -> tuple[int, ...]:
    if not coding.block:
        return (*shape[:-1], 1) if coding.scaling == "row" else ()
    blocked = 2 if coding.scaling == "tile" else 1
    return (*shape[:-blocked], *(ceiling_divide(size, coding.block) for size in shape[-blocked:]))


def _check(form: HostForm, coding: Coding) -> None:
    shape, codes = tuple(form.shape), FORMATS[form.format].codes
    if not all(isinstance(number, Integral) for number in (*shape, *form.axes)):
        raise ValueError(f"shape {shape} and axes {form.axes} must be integers")
    if not 0 < len(shape) <= _MOST_AXES or sorted(form.axes) != list(range(len(shape))):
        raise ValueError(f"axes {form.axes} are not an order of those of shape {shape}")
    if min(shape) < 0 or prod(filter(None, shape)) >= 2**60:
        raise ValueError(f"no array has shape {shape}")
    if not isinstance(form.dtype, np.dtype) or form.dtype not in REAL_FLOATS:
        raise ValueError(f"a quantized array stands for real floats, not {form.dtype}")
    types = (codes, FNUZ_TWINS[codes]) if codes in FP8 else (codes,)
    _check_part("codes", form.codes, types, _code_shape(coding, shape))
    _check_part("scales", form.scales, (FLOAT32,), _scale_shape(coding, shape))

    columns, values = form.outlier_columns, form.outlier_values
    if form.outlier_threshold is None and columns is None and values is None:
        return
    if form.outlier_threshold is None or columns is None or values is None:
        raise ValueError("outliers need a threshold, columns and values")
    checked_threshold(form.outlier_threshold, form.format)
    _check_part("outlier columns", columns, (INT64,), (np.size(columns),))
    _check_part("outlier values", values, (FLOAT16, BFLOAT16), (*shape[:-1], columns.size))
    if ((columns < 0) | (columns >= shape[-1])).any() or (np.diff(columns) <= 0).any():
        raise ValueError(f"outlier columns must ascend, and lie below {shape[-1]}")
    if form.codes[..., columns].any():
        raise ValueError("the codes of outlier columns must be zero")


def _check_part(
    name: str, part: HostArray, types: tuple[DType, ...], shape: tuple[int, ...]
) -> None:
    if not isinstance(part, np.ndarray):
        raise ValueError(f"the {name} should be an array, not {type(part).__name__}")
    if part.dtype not in types or part.shape != shape:
        raise ValueError(
            f"the {name} should be {' or '.join(map(str, types))} of shape {shape}, "
            f"not {part.dtype} of shape {part.shape}"
        )
