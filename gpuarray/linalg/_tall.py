"""The QR of a tall matrix by repeated Cholesky factorization, in a few passes over its memory.

Each pass factors X^H X and divides X by the factor. Substitution keeps Q R equal to the matrix,
however inaccurate the factor is, and the last pass starts from nearly orthogonal columns, so the
result is as accurate as Householder's. Two passes do for a condition up to about the root of
1 / epsilon. A matrix that does not get there is left to Householder's method.
"""

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.launch import launch
from gpuarray._core.product import multiply
from gpuarray._kernels.linalg_specs import TALL_LANES, DivideRowsSpec, GramFactorSpec, Progress
from gpuarray._kernels.specs import THREADS
from gpuarray._runtime.dtypes import INT32
from gpuarray.linalg._operands import adjoint

_CHUNKS = (2, 4, 8)  # few choices, so that there are few kernels
_WIDEST_ROW = 1024  # bytes, for the factor to fit in a block's registers
_FEWEST_ROWS = 256  # for each matrix of the stack, since they are taken one by one
_MOST_PASSES = 5


def serves(a: ndarray, k: int) -> bool:
    """`k` is the number of columns wanted of Q."""
    count, m, n = a.shape
    return (
        k <= n <= min(_CHUNKS[-1] * TALL_LANES, _WIDEST_ROW // a.itemsize)
        and m >= max(2 * n, _FEWEST_ROWS * count**2)
        and "own_routes" in a._context.capabilities.shortcuts
        and a._context.queue().recorder is None  # the host decides how many passes to make
    )


def qr(a: ndarray, q: ndarray | None, r: ndarray, any_signs: bool) -> bool:
    """Whether it succeeded for the whole stack."""
    return all(
        _factor(a[i], None if q is None else q[i], r[i], not any_signs) for i in range(len(a))
    )


def _factor(x: ndarray, q: ndarray | None, r: ndarray, signed: bool) -> bool:
    context, dtype, (m, n) = x._context, x.dtype, x.shape
    chunks = next(choice for choice in _CHUNKS if choice * TALL_LANES >= n)
    side, rows = chunks * TALL_LANES, 4
    divisor, report = new_array(context, (2 * side + 1, side), dtype), new_array(context, (), INT32)
    specs = GramFactorSpec(dtype, chunks), DivideRowsSpec(dtype, chunks, rows)
    factor, divide = context.kernels_for(*specs)
    blocks = ceiling_divide(m, rows * THREADS // TALL_LANES)
    target = q
    for done in range(_MOST_PASSES):
        gram = multiply(adjoint(x), x, None, None, "auto")
        words = (gram, divisor, report, n, done == 0, signed)
        launch(factor, 1, (divisor, report, r), (*words, x, *x.strides, r, *r.strides))
        progress = report.item()
        if progress == Progress.HOPELESS:
            return False
        if progress == Progress.NEARER or q is not None:
            if target is None:
                target = new_array(context, x.shape, dtype)
            launch(divide, blocks, target, (divisor, m, n, x, *x.strides, target, *target.strides))
            x = target
        if progress == Progress.ORTHONORMAL:
            return True
    return False
