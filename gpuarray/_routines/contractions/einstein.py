"""einsum's arguments, types and result."""

import operator
from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from gpuarray._core.array import may_overlap, ndarray, new_array
from gpuarray._core.elementwise import copy_into
from gpuarray._core.launch import clear
from gpuarray._core.product import checked_precision
from gpuarray._core.transfer import as_arrays
from gpuarray._core.ufunc import checked_output
from gpuarray._gemm.problem import common_type, result_type
from gpuarray._routines.contractions.network import Means, Path, contract
from gpuarray._routines.contractions.streaming import streaming
from gpuarray._routines.contractions.subscripts import parse, split_arguments
from gpuarray._routines.contractions.terms import Goal, Layout, Stage, Term, shape_of
from gpuarray._routines.copying import check_cast, checked_order
from gpuarray._runtime.dtypes import DType, arithmetic_type, supported

_CASTINGS = ("no", "equiv", "safe", "same_kind", "unsafe")


class _Plan(NamedTuple):
    shape: tuple[int, ...]
    order: Sequence[int]  # of the result's axes, from slowest to fastest
    stage: Stage | None  # None if there is nothing to add up


def einsum(
    *operands: Any,
    out: ndarray | None = None,
    dtype: Any = None,
    order: str | None = "K",
    casting: str = "safe",
    optimize: Any = False,
    precision: str | None = None,
) -> ndarray:
    """Sums of products, written with subscripts.

    The order of work is always optimized, unless `optimize` is a path of pairs to follow. As in
    NumPy, partial results are rounded to a 16-bit type only if `optimize` is given.
    """
    subscripts, given = split_arguments(operands)
    arrays = as_arrays(*given, beside=out)
    precision, order = checked_precision(precision), checked_order(order, "K")
    optimized = optimize is not False
    path = _given_path(optimize, len(arrays)) if optimized else None
    if not isinstance(casting, str) or casting not in _CASTINGS:
        error = ValueError if isinstance(casting, str) else TypeError
        raise error(f"casting must be one of {', '.join(_CASTINGS)}, not {casting!r}")
    dtype = None if dtype is None else supported(dtype)
    if out is None and len(arrays) == 1:
        (only,) = arrays
        if layout := _view_layout(subscripts, only.shape, only.strides, optimized):
            return only._view(*layout) if layout[0] else only.copy()._as_result()

    if out is not None:
        out, order = checked_output(out), "C"
    elif order == "A":
        order = "F" if all(x.flags.f_contiguous for x in arrays) else "C"
    if dtype is None and out is None and casting == "safe":
        dtype = _promoted(*[x.dtype for x in arrays])
    else:
        # Unless it optimizes, NumPy adds into `out`, which then counts as an operand.
        dtype, arrays = _cast_operands(arrays, None if optimized else out, dtype, casting)
    layouts = tuple([(x.dtype, x.shape, x.strides) for x in arrays])
    if out is None and order == "K" and precision == "auto":
        pending = tuple([x._is_pending for x in arrays])
        if any(pending) and (stream := streaming(subscripts, layouts, pending, dtype, optimized)):
            return stream.run(arrays)
    small_stacks = precision == "auto" and "own_routes" in arrays[0]._context.capabilities.shortcuts
    plan = _plan(subscripts, layouts, dtype, order, optimized, path, small_stacks)

    if out is not None and not _fits(plan.shape, out.shape):
        raise ValueError(f"out has shape {out.shape}, but {subscripts!r} gives {plan.shape}")
    if out is not None and _takes_result(out, plan, dtype, arrays):
        result = out
    else:
        result = new_array(arrays[0]._context, plan.shape, dtype, plan.order)
    if plan.stage is None:
        clear(result)
    else:
        plan.stage.run(result, arrays, precision)
    if out is None:
        return result._as_result()
    if optimized:
        check_cast(dtype, out.dtype, "unsafe")  # for its warning
    copy_into(out, result)
    return out


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """NumPy's choice of order and its report, which depend only on the shapes."""
    subscripts, given = split_arguments(operands)
    shapes = [x.shape if type(x) is ndarray else np.shape(x) for x in given]
    blanks = [np.broadcast_to(False, shape) for shape in shapes]
    return np.einsum_path(subscripts, *blanks, optimize=optimize)


