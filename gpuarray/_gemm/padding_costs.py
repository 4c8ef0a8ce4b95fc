"""Estimates, in microseconds, of a misaligned product as it is and through aligned scratch."""

from math import prod

from gpuarray._gemm.padding import Padding
from gpuarray._gemm.problem import Operand


def plain_time(matrices: tuple[Operand, ...], aligned_to: int) -> float:
    a, _, result = matrices
    return 8 + 2 * prod(result.shape) * a.shape[-1] / (130e6 if aligned_to == 2 else 210e6)


def padded_time(padding: Padding) -> float:
    a, _, result = padding.matrices
    time = 12 + 2 * prod(result.shape) * a.shape[-1] / 600e6
    for x, copy, size in zip(padding.matrices, padding.copies, padding.sizes, strict=True):
        if copy:
            time += size / 1.4e6 if copy.by_columns == x.by_columns else 4 + size / 0.9e6
    return max(24, time + 25 * padding.scheme.in_phases)
