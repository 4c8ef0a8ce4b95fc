"""The elements that index arrays pick from an array, and the geometry of a walk over them."""

from collections.abc import Sequence
from functools import lru_cache
from math import gcd, prod
from typing import NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.bounds import is_distinct, is_within, note_range, worth_measuring
from gpuarray._core.counting import measure
from gpuarray._core.launch import clear, launch, read_flags
from gpuarray._kernels.indexing_specs import (
    WALK_UNROLL,
    Mode,
    Survey,
    SurveySpec,
    Walk,
    reciprocal,
)
from gpuarray._kernels.specs import THREADS
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import INT32, INT64, DType, HostArray
from gpuarray._runtime.prepared import Kernel

Shape = tuple[int, ...]
_MOST_INDICES = 6  # keeps a kernel's arguments within 4 KB at any rank


class Route(NamedTuple):
    """A planned walk."""

    kernel: Kernel
    blocks: int
    words: tuple[int, ...]  # those after the addresses


class Geometry:
    """Everything about some picks but addresses. Equal ones are shared, so plans key on identity.

    The index arrays' broadcast shape stands at `place` among the axes that are not indexed. If
    `place` is None there is one index array, which also runs along the array's other axes.
    """

    def __init__(
        self,
        shape: Shape,
        strides: Shape,
        axes: Shape,
        place: int | None,
        indices: tuple[tuple[Shape, Shape, DType], ...],
    ) -> None:
        self.lengths = [shape[axis] for axis in axes]
        self.steps = [strides[axis] if shape[axis] > 1 else 0 for axis in axes]
        self.dtypes = tuple(dtype for _, _, dtype in indices)
        shapes = [own for own, _, _ in indices]
        if place is None:
            beside = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
            self.shape = _broadcast([*shapes, beside])
            self.picked = slice(0, len(shape))
            self.strides = spread(beside, strides, len(shape))
        else:
            picked = _broadcast(shapes)
            rest = [(shape[axis], strides[axis]) for axis in range(len(shape)) if axis not in axes]
            rest[place:place] = [(size, 0) for size in picked]
            if len(rest) > 64:
                raise IndexError("indexing would give more than 64 dimensions")
            self.shape = tuple(size for size, _ in rest)
            self.picked = slice(place, place + len(picked))
            self.strides = tuple(stride for _, stride in rest)
        after = (0,) * (len(self.shape) - self.picked.stop)
        self.index_strides = [
            spread(own, steps, self.picked.stop) + after for own, steps, _ in indices
        ]
        self.count = prod(self.shape[self.picked])

        # Keys number the elements that could be picked, from the lowest address, `unit` apart.
        sizes = [*self.lengths, *self.shape[self.picked]]
        steps = [*self.steps, *self.strides[self.picked]]
        self.unit = gcd(*steps) or 1
        reach = [(size - 1) * step // self.unit for size, step in zip(sizes, steps, strict=True)]
        self.origin = -sum(distance for distance in reach if distance < 0)
        self.span = sum(map(abs, reach)) + 1

    def space(self, other: Shape, third: Shape) -> list[Axis]:
        columns = zip(self.strides, other, third, *self.index_strides, strict=True)
        return merged(map(Axis, self.shape, columns), 3 + len(self.steps))

    def index_space(self) -> list[Axis]:
        """Only the picked axes, with the array's strides in keys."""
        keys = [stride // self.unit for stride in self.strides]
        none = [0] * len(keys)
        columns = zip(keys, none, none, *self.index_strides, strict=True)
        return merged(list(map(Axis, self.shape, columns))[self.picked], 3 + len(self.steps))

    def walk(self, space: list[Axis], mode: Mode, unit: int = 1) -> tuple[Walk, int, Shape]:
        """The walk over `space`, its blocks, and its words after the addresses."""
        count = prod(axis.size for axis in space)
        indexed = [(n, step // unit) for n, step in zip(self.lengths, self.steps, strict=True)]
        reach = [
            sum(axis.size * abs(axis.strides[column]) for axis in space)
            for column in range(len(space[0].strides))
        ]
        reach[0] += sum(length * abs(step) for length, step in indexed)
        walk = Walk(self.dtypes, mode, len(space), max(count, *reach) >= 2**31)
        words = (count, *(word for pair in indexed for word in pair), *extent_words(space))
        return walk, ceiling_divide(count, THREADS * WALK_UNROLL), words


_shared_geometry = lru_cache(maxsize=2048)(Geometry)


def extent_words(space: list[Axis]) -> list[int]:
    """The extents, then each operand's strides."""
    words = space_words(space)
    words[len(space) : len(space)] = [reciprocal(axis.size) for axis in space]
    return words


def spread(shape: Shape, strides: Shape, ndim: int) -> Shape:
    """The strides with which an operand broadcasts over `ndim` axes."""
    own = [0 if size == 1 else stride for size, stride in zip(shape, strides, strict=True)]
    return (0,) * (ndim - len(own)) + tuple(own)


def _broadcast(shapes: list[Shape]) -> Shape:
    result = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = size
            elif size not in (1, result[axis]):
                raise IndexError(
                    "shape mismatch: indexing arrays could not be broadcast together with shapes "
                    + " ".join(map(str, shapes))
                )
    return tuple(result)


def check_bounds(index: ndarray | HostArray, length: int, axis: int) -> None:
    if index.size:
        for extreme in (int(index.max()), int(index.min())):
            if not -length <= extreme < length:
                raise IndexError(
                    f"index {extreme} is out of bounds for axis {axis} with size {length}"
                )


def _needs_no_check(index: ndarray, length: int) -> bool:
    if is_within(index, length):
        return True
    if (source := worth_measuring(index)) is None:
        return False
    measure(source)
    return is_within(index, length)


class Picks:
    """`array` indexed along `axes` by integer arrays on its device. `place` is as in Geometry.

    `checked` says that the indices are known to be in range, and `unique` that no element is
    picked twice. `labels` are the axes' numbers for an error message.
    """

    __slots__ = ("array", "checked", "geometry", "indices", "labels", "mode", "unique")

    def __init__(
        self,
        array: ndarray,
        indices: Sequence[ndarray],
        axes: Shape,
        place: int | None,
        mode: Mode = Mode.RAISE,
        *,
        checked: bool = False,
        unique: bool = False,
        labels: Sequence[int] | None = None,
    ) -> None:
        described = tuple([(index.shape, index.strides, index.dtype) for index in indices])
        geometry = _shared_geometry(array.shape, array.strides, axes, place, described)
        self.geometry = geometry
        self.array, self.indices, self.mode, self.unique = array, indices, mode, unique
        self.checked = (
            checked
            or mode is not Mode.RAISE
            or geometry.count == 0
            or all(map(_needs_no_check, indices, geometry.lengths))
        )
        self.labels = axes if labels is None else labels
        if geometry.count and 0 in geometry.lengths:
            self.raise_for_bounds()
        if len(indices) > _MOST_INDICES and geometry.count:
            self._join_first_indices(axes, place)

    def _join_first_indices(self, axes: Shape, place: int | None) -> None:
        """Replace some index arrays with their keys, and their axes with one that keys index."""
        n, array = _MOST_INDICES, self.array
        shape, strides = array.shape, array.strides
        part = array._view([shape[i] for i in axes[:n]], [strides[i] for i in axes[:n]])
        first = Picks(part, self.indices[:n], tuple(range(n)), 0, self.mode, checked=self.checked)
        first.labels, joint = self.labels, first.geometry
        kept = [axis for axis in range(array.ndim) if axis not in axes[:n]]
        view = array._view(
            [joint.span, *(shape[axis] for axis in kept)],
            [joint.unit, *(strides[axis] for axis in kept)],
            -joint.origin * joint.unit,
        )
        axes = (0, *(kept.index(axis) + 1 for axis in axes[n:]))
        indices, labels = [first.keys(), *self.indices[n:]], self.labels[n - 1 :]
        joined = Picks(view, indices, axes, place, self.mode, checked=self.checked, labels=labels)
        self.array, self.indices = joined.array, joined.indices
        self.geometry, self.labels = joined.geometry, joined.labels

    def is_known_unique(self) -> bool:
        """One index array whose values all differ is enough, if it is not broadcast."""
        count = self.geometry.count
        return self.unique or any(
            index.size == count and is_distinct(index) and is_within(index, length)
            for index, length in zip(self.indices, self.geometry.lengths, strict=True)
        )

    def new_flags(self) -> ndarray:
        flags = new_array(self.array._context, 2, INT32)
        clear(flags)
        return flags

    def settle(self, flags: ndarray) -> bool:
        """Wait for the flags, raise for a bad index, and say if a repeated one was seen."""
        bad, repeated = read_flags(flags, IndexError, "an index array has a value out of bounds")
        if bad:
            self.raise_for_bounds()
        if not self.checked:
            for index, length in zip(self.indices, self.geometry.lengths, strict=True):
                note_range(index, -length, length - 1)
        self.checked = True
        return bool(repeated)

    def raise_for_bounds(self) -> None:
        for index, length, axis in zip(
            self.indices, self.geometry.lengths, self.labels, strict=False
        ):
            check_bounds(index, length, axis)

    def check(self) -> None:
        if not self.checked:
            flags = self.new_flags()
            self.survey(Survey.CHECK, flags=flags)
            self.settle(flags)

    def keys(self) -> ndarray:
        """The key of each pick, in the shape of the picked axes."""
        geometry = self.geometry
        keys = new_array(self.array._context, geometry.shape[geometry.picked], INT64)
        if geometry.count:
            flags = None if self.checked else self.new_flags()
            self.survey(Survey.KEYS, keys, flags=flags)
            if flags is not None:
                self.settle(flags)
        return keys

    def survey(
        self,
        action: Survey,
        table: ndarray | None = None,
        capacity: int = 0,
        verdicts: ndarray | None = None,
        flags: ndarray | None = None,
    ) -> None:
        """`capacity` is that of a hashed table."""
        geometry = self.geometry
        route = _plan_survey(self.array._context, geometry, self.mode, action, capacity > 0)
        operands = [0 if x is None else x for x in (table, capacity, verdicts, flags)]
        written = tuple([x for x in (table, verdicts, flags) if x is not None])
        words = [geometry.origin, *operands, *self.indices, *route.words]
        launch(route.kernel, route.blocks, written, words)


@lru_cache(maxsize=2048)
def survey_walk(geometry: Geometry, mode: Mode) -> tuple[Walk, int, Shape]:
    return geometry.walk(geometry.index_space(), mode, geometry.unit)


@lru_cache(maxsize=2048)
def _plan_survey(
    context: Context, geometry: Geometry, mode: Mode, action: Survey, hashed: bool
) -> Route:
    walk, blocks, words = survey_walk(geometry, mode)
    return Route(context.kernel(SurveySpec(walk, action, hashed)), blocks, words)
