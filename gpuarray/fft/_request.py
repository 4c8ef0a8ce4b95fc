"""NumPy's arguments, checked and brought to one form."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.lib.array_utils import normalize_axis_index

from gpuarray._runtime.dtypes import (
    BEFORE_NUMPY_2_6,
    COMPLEX64,
    COMPLEX128,
    EXACT,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    DType,
)
from gpuarray._runtime.fallback import warn_caller

Kind: TypeAlias = Literal["complex", "from real", "to real"]

REAL_OF = {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}


class Step(NamedTuple):
    """A transform along one axis, which is first cut or padded to suit `length`."""

    axis: int
    length: int


class Request(NamedTuple):
    kind: Kind  # the step from real values is the first, and the step to them the last
    steps: tuple[Step, ...]
    inverse: bool
    scale: float

    def result_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        result = list(shape)
        for number, (axis, length) in enumerate(self.steps):
            result[axis] = length // 2 + 1 if number == 0 and self.kind == "from real" else length
        return tuple(result)

    def result_type(self, dtype: DType) -> DType:
        if self.kind != "to real":
            return working_type(dtype)
        return dtype if dtype == FLOAT16 and len(self.steps) == 1 else REAL_OF[working_type(dtype)]


def working_type(dtype: DType) -> DType:
    return COMPLEX128 if dtype in EXACT or dtype in (FLOAT64, COMPLEX128) else COMPLEX64


def pose(
    kind: Kind, inverse: bool, shape: Sequence[int], asked: Sequence[tuple[Any, Any]], norm: Any
) -> Request:
    """`asked` has an axis and a length or None for each step, in the order of the work."""
    current, steps = list(shape), []
    for number, (axis, length) in enumerate(asked):
        if length is None:
            length = current[axis]
            if kind == "to real" and number == len(asked) - 1:
                length = 2 * (length - 1)
        if length < 1:
            raise ValueError(f"a transform needs at least 1 point, not {length}")
        step = Step(normalize_axis_index(axis, len(shape)), operator.index(length))
        halved = kind == "from real" and number == 0
        current[step.axis] = step.length // 2 + 1 if halved else step.length
        steps.append(step)
    points = math.prod([step.length for step in steps])
    return Request(kind, tuple(steps), inverse, _scale(norm, inverse, points))


def _scale(norm: Any, inverse: bool, points: int) -> float:
    if norm is None or norm == "backward":
        return 1 / points if inverse else 1
    if norm == "forward":
        return 1 if inverse else 1 / points
    if norm == "ortho":
        return 1 / math.sqrt(points)
    raise ValueError(f"norm must be 'backward', 'ortho' or 'forward', not {norm!r}")


def opposite(norm: Any) -> Any:
    """The norm that scales the other direction as this one would be scaled."""
    if norm is None or norm == "backward":
        return "forward"
    return "backward" if norm == "forward" else norm


def axes_and_lengths(kind: Kind, shape: Sequence[int], s: Any, axes: Any) -> list[tuple[Any, Any]]:
    """What `pose` takes, from the arguments of a transform over several axes."""
    if s is None:
        axes = range(len(shape)) if axes is None else axes
        s = [shape[axis] for axis in axes]
        if kind == "to real" and s:
            s[-1] = 2 * (s[-1] - 1)
    else:
        s = list(s)
        if axes is None:
            warn_caller("Give `axes` along with `s`; NumPy 2 asks for both.", DeprecationWarning)
            axes = range(-len(s), 0)
        if len(s) != len(axes):
            raise ValueError(f"s has {len(s)} entries, but axes has {len(axes)}")
        if None in s:
            warn_caller("NumPy 2 deprecates None in `s`; give the length.", DeprecationWarning)
    if kind != "complex" and not s:
        error = IndexError if BEFORE_NUMPY_2_6 else ValueError
        raise error("a real transform needs at least one axis")
    asked = [(axis, shape[axis] if n == -1 else n) for axis, n in zip(axes, s, strict=True)]
    return asked if kind == "to real" else asked[::-1]
