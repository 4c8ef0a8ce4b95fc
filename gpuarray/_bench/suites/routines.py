"""Lines of NumPy code, checked against NumPy's own answer in float64."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gpuarray._bench.libraries.base import Array, Library
from gpuarray._bench.measuring.accuracy import Expected, rounding, sample
from gpuarray._bench.measuring.data import (
    FILLED_DTYPES,
    HostArray,
    HostData,
    Shape,
    as_operand,
    require_host_memory,
    widen,
)
from gpuarray._bench.measuring.results import Label
from gpuarray._bench.measuring.rotation import on_copies
from gpuarray._bench.measuring.trials import Entrant, Trial

_ROUNDINGS = 1000  # that a long sum or a transform may be off by, in norm
_ROUNDINGS_A_ROW = 10  # more for a decomposition, whose error may grow with the side

Maker = Callable[[HostArray], HostArray]  # of an operand, from normal random values


@dataclass(frozen=True)
class Routine:
    """`code` is an expression in `xp`, `a` and perhaps `b`. `torch` and `jax` are their ways."""

    code: str
    shape: Shape
    dtype: str = "float32"
    torch: str | None = None
    a: Maker = np.asarray
    b: tuple[Shape, Maker] | None = None
    checked: str = "r"  # an array made from the result, free of arbitrary signs
    by_rows: bool = False  # each row of that depends only on the operands' same rows
    jax: str | None = None

    @property
    def label(self) -> Label:
        work = self.code.replace("xp.linalg.", "").replace("xp.fft.", "").replace("xp.", "")
        shapes = dict.fromkeys([self.shape, *([self.b[0]] if self.b else [])])
        return Label(work, ", ".join(" x ".join(map(str, shape)) for shape in shapes), self.dtype)

    def refusal(self, peer: Library) -> str | None:
        return None

    def prepare(self, data: HostData, libraries: Sequence[Library]) -> Entrant:
        require_host_memory(16 * math.prod(self.shape), host_libraries=1)
        hosts = self.operands(data)
        expected = self.expected(hosts)

        def trial(library: Library) -> Trial:
            def check(answer: Array) -> float:
                found = self.summary(library.namespace, answer)
                return expected.check(library.download(found[expected.where]))

            bind = partial(partial, self.function(library.namespace))
            operands = [library.upload(host) for host in hosts]
            return Trial(on_copies(library, operands, bind), check, sum(x.nbytes for x in hosts))

        return trial

    def operands(self, data: HostData) -> list[HostArray]:
        wanted = [(self.shape, self.a), *([self.b] if self.b else [])]
        sources = data.sources([shape for shape, _ in wanted], self.dtype)
        made = [make(source) for (_, make), source in zip(wanted, sources, strict=True)]
        if self.dtype not in FILLED_DTYPES:
            return made
        return [as_operand(x, self.dtype) if x.dtype.kind in "fc" else x for x in made]

    def function(self, xp: Any) -> Callable[..., Any]:
        code = {"torch": self.torch, "jax.numpy": self.jax}.get(xp.__name__) or self.code
        function: Callable[..., Any] = eval(f"lambda a, b=None: {code}", {"xp": xp})
        return function

    def summary(self, xp: Any, result: Any) -> Any:
        return eval(self.checked, {"xp": xp, "r": result})

    def expected(self, operands: Sequence[HostArray]) -> Expected:
        rows = sample(self.shape[:1]) if self.by_rows else ()
        exact = [widen(x[rows]) if x.dtype.kind in "fc" else x[rows] for x in operands]
        values = np.asarray(self.summary(np, self.function(np)(*exact)))
        where = sample(values.shape)[len(rows) :]
        side = min(self.shape[-2:]) if "linalg" in self.code else 0
        roundings = _ROUNDINGS + _ROUNDINGS_A_ROW * side
        bound = roundings * rounding(self.dtype) if values.dtype.kind in "fc" else 0
        return Expected((*rows, *where), widen(values[(slice(None),) * len(rows) + where]), bound)
