"""Calling the vendor's library on stacks of large matrices, and its direct factorizations.

Each routine fills its results, which are stacks in any layout. Beside a factorization, copying
into the library's layout costs next to nothing, and it keeps LAPACK's pivots and signs.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.elementwise import copy_into
from gpuarray._core.launch import address_to_write, clear, launch
from gpuarray._kernels.linalg_specs import Flaw, Outcome, PermutationSpec
from gpuarray._kernels.specs import THREADS, Expression
from gpuarray._routines import arranging, ranges, ufuncs
from gpuarray._routines.arranging.triangles import keep_side
from gpuarray._routines.creation import ones_like
from gpuarray._routines.reductions import reduce_expression
from gpuarray._runtime.dtypes import INT32, DType
from gpuarray._runtime.solver import SolverSession
from gpuarray.linalg._operands import DOUBLE, REAL, diagonals, set_identity
from gpuarray.linalg._structure import Form, find_flaws, form_of, keep_upper

_BYTE = np.dtype(np.uint8)
_BY_COLUMNS = (0, 2, 1)
_MOST_NOISE = 1e-5  # in a pivot, beside the entry that it came from
MOST_VALUES = 1 << 30  # in one call that has a say in how many it takes


class Calls(NamedTuple):
    """A session, and an `info` for each matrix."""

    session: SolverSession
    info: ndarray
    held: list[ndarray]

    def room(self, nbytes: int) -> int:
        self.held.append(new_array(self.info._context, (max(nbytes, 1),), _BYTE))
        return address_to_write(self.held[-1])

    def each(self, *stacks: ndarray | None) -> Iterator[list[int]]:
        """The address of each matrix in each stack, or 0, followed by that of its `info`."""
        places = [
            (0, 0) if stack is None else (address_to_write(stack), stack.strides[0])
            for stack in (*stacks, self.info)
        ]
        for number in range(len(self.info)):
            yield [first + number * step for first, step in places]
            self.held.clear()

    def outcome(self) -> Outcome:
        return Outcome.FAILED if self.info.get().any() else Outcome.DONE


@contextmanager
def calling(a: ndarray) -> Iterator[Calls]:
    context = a._context
    solver, stream = context.backend.solver(), context.queue().stream
    info = new_array(context, (len(a),), INT32)
    clear(info)
    session = context.with_room(solver.take_session, stream)
    try:
        yield Calls(session, info, [])
    finally:
        solver.return_session(stream, session)


def by_columns(like: ndarray, shape: tuple[int, ...] | None = None) -> ndarray:
    return new_array(like._context, shape or like.shape, like.dtype, _BY_COLUMNS)


def copy_by_columns(a: ndarray) -> ndarray:
    work = by_columns(a)
    copy_into(work, a)
    return work


def _vectors(a: ndarray, dtype: DType) -> ndarray:
    return new_array(a._context, (len(a), min(a.shape[1:])), dtype)


def _laid_over(room: ndarray, like: ndarray) -> ndarray:
    """A stack that lies by columns, in the memory of a gapless array."""
    (_, m, n), size = like.shape, like.itemsize
    return room._view(like.shape, (m * n * size, size, m * size))


def _lu(calls: Calls, factors: ndarray, a: ndarray) -> ndarray:
    """Gives the pivots. A NaN may leave no trace in the library's factors."""
    copy_into(factors, a)
    pivots = _vectors(a, INT32)
    for matrix, swaps, info in calls.each(factors, pivots):
        calls.session.getrf(a.dtype, a.shape[1], matrix, swaps, info, calls.room)
    return pivots


def _factor_if_definite(calls: Calls, factors: ndarray, a: ndarray) -> bool:
    """Try Cholesky's method, which is as stable as LU wherever it succeeds, and much faster.

    A pivot that may be only rounding error fails too, since LU is to say what is singular.
    """
    n = a.shape[1]
    copy_into(factors, a)
    for matrix, info in calls.each(factors):
        calls.session.potrf(a.dtype, n, matrix, info, calls.room)
    if calls.outcome():
        return False
    roots, entries = (diagonals(x).get().real for x in (factors, a))
    noise = min(4 * n * np.finfo(a.dtype).eps, _MOST_NOISE)
    return bool((roots > np.sqrt(entries) * noise**0.5).all())


def largest_parts(work: ndarray) -> ndarray:
    """Of each matrix that lies by columns, among its real and imaginary parts. NaN wins."""
    real = REAL[work.dtype]
    sizes = Expression((real,)).then("absolute", real)
    return reduce_expression(sizes, [work.mT.view(real)], (1, 2), "maximum")


def solve(a: ndarray, b: ndarray | None, x: ndarray) -> Outcome:
    """`x` is gapless. Its memory serves first for the smaller of a's factors and b."""
    _, n, k = x.shape
    flaws = find_flaws(a).get()
    form = form_of(flaws)
    factors, work = (
        (by_columns(a), _laid_over(x, x)) if k < n else (_laid_over(x, a), by_columns(x))
    )
    # With its equations and unknowns in reverse, a lower triangular system is an upper one.
    order = slice(None, None, -1 if form is Form.LOWER else 1)
    with calling(a) as calls:
        if form is Form.UPPER or form is Form.LOWER:
            copy_into(factors, a[:, order, order])
            pivots = _keeping_order(_vectors(a, INT32))
        elif form is Form.MAYBE_DEFINITE and _factor_if_definite(calls, factors, a):
            pivots = None
        else:
            form, pivots = Form.GENERAL, _lu(calls, factors, a)
        if b is not None:
            copy_into(work, b[:, order])
        elif form is Form.GENERAL and pivots is not None:
            _start_inverse(work, pivots)
        else:
            set_identity(work[:, order])
        _substitute(calls, factors, pivots, work)
    del factors
    if k > 1 or n == 1 or form is Form.LOWER:
        copy_into(x[:, order], work)
    if form is not Form.GENERAL:
        return Outcome.DONE
    singular, finite = calls.info.get() > 0, flaws & Flaw.NOT_FINITE == 0
    for number in np.flatnonzero(singular | ~finite):
        x[number] = np.nan
    return Outcome.FAILED if (singular & finite).any() else Outcome.DONE


