"""Integers as limbs, which are signed 8-bit digits: how many, and which pairs survive the wrap."""

from functools import cache
from typing import NamedTuple

from gpuarray._gemm.problem import Operand
from gpuarray._runtime.dtypes import BOOL, EXACT, INT8, DType

MOST_TERMS = (2**31 - 1) // 128**2  # products of limbs that an int32 can sum, whatever they are


class Limbs(NamedTuple):
    a: int
    b: int
    # For each weight w, the limbs i of a that meet limb w - i of b.
    weights: tuple[range, ...]
    pairs: int


@cache
def limbs_of(a: DType, b: DType, result: DType) -> Limbs:
    in_a, in_b = _count(a, result), _count(b, result)
    weights = tuple(
        range(max(0, weight - in_b + 1), min(weight + 1, in_a))
        for weight in range(min(in_a + in_b - 1, result.itemsize))
    )
    return Limbs(in_a, in_b, weights, sum(map(len, weights)))


def _count(source: DType, result: DType) -> int:
    if source in (BOOL, INT8):
        return 1
    # Signed digits reach only 127 * 257 in two bytes, so even a signed type may carry into a third.
    return min(source.itemsize + 1, result.itemsize) if source in EXACT else result.itemsize


def has_whole_quads(lines: Operand) -> bool:
    """Whether four steps of k, its last axis, can always be loaded at once."""
    *others, along = lines.strides
    run = min(4, 16 // lines.dtype.itemsize)
    in_step = lines.shape[-1] % 4 == 0 and all(stride % run == 0 for stride in others)
    return along == 1 and lines.aligned and in_step
