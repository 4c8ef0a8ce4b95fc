"""One triangle by the backend's own routine for it, and then its mirror image."""

from gpuarray._core.array import ndarray
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.launch import run_gemm
from gpuarray._gemm.calls import leading_dimension
from gpuarray._gemm.choice import Launcher
from gpuarray._gemm.mirror import THEN_MIRROR, is_hermitian, mirror_for
from gpuarray._gemm.packing import padded
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.staging import plain_stages
from gpuarray._runtime.backend import Matrix, RankUpdate
from gpuarray._runtime.context import Context

_UNIT = 64  # of k, in every part but the last


def is_rank_update(problem: Problem, entry: Entry) -> bool:
    """BLAS stores by columns, so it needs one of the operands as we store it by rows."""
    is_adjoint = is_hermitian(problem) or problem.result.kind != "c"
    by_columns = problem.a.by_columns and problem.b.by_columns
    return is_adjoint and not (by_columns or problem.batch or entry.feature)


def bind_rank_update(context: Context, problem: Problem, entry: Entry, parts: int) -> Launcher:
    """Each of the `parts` of k is a call, which adds to what the ones before have left."""
    capabilities, n, k = context.capabilities, problem.n, problem.k
    stages = plain_stages(problem, entry, entry.types[0], capabilities)
    takes_b = stages[0].layout.by_columns
    stage = stages[takes_b]
    found = leading_dimension(stage.layout, capabilities.max_gemm_size)
    assert found is not None
    matrix = Matrix(problem.result, not takes_b, found[1], 0)
    length = padded(ceiling_divide(k, parts), _UNIT)
    k_stride = stage.layout.byte_strides[0 if takes_b else 1]
    prepare = context.backend.blas.prepare_rank_update
    calls = [
        (prepare(RankUpdate(n, min(length, k - i), matrix, i > 0)), (i * k_stride, 0, 0))
        for i in range(0, k, length)
    ]
    mirror = mirror_for(context, problem, n)

    def run(a: ndarray, b: ndarray, result: ndarray, terms: object) -> None:
        factor = stage.apply(b if takes_b else a, None)
        for product, start in calls:
            run_gemm(product, factor, factor, result, start, ())
        mirror(result, result, result, None)

    return Launcher(f"{calls[0][0].call} x{len(calls)}{THEN_MIRROR}", run)
