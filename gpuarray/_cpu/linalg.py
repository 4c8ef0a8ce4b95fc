"""The kernels for stacks of matrices, carried out by NumPy at any size."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpuarray._cpu import structure, tall
from gpuarray._cpu.memory import array_at
from gpuarray._cpu.words import Families, Words, take
from gpuarray._kernels.linalg_specs import MatrixSpec, Outcome, Routine
from gpuarray._runtime.dtypes import COMPLEX64, INT32, DType, HostArray


class _Job(NamedTuple):
    matrices: int
    m: int
    n: int
    k: int
    stacks: list[list[int]]

    def has(self, place: int) -> bool:
        return self.stacks[place][0] != 0

    def stack(self, place: int, dtype: DType, *shape: int) -> HostArray:
        address, *strides = self.stacks[place]
        return array_at(address, dtype, (self.matrices, *shape), strides[: len(shape) + 1])

    def put(self, place: int, values: HostArray) -> None:
        if self.has(place):
            self.stack(place, values.dtype, *values.shape[1:])[...] = values


def _run(spec: MatrixSpec, words: Words) -> None:
    status, _, count, m, n, k, *_ = take(words, 11)
    job = _Job(count, m, n, k, [take(words, 4) for _ in range(4)])
    try:
        outcome = _ROUTINES[spec.routine](job, job.stack(0, spec.value, m, n))
    except np.linalg.LinAlgError:
        outcome = Outcome.FAILED
    if status:
        array_at(status, INT32)[...] = outcome


def _lu(job: _Job, a: HostArray) -> Outcome:
    if job.k == 0:
        results = np.linalg.slogdet(a) if job.has(3) else [np.linalg.det(a)]
        for place, values in enumerate(results, 2):
            job.put(place, values)
        return Outcome.DONE
    identity = np.eye(job.n, dtype=a.dtype)
    b = job.stack(1, a.dtype, job.n, job.k) if job.has(1) else identity[None]
    try:
        job.put(2, np.linalg.solve(a, b))
    except np.linalg.LinAlgError:
        # The other matrices of the stack still have their solutions.
        singular = (np.linalg.slogdet(a).sign == 0)[:, None, None]
        solutions = np.linalg.solve(np.where(singular, identity, a), b)
        job.put(2, np.where(singular, np.nan, solutions))
        return Outcome.FAILED
    return Outcome.DONE


def _cholesky(job: _Job, a: HostArray) -> Outcome:
    job.put(1, np.linalg.cholesky(a))
    return Outcome.DONE


def _qr(job: _Job, a: HostArray) -> Outcome:
    if job.has(3):
        reflectors, tau = np.linalg.qr(a, "raw")
        job.put(2, reflectors.mT)
        job.put(3, tau)
    elif job.has(1):
        q, r = np.linalg.qr(a, "complete" if job.k == job.m else "reduced")
        job.put(1, q)
        job.put(2, r)
    else:
        triangle: Any = np.linalg.qr(a, "r")  # older NumPy declares a pair for every mode
        job.put(2, triangle)
    return Outcome.DONE


def _eigh(job: _Job, a: HostArray) -> Outcome:
    a = np.tril(a)
    finite = np.isfinite(a).all((1, 2))
    a[~finite] = 0
    results = np.linalg.eigh(a) if job.has(2) else [np.linalg.eigvalsh(a)]
    for place, values in enumerate(results, 1):
        values[~finite] = np.nan
        job.put(place, values)
    return Outcome.DONE if finite.all() else Outcome.NOT_FINITE


def _svd(job: _Job, a: HostArray) -> Outcome:
    if not np.isfinite(a).all():
        return Outcome.NOT_FINITE
    if job.has(2):
        u, s, vh = np.linalg.svd(a, job.k == job.m)
        job.put(1, s)
        job.put(2, u)
        job.put(3, vh)
    else:
        job.put(1, np.linalg.svdvals(a))
    return Outcome.DONE


def _eig(job: _Job, a: HostArray) -> Outcome:
    if not np.isfinite(a).all():
        return Outcome.NOT_FINITE
    results = np.linalg.eig(a) if job.has(2) else [np.linalg.eigvals(a)]
    for place, values in enumerate(results, 1):
        job.put(place, values.astype(np.result_type(a.dtype, COMPLEX64), copy=False))
    return Outcome.DONE


_ROUTINES: dict[Routine, Callable[[_Job, HostArray], Outcome]] = {
    "lu": _lu,
    "cholesky": _cholesky,
    "qr": _qr,
    "eigh": _eigh,
    "svd": _svd,
    "eig": _eig,
}
FAMILIES: Families = {MatrixSpec: _run, **structure.FAMILIES, **tall.FAMILIES}
