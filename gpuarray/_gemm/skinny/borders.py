"""Where the skinny kernels stop being the quickest, as measured on compute capability 9.0."""

from math import inf, prod

from gpuarray._gemm.calls import is_expressible
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import EXACT

# The small matrix may have either both sides up to the first number, or entries up to the second.
# By whether they are complex and their bytes: for a long m or n, a long k, and a symmetric result.
_LARGEST = {
    (False, 2): ((48, 1024), (32, 512), (32, 0)),
    (False, 4): ((48, 1024), (48, 2048), (64, 0)),
    (False, 8): ((28, 384), (24, 320), (28, 0)),
    (True, 8): ((32, 512), (32, 512), (32, 0)),
    (True, 16): ((24, 192), (16, 256), (16, 0)),
}
_COPIED = 1.5  # times those sides, where BLAS would first need a copy of a tall operand
_LAUNCH_TERMS = 20_000_000  # so few multiply-adds take less time than BLAS takes to start
_SETTLING_BYTES = 128 << 20  # until a long k has as many, BLAS loses by how it splits it
_SETTLING_SIDE = 32
# Multiply-adds for each integer moved, by its bytes: for a long m or n, and for a long k.
_MOST_REUSE = {1: (32, 32), 2: (10, 8), 4: (24, 13), 8: (13, 7)}
# With a long n, the more rows the result has, the shorter a tile's run of each. If they are
# misaligned, two blocks write to the sector at either end. BLAS does better from 32 bits on.
_MOST_ROWS, _MOST_MISALIGNED_ROWS, _MOST_MISALIGNED_ROWS_OF_WORDS = 64, 48, 24
_SECTOR = 32


def why_slower(problem: Problem, size: int, capabilities: Capabilities) -> str | None:
    """`size` is the bytes of an operand's element as it enters the product."""
    narrow, wide, length = sorted((problem.m, problem.n, problem.k))
    inner, matrices = problem.k == length, prod(problem.batch)
    mirrored = not inner and problem.n == length
    exact = problem.result in EXACT
    if not exact and matrices == 1 and length * narrow * wide <= _LAUNCH_TERMS:
        return None
    if mirrored:
        most = _MOST_MISALIGNED_ROWS if exact or size == 2 else _MOST_MISALIGNED_ROWS_OF_WORDS
        if problem.m > (most if length * size % _SECTOR else _MOST_ROWS):
            return "the result has too many rows to write a short run of each"
    if exact:
        fits = narrow * wide <= _MOST_REUSE[size][inner] * (narrow + wide)
        return None if fits else "so many multiply-adds for each element are for matrix units"

    if mirrored and matrices * problem.m > _MOST_ROWS and not problem.folded().batch:
        return "the stack is one large matrix, for which others have better tiles"
    is_complex = problem.result.kind == "c"
    if 2 * matrices >= capabilities.multiprocessors:
        is_double = size == (16 if is_complex else 8)
        if length < _shortest_in_stack(narrow, wide, inner, size == 2, is_double):
            return "BLAS, with a block for each matrix, does as well on such a stack"

    side, entries = _LARGEST[is_complex, size][2 if problem.symmetry else inner]
    if inner and matrices == 1 and size < 16 and length * (narrow + wide) * size <= _SETTLING_BYTES:
        side = max(side, _SETTLING_SIDE)
    tall = problem[:2] if inner else [problem.b if mirrored else problem.a]
    copied = any(x.dtype.itemsize != size or not is_expressible(x, capabilities) for x in tall)
    scale = _COPIED if copied else 1
    if wide <= scale * side or narrow * wide <= scale**2 * entries:
        return None
    return "its small sizes are large enough for BLAS's tiles"


def _shortest_in_stack(narrow: int, wide: int, inner: bool, half: bool, double: bool) -> float:
    """Our blocks pay a fixed price for each matrix, and BLAS has matrix units for these types."""
    if inner and double and wide > 8:
        return inf
    if narrow * wide > 256:
        return inf if half or double else 1024
    return 200 if half or (double and inner) else 128
