"""What every reduction does with its arguments. A repeated call costs one lookup."""

from collections.abc import Callable, Hashable, Sequence
from math import prod
from operator import index
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.bounds import note_range
from gpuarray._core.element import Scalar, scalar
from gpuarray._core.elementwise import copy_into
from gpuarray._core.fused_reduction import Chains
from gpuarray._core.operand_layout import layout_of
from gpuarray._core.reduction import NO_INITIAL, Reducer, Reduction
from gpuarray._core.reduction_launch import Plan, signature
from gpuarray._core.transfer import as_arrays
from gpuarray._core.ufunc import checked_output
from gpuarray._kernels.reduction_specs import Fold, Start
from gpuarray._kernels.specs import Expression
from gpuarray._routines.copying import cast, check_cast
from gpuarray._runtime.dtypes import BOOL, DType
from gpuarray._runtime.fallback import warn_caller
from gpuarray._runtime.tables import drop_oldest

_MOST_CALLS = 4096


class _Omitted:
    def __repr__(self) -> str:
        return "<no value>"


OMITTED: Any = _Omitted()  # for an argument to which None means something


class Request(NamedTuple):
    """What a routine may want to know of a call."""

    dtypes: tuple[Any, ...]  # of the operands, and last of the mask
    axes: tuple[int, ...]
    terms: int  # for each output
    masked: bool
    out: DType | None


class Job(NamedTuple):
    reducer: Reducer
    expression: Expression
    dtype: DType  # of the result
    initial: complex | None = None  # if the caller gives none
    warning: tuple[str, type[Warning]] | None = None


class _Call(NamedTuple):
    plan: Plan
    chains: Chains
    job: Job
    shape: tuple[int, ...]
    order: list[int] | None
    initial: tuple[int, ...]
    terms: int


_calls: dict[Hashable, _Call] = {}


def run_reduction(
    describe: Callable[..., Job],
    options: tuple[Hashable, ...],
    a: Any,
    axis: Any,
    out: Any,
    keepdims: Any,
    where: Any = True,
    initial: Any = None,
    others: Sequence[Any] = (),
) -> ndarray:
    """`describe(request, *options)` says what to compute. It is asked once for each kind of call.

    `others` are further operands, arrays or Scalars, that broadcast with `a`.
    """
    if axis is not None and type(axis) is not int:
        axis = tuple(map(as_axis, axis)) if type(axis) is tuple else as_axis(axis)
    operands: Sequence[ndarray | Scalar] = (a,)
    target = None
    if type(a) is not ndarray or out is not None or where is not True or others:
        if out is not None:
            out = checked_output(out)
            target = out.dtype
        operands = _operands([a, *others], where, out)
    key = (describe, options, axis, bool(keepdims), where is not True, target, signature(operands))
    call = _calls.get(key)
    if call is None:
        call = _calls[key] = _prepare(*key[:-1], operands)
        drop_oldest(_calls, _MOST_CALLS)
    plan, chains, job, shape, order, start, terms = call
    if out is not None:
        check_shape(out, shape)
    if job.warning is not None:
        warn_caller(*job.warning)
    result = new_array(chains.context, shape, job.dtype, order)
    words = start if initial is None else _initial_words(initial, job, result)
    if not chains.run(result, operands, words):
        plan.run(result, operands, words)
    if job.reducer.fold is Fold.PLACE:
        note_range(result, -job.reducer.skips_nan, terms - 1)
    return result._as_result() if out is None else deliver(result, out)


def check_shape(out: ndarray | None, shape: tuple[int, ...]) -> None:
    if out is not None and out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has {shape}")


def deliver(result: ndarray, out: ndarray | None) -> ndarray:
    if out is None:
        return result._as_result()
    check_cast(result.dtype, out.dtype, "unsafe")
    copy_into(out, result)
    return out


def as_axis(axis: Any) -> int:
    if isinstance(axis, bool):
        raise TypeError("an integer is required for the axis")
    return index(axis)


def check_broadcasts(name: str, shape: tuple[int, ...], target: tuple[int, ...]) -> None:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    if len(shape) > len(target) or any(size not in (1, wanted) for size, wanted in pairs):
        raise ValueError(f"{name} with shape {shape} could not be broadcast to shape {target}")


