"""Long dots, and a matrix times one vector or a few, on either side, at the speed of memory."""

from gpuarray._gemm.choice import Choice, scratch_limit
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import EXACT, FP8

_MOST_VECTORS = 8
_LARGE_SIDE = 128  # of a matrix that is worth several vectors
_FEW_ROWS = 4


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    vectors, rows = sorted((problem.m, problem.n))
    if vectors > 1 and (vectors > _MOST_VECTORS or min(rows, problem.k) < _LARGE_SIDE):
        return "it is for a matrix times one vector, or a large one times a few"
    if any(entry.rounded) or entry.types[0] in FP8:
        return "it takes no rounded or FP8 operands"

    from gpuarray._gemm.vector_launch import VectorProduct
    from gpuarray._gemm.vector_work import MATRIX, X

    product = VectorProduct(problem, entry.types[0], capabilities)
    if product.scratch > scratch_limit(capabilities):
        return "its scratch would be too large"
    work, slower = product.work, None
    if problem.symmetry == "hermitian" and not work.paired:
        return "its result would not be exactly real"
    if vectors > 1:
        slower = "it has not been measured for several vectors"
    elif problem.result not in EXACT and work.reuse(MATRIX) > 1 and work.reuse(X) > _FEW_ROWS:
        slower = "each matrix meets many vectors, which makes a product of matrices"
    return Choice(entry.name, product.bind, slower=slower, scratch=product.scratch)
