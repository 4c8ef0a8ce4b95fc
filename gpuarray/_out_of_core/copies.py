"""Copying a tile of a host array to a slot of device memory, where it has no gaps, and back."""

from collections.abc import Callable, Iterator

import numpy as np

from gpuarray._runtime.context import Queue
from gpuarray._runtime.dtypes import DType, HostArray, dense_copy, host_cast

_PIECE_BYTES = 64 << 20  # between looks at whether to stop; a file may be slow to read


def lies_by_columns(tile: HostArray) -> bool:
    return bool(min(tile.shape[-2:]) > 1 and abs(tile.strides[-2]) < abs(tile.strides[-1]))


def copy_tile(
    upward: bool,
    tile: HostArray,
    address: int,
    dtype: DType,
    queue: Queue,
    check: Callable[[], None],
) -> None:
    """The slot holds `dtype`, by rows. `check` raises if the work is to stop."""
    backend, stream = queue.context.backend, queue.stream
    for piece in _pieces(tile):
        check()
        if piece.dtype != dtype or not _copy_as_it_lies(upward, piece, address, queue):
            if upward:
                dense = dense_copy(piece, dtype, "C")
                backend.upload(address, dense.ctypes.data, dense.nbytes, stream)
            else:
                dense = np.empty(piece.shape, dtype)
                backend.download(dense.ctypes.data, address, dense.nbytes, stream)
                piece[...] = host_cast(dense, piece.dtype.newbyteorder("="))
        address += piece.size * dtype.itemsize
    backend.synchronize_stream(stream)


def _pieces(tile: HostArray) -> Iterator[HostArray]:
    count = _PIECE_BYTES // (tile.nbytes // len(tile))
    if count == 0:
        for part in tile:
            yield from _pieces(part)
    else:
        yield from (tile[start : start + count] for start in range(0, len(tile), count))


def _copy_as_it_lies(upward: bool, piece: HostArray, address: int, queue: Queue) -> bool:
    backend, host = queue.context.backend, piece.ctypes.data
    if piece.flags.c_contiguous:
        if upward:
            backend.upload(address, host, piece.nbytes, queue.stream)
        else:
            backend.download(host, address, piece.nbytes, queue.stream)
        return True
    rows = piece.squeeze()
    if rows.ndim < 2 or rows.strides[0] < 0 or not rows[0].flags.c_contiguous:
        return False
    layout = len(rows), rows[0].nbytes, rows.strides[0]
    return backend.copy_rows(upward, address, host, *layout, queue.stream)
