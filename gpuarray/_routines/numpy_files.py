"""NumPy's .npy and .npz files."""

import contextlib
import errno
import io
import math
import os
import weakref
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import IO, Any, Self

import numpy as np
from numpy.lib import format as npy

from gpuarray._core.array import ndarray
from gpuarray._core.transfer import already_on_device, download, upload
from gpuarray._devices import context_of
from gpuarray._routines.replacing import replacing
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import FLOAT16, NAMES, NARROW_FLOATS, DType, HostArray

__all__ = ["load", "save", "savez", "savez_compressed"]

# The format has no code for the types of ml_dtypes, so their bits go in a field with their name.
_RECORDS: dict[DType, DType] = {
    dtype: np.dtype([(dtype.name, f"<u{dtype.itemsize}")]) for dtype in NARROW_FLOATS - {FLOAT16}
}
_FROM_RECORDS = {record: dtype for dtype, record in _RECORDS.items()}
_MOST_INFLATION = 1032  # of a deflated byte
_LONGEST_HEADER = 1 << 20


def save(file: Any, arr: Any, allow_pickle: bool = True) -> None:
    with _writing(file, ".npy") as stream:
        # NumPy writes to a real file through C, and overlooks a failure to flush the last bytes.
        sink: Any = stream if stream is file else SimpleNamespace(write=stream.write)
        np.save(sink, _storable(arr), allow_pickle)


def savez(file: Any, *args: Any, allow_pickle: bool = True, **kwds: Any) -> None:
    _save_archive(np.savez, file, args, kwds, allow_pickle)


def savez_compressed(file: Any, *args: Any, allow_pickle: bool = True, **kwds: Any) -> None:
    _save_archive(np.savez_compressed, file, args, kwds, allow_pickle)


def _save_archive(
    write: Callable[..., None], file: Any, args: Any, kwds: dict[str, Any], allow_pickle: bool
) -> None:
    named = {name: _storable(value) for name, value in kwds.items()}
    with _writing(file, ".npz") as stream:
        write(stream, *map(_storable, args), allow_pickle=allow_pickle, **named)


def _storable(values: Any) -> HostArray:
    array = values if type(values) is ndarray else already_on_device(values)
    host = np.asanyarray(values) if array is None else download(array)
    return host.view(_RECORDS[host.dtype]) if host.dtype in _RECORDS else host


@contextlib.contextmanager
def _writing(file: Any, suffix: str) -> Iterator[IO[bytes]]:
    if hasattr(file, "write"):
        yield file
        return
    path = os.fsdecode(file)
    path += "" if path.endswith(suffix) else suffix
    try:
        with replacing(path) as draft, open(draft, "wb") as stream:
            yield stream
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), path) from None


def load(
    file: Any, mmap_mode: Any = None, allow_pickle: bool = False, *args: Any, **kwargs: Any
) -> Any:
    """An array, or for an .npz file a mapping that reads each of its arrays when asked.

    An array of a type that no device has, such as strings, is returned as NumPy's.
    """
    if mmap_mode not in (None, "r", "c"):
        raise ValueError(
            f"mmap_mode is None, 'r' or 'c', not {mmap_mode!r}: writes would not reach the file"
        )
    is_open = hasattr(file, "read")
    name = str(getattr(file, "name", "the stream")) if is_open else os.fsdecode(file)
    with _naming(name), contextlib.ExitStack() as cleanup:
        stream = file if is_open else cleanup.enter_context(open(file, "rb"))
        start = stream.tell()
        length = stream.seek(0, os.SEEK_END) - start
        stream.seek(start)
        is_array = _checked_length(stream, length) is not None
        stream.seek(start)
        source = file if mmap_mode and is_array else stream  # NumPy maps a file only by name
        loaded = np.load(source, mmap_mode, allow_pickle, *args, **kwargs)
        if isinstance(loaded, np.lib.npyio.NpzFile):
            return Archive(loaded, name, length, cleanup.pop_all())
    return _on_device(loaded, context_of(None))


