"""Taking in codes and scales that were made elsewhere."""

from math import prod
from typing import Any

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.element import scalar
from gpuarray._core.elementwise import copy_into, evaluate_into
from gpuarray._core.launch import clear
from gpuarray._gemm.problem import broadcast_shapes
from gpuarray._kernels.codes import FNUZ_TWINS, OCP_TWINS
from gpuarray._kernels.specs import Expression
from gpuarray._quant.formats import FORMATS, FP8_BLOCK, Coding, fp8_block_scaling, native
from gpuarray._quant.storage import Geometry, Stored
from gpuarray._runtime.backend import Scaling
from gpuarray._runtime.dtypes import E4M3, FLOAT32

_FORMAT_OF = {each.codes: name for name, each in FORMATS.items() if each.codes in FNUZ_TWINS}


def geometry_for(coding: Coding, shape: tuple[int, ...], like: ndarray) -> Geometry:
    """That of an array of this shape, on the device of `like`."""
    rows = shape[-2] if len(shape) > 1 else 1
    if coding.scaling == "tile" and len(shape) < 2:
        raise ValueError(f"blocks of 128 x 128 need at least two dimensions, not shape {shape}")
    return Geometry.at_rest(coding, prod(shape[:-2]), rows, shape[-1], like._context.capabilities)


def filled(geometry: Geometry, codes: ndarray, scales: ndarray) -> Stored:
    """From unpadded codes, which it keeps if they lie as it needs, and scales, which it copies.

    The scales broadcast to the codes' batch axes followed by the last two of `geometry.groups`.
    """
    context = codes._context
    needs_padding = codes.size != geometry.batches * geometry.matrix_bytes
    if needs_padding or not codes.flags.c_contiguous or codes._alignment != 16:
        stored = Stored.allocate(context, geometry)
        clear(stored.codes)
        if codes.size:
            copy_into(stored.code_view().reshape(codes.shape, copy=False), codes)
    else:
        stored = Stored(
            geometry, codes.reshape(-1), new_array(context, geometry.scale_count, FLOAT32)
        )
    view = stored.scale_view()
    if geometry.coding.scaling == "tensor":
        copy_into(view, scales.reshape(1))
        return stored
    clear(stored.scales)
    if view.size:
        copy_into(view.reshape(*codes.shape[:-2], *view.shape[1:], copy=False), scales)
    return stored


def wrap_fp8(data: ndarray, scales: ndarray, block_size: Any) -> tuple[Stored, bool]:
    """Also says whether the last two axes were swapped, as they are for a scale a column."""
    scaling: Scaling = "tensor"
    swapped = False
    if block_size is not None:
        scaling = fp8_block_scaling(block_size)
        _check_block_scales(data.shape, scales.shape, scaling)
    elif scales.size != 1:
        scaling, (scales, swapped) = "row", _as_column(data.shape, scales)
    # One scale or a tile's suits either way round, so keep the way that needs no copy.
    if scaling in ("tensor", "tile") and data.ndim > 1:
        swapped = not data.flags.c_contiguous and data.mT.flags.c_contiguous
        scales = scales.mT if swapped and scaling == "tile" else scales
    data = data.mT if swapped else data

    format = _FORMAT_OF[OCP_TWINS.get(data.dtype, data.dtype)]
    if data.dtype == E4M3 != native(E4M3, data._context.capabilities):
        data, scales = _halved(data), scales.astype(FLOAT32) * 2
    coding = Coding(format, data.dtype, "tensor").scaled_by(scaling)
    return filled(geometry_for(coding, data.shape, data), data, scales), swapped


def _halved(data: ndarray) -> ndarray:
    """Halved, every e4m3fn value is an e4m3fnuz one. e5m2's infinities have no such twins."""
    twin = new_array(data._context, data.shape, FNUZ_TWINS[data.dtype])
    halve = Expression((data.dtype, FLOAT32)).then("multiply", FLOAT32, 1)
    evaluate_into(twin, halve, data, scalar(0.5, FLOAT32))
    return twin


def _as_column(shape: tuple[int, ...], scales: ndarray) -> tuple[ndarray, bool]:
    """Scales for each row, or for each column and so for the rows of the transpose."""
    if scales.shape == shape[:-1]:
        return scales[..., None], False
    if scales.ndim > 1 and broadcast_shapes(scales.shape, shape) == shape:
        if scales.shape[-1] == 1:
            return scales, False
        if scales.shape[-2] == 1:
            return scales.mT, True
    raise ValueError(
        f"scales of shape {scales.shape} do not suit data of shape {shape}: give one number, one "
        f"for each row {(*shape[:-1], 1)}, one for each column (..., 1, {shape[-1]}), "
        "or a block_size"
    )


def _check_block_scales(shape: tuple[int, ...], given: tuple[int, ...], scaling: Scaling) -> None:
    blocked = 2 if scaling == "tile" else 1
    wanted = (*shape[:-blocked], *(ceiling_divide(size, FP8_BLOCK) for size in shape[-blocked:]))
    if given != wanted:
        raise ValueError(f"data of shape {shape} needs scales of shape {wanted}, not {given}")
