"""Launching the kernels for a matrix times vectors."""

from collections.abc import Callable
from math import prod
from typing import Any

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import Axis, ceiling_divide
from gpuarray._core.elementwise import copy_into
from gpuarray._core.launch import SingleLaunch, launch
from gpuarray._gemm.choice import Launcher
from gpuarray._gemm.problem import Operand, Problem
from gpuarray._gemm.vector.geometry import Geometry, geometry_of
from gpuarray._gemm.vector.work import MATRIX, OUTPUT, Work, X, work_of
from gpuarray._kernels.specs import THREADS
from gpuarray._kernels.vector_specs import MergeSpec
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import UINT8, DType

_Run = Callable[[ndarray, ndarray, ndarray, Any], None]

# A matrix from which one more launch, to close the gaps in x, is repaid.
_GATHERING_BYTES, _GATHERING_ROWS = 24 << 20, 16


class VectorProduct:
    """What to launch for a problem, settled without the device. Both operands enter as `factor`."""

    def __init__(self, problem: Problem, factor: DType, device: Capabilities) -> None:
        self.work = work = work_of(problem)
        self._scattered: Operand | None = None
        self.scratch = 0
        if _gains_by_gathering(work):
            self._scattered = work.x
            x, self._x_size = _gapless(work.x)
            a, b = (x, problem.b) if work.matrix_place else (problem.a, x.transposed)
            self.work = work_of(problem._replace(a=a, b=b))
            self.scratch = self._x_size * x.dtype.itemsize
        self.geometry = geometry_of(self.work, factor, problem.result, device)
        if problem.request.conjugates:
            spec = self.geometry.spec._replace(
                conjugates_matrix=work.matrix_place == 0, conjugates_x=work.matrix_place == 1
            )
            self.geometry = self.geometry._replace(spec=spec)
        self.scratch += _parts_bytes(self.work, self.geometry)

    def bind(self, context: Context, variant: None) -> Launcher:
        work, geometry, scattered = self.work, self.geometry, self._scattered
        blocks = geometry.tiles * geometry.splits
        words = _words(work, geometry)
        run: _Run = SingleLaunch(context, geometry.spec, blocks, words, geometry.threads)
        call = f"vector kernel {'across' if geometry.spec.across else 'along'} rows"
        if geometry.splits > 1:
            run = _then_merged(context, run, work, geometry)
            call += " in parts"
        if scattered is not None:
            run = _after_gathering(context, run, work, scattered, self._x_size)
            call += f" after copying {'ba'[work.matrix_place]}"
        return Launcher(call, run)


def _gains_by_gathering(work: Work) -> bool:
    if work.across or work.reuse < _GATHERING_ROWS or work.terms.strides[MATRIX] != 1:
        return False
    if work.vectors.size > 1:
        return (
            work.aligned_width(X, 16) < work.aligned_width(MATRIX, 16) or work.terms.strides[X] != 1
        )
    return work.terms.strides[X] != 1 and work.terms.size > 16 and work.nbytes >= _GATHERING_BYTES


def _gapless(x: Operand) -> tuple[Operand, int]:
    """A layout with aligned vectors, and its elements."""
    padded = (*x.shape[:-1], ceiling_divide(x.shape[-1], 16) * 16)
    *strides, down, along = Operand.dense(x.dtype, padded).strides
    return Operand(x.dtype, x.shape, (*strides, down * (x.shape[-2] > 1), along)), prod(padded)


def _after_gathering(context: Context, then: _Run, work: Work, source: Operand, size: int) -> _Run:
    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        x = new_array(context, size, source.dtype)
        copy_into(work.x.view(x), source.view(a if work.matrix_place else b))
        a, b = (x, b) if work.matrix_place else (a, x)
        then(a, b, result, None)

    return run


def _parts_bytes(work: Work, geometry: Geometry) -> int:
    sums = geometry.splits * work.outputs if geometry.splits > 1 else 0
    return sums * geometry.spec.sum_bytes


def _then_merged(context: Context, first: _Run, work: Work, geometry: Geometry) -> _Run:
    outputs, splits, size = work.outputs, geometry.splits, _parts_bytes(work, geometry)
    spec = MergeSpec(geometry.spec.factor, geometry.spec.output)
    # As many threads for an output as let each load all its parts at once.
    lanes = min(1 << (ceiling_divide(splits, 8) - 1).bit_length(), THREADS)
    seats = THREADS // lanes
    blocks, seat_bits = ceiling_divide(outputs, seats), seats.bit_length() - 1

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        parts = new_array(context, size, UINT8)
        first(a, b, parts, None)
        launch(context.kernel(spec), blocks, result, (parts, result, outputs, splits, seat_bits))

    return run


def _words(work: Work, geometry: Geometry) -> list[int]:
    def strides(axis: Axis) -> tuple[int, int, int]:
        in_matrix, in_x, in_output = axis.strides
        return in_matrix * work.matrix.dtype.itemsize, in_x * work.x.dtype.itemsize, in_output

    axes = zip(work.matrix.shape, work.matrix.strides, strict=True)
    return [
        work.matrix_place,
        (1 + sum(max(0, (size - 1) * step) for size, step in axes)) * work.matrix.dtype.itemsize,
        *(work.rows.size, work.terms.size, work.vectors.size),
        *(geometry.groups, geometry.teams, geometry.tiles, geometry.spread, geometry.period),
        *(geometry.chunk, geometry.splits, work.outputs),
        *strides(work.terms)[:OUTPUT],
        *strides(work.vectors)[X:],
        *strides(work.rows),
        *(word for axis in work.batch for word in (axis.size, *strides(axis))),
    ]
