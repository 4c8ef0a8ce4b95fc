"""The kernels that pair a matrix's entries with their mirror images, carried out by NumPy."""

import numpy as np

from gpuarray._cpu.memory import array_at
from gpuarray._cpu.words import Families, Words, take
from gpuarray._kernels.linalg_specs import Flaw, FlawsSpec, OneTriangleSpec
from gpuarray._runtime.dtypes import INT32, DType, HostArray


def _stack(dtype: DType, words: Words) -> HostArray:
    address, *strides, count, n = take(words, 6)
    return array_at(address, dtype, (count, n, n), strides)


def _flaws(spec: FlawsSpec, words: Words) -> None:
    a = _stack(spec.value, words)
    diagonal = a.diagonal(0, 1, 2)[:, None]
    roots = np.sqrt(diagonal.real)
    dominated = np.maximum(abs(a.real), abs(a.imag)) < roots * roots.mT
    minors = np.where(np.eye(a.shape[1], dtype=bool), roots > 0, dominated)
    places = {
        Flaw.ABOVE: np.triu(a, 1) != 0,
        Flaw.BELOW: np.tril(a, -1) != 0,
        Flaw.ZERO_ON_DIAGONAL: diagonal == 0,
        Flaw.NOT_DEFINITE: (a != a.conj().mT) | ~minors,
        Flaw.NOT_FINITE: ~np.isfinite(a),
    }
    (address,) = words
    found = sum(int(flaw) * where.any((1, 2)) for flaw, where in places.items())
    array_at(address, INT32, [len(a)], [INT32.itemsize])[:] = found


def _one_triangle(spec: OneTriangleSpec, words: Words) -> None:
    a = _stack(spec.value, words)
    (transposed,) = words
    a[...] = np.triu(a).mT if transposed else np.triu(a)


FAMILIES: Families = {FlawsSpec: _flaws, OneTriangleSpec: _one_triangle}
