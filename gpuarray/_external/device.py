"""Their buffers, which may be any objects, laid out in an address space of our own."""

import threading
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from gpuarray import backend
from gpuarray._cpu.memory import bytes_at, redirected
from gpuarray._runtime.dtypes import HostArray
from gpuarray._runtime.errors import DeviceError, OutOfMemoryError

_SPACING = 1 << 12


@contextmanager
def their_code(what: str) -> Iterator[None]:
    """Whatever it raises becomes one of the errors that a device may have."""
    try:
        yield
    except (DeviceError, OutOfMemoryError):
        raise
    except MemoryError as error:
        raise OutOfMemoryError(f"{what} ran out of memory") from error
    except Exception as error:
        raise DeviceError(f"{what} failed with {type(error).__name__}: {error}") from error


class Allocation(NamedTuple):
    start: int
    nbytes: int
    buffer: Any


class Memory:
    def __init__(self, theirs: backend.Backend, label: str) -> None:
        self.theirs, self._label = theirs, label
        self._lock = threading.RLock()
        self._allocations: list[Allocation] = []
        self._next = _SPACING

    def call(self, method: str, *arguments: Any) -> Any:
        with self._lock, their_code(f"{method} on {self._label}"):
            return getattr(self.theirs, method)(*arguments)

    def allocate(self, nbytes: int) -> int:
        with self._lock:
            self._allocations.append(Allocation(self._next, nbytes, self.call("allocate", nbytes)))
            self._next += (nbytes // _SPACING + 2) * _SPACING
            return self._allocations[-1].start

    def free(self, address: int) -> None:
        with self._lock:
            position = self._position(address)
            self.call("free", self._allocations[position].buffer)
            del self._allocations[position]

    def holding(self, address: int, nbytes: int) -> Allocation:
        with self._lock:
            found = self._allocations[self._position(address)]
        if not found.start <= address <= found.start + found.nbytes - nbytes:
            raise DeviceError(f"{nbytes} bytes at {address:#x} are in no buffer of {self._label}")
        return found

    def copy(self, method: str, address: int, data: memoryview) -> None:
        start, _, buffer = self.holding(address, len(data))
        self.call(method, buffer, address - start, data)

    def upload(self, address: int, host: int, nbytes: int) -> None:
        self.copy("upload", address, bytes_at(host, nbytes).toreadonly())

    def download(self, host: int, address: int, nbytes: int) -> None:
        self.copy("download", address, bytes_at(host, nbytes))

    @contextmanager
    def seen_from_host(self) -> Iterator[None]:
        """For the host's kernels. What they look at comes down, and what they change goes up."""
        with self._lock:
            visit = _Visit(self)
            with redirected(visit.fetch):
                yield
            visit.write_back()

    def _position(self, address: int) -> int:
        return bisect_right(self._allocations, address, key=lambda each: each.start) - 1


class _Visit:
    """Each allocation has a mirror, so that views that overlap on the device do on the host too.

    The system provides a mirror's pages only as they are touched.
    """

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._mirrors: dict[int, HostArray] = {}
        self._fetched: list[tuple[int, HostArray, HostArray]] = []  # where, as it is, as it was

    def fetch(self, address: int, nbytes: int) -> int:
        start, size, _ = self._memory.holding(address, nbytes)
        if start not in self._mirrors:
            self._mirrors[start] = np.empty(size, np.uint8)
        mirror = self._mirrors[start]
        for low, high in self._missing(address, address + nbytes):
            part = mirror[low - start : high - start]
            self._memory.copy("download", low, part.data)
            self._fetched.append((low, part, part.copy()))
        return int(mirror.ctypes.data) + address - start

    def _missing(self, low: int, high: int) -> list[tuple[int, int]]:
        gaps = []
        for start, end in sorted((start, start + len(part)) for start, part, _ in self._fetched):
            if low < start < high:
                gaps.append((low, start))
            if start < high:
                low = max(low, end)
        return [*gaps, (low, high)] if low < high else gaps

    def write_back(self) -> None:
        for address, now, before in self._fetched:
            if not np.array_equal(now, before):
                self._memory.copy("upload", address, now.data.toreadonly())
