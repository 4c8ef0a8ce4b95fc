"""Choosing who does a routine's work: our kernels, the vendor's library, or the host.

Operands and results are stacks with one leading axis, of a working type, and not empty.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.elementwise import copy_into
from gpuarray._kernels.linalg_specs import Outcome
from gpuarray._routines import host, products, ufuncs
from gpuarray._runtime.errors import MissingLibraryError
from gpuarray._runtime.solver import Extra
from gpuarray.linalg import _library, _spectra, _tall, _teams
from gpuarray.linalg._operands import diagonals

_SMALL_SVD = 4096  # values of a tall matrix, up to which a team takes it without a QR first
# The sides above which a library's routine for whole stacks is faster, where it has one.
_LARGEST_TEAM_EIGH = 80
_LARGEST_TEAM_CHOLESKY = 192
_FEWEST_TOGETHER = 4
_LARGEST_TEAM_CYCLE = 256  # the side that one team still takes about as quickly as the host
_SHORTEST_CYCLE = 12
_NEGLIGIBLE = 1e-3  # beside the entries of a cycle
# The sides for which an SVD is found as an eigenproblem. Beyond them that takes too much room.
_EMBEDDED_SVD = range(65, 8193)


def _lacking(a: ndarray) -> str | None:
    """Why the device has no library, if it has none."""
    try:
        a._context.backend.solver()
    except MissingLibraryError as error:
        return str(error)
    return None


def _leave_kernels(a: ndarray) -> str | None:
    """The host steers the library's routes, so no graph can repeat them. Returns `_lacking`."""
    if (recorder := a._context.queue().recorder) is not None:
        recorder.spoil("factors a matrix so large that the host takes part", allow_reads=True)
    return _lacking(a)


def _offers(a: ndarray, routine: Extra) -> bool:
    return not _lacking(a) and routine in a._context.backend.solver().extras


def _widened(a: ndarray, k: int) -> ndarray:
    """A stand-in with the shape that a team works on, to turn `a` into a factor of `k` columns."""
    return a if k <= a.shape[2] else a._view((*a.shape[:2], k), (0, 0, 0))


def _on_host(
    reason: str, function: Callable[..., Any], arguments: tuple[Any, ...], *results: ndarray | None
) -> Outcome:
    try:
        found = host.run_on_host(reason, function, *arguments)
    except np.linalg.LinAlgError:
        for result in results:
            if result is not None:
                result.fill(np.nan)
        return Outcome.FAILED
    wanted = [result for result in results if result is not None]
    for result, values in zip(wanted, found if isinstance(found, tuple) else [found], strict=True):
        copy_into(result, values)
    return Outcome.DONE


def solve(a: ndarray, b: ndarray | None, x: ndarray) -> Outcome:
    """`b` is the identity if it is None. The solution of a singular system is not finite."""
    if _teams.serves("lu", a):
        return _teams.run("lu", x.shape[2], a, b, x)
    if reason := _leave_kernels(a):
        if b is None:
            # One by one, so that a singular matrix spoils only its own inverse.
            pairs = zip(a, x, strict=True)
            return max(_on_host(reason, np.linalg.inv, (each,), result) for each, result in pairs)
        return _on_host(reason, np.linalg.solve, (a, b), x)
    return _library.solve(a, b, x)


def determinant(a: ndarray, value: ndarray, logarithm: ndarray | None) -> None:
    if _teams.serves("lu", a):
        _teams.start("lu", 0, a, None, value, logarithm)
    elif reason := _leave_kernels(a):
        function = np.linalg.det if logarithm is None else np.linalg.slogdet
        _on_host(reason, function, (a,), value, logarithm)
    else:
        _library.determinant(a, value, logarithm)


def cholesky(a: ndarray, factor: ndarray) -> Outcome:
    count, n, _ = a.shape
    together = (
        count >= _FEWEST_TOGETHER and n > _LARGEST_TEAM_CHOLESKY and _offers(a, "potrf_batched")
    )
    if not together and _teams.serves("cholesky", a):
        return _teams.run("cholesky", 0, a, None, factor)
    if reason := _leave_kernels(a):
        return _on_host(reason, np.linalg.cholesky, (a,), factor)
    return _library.cholesky(a, factor, together)


def qr(
    a: ndarray, q: ndarray | None, r: ndarray, tau: ndarray | None = None, any_signs: bool = False
) -> None:
    """The signs of R's rows are LAPACK's, unless any will do."""
    k = 0 if q is None else q.shape[2]
    if tau is None and _tall.serves(a, k) and _tall.qr(a, q, r, any_signs):
        return
    if _teams.serves("qr", _widened(a, k)):
        _teams.start("qr", k, a, None, q, r, tau)
    elif reason := _leave_kernels(a):
        if tau is None:
            mode = {0: "r", a.shape[1]: "complete"}.get(k, "reduced")
            _on_host(reason, np.linalg.qr, (a, mode), q, r)
        else:
            _on_host(reason, np.linalg.qr, (a, "raw"), r.mT, tau)
    else:
        _library.qr(a, q, r, tau)


