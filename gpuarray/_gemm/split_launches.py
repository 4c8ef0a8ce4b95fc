"""The launches of a split product: measure and pack, multiply, and finish what that left."""

from collections.abc import Callable

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import Axis, ceiling_divide, merged, space_words
from gpuarray._core.launch import address_to_read, address_to_write, clear, launch
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.split_schedule import Slab, jobs_of, slabs_of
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
        jobs = jobs_of(slab, multiprocessors)
        packed = slab.packed_panels
        self._parts = sum(packed) * slab.panel_bytes
        self._aside = self._parts + jobs.parts * slab.tile_bytes
        self._multiply_blocks = min(jobs.count, multiprocessors)
        self._sizes = self._aside + self._multiply_blocks * slab.tile_bytes
        self.scratch_bytes = self._sizes + sum(packed) * RECORD_BYTES

        # b is described by its columns, as a is by its rows.
        operands = (problem.a, problem.b.transposed)
        strides = [operand.byte_strides for operand in operands]
        batch = merged(map(Axis, problem.batch, zip(*strides, strict=True)), 2)
        self._factors = []
        for i, (first_line, lines) in enumerate([(top, slab.m), (left, slab.n * slab.parts)]):
            *steps, k_stride = strides[i]
            before = packed[0] if i and packed[1] else 0
            sizes = self._sizes + before * RECORD_BYTES
            offsets = before * slab.panel_bytes, sizes, sizes + (packed[i] or packed[0]) * 4 * PANEL
            loads_whole = operands[i].aligned and k_stride == operands[i].dtype.itemsize
            loads_whole &= all(step % 16 == 0 for step in steps)
            words = (lines, slab.panels[i], slab.matrices if slab.stacked[i] else 1)
            axes = space_words([Axis(size, both[i : i + 1]) for size, both in batch])
            start = first_line * steps[-1] + first_k * k_stride
            self._factors.append(
                (start, offsets, (*words, steps[-1], k_stride, loads_whole, *axes))
            )
        depth = slab.k * slab.parts
        headroom = (126 - (problem.k * slab.parts).bit_length()) // 2
        self._shared_words = (first_matrix, depth, slab.chunks, headroom)

        panel_blocks = PANEL // PACK_LINES * ceiling_divide(slab.chunks, PACK_CHUNKS)
        self._pack_words = (packed[0] * panel_blocks, sum(packed) * panel_blocks)

        row_stride = problem.n * slab.parts
        first_entry = (first_matrix * problem.m + top) * problem.n + left
        self._output = first_entry * problem.result.itemsize
        symmetry = _SYMMETRIES.index(problem.symmetry) if slab.is_triangle else 0
        self._tile_words = (row_stride, problem.m * row_stride, symmetry, first_k > 0)
        self._tile_words += (slab.matrix_tiles, *jobs[:4])

        real = FLOAT64 if slab.real_bytes == 8 else FLOAT32
        kind = (slab.pieces, real, slab.parts == 2, len(batch))
        types = (problem.a.dtype, problem.b.dtype)
        self._packs = [context.kernel(SplitPackSpec(*kind, *types, m)) for m in (True, False)]
        self._multiply = context.kernel(SplitMultiplySpec(*kind))
        self._finishes = [(context.kernel(SplitWholeSpec(*kind, *types)), 2 * jobs.count)]
        if jobs.cut_tiles:
            blocks = jobs.cut_tiles * PANEL * PANEL // THREADS
            self._finishes.append((context.kernel(SplitGatherSpec(*kind)), blocks))

    def run(self, a: ndarray, b: ndarray, result: ndarray, scratch: ndarray) -> None:
        clear(scratch[self._sizes : self.scratch_bytes])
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
