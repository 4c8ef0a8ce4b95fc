"""Long dots, and a matrix times one vector or a few, on either side, at the speed of memory.

One kernel reads each entry of the matrix once. Where that would leave the device short of blocks,
or a thread with a long sum, the sums are split, and a second kernel adds them in a fixed order.
"""

from typing import TYPE_CHECKING

from gpuarray._gemm.choice import Choice, scratch_limit
from gpuarray._gemm.precision import Entry
from gpuarray._gemm.problem import Problem
from gpuarray._gemm.routes import skinny
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.dtypes import COMPLEX64, EXACT, FLOAT32, FP8

if TYPE_CHECKING:
    from gpuarray._gemm.vector.launches import VectorProduct

_MOST_VECTORS = 8
_LARGE_SIDE = 128  # of a matrix that is worth several vectors
_LARGE_BYTES = 8 << 20
_FEW_ROWS = 4
_LONG_SIDE = 1 << 17


def consider(problem: Problem, entry: Entry, capabilities: Capabilities) -> Choice | str:
    vectors, rows = sorted((problem.m, problem.n))
    if vectors > 1 and (vectors > _MOST_VECTORS or min(rows, problem.k) < _LARGE_SIDE):
        return "it is for a matrix times one vector, or a large one times a few"
    if any(entry.rounded) or entry.types[0] in FP8:
        return "it takes no rounded or FP8 operands"

    # Imported late, so that a program with no use for it starts sooner.
    from gpuarray._gemm.vector.launches import VectorProduct

    product = VectorProduct(problem, entry.types[0], capabilities)
    if problem.symmetry == "hermitian" and not product.work.paired:
        return "its result would not be exactly real"
    if product.scratch > scratch_limit(capabilities):
        return "its scratch would be too large"
    slower = None
    if problem.result not in EXACT and product.work.repeats > 1 and product.work.reuse > _FEW_ROWS:
        slower = "each matrix meets many vectors, which makes a product of matrices"
    elif vectors > 1:
        slower = _why_not_several(problem, product)
    elif _has_tiny_loads(product) and max(rows, problem.k) >= _LONG_SIDE:
        other = skinny.consider(problem, entry, capabilities)
        if isinstance(other, Choice) and other.slower is None:
            slower = "the skinny route reads short odd rows of small elements in longer pieces"
    return Choice(entry.name, product.bind, slower=slower, scratch=product.scratch)


def _why_not_several(problem: Problem, product: "VectorProduct") -> str | None:
    if problem.result in EXACT:
        return None if product.work.nbytes >= _LARGE_BYTES // 4 else "the matrix is small"
    spec = product.geometry.spec
    if spec.factor not in (FLOAT32, COMPLEX64):
        return "BLAS has matrix instructions for this type, and keeps up with memory"
    if product.work.nbytes < _LARGE_BYTES or spec.width * spec.matrix.itemsize < 16 or spec.ragged:
        return "several vectors need a large matrix that can be read in whole packs"
    if not spec.across and problem.k < 128 * spec.most_vectors:
        return "its rows are too short to repay joining so many sums"
    return None


def _has_tiny_loads(product: "VectorProduct") -> bool:
    spec, work = product.geometry.spec, product.work
    if work.nbytes < 2 * _LARGE_BYTES or spec.matrix.itemsize > 2 or work.paired:
        return False
    short_side = min(work.rows, work.terms, key=lambda axis: axis.size)
    if spec.matrix.itemsize == 2 and short_side.size >= 16 and short_side.strides[0] != 1:
        return False  # long rows, and enough of them
    x_by_elements = spec.ragged and not spec.across and spec.height == 1
    return x_by_elements or spec.width * spec.matrix.itemsize < 4
