"""Our own kernels, which give each matrix a team of threads: when they serve, and their launch."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from numpy.linalg import LinAlgError

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.launch import clear, launch, read_flags
from gpuarray._kernels.linalg_specs import MatrixSpec, Outcome, Routine
from gpuarray._kernels.specs import THREADS
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import INT32, DType
from gpuarray._runtime.prepared import Kernel
from gpuarray.linalg._operands import COMPLEX, REAL

_SHARED_BYTES = (11 << 10, 22 << 10, 44 << 10)  # few choices, so that there are few kernels
_MOST_VALUES = 1 << 24  # of a matrix in the scratch, whose offsets have 32 bits
_BLOCKS_PER_MULTIPROCESSOR = 8  # that get scratch
_BYTES_PER_THREAD = 400  # of shared memory: with more, a multiprocessor holds too few threads


class _Tuning(NamedTuple):
    """Sides of square matrices, as measured on an H100."""

    alone: int  # up to which one team beats the vendor's library on one matrix
    further: int  # whose area each further matrix adds to that
    one_thread: int  # up to which a team is one thread, given matrices enough


_TUNING: dict[Routine, _Tuning] = {
    "lu": _Tuning(128, 256, 4),
    "cholesky": _Tuning(100, 128, 4),
    "qr": _Tuning(90, 90, 4),
    "eigh": _Tuning(32, 32, 6),
    "svd": _Tuning(64, 64, 6),
    "eig": _Tuning(128, 128, 8),
}


class _Plan(NamedTuple):
    kernel: Kernel
    blocks: int
    threads: int
    scratch: int  # values
    words: tuple[int, ...]  # those between the addresses and the stacks


def serves(routine: Routine, a: ndarray) -> bool:
    """Whether teams can take the stack, and beat the library.

    A team's time grows with the cube of the side. The library takes the matrices one by one, in a
    time that grows about as the side itself.
    """
    if a._context.capabilities.multiprocessors == 1:
        return True
    count, m, n = a.shape
    alone, further, _ = _TUNING[routine]
    if m * n > alone**2 + (count - 1) * further**2:
        return False
    if routine in ("lu", "cholesky"):
        return _panel_width(a.dtype, n) > 0
    return m * n <= _MOST_VALUES and _note_bytes(routine, a.dtype, min(m, n)) <= _SHARED_BYTES[-1]


def start(
    routine: Routine,
    k: int,
    a: ndarray,
    b: ndarray | None,
    *results: ndarray | None,
    status: ndarray | None = None,
) -> None:
    """Launch on the stacks that MatrixSpec lists. Only `lu` has a place for `b`."""
    context = a._context
    vectors = len(results) > 1 and results[1] is not None
    plan = _plan(context, routine, a.dtype, a.shape, k, vectors)
    scratch = new_array(context, (plan.scratch,), a.dtype) if plan.scratch else None
    words: list[int | ndarray] = [
        0 if status is None else status,
        0 if scratch is None else scratch,
        *plan.words,
    ]
    stacks = (a, b, *results) if routine == "lu" else (a, *results)
    for stack in stacks:
        words += [0, 0, 0, 0] if stack is None else [stack, *(*stack.strides, 0, 0)[:3]]
    words += (0, 0, 0, 0) * (4 - len(stacks))
    written = tuple([array for array in (*results, status, scratch) if array is not None])
    launch(plan.kernel, plan.blocks, written, words, plan.threads)


def run(
    routine: Routine, k: int, a: ndarray, b: ndarray | None, *results: ndarray | None
) -> Outcome:
    """Launch, and wait."""
    status = new_array(a._context, (), INT32)
    clear(status)
    start(routine, k, a, b, *results, status=status)
    failure = f"{routine} failed: a matrix is singular, not positive definite or not finite"
    return Outcome(*read_flags(status, LinAlgError, failure))


@lru_cache(maxsize=1024)
def _plan(
    context: Context, routine: Routine, dtype: DType, shape: tuple[int, ...], k: int, vectors: bool
) -> _Plan:
    device, (count, m, n) = context.capabilities, shape
    if device.multiprocessors == 1:
        kernel = context.kernel(MatrixSpec(routine, dtype, False, True, 0, 0))
        return _Plan(kernel, 1, 1, 0, (count, m, n, k, 0, 0, 0, 0, 0))

    # Each share of many right-hand sides gets a team, which factors the matrix for itself.
    share = min(k, max(n, 4)) if routine == "lu" else k
    jobs = count * (ceiling_divide(k, share) if share else 1)
    unit = (COMPLEX[dtype] if routine == "eig" else dtype).itemsize
    notes = _rounded_up(_note_bytes(routine, dtype, min(m, n)), unit)
    values = _values(routine, dtype, m, n, share, vectors, lambda length: length | 1)
    # An odd number of units apart, neighbouring teams use different banks.
    each = (ceiling_divide(notes + values * dtype.itemsize, unit) | 1) * unit
    size = _team_size(context, routine, jobs, max(m, n), each)

    panel = scratch = 0
    resident, whole_block = each <= _SHARED_BYTES[-1], size > device.warp_size
    if resident and not whole_block:
        shared, per_warp = _SHARED_BYTES[-1], device.warp_size // size
        warps = min(shared // (each * per_warp), THREADS // device.warp_size)
        warps = min(warps, ceiling_divide(jobs, per_warp * 2 * device.multiprocessors))
        threads, blocks = warps * device.warp_size, ceiling_divide(jobs, warps * per_warp)
    else:
        whole_block, threads, blocks = True, max(size, device.warp_size), jobs
        if not resident:
            if routine in ("lu", "cholesky"):
                panel = _panel_width(dtype, n)
                notes = _panel_bytes(dtype, n, panel)
            values = _values(routine, dtype, m, n, share, vectors, lambda x: _rounded_up(x, 8))
            each, scratch, threads = notes, values, THREADS
            blocks = min(jobs, _BLOCKS_PER_MULTIPROCESSOR * device.multiprocessors)
        size, shared = threads, next(choice for choice in _SHARED_BYTES if choice >= each)
    kernel = context.kernel(MatrixSpec(routine, dtype, whole_block, resident, shared, panel))
    words = (count, m, n, k, size, each, notes, scratch, share)
    return _Plan(kernel, blocks, threads, blocks * scratch, words)


def _team_size(context: Context, routine: Routine, jobs: int, side: int, each: int) -> int:
    """A power of two. `each` is a team's bytes of shared memory."""
    device = context.capabilities
    if jobs >= device.multiprocessors * device.warp_size:
        if side <= _TUNING[routine].one_thread:
            side = 1
        elif routine in ("qr", "eigh", "svd"):
            # Much of their work is one thread's, so a warp does more of it for more teams.
            side = min(side, max(side // 4, ceiling_divide(each, _BYTES_PER_THREAD)))
    size = min(1 << (side - 1).bit_length(), THREADS)
    while size < device.warp_size and device.warp_size // size * each > _SHARED_BYTES[-1]:
        size *= 2
    # Teams that share a warp keep in step at every barrier, which those of eig cannot.
    return max(size, device.warp_size) if routine == "eig" and size > 1 else size


def _note_bytes(routine: Routine, dtype: DType, n: int) -> int:
    """Of the vectors that a kernel takes from its team's notes."""
    values, reals, integers = {
        "lu": (0, 0, 0),
        "cholesky": (0, 0, 0),
        "qr": (n, 0, 0),
        "eigh": (n, 4 * n, n + 2),
        "svd": (2 * n, 6 * n, n + 2),
        "eig": (n, n, n + 2),
    }[routine]
    return values * dtype.itemsize + reals * REAL[dtype].itemsize + integers * INT32.itemsize


def _values(
    routine: Routine,
    dtype: DType,
    m: int,
    n: int,
    k: int,
    vectors: bool,
    pitch: Callable[[int], int],
) -> int:
    """Of the matrices that a kernel works on."""
    if routine in ("lu", "cholesky"):
        return n * pitch(n + k)
    values = pitch(m) * max(n, k)
    if vectors and routine == "svd":
        return values + pitch(n) * n
    if vectors and routine == "eig":
        return values * (3 if dtype.kind == "c" else 4)
    return values


def _panel_width(dtype: DType, n: int) -> int:
    """The widest that fits in shared memory, or 0."""
    widths = (8, 4) if dtype.itemsize > 8 else (16, 8, 4)
    return next((w for w in widths if _panel_bytes(dtype, n, w) <= _SHARED_BYTES[-1]), 0)


def _panel_bytes(dtype: DType, n: int, width: int) -> int:
    """With its pivots."""
    return n * (width + 1) * dtype.itemsize + width * INT32.itemsize


def _rounded_up(length: int, unit: int) -> int:
    return ceiling_divide(length, unit) * unit
