"""Copying tiles of host arrays to slots of device memory, where they have no gaps, or back."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from gpuarray._core.host_copies import touch_pages
from gpuarray._runtime.backend import Rows
from gpuarray._runtime.context import Queue
from gpuarray._runtime.dtypes import DType, HostArray, dense_copy, host_cast

# A tile goes in pieces, between which to look whether to stop. Each piece costs the waking of
# threads, so they grow while they are quick, as those of a slow file are not.
_LEAST_PIECE, _LARGEST_PIECE = 16 << 20, 1 << 30
_PIECE_SECONDS = 0.1


def lies_by_columns(tile: HostArray) -> bool:
    return bool(min(tile.shape[-2:]) > 1 and abs(tile.strides[-2]) < abs(tile.strides[-1]))


def root_of(array: HostArray) -> HostArray:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def page_touchers(
    out: HostArray, threads: int, check: Callable[[], None]
) -> list[Callable[[], None]]:
    """Jobs that fault in a new array's pages, from its start, while the first tiles are multiplied.

    Otherwise each band's first tiles would do it for all the band's rows, and hold up the rest.
    """
    if not (out.flags.c_contiguous and root_of(out).flags.owndata):
        return []  # a file may be larger than memory
    starts = iter(range(0, out.nbytes, _LEAST_PIECE))

    def touch() -> None:
        for start in starts:
            check()
            touch_pages(out.ctypes.data + start, min(out.nbytes - start, _LEAST_PIECE))

    return [touch] * min(threads, out.nbytes // _LEAST_PIECE)


class Copier:
    """For one direction, with at most `threads`. `check` raises if the work is to stop."""

    def __init__(self, upward: bool, queue: Queue, threads: int, check: Callable[[], None]) -> None:
        self.upward, self.queue = upward, queue
        self._threads, self._check, self._piece_bytes = threads, check, _LEAST_PIECE

    def copy(self, tile: HostArray, address: int, dtype: DType) -> None:
        """The slot holds `dtype`, by rows. Returns when the device has finished."""
        for piece in self._pieces(tile):
            self._check()
            start = time.monotonic()
            if piece.dtype != dtype or not self._copy_as_it_lies(piece, address):
                dense = (
                    dense_copy(piece, dtype, "C") if self.upward else np.empty(piece.shape, dtype)
                )
                self._copy_as_it_lies(dense, address)
                if not self.upward:
                    piece[...] = host_cast(dense, piece.dtype.newbyteorder("="))
            address += piece.size * dtype.itemsize
            pace = int(piece.nbytes * _PIECE_SECONDS / max(time.monotonic() - start, 1e-6))
            self._piece_bytes = max(min(pace, 2 * self._piece_bytes, _LARGEST_PIECE), _LEAST_PIECE)
        self.queue.context.backend.synchronize_stream(self.queue.stream)

    def _pieces(self, tile: HostArray) -> Iterator[HostArray]:
        start = 0
        while start < len(tile):
            count = self._piece_bytes // (tile.nbytes // len(tile))
            yield from [tile[start : start + count]] if count else self._pieces(tile[start])
            start += count or 1

    def _copy_as_it_lies(self, piece: HostArray, address: int) -> bool:
        """Always succeeds if it has no gaps."""
        backend, stream, host = self.queue.context.backend, self.queue.stream, piece.ctypes.data
        lines, is_dense = piece.squeeze(), piece.flags.c_contiguous
        if is_dense:
            rows = Rows(host, 1, piece.nbytes, piece.nbytes)
        elif lines.ndim > 1 and lines.strides[0] >= 0 and lines[0].flags.c_contiguous:
            rows = Rows(host, len(lines), lines[0].nbytes, lines.strides[0])
        else:
            return False
        if backend.copy_rows(self.upward, address, rows, self._threads, stream):
            return True
        if is_dense and self.upward:
            backend.upload(address, host, piece.nbytes, stream)
        elif is_dense:
            backend.download(host, address, piece.nbytes, stream)
        return is_dense
