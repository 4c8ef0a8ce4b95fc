"""How far a result is from float64, and how far its precision lets it be."""

import math
import random
from dataclasses import dataclass

import numpy as np

from gpuarray._bench.measuring.data import HostArray, Shape, widen

# The bits of the significand, by dtype and by `precision=` mode.
_BITS = {
    "float16": 11,
    "bfloat16": 8,
    "float32": 24,
    "float64": 53,
    "complex64": 24,
    "complex128": 53,
    "fp16x3": 22,
    "tf32": 11,
    "fp16": 11,
    "bf16": 8,
    "fp8": 4,
}
_SAMPLED_LINES = 48
_SAMPLED_BATCHES = 4


class WrongResultError(Exception):
    """A library's answer is not the one expected."""


@dataclass(frozen=True)
class Expected:
    """The right `values` of `result[where]`, and the largest error in norm that passes."""

    where: tuple[slice, ...]
    values: HostArray
    bound: float

    def check(self, found: HostArray) -> float:
        """Return the error in norm of `found`, which is `result[where]`, or raise."""
        if found.shape != self.values.shape:
            raise WrongResultError(f"a sample has shape {found.shape}, not {self.values.shape}")
        if self.values.dtype.kind in "iu":  # which float64 could not tell apart
            if wrong := np.count_nonzero(found != self.values):
                raise WrongResultError(f"{wrong} of {found.size} sampled integers differ")
            return 0
        size = float(np.linalg.norm(self.values)) or 1.0
        error = float(np.linalg.norm(widen(found) - self.values)) / size
        if not error <= self.bound:  # written so that NaN fails
            raise WrongResultError(f"error {error:.1e} is over the bound {self.bound:.1e}")
        return error


def rounding(name: str) -> float:
    """The largest relative error of rounding once to a dtype or a precision mode."""
    return 2.0 ** -_BITS[name]


def effective_precision(dtype: str, precision: str) -> str:
    """A reduced mode is "auto" to all but the real floats that are wider than it."""
    narrowed = ("float32", "float64", *(("float16", "bfloat16") if precision == "fp8" else ()))
    return precision if precision == "native" or dtype in narrowed else "auto"


def widen_for_sums(bound: float, sums: HostArray, terms: int, dtype: str) -> float:
    """Add to `bound` what summing this many standard normal terms may lose."""
    accumulator = min(rounding(dtype), rounding("float32"))
    # Errors scale with the terms, so sums that happen to cancel have a larger relative error.
    cancellation = max(1.0, math.sqrt(terms * sums.size) / float(np.linalg.norm(sums)))
    return (bound + 4 * accumulator * math.sqrt(terms)) * cancellation


def widen_for_chance(bound: float, count: int) -> float:
    """Let a bound on the typical error hold for an error measured on only this many values."""
    return bound * (1 + 4 / math.sqrt(count))


def sample(
    shape: Shape, lines: int = _SAMPLED_LINES, batches: int = _SAMPLED_BATCHES
) -> tuple[slice, ...]:
    """Pick rows, columns and batches to check; a short axis is taken whole.

    Slices, because every library has them. The step is random and odd, so that it falls on
    different places in a kernel's tiles, and it ends on the last index, where tiles are ragged.
    """
    generator = random.Random(0)
    where = []
    for axis, length in enumerate(shape):
        wanted = lines if axis >= len(shape) - 2 else batches
        spacing = length // wanted
        step = generator.randint(spacing * 3 // 4, spacing) | 1
        where.append(slice((length - 1) % step, None, step))
    return tuple(where)
