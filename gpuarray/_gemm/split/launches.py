"""The launches of a split product: measure and pack, multiply, and finish what that left."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.launch import address_to_read, address_to_write, clear, launch
from gpuarray._gemm.packing import loads_whole
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._gemm.split.schedule import Slab, jobs_of, slabs_of
from gpuarray._kernels.specs import THREADS
from gpuarray._kernels.split_specs import (
    MULTIPLY_THREADS,
    PACK_CHUNKS,
    PACK_LINES,
    PANEL,
    RECORD_BYTES,
    SplitGatherSpec,
    SplitMultiplySpec,
    SplitPackSpec,
    SplitWholeSpec,
)
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import FLOAT32, FLOAT64

_BYTES = np.dtype(np.uint8)
_SYMMETRIES = ("", "symmetric", "hermitian")


def launches(
    context: Context, problem: Problem, whole: Slab, most: Slab
) -> Callable[[ndarray, ndarray, ndarray, object], None]:
    rounds = [_Round(context, problem, *each) for each in slabs_of(whole, most)]
    scratch_bytes = max(each.scratch_bytes for each in rounds)

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        scratch = new_array(context, (scratch_bytes,), _BYTES)
        for each in rounds:
            each.run(a, b, result, scratch)

    return run


class _Round:
    """One slab. Its scratch holds pieces, parts of cut tiles, sums set aside, and records."""

    def __init__(
        self, context: Context, problem: Problem, starts: tuple[int, ...], slab: Slab
    ) -> None:
        first_matrix, top, left, first_k = starts
        multiprocessors = context.capabilities.multiprocessors
        jobs, panels = jobs_of(slab, multiprocessors), slab.packed_panels
        self._multiply_blocks = min(jobs.total, multiprocessors)
        self._parts = sum(panels) * slab.panel_bytes
        self._aside = self._parts + jobs.parts * slab.tile_bytes
        self._records = self._aside + self._multiply_blocks * slab.tile_bytes
        self.scratch_bytes = self._records + sum(panels) * RECORD_BYTES

        # b is described by its columns, as a is by its rows.
        a, b = problem.a, problem.b.transposed
        strides = zip(a.byte_strides, b.byte_strides, strict=True)
        batch = merged(map(Axis, problem.batch, strides), 2)
        self._factors = (
            _factor(0, a, batch, slab, top, first_k, self._records),
            _factor(1, b, batch, slab, left, first_k, self._records),
        )
        headroom = (126 - (problem.k * slab.parts).bit_length()) // 2
        self._shared_words = (first_matrix, slab.k * slab.parts, slab.chunks, headroom)

        panel_blocks = PANEL // PACK_LINES * ceiling_divide(slab.chunks, PACK_CHUNKS)
        self._pack_words = (panels[0] * panel_blocks, sum(panels) * panel_blocks)

        first_entry = (first_matrix * problem.m + top) * problem.n + left
        self._output = first_entry * problem.result.itemsize
        row_stride = problem.n * slab.parts
        output_words = (row_stride, problem.m * row_stride, _SYMMETRIES.index(problem.symmetry))
        self._tile_words = (*output_words, first_k > 0, slab.matrix_tiles, *jobs[:4])

        real = FLOAT64 if slab.real_bytes == 8 else FLOAT32
        kind, types = (slab.pieces, real, slab.parts == 2, len(batch)), (a.dtype, b.dtype)
        specs = [SplitPackSpec(*kind, *types, measures) for measures in (True, False)]
        kernels = context.kernels_for(
            *specs,
            SplitMultiplySpec(*kind),
            SplitWholeSpec(*kind, *types),
            *([SplitGatherSpec(*kind)] if jobs.cut_tiles else []),
        )
        self._packs, self._multiply = kernels[:2], kernels[2]
        blocks = (2 * jobs.total, jobs.cut_tiles * PANEL * PANEL // THREADS)
        self._finishes = list(zip(kernels[3:], blocks, strict=False))

    def run(self, a: ndarray, b: ndarray, result: ndarray, scratch: ndarray) -> None:
        clear(scratch[self._records : self.scratch_bytes])
        base = address_to_write(scratch)
        factors: list[int] = []
        for operand, (start, offsets, words) in zip((a, b), self._factors, strict=True):
            factors += (address_to_read(operand) + start, *[base + x for x in offsets], *words)
        factors += self._shared_words

        for kernel in self._packs:
            launch(kernel, self._pack_words[-1], scratch, (*factors, *self._pack_words))
        output = address_to_write(result) + self._output
        words = (*factors, output, base + self._parts, base + self._aside, *self._tile_words)
        launch(self._multiply, self._multiply_blocks, result, words, MULTIPLY_THREADS)
        for kernel, blocks in self._finishes:
            launch(kernel, blocks, result, words)


class _Factor(NamedTuple):
    """The kernels' struct of this name."""

    start: int  # of the slab, in the operand's bytes
    offsets: tuple[int, ...]  # in scratch: of its pieces, its lines' sizes and its panels' surveys
    words: tuple[int, ...]


def _factor(
    side: int,
    operand: Operand,
    batch: list[Axis],
    slab: Slab,
    first_line: int,
    first_k: int,
    records: int,
) -> _Factor:
    """`side` is 0 for a and 1 for b, which shares a's pieces if it has none of its own."""
    own = slab.packed_panels[side]
    before, panels = slab.packed_panels[0] if side and own else 0, own or slab.packed_panels[0]
    sizes = records + before * RECORD_BYTES
    offsets = (before * slab.panel_bytes, sizes, sizes + panels * 4 * PANEL)

    *_, line_stride, k_stride = operand.byte_strides
    lines = slab.n * slab.parts if side else slab.m
    counts = (lines, slab.panels[side], slab.matrices if slab.stacked[side] else 1)
    axes = space_words([Axis(size, (strides[side],)) for size, strides in batch])
    words = (*counts, line_stride, k_stride, loads_whole(operand, -1), *axes)
    return _Factor(first_line * line_stride + first_k * k_stride, offsets, words)