class Archive(Mapping[str, Any]):
    """An open .npz file. Its arrays go to the device that was the default when it was opened."""

    def __init__(self, opened: Any, name: str, length: int, cleanup: contextlib.ExitStack) -> None:
        self._opened, self._name, self._length = opened, name, length
        self._close_file = weakref.finalize(self, cleanup.close)
        self._context = context_of(None)
        self.files: list[str] = opened.files

    @property
    def f(self) -> "_Members":
        return _Members(self)

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(f"{key} is not a file in the archive")
        archive = self._opened.zip
        if archive is None:
            raise ValueError(f"{self._name} is closed")
        member = archive.getinfo(key if key in archive.namelist() else f"{key}.npy")
        most = self._length * (_MOST_INFLATION if member.compress_type else 1)
        with _naming(f"{key!r} in {self._name}", at_end=ValueError):
            with archive.open(member) as stream:
                length = _checked_length(stream, min(member.file_size, most))
                if length is None and member.filename.endswith(".npy"):
                    raise ValueError("it is not an .npy file")
                if length != member.file_size:
                    while stream.read(1 << 16):
                        pass  # the checksum is tested at the end, which NumPy would not reach
            loaded = self._opened[key]
        return _on_device(loaded, self._context)

    def __contains__(self, key: object) -> bool:
        return key in self._opened

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __repr__(self) -> str:
        return repr(self._opened)

    def close(self) -> None:
        self._opened.close()
        self._close_file()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


class _Members:
    """An archive's arrays as attributes."""

    def __init__(self, archive: Archive) -> None:
        self.__archive = archive

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_Members") or name not in self.__archive:
            raise AttributeError(name)
        return self.__archive[name]

    def __dir__(self) -> list[str]:
        return list(self.__archive)


def _checked_length(stream: IO[bytes], length: int) -> int | None:
    """That of an .npy file, by its header. NumPy would allocate all it promises, however short."""
    start, magic = stream.tell(), stream.read(npy.MAGIC_LEN)
    if len(magic) < npy.MAGIC_LEN or not magic.startswith(npy.MAGIC_PREFIX):
        return None
    if magic[-2:] not in (b"\1\0", b"\2\0", b"\3\0"):
        raise ValueError(f"it has the unknown format version {magic[-2]}.{magic[-1]}")
    size_field = stream.read(2 if magic[-2] == 1 else 4)
    if (size := int.from_bytes(size_field, "little")) > _LONGEST_HEADER:
        raise ValueError(f"its header cannot have {size:,} bytes")
    # Version 3 differs from 2 only in how the names of fields are encoded.
    read = npy.read_array_header_1_0 if magic[-2] == 1 else npy.read_array_header_2_0
    try:
        shape, _, dtype = read(io.BytesIO(size_field + stream.read(size)), _LONGEST_HEADER)
    except MemoryError:  # as Python's parser says of deep nesting
        raise ValueError("its header is nested too deeply") from None
    if min(shape, default=0) < 0:
        raise ValueError(f"no array has shape {shape}")
    promised, header = math.prod(shape) * dtype.itemsize, stream.tell() - start
    if not dtype.hasobject and promised > length - header:
        raise ValueError(f"its header promises {promised:,} bytes, but {length - header:,} follow")
    return header + promised


@contextlib.contextmanager
def _naming(name: str, at_end: type[Exception] = EOFError) -> Iterator[None]:
    """EOFError stays by default, since that is how a loop over the arrays of one stream ends."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and not _is_about_contents(error):
            raise
        kind = at_end if isinstance(error, EOFError) else ValueError
        raise kind(f"cannot load {name}: {str(error) or 'it is cut short'}") from error


def _is_about_contents(error: OSError) -> bool:
    """A damaged archive may ask for an impossible seek, or be refused by bz2."""
    return error.errno == errno.EINVAL or error.args == ("Invalid data stream",)


def _on_device(loaded: Any, context: Context) -> Any:
    if not isinstance(loaded, np.ndarray):
        return loaded
    if loaded.dtype in _FROM_RECORDS:
        loaded = loaded.view(_FROM_RECORDS[loaded.dtype])
    return upload(loaded, context) if loaded.dtype.newbyteorder("=") in NAMES else loaded
