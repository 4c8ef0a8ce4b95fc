"""The short pieces of NumPy code in the `programs` suite, with the speed asked of each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import gpuarray as ga
from gpuarray._bench.libraries.base import Array, Library
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.libraries.torch import CompiledTorch
from gpuarray._bench.measuring.accuracy import Expected, rounding, sample
from gpuarray._bench.measuring.data import HostData, Shape, require_host_memory, widen
from gpuarray._bench.measuring.results import Label
from gpuarray._bench.measuring.rotation import on_copies
from gpuarray._bench.measuring.trials import Entrant, Trial

COMPILED = CompiledTorch.name
_ROUNDINGS = 100  # that a result may be off by, in norm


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

    @property
    def label(self) -> Label:
        return Label(self.title, " x ".join(map(str, self.shapes[0])), "float32")

    def refusal(self, peer: Library) -> str | None:
        return None

    def prepare(self, data: HostData, libraries: Sequence[Library]) -> Entrant:
        require_host_memory(8 * sum(map(math.prod, self.shapes)), host_libraries=1)
        hosts = data.sources(self.shapes, "float32")
        rows = sample(self.shapes[0][:1]) if self.by_rows else ()
        exact = [widen(x[rows] if i < self.by_rows else x) for i, x in enumerate(hosts)]
        values = np.asarray(self.function(np, *exact))
        expected = Expected(rows, values, _ROUNDINGS * rounding("float32"))
        shape = (len(hosts[0]), *values.shape[1:]) if rows else values.shape

        def trial(library: Library) -> Trial:
            function = library.compiled(partial(self.function, library.namespace))
            if self.as_graph and isinstance(library, Ours):
                function = ga.graph(function)
            library.allow_tf32(False)
            return Trial(
                on_copies(library, [*map(library.upload, hosts)], partial(partial, function)),
                lambda answer: library.check(answer, "float32", shape, expected),
                sum(host.nbytes for host in hosts),
                checks=3,
            )

        return trial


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