def _given_path(optimize: Any, count: int) -> Path | None:
    is_named = isinstance(optimize, list | tuple) and optimize and isinstance(optimize[0], str)
    if is_named and optimize[0] == "einsum_path":
        try:
            path = tuple([tuple(map(operator.index, positions)) for positions in optimize[1:]])
        except TypeError:
            raise TypeError(f"a path's steps are tuples of integers: {optimize!r}") from None
        for positions in path:
            if len({*positions} & {*range(count)}) < max(len(positions), 1):
                raise ValueError(
                    f"the path's {positions} are not distinct positions among {count} operands"
                )
            count -= len(positions) - 1
        if count != 1:
            raise RuntimeError(f"the path {optimize[1:]} leaves {count} operands, not 1")
        return path if all(len(positions) <= 2 for positions in path) else None
    if is_named and len(optimize) == 2:
        return None
    if optimize is None or isinstance(optimize, bool | np.bool | str):
        return None
    raise TypeError(f"Did not understand the path: {optimize!r}")


@lru_cache(maxsize=256)
def _promoted(*dtypes: DType) -> DType:
    if all(dtype.isbuiltin == 1 for dtype in dtypes):
        return np.result_type(*dtypes)
    return reduce(common_type, dtypes, dtypes[0])


def _cast_operands(
    arrays: list[ndarray], out: ndarray | None, dtype: Any, casting: str
) -> tuple[DType, list[ndarray]]:
    """The type to compute in, and the operands rounded to it where that changes them."""
    dtypes = [x.dtype for x in (*arrays, out) if x is not None]
    dtype = _promoted(*dtypes) if dtype is None else result_type(dtypes[0], dtypes[0], dtype)
    for source in dtypes:
        check_cast(source, dtype, casting)
    if out is not None:
        check_cast(dtype, out.dtype, casting)
    for position, x in enumerate(arrays):
        if x.dtype != dtype and not np.can_cast(x.dtype, dtype):
            arrays[position] = new_array(x._context, x.shape, dtype)
            copy_into(arrays[position], x)
    return dtype, arrays


def _fits(shape: tuple[int, ...], target: tuple[int, ...]) -> bool:
    return len(shape) == len(target) and all(
        size in (1, room) for size, room in zip(shape, target, strict=True)
    )


def _takes_result(out: ndarray, plan: _Plan, dtype: DType, arrays: Sequence[ndarray]) -> bool:
    return (
        (out.dtype, out.shape, out._alignment) == (dtype, plan.shape, 16)
        and out.flags.c_contiguous
        and not any(may_overlap(out, x) for x in arrays)
    )


@lru_cache(maxsize=1024)
def _view_layout(
    subscripts: str, shape: tuple[int, ...], strides: tuple[int, ...], optimized: bool
) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """The shape and strides of the result, if it is the one operand with nothing summed."""
    (labels,), output, sizes = parse(subscripts, [shape], optimized)
    if len(output) < len(sizes):
        return None
    steps = [sum(s for x, s in zip(labels, strides, strict=True) if x == kept) for kept in output]
    return shape_of(output, sizes), tuple(steps)


@lru_cache(maxsize=1024)
def _plan(
    subscripts: str,
    layouts: tuple[Layout, ...],
    dtype: DType,
    order: str,
    optimized: bool,
    path: Path | None,
    small_stacks: bool,
) -> _Plan:
    inputs, output, sizes = parse(subscripts, [shape for _, shape, _ in layouts], optimized)
    shape, wanted = shape_of(output, sizes), output[::-1] if order == "F" else output
    if 0 in sizes.values():
        return _Plan(shape, list(map(output.index, wanted)), None)
    terms = [Term.labelled(labels, *layout) for labels, layout in zip(inputs, layouts, strict=True)]
    goal = Goal(dtype, tuple([x for x in wanted if sizes[x] > 1]), strict=order != "K")
    means = Means(dtype, dtype if optimized else arithmetic_type(dtype), small_stacks)
    stage = contract(terms, sizes, goal, means, path)
    laid_out = iter(stage.result.strides)
    axes = [output.index(next(laid_out) if sizes[x] > 1 else x) for x in wanted]
    return _Plan(shape, axes, stage)
