"""The transforms, under NumPy's names."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from gpuarray._core.array import ndarray
from gpuarray._core.elementwise import evaluate_into
from gpuarray._core.transfer import as_arrays
from gpuarray._kernels.specs import Expression
from gpuarray.fft._execute import execute
from gpuarray.fft._request import Kind, Request, axes_and_lengths, opposite, pose

_Norm: TypeAlias = str | None
_Out: TypeAlias = ndarray | None
_Sizes: TypeAlias = Sequence[int] | None

_LAST_TWO = (-2, -1)
_NORMS = (None, "backward", "ortho", "forward")


def fft(
    a: Any, n: int | None = None, axis: int = -1, norm: _Norm = None, out: _Out = None
) -> ndarray:
    """The discrete Fourier transform along one axis, cut or padded to `n` points."""
    return _along_one("complex", False, a, n, axis, norm, out)


def ifft(
    a: Any, n: int | None = None, axis: int = -1, norm: _Norm = None, out: _Out = None
) -> ndarray:
    """The inverse of `fft`."""
    return _along_one("complex", True, a, n, axis, norm, out)


def rfft(
    a: Any, n: int | None = None, axis: int = -1, norm: _Norm = None, out: _Out = None
) -> ndarray:
    """The `n // 2 + 1` terms of a real signal's transform that imply the others."""
    return _along_one("from real", False, a, n, axis, norm, out)


def irfft(
    a: Any, n: int | None = None, axis: int = -1, norm: _Norm = None, out: _Out = None
) -> ndarray:
    """The inverse of `rfft`. `n` is the length of the result, which by default is even."""
    return _along_one("to real", True, a, n, axis, norm, out)


def hfft(
    a: Any, n: int | None = None, axis: int = -1, norm: _Norm = None, out: _Out = None
) -> ndarray:
    """The real transform of a Hermitian signal, given its first half."""
    (a,) = as_arrays(a, beside=out)
    return irfft(a.conj(), n, axis, opposite(norm), out)


def ihfft(
    a: Any, n: int | None = None, axis: int = -1, norm: _Norm = None, out: _Out = None
) -> ndarray:
    """The inverse of `hfft`."""
    result = rfft(a, n, axis, opposite(norm), out)
    conjugate = Expression((result.dtype,)).then("conjugate", result.dtype)
    evaluate_into(result, conjugate, result)
    return result


def fft2(
    a: Any, s: _Sizes = None, axes: _Sizes = _LAST_TWO, norm: _Norm = None, out: _Out = None
) -> ndarray:
    return _along_many("complex", False, a, s, axes, norm, out)


def ifft2(
    a: Any, s: _Sizes = None, axes: _Sizes = _LAST_TWO, norm: _Norm = None, out: _Out = None
) -> ndarray:
    return _along_many("complex", True, a, s, axes, norm, out)


def rfft2(
    a: Any, s: _Sizes = None, axes: _Sizes = _LAST_TWO, norm: _Norm = None, out: _Out = None
) -> ndarray:
    return _along_many("from real", False, a, s, axes, norm, out)


def irfft2(
    a: Any, s: _Sizes = None, axes: _Sizes = _LAST_TWO, norm: _Norm = None, out: _Out = None
) -> ndarray:
    return _along_many("to real", True, a, s, axes, norm, out)


def fftn(
    a: Any, s: _Sizes = None, axes: _Sizes = None, norm: _Norm = None, out: _Out = None
) -> ndarray:
    return _along_many("complex", False, a, s, axes, norm, out)


def ifftn(
    a: Any, s: _Sizes = None, axes: _Sizes = None, norm: _Norm = None, out: _Out = None
) -> ndarray:
    return _along_many("complex", True, a, s, axes, norm, out)


def rfftn(
    a: Any, s: _Sizes = None, axes: _Sizes = None, norm: _Norm = None, out: _Out = None
) -> ndarray:
    return _along_many("from real", False, a, s, axes, norm, out)


def irfftn(
    a: Any, s: _Sizes = None, axes: _Sizes = None, norm: _Norm = None, out: _Out = None
) -> ndarray:
    return _along_many("to real", True, a, s, axes, norm, out)


def _along_one(
    kind: Kind, inverse: bool, a: Any, n: Any, axis: int, norm: _Norm, out: _Out
) -> ndarray:
    (a,) = as_arrays(a, beside=out)
    if n is None and type(axis) is int and norm in _NORMS:
        return execute(a, _whole_axis(kind, inverse, a.shape, axis, norm), out)
    return execute(a, pose(kind, inverse, a.shape, [(axis, n)], norm), out)


def _along_many(
    kind: Kind, inverse: bool, a: Any, s: _Sizes, axes: _Sizes, norm: _Norm, out: _Out
) -> ndarray:
    (x,) = as_arrays(a, beside=out)
    if s is None and x.ndim and (axes is None or axes is _LAST_TWO) and norm in _NORMS:
        return execute(x, _whole_axes(kind, inverse, x.shape, axes is None, norm), out)
    asked = axes_and_lengths(kind, x.shape, s, axes)
    return execute(x, pose(kind, inverse, x.shape, asked, norm), out) if asked else x


# The usual calls, which loops repeat.


@lru_cache(maxsize=256)
def _whole_axis(
    kind: Kind, inverse: bool, shape: tuple[int, ...], axis: int, norm: _Norm
) -> Request:
    return pose(kind, inverse, shape, [(axis, None)], norm)


@lru_cache(maxsize=256)
def _whole_axes(
    kind: Kind, inverse: bool, shape: tuple[int, ...], every: bool, norm: _Norm
) -> Request:
    asked = axes_and_lengths(kind, shape, None, None if every else _LAST_TWO)
    return pose(kind, inverse, shape, asked, norm)
