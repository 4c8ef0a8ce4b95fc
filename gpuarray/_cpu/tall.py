"""The kernels for the QR of a tall matrix, carried out by NumPy."""

import numpy as np

from gpuarray._cpu.memory import array_at
from gpuarray._cpu.words import Families, Words, take
from gpuarray._kernels.linalg_specs import DivideRowsSpec, GramFactorSpec, Progress
from gpuarray._runtime.dtypes import INT32, DType, HostArray


def _matrix(dtype: DType, m: int, n: int, words: Words) -> HostArray:
    address, *strides = take(words, 3)
    return array_at(address, dtype, (m, n), strides)


def _divisor(spec: GramFactorSpec | DivideRowsSpec, at: int, n: int) -> tuple[HostArray, HostArray]:
    side, size = spec.chunks * spec.lanes, spec.value.itemsize
    whole = array_at(at, spec.value, (side + 1, side), (side * size, size))
    return whole[:n, :n], whole[side, :n]


def _gram_factor(spec: GramFactorSpec, words: Words) -> None:
    address, divisor, report, n, first, signed = take(words, 6)
    top, r = (_matrix(spec.value, n, n, words) for _ in range(2))
    gram = array_at(address, spec.value, (n, n), (n * r.itemsize, r.itemsize))
    progress, limits = array_at(report, INT32), np.finfo(spec.value)
    progress[...], squares = Progress.HOPELESS, gram.diagonal().real
    most = limits.max * limits.eps if first else 4
    if not ((squares >= limits.tiny / limits.eps**2) & (squares <= most)).all():
        return
    last = np.linalg.norm(gram / np.outer(squares**0.5, squares**0.5) - np.eye(n)) <= 0.5
    shift = 0 if last else (2 * n + 16) * limits.eps
    try:
        factor = np.linalg.cholesky(gram + np.diag(shift * squares), upper=True)
    except np.linalg.LinAlgError:
        return
    rest = top.copy()
    for k in range(n if last and signed else 0):
        head = rest[k, k] / factor[k, k]
        if abs(head.real) <= limits.eps / 2 or abs(head) >= 0.999:
            return
        factor[k] *= -np.sign(head.real)
        rest[k] -= factor[k]
        rest[k + 1 :] -= np.outer(rest[k + 1 :, k] / rest[k, k], rest[k])
    rows, inverses = _divisor(spec, divisor, n)
    inverses[:] = 1 / factor.diagonal()
    rows[...] = np.triu(factor * inverses[:, None], 1)
    r[...] = np.triu(factor if first else factor @ r)
    progress[...] = Progress.ORTHONORMAL if last else Progress.NEARER


def _divide_rows(spec: DivideRowsSpec, words: Words) -> None:
    divisor, m, n = take(words, 3)
    x, y = (_matrix(spec.value, m, n, words) for _ in range(2))
    (rows, inverses), rest = _divisor(spec, divisor, n), x.copy()
    for k in range(n):
        rest -= np.outer(rest[:, k], rows[k])
    y[...] = rest * inverses


FAMILIES: Families = {GramFactorSpec: _gram_factor, DivideRowsSpec: _divide_rows}
