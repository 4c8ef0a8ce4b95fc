"""Splitting a request into the library's transforms, with as few copies as its layouts allow.

Pure: it sees shapes and strides, and no array.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

from gpuarray._core.axes import Axis, merged
from gpuarray._runtime.dtypes import DType
from gpuarray._runtime.transforms import MOST_AXES, Side, Transform
from gpuarray.fft._request import REAL_OF, Kind, Request, Step, working_type

_WORTH_A_CALL = 1 << 22  # bytes; a batch in smaller pieces is gathered by a copy instead
_LONGEST_BATCH = 1 << 28  # elements in one call where the batch can be cut, to bound its workspace
# A transform whose batch lies inside it is faster after a transposing copy, unless it is short.
_SHORT_BYTES = 8192  # with its points counted as complex
_SHORT_POWER_OF_TWO = 4096  # points, between complex sides
_LONGEST_VIEW = 1 << 31  # past this, libraries refuse some lengths


class Layout(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    dtype: DType


class Buffer(NamedTuple):
    """A new array."""

    shape: tuple[int, ...]
    dtype: DType
    order: tuple[int, ...]  # the axes from slowest to fastest

    def layout(self) -> Layout:
        strides, stride = [0] * len(self.shape), self.dtype.itemsize
        for axis in reversed(self.order):
            strides[axis], stride = stride, stride * self.shape[axis]
        return Layout(self.shape, tuple(strides), self.dtype)


class Call(NamedTuple):
    transform: Transform
    source_offset: int  # in bytes
    target_offset: int


class Pass(NamedTuple):
    """Transforms along a few distinct axes."""

    kept: tuple[int, ...]  # the shape of the part of the source that counts
    staged: Buffer | None  # where that is copied first, and padded with zeros
    axes: tuple[int, ...]  # a real one comes last
    calls: tuple[Call, ...]
    target: Buffer | None  # None to work in place
    transposes: bool = False  # whether staging changes the order of the axes


class Schedule(NamedTuple):
    shape: tuple[int, ...]  # of the result
    dtype: DType
    passes: tuple[Pass, ...]  # none if it is empty


@lru_cache(maxsize=256)
def schedule(source: Layout, alignment: int, request: Request, takes_views: bool) -> Schedule:
    """Axes keep their order in memory, as in NumPy, unless that would take another copy."""
    shape, result_type = request.result_shape(source.shape), request.result_type(source.dtype)
    kind, steps, dtype = request.kind, request.steps, working_type(source.dtype)
    if steps[0 if kind == "from real" else -1].length == 1:
        kind = "complex"  # one point has no symmetry to use
    groups, passes = [] if 0 in shape else _groups(steps, kind), list[Pass]()
    for number, group in enumerate(groups):
        real = number == {"complex": -1, "from real": 0, "to real": len(groups) - 1}[kind]
        planner = _Planner(source, group, kind if real else "complex", dtype, takes_views)
        # A scale costs a pass, and one that comes first can compute a pending source as well.
        scales = number == 0 and kind == "complex" and request.scale != 1
        one = planner.plan(number > 0, readable=alignment >= dtype.itemsize and not scales)
        passes.append(one)
        written = one.target or one.staged
        source, alignment = written.layout() if written else source, dtype.itemsize
    return Schedule(shape, result_type, tuple(passes))


def order_like(layout: Layout) -> tuple[int, ...]:
    axes = tuple(range(len(layout.shape)))
    for order in (axes, axes[::-1]):
        if lies_in_order(layout, order):
            return order
    return tuple(sorted(axes, key=lambda axis: -abs(layout.strides[axis])))


def lies_in_order(layout: Layout, order: tuple[int, ...]) -> bool:
    dense = Buffer(layout.shape, layout.dtype, order).layout().strides
    return all(n == 1 or a == b for n, a, b in zip(*layout[:2], dense, strict=True))


def _groups(steps: Sequence[Step], kind: Kind) -> list[list[Step]]:
    """Runs of distinct axes. The real step gets a full one."""
    backwards = kind == "to real"
    groups: list[list[Step]] = [[]]
    for step in reversed(steps) if backwards else steps:
        if len(groups[-1]) == MOST_AXES or any(step.axis == other.axis for other in groups[-1]):
            groups.append([])
        groups[-1].append(step)
    return groups[::-1] if backwards else groups


class _Planner:
    """For one group of steps, of which a real one is the first."""

    def __init__(
        self, source: Layout, steps: Sequence[Step], kind: Kind, dtype: DType, takes_views: bool
    ) -> None:
        self.source, self.kind, self.takes_views = source, kind, takes_views
        self.lengths = {axis: length for axis, length in steps if length > 1}
        self.real_axis = None if kind == "complex" else steps[0].axis
        self.point_bytes = dtype.itemsize
        whole = tuple(dict(steps).get(axis, n) for axis, n in enumerate(source.shape))
        half = tuple(n // 2 + 1 if axis == self.real_axis else n for axis, n in enumerate(whole))
        real, spectrum = (whole, REAL_OF[dtype]), (half, dtype)
        self.input = real if kind == "from real" else spectrum
        self.output = real if kind == "to real" else spectrum

    def plan(self, owned: bool, readable: bool) -> Pass:
        """The source may be overwritten if it is `owned`."""
        (shape, dtype), order = self.input, order_like(self.source)
        kept = tuple(map(min, shape, self.source.shape))
        axes = tuple(sorted(self.lengths, key=lambda a: (a == self.real_axis, order.index(a))))
        orders = order, (*(axis for axis in order if axis not in axes), *axes)
        spared = self.takes_views and self.kind != "to real" and bool(axes)

        if kept == shape and self.source.dtype == dtype and readable and (owned or spared):
            view = self.source._replace(shape=kept)
            in_place = owned and self.kind == "complex" and view == self.source
            for target in [None] * in_place + [Buffer(*self.output, choice) for choice in orders]:
                calls = self._calls(view, target.layout() if target else view, axes)
                if calls or (target is None and not axes):
                    return Pass(kept, None, axes, calls, target)

        for choice in orders:
            staged = Buffer(shape, dtype, choice)
            target = None if self.kind == "complex" else Buffer(*self.output, choice)
            calls = self._calls(staged.layout(), (target or staged).layout(), axes)
            if calls or not axes:
                break
        return Pass(kept, staged, axes, calls, target, choice != order)

    def _calls(self, source: Layout, target: Layout, axes: Sequence[int]) -> tuple[Call, ...]:
        """None at all if the library cannot go straight from one layout to the other."""
        if not axes:
            return ()
        others = [axis for axis in order_like(target) if axis not in axes]
        *loops, batch = merged(
            [Axis(source.shape[a], (source.strides[a], target.strides[a])) for a in others], 2
        )
        origin = self._side(source, axes, batch.size, batch.strides[0], written=False)
        to = self._side(target, axes, batch.size, batch.strides[1], written=True)
        if origin is None or to is None:
            return ()
        sizes = tuple(self.lengths[axis] for axis in axes)
        whole = Transform(sizes, batch.size, origin, to)
        if loops and math.prod(sizes) * batch.size * self.point_bytes < _WORTH_A_CALL:
            return ()
        if any(stride % self.point_bytes for loop in loops for stride in loop.strides):
            return ()

        # An even count keeps real values aligned as complex ones.
        distance = max(whole.source.batch_stride, whole.target.batch_stride)
        most = max(_LONGEST_BATCH // distance // 2 * 2, 2)
        calls = []
        for *position, first in product(*(range(n) for n, _ in loops), range(0, batch.size, most)):
            moves = list(zip((*position, first), (*loops, batch), strict=True))
            offsets = [sum(i * axis.strides[side] for i, axis in moves) for side in (0, 1)]
            calls.append(Call(whole._replace(batch=min(most, batch.size - first)), *offsets))
        return tuple(calls)

    def _side(
        self, layout: Layout, axes: Sequence[int], batch: int, distance: int, written: bool
    ) -> Side | None:
        """Only for axes that nest, with the batch in a place that suits the library."""
        size = layout.dtype.itemsize
        shape, strides = ([column[axis] for axis in axes] for column in layout[:2])
        span = shape[0] * strides[0]
        if batch == 1:
            distance = span
        if any(stride <= 0 or stride % size for stride in (*strides, distance)):
            return None
        for n, (outer, inner) in zip(shape[1:], pairwise(strides), strict=True):
            if outer % inner or outer < n * inner:
                return None
        dense = distance == span == math.prod(shape) * size
        if not dense and (not self.takes_views or span > _LONGEST_VIEW * size):
            return None
        if distance < span:  # the batch lies inside the first axis
            if len(axes) == 1:
                suits = self._is_short(self.lengths[axes[0]])
            else:
                suits = self.kind == "complex" and not written and distance >= shape[1] * strides[1]
            if not suits or batch * distance > strides[0]:
                return None
        return Side(layout.dtype, tuple(stride // size for stride in strides), distance // size)

    def _is_short(self, n: int) -> bool:
        if self.kind == "complex" and n.bit_count() == 1:
            return n <= _SHORT_POWER_OF_TWO
        return n * self.point_bytes <= _SHORT_BYTES