def _substitute(calls: Calls, factors: ndarray, pivots: ndarray | None, sides: ndarray) -> None:
    """With LU's factors, or if there are no pivots, with Cholesky's."""
    (_, n, k), dtype = sides.shape, sides.dtype
    # These routines would overwrite the factorization's report.
    unused, most = new_array(sides._context, (), INT32), max(MOST_VALUES // n, 1)
    for matrix, swaps, corner, _ in calls.each(factors, pivots, sides):
        for first in range(0, k, most):
            columns, start = min(most, k - first), corner + first * n * dtype.itemsize
            if swaps:
                calls.session.getrs(
                    dtype, n, columns, matrix, swaps, start, address_to_write(unused)
                )
            else:
                calls.session.potrs(dtype, n, columns, matrix, start, address_to_write(unused))


def _keeping_order(pivots: ndarray) -> ndarray:
    copy_into(pivots, ranges.arange(1, pivots.shape[1] + 1, dtype=INT32, device=pivots.device))
    return pivots


def _start_inverse(work: ndarray, pivots: ndarray) -> None:
    """Make the identity with its rows already exchanged, and pivots that exchange no more."""
    count, n = pivots.shape
    work.fill(0)
    kernel = work._context.kernel(PermutationSpec(work.dtype))
    launch(kernel, ceiling_divide(count * n, THREADS), work, [pivots, work, count, n])
    _keeping_order(pivots)


def determinant(a: ndarray, value: ndarray, logarithm: ndarray | None) -> None:
    """`value` is only the sign if the logarithm is wanted."""
    flaws, factors = find_flaws(a), by_columns(a)
    with calling(a) as calls:
        if form_of(flaws.get()) is Form.MAYBE_DEFINITE and _factor_if_definite(calls, factors, a):
            pivots = None
        else:
            pivots = _lu(calls, factors, a)
    diagonal = diagonals(factors).astype(DOUBLE[a.dtype])
    sizes = abs(diagonal)
    total = ufuncs.log(sizes).sum(1)
    if pivots is None:
        sign, total = ones_like(total), 2 * total
    else:
        rows = ranges.arange(1, a.shape[1] + 1, dtype=INT32, device=a.device)
        signs = diagonal / sizes if a.dtype.kind == "c" else ufuncs.where(diagonal < 0, -1.0, 1.0)
        singular = calls.info > 0
        sign = ufuncs.where(singular, 0, ufuncs.where(pivots == rows, signs, -signs).prod(1))
        total = ufuncs.where(singular, -np.inf, total)
        total = ufuncs.where(flaws >= int(Flaw.NOT_FINITE), np.nan, total)
    if logarithm is None:
        copy_into(value, sign * ufuncs.exp(total))
    else:
        copy_into(value, sign)
        copy_into(logarithm, total)


def cholesky(a: ndarray, factor: ndarray, together: bool) -> Outcome:
    """`factor` is gapless, and is the library's room to work in."""
    count, n, _ = a.shape
    work = _laid_over(factor, a)
    with calling(a) as calls:
        copy_into(work, a)
        if together:
            addresses = ranges.arange(count, dtype=np.int64, device=a.device)
            addresses = addresses * work.strides[0] + address_to_write(work)
            places = address_to_write(addresses), address_to_write(calls.info)
            calls.session.potrf_batched(a.dtype, n, count, *places)
        else:
            for matrix, info in calls.each(work):
                calls.session.potrf(a.dtype, n, matrix, info, calls.room)
    keep_upper(work.mT, transposed=factor.strides[1:] != work.strides[1:])
    if not calls.outcome():
        return Outcome.DONE
    # NumPy lets a NaN spread from the row where the library stops at it.
    rows, stops = ranges.arange(1, n + 1, device=a.device), calls.info[:, None]
    stops = ufuncs.where(stops > 0, stops, n + 1)
    excused = (ufuncs.isnan(arranging.tril(a)).any(2) & (rows <= stops)).any(1)
    copy_triangle(factor, ufuncs.where((rows >= stops)[..., None], np.nan, factor), lower=True)
    return Outcome.FAILED if ((calls.info > 0) & ~excused).any() else Outcome.DONE


def copy_triangle(target: ndarray, source: ndarray, lower: bool) -> None:
    keep_side(target, source, 0, "less_equal" if lower else "greater_equal")


def qr(a: ndarray, q: ndarray | None, r: ndarray, tau: ndarray | None) -> None:
    count, m, n = a.shape
    k = 0 if q is None else q.shape[2]
    with calling(a) as calls:
        work = by_columns(a, (count, m, max(n, k)))
        copy_into(work[..., :n], a)
        scales = _vectors(a, a.dtype) if tau is None else tau
        for matrix, taus, info in calls.each(work, scales):
            calls.session.geqrf(a.dtype, m, n, matrix, taus, info, calls.room)
        if tau is None:
            copy_triangle(r, work[:, : r.shape[1], :n], lower=False)
        else:
            copy_into(r, work)
        if q is not None:
            work[..., n:] = 0
            for matrix, taus, info in calls.each(work, scales):
                calls.session.orgqr(a.dtype, m, k, min(m, n), matrix, taus, info, calls.room)
            copy_into(q, work[..., :k])
