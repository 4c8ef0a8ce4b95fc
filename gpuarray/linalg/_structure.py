"""Finding out in one pass whether large square matrices allow a quicker method than LU."""

from enum import Enum

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.axes import ceiling_divide
from gpuarray._core.launch import clear, launch
from gpuarray._kernels.linalg_specs import PAIR_TILE, Flaw, FlawsSpec, OneTriangleSpec
from gpuarray._runtime.dtypes import INT32, HostArray


class Form(Enum):
    """Of every matrix of a stack. Only a general one may be singular or not finite."""

    GENERAL = 0
    UPPER = 1
    LOWER = 2
    MAYBE_DEFINITE = 3


def find_flaws(a: ndarray) -> ndarray:
    """An int32 of Flaws for each matrix."""
    flaws = new_array(a._context, (len(a),), INT32)
    clear(flaws)
    launch(a._context.kernel(FlawsSpec(a.dtype)), _pairs(a), flaws, [*_words(a), flaws])
    return flaws


def form_of(flaws: HostArray) -> Form:
    found = int(np.bitwise_or.reduce(flaws))
    if found & (Flaw.NOT_FINITE | Flaw.ZERO_ON_DIAGONAL):
        return Form.GENERAL
    if not found & Flaw.BELOW:
        return Form.UPPER
    if not found & Flaw.ABOVE:
        return Form.LOWER
    return Form.GENERAL if found & Flaw.NOT_DEFINITE else Form.MAYBE_DEFINITE


def keep_upper(a: ndarray, transposed: bool) -> None:
    """Replace each matrix by its upper triangle, or by the transpose of that."""
    launch(a._context.kernel(OneTriangleSpec(a.dtype)), _pairs(a), a, [*_words(a), transposed])


def _words(a: ndarray) -> list[ndarray | int]:
    return [a, *a.strides, *a.shape[:2]]


def _pairs(a: ndarray) -> int:
    tiles = ceiling_divide(a.shape[1], PAIR_TILE)
    return len(a) * tiles * (tiles + 1) // 2
