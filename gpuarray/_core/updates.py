"""Applying an operation to picked elements, once for each time that they are picked."""

from functools import lru_cache
from math import prod

from gpuarray._core.array import may_overlap, ndarray
from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.element import Scalar
from gpuarray._core.gather import detach_indices, gather, runs_in_order
from gpuarray._core.launch import launch
from gpuarray._core.picks import Geometry, Picks, Route, Shape, spread
from gpuarray._kernels.indexing_specs import PRIVATE_SUM_BYTES, AtomicSpec, FoldSpec, Mode
from gpuarray._kernels.specs import THREADS, Expression
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import DType

_CROWD = 256  # updates for each element
_FEWEST_FOR_PRIVATE = 2**14
_PRIVATE_BLOCKS_PER_MULTIPROCESSOR = 4


def update_atomically(picks: Picks, operation: str, values: ndarray | Scalar, dtype: DType) -> None:
    """As AtomicSpec says. The picks are not empty; `values` have `dtype` and broadcast to them."""
    array, geometry = picks.array, picks.geometry
    detach_indices(picks)
    slot: tuple[ndarray | int, int]
    if isinstance(values, ndarray):
        values = values.copy() if may_overlap(values, array) else values
        slot, strides = (values, 0), spread(values.shape, values.strides, len(geometry.shape))
    else:
        slot, strides = values.slot, None
    route, fields = _plan(array._context, geometry, operation, array.dtype, dtype, strides)
    words = [array, *slot, fields, 0, *picks.indices, *route.words]
    picks.check()
    launch(route.kernel, route.blocks, array, words)


@lru_cache(maxsize=1024)
def _plan(
    context: Context,
    geometry: Geometry,
    operation: str,
    target: DType,
    value: DType,
    strides: Shape | None,
) -> tuple[Route, int]:
    none = (0,) * len(geometry.shape)
    space = geometry.space(strides or none, none)
    walk, blocks, words = geometry.walk(space, Mode.RAISE)
    fields = 0
    if operation in ("add", "subtract") and target.kind != "c" and not runs_in_order(context):
        fields = _private_fields(geometry, space, target.itemsize)
    if fields:
        resident = context.capabilities.multiprocessors * _PRIVATE_BLOCKS_PER_MULTIPROCESSOR
        blocks = min(blocks, resident, prod(geometry.shape) // (4 * (fields & 0xFFFF)))
    spec = AtomicSpec(walk, operation, target, value, strides is None, fields != 0)
    return Route(context.kernel(spec), blocks, words), fields


def _private_fields(geometry: Geometry, space: list[Axis], itemsize: int) -> int:
    """As AtomicSpec says; 0 unless so many updates meet that they would queue up in the cache."""
    axes = [*zip(geometry.lengths, geometry.steps, strict=True)]
    axes += [(size, strides[0]) for size, strides in space]
    reach = [(size - 1) * step // itemsize for size, step in axes]
    span, origin = sum(map(abs, reach)) + 1, -sum(x for x in reach if x < 0)
    copies = PRIVATE_SUM_BYTES // itemsize // (span | 1)
    if not copies or prod(geometry.shape) < max(_CROWD * span, _FEWEST_FOR_PRIVATE):
        return 0
    row = space[-1].size if space[-1].strides[0] else 1
    log_row = min(row, THREADS).bit_length() - 1
    log_copies = min(copies, THREADS >> log_row).bit_length() - 1
    return span | origin << 16 | log_row << 32 | log_copies << 48


def update_in_order(picks: Picks, expression: Expression, values: ndarray | None) -> None:
    """element = expression(element, value). A stable sort groups the updates by element."""
    array, geometry = picks.array, picks.geometry
    keys = picks.keys().reshape(-1)
    positions = keys.argsort(kind="stable")
    keys = gather(Picks(keys, (positions,), (0,), 0, checked=True))

    shape, picked = geometry.shape, geometry.picked
    others = [*range(picked.start), *range(picked.stop, len(shape))]
    row = [shape[axis] for axis in others]
    columns, between = [[geometry.strides[axis] for axis in others]], 0
    if values is not None:
        values = values.copy() if may_overlap(values, array) else values
        values = values._view(shape, spread(values.shape, values.strides, len(shape)))
        values = values.transpose([*range(len(shape))[picked], *others]).reshape(-1, *row)
        between, *strides = values.strides
        columns.append(strides)
    columns.append([0] * len(row))
    space = merged(map(Axis, row, zip(*columns, strict=True)), len(columns))
    words: list[ndarray | int] = [array, 0 if values is None else values, keys, positions]
    words += (geometry.origin, geometry.unit, geometry.count, prod(row), between)
    kernel = array._context.kernel(FoldSpec(expression, len(space)))
    launch(kernel, ceiling_divide(prod(shape), THREADS), array, [*words, *space_words(space)])
