"""How the limbs route divides a product into panels, and what its scratch holds."""

from math import prod
from typing import NamedTuple

from gpuarray._core.axes import Axis, ceiling_divide, merged
from gpuarray._gemm.choice import scratch_limit
from gpuarray._gemm.integers.digits import MOST_TERMS, Limbs
from gpuarray._gemm.packing import loads_whole, padded
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._kernels.integer_specs import CUT_DEPTH
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import BOOL, INT8, INT32, UINT8, DType

ALIGNMENT = 16  # of k, n and every address and leading dimension, for BLAS's matrix units
_MOST_SCRATCH = 2 << 30  # larger panels are no faster


class Panel(NamedTuple):
    matrices: int
    m: int
    n: int
    k: int


class Layout(NamedTuple):
    limbs: Limbs
    panel: Panel  # the largest
    panels: int
    ready: tuple[bool, bool]  # whether BLAS reads a, and b, where it lies
    writes_result: bool  # whether its sums are the result
    starts: tuple[int, int, int]  # in scratch, of a's limbs, b's limbs and the sums
    scratch: int


def lay_out(problem: Problem, limbs: Limbs, capabilities: Capabilities) -> Layout:
    sizes = Panel(prod(problem.batch), problem.m, problem.n, problem.k)
    a, b = problem.a, problem.b.transposed
    ready = (
        _lies_ready(a, problem.batch, problem.result, capabilities),
        _lies_ready(b, problem.batch, problem.result, capabilities) and not sizes.n % ALIGNMENT,
    )
    # BLAS does not promise that its sums wrap, so none may overflow.
    deepest = MOST_TERMS // max(map(len, limbs.weights)) // CUT_DEPTH * CUT_DEPTH
    matrices = min(sizes.matrices, capabilities.max_gemm_batch)
    panel = Panel(matrices, sizes.m, sizes.n, _part(sizes.k, ceiling_divide(sizes.k, deepest)))
    limit = min(scratch_limit(capabilities), _MOST_SCRATCH)
    while True:
        depth, n = padded(panel.k, CUT_DEPTH), padded(panel.n, ALIGNMENT)
        one_sum = len(limbs.weights) == 1 and (n, panel.k) == (sizes.n, sizes.k)
        writes_result = one_sum and problem.result.itemsize == INT32.itemsize
        in_a, in_b = (panel.matrices if any(x.strides[:-2]) else 1 for x in (a, b))
        of_a = 0 if ready[0] else in_a * panel.m * limbs.a * depth
        of_b = 0 if ready[1] else in_b * n * limbs.b * depth
        sums = len(limbs.weights) * panel.matrices * panel.m * n * INT32.itemsize
        scratch = of_a + of_b + (0 if writes_result else sums)
        fits = scratch <= limit and max(panel.m, n) <= capabilities.max_gemm_size
        if fits or (smaller := _halved(panel)) == panel:
            panels = prod(map(ceiling_divide, sizes, panel))
            starts = (0, of_a, of_a + of_b)
            return Layout(limbs, panel, panels, ready, writes_result, starts, scratch)
        panel = smaller


def _part(size: int, parts: int) -> int:
    return min(size, padded(ceiling_divide(size, parts), CUT_DEPTH))


def _halved(panel: Panel) -> Panel:
    """The stack first, so that a panel of several matrices has the whole of each."""
    matrices, m, n, k = panel
    if matrices > 1:
        return Panel(ceiling_divide(matrices, 2), m, n, k)
    if k > max(m, n):
        return Panel(1, m, n, _part(k, 2))
    return Panel(1, _part(m, 2), n, k) if m >= n else Panel(1, m, _part(n, 2), k)


def _lies_ready(
    lines: Operand, batch: tuple[int, ...], result: DType, capabilities: Capabilities
) -> bool:
    """Whether its bytes are its limbs, in a layout for matrix units."""
    is_limb = lines.dtype == INT8 or (lines.dtype == UINT8 and result.itemsize == 1)
    if not is_limb or result == BOOL or not loads_whole(lines, -1):
        return False
    stack, *others = merged(map(Axis, batch, zip(lines.strides)), 1)
    k, between = lines.shape[-1], lines.strides[-2]
    spaced = k <= between <= capabilities.max_gemm_size and stack.strides[0] >= 0
    return spaced and not others and k % ALIGNMENT == 0
