"""Mirroring a triangle, carried out by NumPy."""

import numpy as np

from gpuarray._cpu.memory import array_at
from gpuarray._cpu.words import Families, Words
from gpuarray._kernels.symmetric_specs import MirrorSpec

_SIDE = 128  # of a block that stays in the cache while it is transposed
_OVER = ~np.tri(_SIDE, dtype=bool)


def _mirror(spec: MirrorSpec, words: Words) -> None:
    source, _, address, n, _, _, tiles_each, tiles = words
    assert source == address, "only a GPU's routes pad the result or split k"
    size = spec.output.itemsize
    shape, strides = (tiles // tiles_each, n, n), (n * n * size, n * size, size)
    output = array_at(address, spec.output, shape, strides)
    for start in range(0, n, _SIDE):
        own, rest = slice(start, start + _SIDE), slice(start + _SIDE, n)
        square, under = output[:, own, own], output[:, rest, own].mT
        over = _OVER[: square.shape[1], : square.shape[1]]
        np.copyto(square, square.mT.conj() if spec.hermitian else square.mT, where=over)
        if spec.hermitian:
            np.conjugate(under, out=output[:, own, rest])
        else:
            output[:, own, rest] = under
    if spec.hermitian:
        output.reshape(-1, n * n)[:, :: n + 1].imag = 0


FAMILIES: Families = {MirrorSpec: _mirror}
