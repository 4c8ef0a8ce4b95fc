"""The lines of NumPy code in the `arrays` suite. Sizes follow the side `n` of its square array."""

import math
from functools import partial

import numpy as np

from gpuarray._bench.measuring.data import HostArray
from gpuarray._bench.suites.routines import Maker, Routine


def routine_groups(n: int) -> dict[str, list[Routine]]:
    return {
        "Reductions and scans": _reductions(n),
        "Gathers and copies": _gathers(n),
        "Sorts": _sorts(n),
        "Linear algebra": _linear_algebra(n),
        "Fourier transforms": _transforms(n),
    }


def _part(size: int, divisor: int) -> int:
    return max(size // divisor, 2)


def _reductions(n: int) -> list[Routine]:
    square, tall, flat = (n, n), (_part(n * n, 16), 16), (n * n,)
    return [
        Routine("a.var()", square, torch="a.var(correction=0)"),
        Routine("a.std(0)", square, torch="a.std(0, correction=0)"),
        Routine("a.mean(1)", tall, by_rows=True),
        Routine("a.max(0)", tall, torch="a.amax(0)"),
        Routine("a.argmin(1)", square, by_rows=True),
        Routine("a.argmax()", square, "float64"),
        Routine("xp.nansum(a, 1)", square, by_rows=True),
        Routine("a.cumsum(0)", flat, a=np.abs),
        Routine("a.cumsum(0)", flat, "int64", a=_below(1000)),
        Routine("a.cumsum(0)", square),
        Routine("a.cumsum(1)", square, by_rows=True),
    ]


def _gathers(n: int) -> list[Routine]:
    square, flat = (n, n), (_part(n * n, 4),)
    cube = (_part(n, 16), _part(n, 16), _part(n, 32))
    along = "xp.take_along_axis(a, b, 1)"
    return [
        Routine("a.T.copy()", square, torch="a.T.contiguous()"),
        Routine("a.T.copy()", (n - n // 9, n + 1), "float64", "a.T.contiguous()"),
        Routine("a.transpose(2, 0, 1).copy()", cube, torch="a.permute(2, 0, 1).contiguous()"),
        Routine("a[b]", flat, b=(flat, _below(flat[0]))),
        Routine("a[b]", square, b=((n,), _below(n))),
        Routine("a[:, b]", square, b=((n,), _below(n))),
        Routine(along, square, torch="a.gather(1, b)", b=(square, _below(n)), by_rows=True),
        Routine("a[b]", square, b=(square, lambda x: x > x.min() / 8)),
    ]


def _sorts(n: int) -> list[Routine]:
    flat, short = (_part(n * n, 4),), (_part(n * n, 256), 64)
    rows, total = (_part(n, 4), _part(n, 1)), "r.sum(-1)"
    least = "a.topk(2, largest=False, sorted=False).indices"
    ordering = partial(
        Routine,
        "xp.argsort(a, kind='stable')",
        torch="a.argsort(dim=-1, stable=True)",
        jax="xp.argsort(a, stable=True)",
    )
    return [
        Routine("xp.sort(a)", flat, torch="a.sort().values"),
        Routine("xp.sort(a)", flat, "float64", "a.sort().values"),
        Routine("xp.sort(a)", flat, "int32", "a.sort().values", a=_below(2**31, np.int32)),
        ordering(flat),
        Routine("xp.sort(a)", rows, torch="a.sort().values", by_rows=True),
        Routine("xp.sort(a, 0)", (_part(n, 2), _part(n, 2)), torch="a.sort(0).values"),
        ordering(short, by_rows=True),
        Routine("xp.argpartition(a, 1)[:, :2]", rows, torch=least, checked=total, by_rows=True),
    ]


def _linear_algebra(n: int) -> list[Routine]:
    large, middle, small = ((_part(n, divisor),) * 2 for divisor in (2, 4, 8))
    tall = (12 * n, min(n, 50))
    count = _part(n * 625, 256)  # 20,000 where n is 8192
    qr, svd = "r[0] @ r[1]", "(r[0] * r[1][..., None, :]) @ r[2]"
    eigh = "(r[1] * r[0][..., None, :]) @ r[1].swapaxes(-1, -2)"

    def solve(shape: tuple[int, ...], dtype: str) -> Routine:
        sides = (*shape[:-1], 4), np.asarray
        return Routine("xp.linalg.solve(a, b)", shape, dtype, a=_regular, b=sides)

    return [
        solve(large, "float64"),
        Routine("xp.linalg.inv(a)", large, a=_regular),
        Routine("xp.linalg.cholesky(a)", large, "float64", a=_definite),
        Routine("xp.linalg.qr(a)", middle, "float64", checked=qr),
        Routine("xp.linalg.eigh(a)", middle, "float64", a=_definite, checked=eigh),
        Routine("xp.linalg.svd(a)", small, "float64", checked=svd),
        Routine("xp.linalg.svd(a, False)", tall, "float64", checked=svd),
        Routine("xp.linalg.lstsq(a, b)", tall, "float64", b=(tall[:1], np.asarray), checked="r[0]"),
        solve((count, 8, 8), "float64"),
        Routine("xp.linalg.inv(a)", (count, 4, 4), a=_regular, by_rows=True),
        Routine("xp.linalg.det(a)", (count, 16, 16), "float64", by_rows=True),
        Routine("xp.linalg.cholesky(a)", (count, 32, 32), a=_definite, by_rows=True),
        Routine("xp.linalg.eigh(a)", (count, 3, 3), "float64", a=_definite, checked=eigh),
        Routine("xp.linalg.svd(a)", (count, 6, 6), checked=svd, by_rows=True),
    ]


def _transforms(n: int) -> list[Routine]:
    half, side = _part(n, 2), _part(n, 32)
    return [
        Routine("xp.fft.fft(a)", (half * half,), "complex64"),
        Routine("xp.fft.ifft(a)", (half, half), "complex64", by_rows=True),
        Routine("xp.fft.fft(a, None, 0)", (half, _part(n, 4)), "complex128"),
        Routine("xp.fft.rfft(a)", (n, _part(n * 125, 256)), by_rows=True),
        Routine("xp.fft.rfft2(a)", (half, half), "float64"),
        Routine("xp.fft.rfft2(a)", (half, half)),
        Routine("xp.fft.fftn(a)", (side, side, side), "complex64"),
    ]


def _below(limit: int, dtype: type = np.int64) -> Maker:
    """Evenly spread integers, from a hash of the values' bits."""

    def make(x: HostArray) -> HostArray:
        mixed = x.view(np.uint32) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)
        return (mixed * np.uint64(limit) >> np.uint64(32)).astype(dtype)

    return make


def _regular(x: HostArray) -> HostArray:
    """Well conditioned, so that a tight bound holds."""
    side = x.shape[-1]
    made: HostArray = x / math.sqrt(side) + 4 * np.eye(side, dtype=x.dtype)
    return made


def _definite(x: HostArray) -> HostArray:
    return _regular((x + x.swapaxes(-1, -2)) / 2)