def eigh(a: ndarray, values: ndarray, vectors: ndarray | None) -> Outcome:
    if a.shape[1] <= 2:
        # NumPy has a formula for these, through which NaN passes.
        _teams.start("eigh", 0, a, None, values, vectors)
        return Outcome.DONE
    leave = a.shape[1] > _LARGEST_TEAM_EIGH and _offers(a, "syev_batched")
    if not leave and _teams.serves("eigh", a):
        return _teams.run("eigh", 0, a, None, values, vectors)
    if reason := _leave_kernels(a):
        function: Any = np.linalg.eigvalsh if vectors is None else np.linalg.eigh
        return _on_host(reason, function, (a,), values, vectors)
    return _spectra.eigh(a, values, vectors)


def svd(a: ndarray, values: ndarray, u: ndarray | None, vh: ndarray | None) -> Outcome:
    _, m, n = a.shape
    if m < n:
        return svd(a.mT, values, None if vh is None else vh.mT, None if u is None else u.mT)
    k = 0 if u is None else u.shape[2]
    squarish = m < 2 * n or m * n <= _SMALL_SVD or a._context.capabilities.multiprocessors == 1
    if squarish and _teams.serves("svd", _widened(a, k)):
        return _teams.run("svd", k, a, None, values, u, vh)
    if m > n:
        return _svd_of_triangle(a, values, u, vh)
    if reason := _leave_kernels(a):
        return _on_host(reason, np.linalg.svd, (a, False, u is not None), u, values, vh)
    return (_svd_by_embedding if n in _EMBEDDED_SVD else _spectra.svd)(a, values, u, vh)


def _svd_by_embedding(
    a: ndarray, values: ndarray, u: ndarray | None, vh: ndarray | None
) -> Outcome:
    """[0 A^H; A 0] has the eigenvalues s and -s, and [v; u] is an eigenvector for s.

    Nothing is squared, so this is as accurate as the library's SVD, and several times faster. The
    halves of the vectors for a small s lose their orthogonality, by about a rounding error over s.
    QR in descending order restores it, and changes the product by only that rounding error.
    """
    (count, n, _), context = a.shape, a._context
    both = new_array(context, (count, 2 * n, 2 * n), a.dtype).mT

    def fill() -> None:
        both.fill(0)
        copy_into(both[:, n:, :n], a)

    signed = new_array(context, (count, 2 * n), values.dtype)
    outcome = _spectra.eigh_in_place(both, fill, signed, u is not None)
    copy_into(values, signed[:, : n - 1 : -1] / 2 - signed[:, :n] / 2)
    if outcome or u is None or vh is None:
        return outcome
    r = new_array(context, a.shape, a.dtype)
    for q, half in ((u, both[:, n:]), (vh.mT, both[:, :n])):
        qr(half[..., : n - 1 : -1], q, r)
        q *= ufuncs.where(diagonals(r).real < 0, -1, 1).astype(values.dtype)[:, None]
    if a.dtype.kind == "c":
        ufuncs.conjugate(vh, out=vh)
    return outcome


def _svd_of_triangle(a: ndarray, values: ndarray, u: ndarray | None, vh: ndarray | None) -> Outcome:
    """A tall matrix has the singular values of its R."""
    count, _, n = a.shape
    r = new_array(a._context, (count, n if u is None else u.shape[2], n), a.dtype)
    qr(a, u, r, any_signs=True)
    if u is None:
        return svd(r, values, None, None)
    inner = new_array(a._context, (count, n, n), a.dtype)
    outcome = svd(r[:, :n], values, inner, vh)
    copy_into(u[..., :n], products.matmul(u[..., :n], inner, precision="auto"))
    return outcome


def eig(a: ndarray, values: ndarray, vectors: ndarray | None) -> Outcome:
    if _teams.serves("eig", a):
        return _teams.run("eig", 0, a, None, values, vectors)
    reason = _leave_kernels(a)
    if _offers(a, "geev"):
        if a.dtype.kind != "c" or not _has_cycle(a):
            return _spectra.eig(a, values, vectors)
        if a.shape[1] <= _LARGEST_TEAM_CYCLE:
            return _teams.run("eig", 0, a, None, values, vectors)
    reason = reason or (
        f"The linear algebra library of {a.device} cannot find this large matrix's eigenvalues."
    )
    function: Any = np.linalg.eigvals if vectors is None else np.linalg.eig
    return _on_host(reason, function, (a,), values, vectors)


def _has_cycle(a: ndarray) -> bool:
    """Whether any matrix may hold a long cyclic shift, on which the QR iteration stalls.

    The library's complex solver then faults, and leaves the device unusable.
    """
    sizes = abs(a)
    large = sizes > sizes.max(2, keepdims=True) * _NEGLIGIBLE
    links = (large.sum(2) == 1) & ~diagonals(large)
    return bool((links.sum(1) >= _SHORTEST_CYCLE).any())
