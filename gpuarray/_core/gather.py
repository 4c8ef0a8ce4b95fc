"""Reading and assigning picked elements."""

from functools import lru_cache
from math import gcd, prod

from gpuarray._core.array import may_overlap, ndarray, new_array
from gpuarray._core.axes import Axis
from gpuarray._core.bounds import note_subset
from gpuarray._core.claims import Claims, is_seen_unique
from gpuarray._core.element import Scalar
from gpuarray._core.launch import launch
from gpuarray._core.picks import Geometry, Picks, Route, Shape, spread
from gpuarray._core.streams import Stream
from gpuarray._kernels.indexing_specs import Mode, Move, MoveSpec, Survey
from gpuarray._runtime.context import Context

_LONG = 2**26  # bytes of a gather that outlasts the host's work on a call


def gather(picks: Picks) -> ndarray:
    array = picks.array
    context = array._context
    result = new_array(context, picks.geometry.shape, array.dtype)
    if result.size == 0:
        picks.check()
        return result
    route = _plan(
        context,
        picks.geometry,
        picks.mode,
        Move.GATHER,
        array.itemsize,
        array._alignment,
        result.strides,
    )
    words: list[ndarray | int] = [array, result, 0, 0, 0, *picks.indices, *route.words]
    if picks.checked:
        launch(route.kernel, route.blocks, result, words)
    elif result.nbytes >= max(_LONG, 512 * picks.geometry.count) and not runs_in_order(context):
        # So few indices are checked in no time, and on another stream the verdict and the rows do
        # not wait for each other. A bad index reads nothing out of bounds.
        with Stream(context.device) as aside:
            flags = picks.new_flags()
            picks.survey(Survey.CHECK, flags=flags)
        launch(route.kernel, route.blocks, result, words)
        with aside:
            picks.settle(flags)
    else:
        words[4] = flags = picks.new_flags()
        launch(route.kernel, route.blocks, (result, flags), words)
        picks.settle(flags)
    note_subset(result, array)
    return result


def scatter(picks: Picks, values: ndarray | Scalar) -> None:
    """`values` have the array's type and broadcast to the picks. The last for an element wins."""
    array, geometry = picks.array, picks.geometry
    if 0 in geometry.shape:
        picks.check()
        return
    detach_indices(picks)
    alignment, kept = array._alignment, None
    slot: tuple[ndarray | int, int]
    if isinstance(values, ndarray):
        if may_overlap(values, array):
            values = values.copy()
        slot, alignment = (values, 0), min(alignment, values._alignment)
        strides = spread(values.shape, values.strides, len(geometry.shape))
        settled = runs_in_order(array._context) or not any(strides[geometry.picked])
        if not (settled or picks.is_known_unique() or is_seen_unique(picks)):
            if prod(geometry.shape) == geometry.count:
                Claims(picks).sweep(values, strides)
                return
            kept = Claims(picks).winners()
        action = Move.SCATTER if kept is None else Move.SCATTER_KEPT
    else:
        slot, strides, action = _repeated(values, array.itemsize), (), Move.FILL
    route = _plan(array._context, geometry, picks.mode, action, array.itemsize, alignment, strides)
    words = [array, *slot, 0 if kept is None else kept, 0, *picks.indices, *route.words]
    picks.check()
    launch(route.kernel, route.blocks, array, words)


def runs_in_order(context: Context) -> bool:
    """Whether a kernel's elements are done one after another. A GPU may have one multiprocessor."""
    return context.capabilities.warp_size == 1


def detach_indices(picks: Picks) -> None:
    """Copy any index array that writing to the picks might change, keeping its strides."""
    picks.indices = [_clone(x) if may_overlap(x, picks.array) else x for x in picks.indices]


def _clone(index: ndarray) -> ndarray:
    reach = [(size - 1) * step for size, step in zip(index.shape, index.strides, strict=True)]
    below, size = sum(distance for distance in reach if distance < 0), index.itemsize
    memory = index._view([sum(map(abs, reach)) // size + 1], [size], below).copy()
    return memory._view(index.shape, index.strides, -below)


def _repeated(value: Scalar, itemsize: int) -> tuple[int, int]:
    """A slot filled with copies of the value, so that it serves as an item of any width."""
    if itemsize == 16:
        return value.slot
    own = value.slot[0].to_bytes(8, "little", signed=True)[:itemsize]
    word = int.from_bytes(own * (8 // itemsize), "little", signed=True)
    return word, word


@lru_cache(maxsize=2048)
def _plan(
    context: Context,
    geometry: Geometry,
    mode: Mode,
    action: Move,
    item: int,
    alignment: int,
    strides: Shape,
) -> Route:
    shape = geometry.shape
    mask = [0] * len(shape)
    if action is Move.SCATTER_KEPT:
        for axis in range(len(shape))[geometry.picked]:
            mask[axis] = prod(shape[axis + 1 : geometry.picked.stop])
    space = geometry.space(strides or (0,) * len(shape), tuple(mask))

    # A row that is contiguous on both sides moves in the widest pieces that stay aligned.
    size, (own, other, *rest) = space[-1]
    if own == item and (other == item or action is Move.FILL) and not any(rest):
        outer = [stride for axis in space[:-1] for stride in axis.strides[:2]]
        limit = context.capabilities.vector_bytes
        wide = max(gcd(limit, alignment, size * item, *outer, *geometry.steps), item)
        pieces = size * item // wide
        space[-1] = Axis(pieces, (wide, wide, *rest))
        if pieces == 1 and len(space) > 1:
            space.pop()
        item = wide
    walk, blocks, words = geometry.walk(space, mode)
    return Route(context.kernel(MoveSpec(walk, action, item)), blocks, words)
