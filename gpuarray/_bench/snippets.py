"""The short pieces of NumPy code in the `programs` suite, with the speed asked of each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from gpuarray._bench.data import Shape
from gpuarray._bench.libraries import Array

COMPILED = "torch.compile"


class Target(NamedTuple):
    """The least speed-up over the fastest of these peers."""

    ratio: float
    peers: tuple[str, ...]


@dataclass(frozen=True)
class Snippet:
    """`function` takes a library and float32 operands of these shapes."""

    title: str
    function: Callable[..., Array]
    shapes: tuple[Shape, ...]
    targets: tuple[Target, ...]
    by_rows: int = 0  # a row of the result needs only the same row of this many first operands
    as_graph: bool = False


_EAGER = ("cupy", "torch")
TRANSFER_TARGET = Target(2, _EAGER)


def expressions(side: int) -> list[Snippet]:
    """The sizes in the comments are for a side of 8192."""
    square = (side, side)
    ragged = (max(1, side * 875 // 1024), side * 1125 // 1024)  # 7000 x 9000
    points = (max(1, side // 2), 32)
    fused = Target(4, ("torch",)), Target(0.9, (COMPILED,))
    summed = (Target(2.5, _EAGER),)
    return [
        Snippet("exp(-(a - b)**2 / 2) * a + 1", _bell, (square, square), fused, by_rows=2),
        Snippet("((a - b)**2).sum()", _squares, (square, square), summed),
        Snippet("((a[:, None] - b)**2).sum(-1)", _distances, (points, points), summed, by_rows=1),
        Snippet("row softmax", _softmax, (ragged,), (Target(1.7, _EAGER),), by_rows=1),
    ]


def steps() -> list[Snippet]:
    kinds: list[tuple[str, Callable[..., Array], tuple[Shape, ...]]] = [
        ("elementwise", _oscillators, ((1024,),) * 3),
        ("with 3 products", _recurrent_cell, ((32, 64), (64, 64), (64, 64), (64, 64), (64,))),
    ]
    return [
        Snippet(title + how, function, shapes, (Target(ratio, ("cupy",)),), as_graph=bool(how))
        for title, function, shapes in kinds
        for how, ratio in (("", 2), (", as a graph", 5))
    ]


def _bell(xp: Any, a: Array, b: Array) -> Array:
    return xp.exp(-((a - b) ** 2) / 2) * a + 1


def _squares(xp: Any, a: Array, b: Array) -> Array:
    return ((a - b) ** 2).sum()


def _distances(xp: Any, a: Array, b: Array) -> Array:
    return ((a[:, None] - b[None]) ** 2).sum(-1)


def _softmax(xp: Any, a: Array) -> Array:
    e = xp.exp(a - xp.amax(a, axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def _oscillators(xp: Any, x: Array, v: Array, drive: Array) -> Array:
    force = drive - xp.sin(x) - 0.1 * v * xp.abs(v) - 0.5 * x * x * x
    v = v + 0.01 * force
    x = x + 0.01 * v
    return 0.5 * v * v + 2 * (1 - xp.cos(x))


def _recurrent_cell(xp: Any, h: Array, u: Array, w: Array, out: Array, bias: Array) -> Array:
    gate = 1 / (1 + xp.exp(-(h @ u / 8 + bias)))
    h = gate * h + (1 - gate) * xp.tanh(h @ w / 8)
    y = h @ out
    return y / xp.sqrt((y * y).sum(axis=1, keepdims=True) + 1e-6)
