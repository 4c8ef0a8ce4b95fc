"""The launches of the limbs route. For each panel: cut a and b, a GEMM a weight, and join.

A line of a holds its limbs from the lowest and a line of b from the highest, so the pairs of one
weight are a stretch of each, and their sum is one product over a longer k.
"""

from functools import cache
from itertools import product
from math import prod
from typing import NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide, space_words
from gpuarray._core.launch import launch, run_gemm
from gpuarray._gemm.calls import lower
from gpuarray._gemm.choice import Launcher
from gpuarray._gemm.integers.digits import has_whole_quads
from gpuarray._gemm.integers.layout import ALIGNMENT, Layout, Panel
from gpuarray._gemm.packing import batch_axes, padded
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._kernels.integer_specs import (
    CUT_DEPTH,
    JOIN_COLUMNS,
    JOIN_ROWS,
    CutLimbsSpec,
    JoinLimbsSpec,
)
from gpuarray._kernels.recipe import Spec
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import INT8, INT32

_B, _SCRATCH, _RESULT = 1, 2, 3  # places among the arrays of a call, which start with a


class _Launch(NamedTuple):
    spec: Spec
    blocks: int
    source: int
    target: int
    words: tuple[int, ...]


class _Limbs(NamedTuple):
    """Where BLAS finds a panel of one operand."""

    array: int
    start: int
    lines: Operand
    cut: _Launch | None


def bind_panels(context: Context, problem: Problem, layout: Layout) -> Launcher:
    capabilities, prepare = context.capabilities, cache(context.backend.blas.prepare)
    sizes = Panel(prod(problem.batch), problem.m, problem.n, problem.k)
    sums_array = _RESULT if layout.writes_result else _SCRATCH
    panels = []
    for place in product(*map(range, (0, 0, 0, 0), sizes, layout.panel)):
        corner = Panel(*place)
        panel = Panel(*map(min, layout.panel, map(int.__sub__, sizes, corner)))
        left, right = (_limbs(problem, layout, side, corner, panel) for side in (0, _B))
        plane = panel.matrices * panel.m * right.lines.shape[-2]
        first_output = (corner.matrices * problem.m + corner.m) * problem.n + corner.n
        sums_start = first_output * INT32.itemsize if layout.writes_result else layout.starts[2]

        gemms, limb_length = [], padded(panel.k, CUT_DEPTH)
        for weight, of_a in enumerate(layout.limbs.weights):
            depth = (len(of_a) - 1) * limb_length + padded(panel.k, ALIGNMENT)
            x, y = (s.lines._replace(shape=(*s.lines.shape[:2], depth)) for s in (left, right))
            (calls,) = lower(x, y.transposed, (panel.matrices,), INT32, capabilities)
            start = (
                right.start + (layout.limbs.b - 1 - weight + of_a[0]) * limb_length,
                left.start + of_a[0] * limb_length,
                sums_start + weight * plane * INT32.itemsize,
            )
            gemms.append((prepare(calls.gemm), start))

        join = None
        if not layout.writes_result:
            rows = panel.matrices * panel.m
            blocks = ceiling_divide(rows, JOIN_ROWS) * ceiling_divide(panel.n, JOIN_COLUMNS)
            words = (sums_start, first_output, rows, panel.n, plane // rows, problem.n, corner.k)
            spec = JoinLimbsSpec(problem.result, len(gemms))
            join = _Launch(spec, blocks, _SCRATCH, _RESULT, words)
        cuts = [side.cut for side in (left, right) if side.cut]
        panels.append((cuts, gemms, join))
    in_a, in_b, scratch_shape = left.array, right.array, (layout.scratch,)

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        arrays = (a, b, new_array(context, scratch_shape, INT8), result)
        for cuts, gemms, join in panels:
            for cut in cuts:
                start_kernel(arrays, *cut)
            for gemm, start in gemms:
                run_gemm(gemm, arrays[in_b], arrays[in_a], arrays[sums_array], start, ())
            if join:
                start_kernel(arrays, *join)

    def start_kernel(
        arrays: tuple[ndarray, ...],
        spec: Spec,
        blocks: int,
        source: int,
        target: int,
        words: tuple[int, ...],
    ) -> None:
        written = arrays[target]
        launch(context.kernel(spec), blocks, written, (arrays[source], written, *words))

    return Launcher(f"{gemms[0][0].call} x{len(panels) * len(gemms)} on limbs", run)


def _limbs(problem: Problem, layout: Layout, side: int, corner: Panel, panel: Panel) -> _Limbs:
    if side == _B:
        source, count, first, lines = problem.b.transposed, layout.limbs.b, corner.n, panel.n
        padded_lines = padded(lines, ALIGNMENT)
    else:
        source, count, first, lines = problem.a, layout.limbs.a, corner.m, panel.m
        padded_lines = lines
    between, along = source.byte_strides[-2:]
    offset = first * between + corner.k * along
    if any(source.strides[:-2]):
        # One that is broadcast along some axes only is written out along all of them.
        source, matrices = source._replace(shape=(*problem.batch, 0, problem.k)), panel.matrices
    else:
        matrices = 1
    axes = batch_axes(source)

    if layout.ready[side]:
        (step,) = axes[0].strides
        as_it_lies = Operand(INT8, (matrices, lines, panel.k), (step, between, 1))
        return _Limbs(side, offset + corner.matrices * step, as_it_lies, None)

    block_lines = 64 if source.dtype.itemsize <= 2 else 32
    whole = has_whole_quads(source)
    spec = CutLimbsSpec(source.dtype, problem.result, count, whole, block_lines, len(axes))
    along_k, start = ceiling_divide(panel.k, CUT_DEPTH), layout.starts[side]
    blocks = matrices * ceiling_divide(padded_lines, block_lines) * along_k
    stack = (corner.matrices, matrices, *space_words(axes))
    words = (offset, start, lines, between, along, panel.k, padded_lines, side == _B, *stack)
    packed = Operand.dense(INT8, (matrices, padded_lines, count * along_k * CUT_DEPTH))
    return _Limbs(_SCRATCH, start, packed, _Launch(spec, blocks, side, _SCRATCH, words))