def _operands(operands: list[Any], where: Any, out: ndarray | None) -> list[ndarray | Scalar]:
    if where is not True:
        if not isinstance(where, ndarray | np.ndarray):
            where = np.asarray(where, BOOL)
        check_cast(where.dtype, BOOL, "safe")
        operands.append(where)
    arrays = as_arrays(*[x for x in operands if type(x) is not Scalar], beside=out)
    if where is not True:
        check_broadcasts("where", arrays[-1].shape, arrays[0].shape)
    remaining = iter(arrays)
    return [x if type(x) is Scalar else next(remaining) for x in operands]


def _initial_words(initial: Any, job: Job, result: ndarray) -> tuple[ndarray | int, ...]:
    """It is rounded to the result's type, as a term is."""
    if np.ndim(initial):
        raise (TypeError if job.dtype.kind in "iuc" else ValueError)("initial must be a scalar")
    accumulator = job.reducer.accumulator
    if type(initial) is ndarray:
        (value,) = as_arrays(initial, beside=result)
        for dtype in (job.dtype, accumulator):
            value = cast(value, dtype, "K", "unsafe", False)
        return value, 0, Start.ADDRESS
    if accumulator != job.dtype:
        initial = np.ndarray((), job.dtype, np.array(scalar(initial, job.dtype).slot))
    return *scalar(initial, accumulator).slot, Start.VALUE


def _prepare(
    describe: Callable[..., Job],
    options: tuple[Hashable, ...],
    axis: int | tuple[int, ...] | None,
    keepdims: bool,
    masked: bool,
    out: DType | None,
    operands: Sequence[ndarray | Scalar],
) -> _Call:
    arrays = [x for x in operands if type(x) is ndarray]
    sizes = _broadcast([x.shape for x in arrays])
    axes = _axes(axis, len(sizes))
    count = prod(sizes[i] for i in axes)
    dtypes = tuple(x.dtype if type(x) is ndarray else None for x in operands)
    job = describe(Request(dtypes, axes, count, masked, out), *options)
    layouts = tuple(layout_of(x, len(sizes)) for x in operands)

    # The result keeps the order in memory of the first operand, unless it is one of places.
    kept = [i for i in range(len(sizes)) if i not in axes]
    in_memory = kept
    if job.reducer.fold is not Fold.PLACE:
        steps = layouts[0].strides
        moving = iter(sorted((i for i in kept if steps[i]), key=lambda i: -abs(steps[i])))
        in_memory = [next(moving) if steps[i] else i for i in kept]
    strides = tuple(
        job.dtype.itemsize * prod(sizes[j] for j in in_memory[in_memory.index(i) + 1 :])
        for i in kept
    )
    reduction = Reduction(arrays[0]._context, job.reducer, sizes, axes, job.dtype, strides)

    shown = list(range(len(sizes))) if keepdims else kept
    shape = tuple(1 if i in axes else sizes[i] for i in shown)
    order = None
    if in_memory != kept:
        order = [shown.index(i) for i in (*(axes if keepdims else ()), *in_memory)]
    initial: tuple[int, ...] = NO_INITIAL
    if job.initial is not None:
        initial = (*scalar(job.initial, job.reducer.accumulator).slot, int(Start.VALUE))
    chains = Chains(reduction, job.expression, layouts)
    return _Call(reduction.plan(job.expression, layouts), chains, job, shape, order, initial, count)


def _axes(axis: int | tuple[int, ...] | None, ndim: int) -> tuple[int, ...]:
    if axis is None or (ndim == 0 and axis in (0, -1)):
        return tuple(range(ndim))
    return tuple(sorted(normalize_axis_tuple(axis, ndim)))


def _broadcast(shapes: list[tuple[int, ...]]) -> tuple[int, ...]:
    ndim = max(map(len, shapes))
    columns = zip(*[(1,) * (ndim - len(shape)) + shape for shape in shapes], strict=True)
    sizes = [set(column) - {1} or {1} for column in columns]
    if any(len(found) > 1 for found in sizes):
        listed = " ".join(map(str, shapes))
        raise ValueError(f"operands with shapes {listed} could not be broadcast together")
    return tuple(found.pop() for found in sizes)
