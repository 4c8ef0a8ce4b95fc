"""Carrying out a request: the copies around the library's transforms, the scale, and `out`."""

import math
from functools import cache
from typing import Any

import numpy as np

from gpuarray._core.array import may_overlap, ndarray, new_array
from gpuarray._core.element import scalar
from gpuarray._core.elementwise import copy_into, evaluate_into
from gpuarray._core.ufunc import checked_output
from gpuarray._kernels.specs import Expression, Step
from gpuarray._routines import host
from gpuarray._routines.copying import assign, check_cast
from gpuarray._runtime.dtypes import DType, HostArray
from gpuarray._runtime.errors import MissingLibraryError
from gpuarray._runtime.transforms import MOST_AXES
from gpuarray.fft._plans import run_calls
from gpuarray.fft._request import REAL_OF, Request, working_type
from gpuarray.fft._schedule import Buffer, Layout, lies_in_order, order_like, schedule
from gpuarray.fft._symmetry import complete, make_hermitian

_WORTH_HALVING = 1 << 26  # bytes of result; below this, the launches that mirror a half cost more


def execute(a: ndarray, request: Request, out: ndarray | None) -> ndarray:
    if request.kind == "from real" and a.dtype.kind == "c":
        raise TypeError(f"a transform of real values cannot take {a.dtype}")
    spare = None
    if out is not None:
        out = checked_output(out)
        shape, dtype = request.result_shape(a.shape), request.result_type(a.dtype)
        _check_shape(out, shape, request)
        check_cast(dtype, out.dtype, "same_kind")
        if (out.shape, out.dtype) == (shape, dtype) and _is_apart(out, a):
            spare = out

    try:
        takes_views = a._context.backend.transforms().takes_views
    except MissingLibraryError as error:
        result: ndarray = host.run_on_host(str(error), _on_host, a, request)
    else:
        compute = _by_halves if _has_mirror(a, request) else _transform
        result = compute(a, request, takes_views, spare)
    if out is None or result is out:
        return result
    copy_into(out, result)
    return out


def _check_shape(out: ndarray, shape: tuple[int, ...], request: Request) -> None:
    """Axes that are not transformed may broadcast."""
    axes = {step.axis for step in request.steps}
    if out.ndim != len(shape) or any(
        n != wanted and (n != 1 or axis in axes)
        for axis, (n, wanted) in enumerate(zip(shape, out.shape, strict=True))
    ):
        raise ValueError(f"out has shape {out.shape}, but the transform has {shape}")


def _is_apart(out: ndarray, a: ndarray) -> bool:
    return out._context is a._context and out._alignment == 16 and not may_overlap(out, a)


def _layout(a: ndarray) -> Layout:
    return Layout(a.shape, a.strides, a.dtype)


def _new(beside: ndarray, buffer: Buffer, out: ndarray | None) -> ndarray:
    """`out`, if it lies just as the buffer is to."""
    if out is None or (out.shape, out.dtype) != buffer[:2]:
        return new_array(beside._context, *buffer)
    return out if lies_in_order(_layout(out), buffer.order) else _new(beside, buffer, None)


def _transform(a: ndarray, request: Request, takes_views: bool, out: ndarray | None) -> ndarray:
    shape, dtype, passes = schedule(_layout(a), a._alignment, request, takes_views)
    if not passes:
        return new_array(a._context, shape, dtype)
    x, scale = a, request.scale
    for one in passes:
        spare = out if one is passes[-1] else None
        if one.kept != x.shape:
            x = x._view(one.kept, x.strides)
        if one.staged:
            staged = _new(a, one.staged, None if one.target else spare)
            # A copy that runs along memory can scale at no cost.
            now, scale = (1, scale) if one.transposes else (scale, 1)
            _stage(staged, x, now)
            x = staged
        target = _new(a, one.target, spare) if one.target else x
        if target.dtype.kind != "c":
            make_hermitian(x, one.axes, target.shape[one.axes[-1]])
        run_calls(one.calls, x, target, request.inverse)
        x = target
    if scale != 1:
        _scale(x, x, scale)
    return x if x.dtype == dtype else x.real.astype(dtype)


def _stage(staged: ndarray, x: ndarray, scale: float) -> None:
    if staged.shape != x.shape:
        staged = _padded_around(staged, x.shape)
    if scale == 1:
        copy_into(staged, x)
    else:
        _scale(staged, x, scale)


def _padded_around(staged: ndarray, corner: tuple[int, ...]) -> ndarray:
    """Clear the end of each axis in turn, and return what is left."""
    shape, strides = list(staged.shape), staged.strides
    for axis, kept in enumerate(corner):
        if kept < shape[axis]:
            shape[axis] -= kept
            assign(staged._view(shape, strides, kept * strides[axis]), 0)
            shape[axis] = kept
    return staged._view(shape, strides)


def _scale(target: ndarray, source: ndarray, scale: float) -> None:
    real = REAL_OF.get(target.dtype, target.dtype)
    evaluate_into(target, _product(source.dtype, real), source, scalar(scale, real))


@cache
def _product(source: DType, real: DType) -> Expression:
    if source.kind != "c":
        return Expression((source, real)).then("multiply", real, 1)
    return Expression((source, real), (Step("scale_parts", (0, 1), (source, real), source),))


def _has_mirror(a: ndarray, request: Request) -> bool:
    """Whether half of a large complex result follows from the other."""
    if request.kind != "complex" or a.dtype.kind == "c":
        return False
    nbytes = math.prod(request.result_shape(a.shape)) * working_type(a.dtype).itemsize
    axes = {step.axis for step in request.steps}
    return nbytes >= _WORTH_HALVING and len(axes) == len(request.steps) <= MOST_AXES


def _by_halves(a: ndarray, request: Request, takes_views: bool, out: ndarray | None) -> ndarray:
    order = order_like(_layout(a))
    steps = tuple(sorted(request.steps, key=lambda step: -order.index(step.axis)))
    half = _transform(a, Request("from real", steps, False, 1), takes_views, None)
    buffer = Buffer(request.result_shape(a.shape), half.dtype, order_like(_layout(half)))
    whole = _new(a, buffer, out)
    complete(whole, half, [step.axis for step in reversed(steps)], request.inverse, request.scale)
    return whole


def _on_host(a: HostArray, request: Request) -> HostArray:
    kind, steps, inverse, scale = request
    working = working_type(a.dtype)
    values = a.astype(REAL_OF[working] if kind == "from real" else working)
    for number, (axis, length) in enumerate(steps):
        function: Any = np.fft.ifft if inverse else np.fft.fft
        if kind == "from real" and number == 0:
            function = np.fft.rfft
        elif kind == "to real" and number == len(steps) - 1:
            function = np.fft.irfft
        values = function(values, length, axis, "forward" if inverse else "backward")
    return np.asarray(values * scale, request.result_type(a.dtype))
