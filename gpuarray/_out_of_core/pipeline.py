"""One device's share: three threads that upload, multiply and download, each on its own stream.

All tiles lie in one block that is allocated beforehand, so nothing can pass the pool's limit. The
threads hand a slot on only once the device has finished with it, which is all the order they need.
"""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator
from math import prod
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.launch import address_to_write
from gpuarray._core.streams import Event, Stream
from gpuarray._out_of_core.copies import Copier, lies_by_columns, page_touchers
from gpuarray._out_of_core.request import Stacks
from gpuarray._out_of_core.tiling import Step, Tiling, Work, steps_of
from gpuarray._routines import products, ufuncs
from gpuarray._runtime.context import Context, enter_scope
from gpuarray._runtime.dtypes import UINT8, DType, HostArray, arithmetic_type, supported

T = TypeVar("T")
_GLANCE_SECONDS = 0.02
_MOST_COPYING = 16  # threads, for which a device has pinned buffers


class StoppedError(Exception):
    """Ends a thread, because another has failed or the caller was interrupted."""


class _Tile(NamedTuple):
    slot: int  # its offset in the block
    array: ndarray


class _Job(NamedTuple):
    step: Step
    a: _Tile
    b: _Tile
    out: HostArray


class Pipeline:
    def __init__(
        self,
        context: Context,
        stacks: Stacks,
        work: Work,
        tiling: Tiling,
        precision: str,
        cores: int,
        stop: threading.Event,
    ) -> None:
        self.done = 0  # multiply-adds
        self._stacks, self._work, self._tiling = stacks, work, tiling
        self._precision, self._stop = precision, stop
        self._free: list[queue.SimpleQueue[int]] = [queue.SimpleQueue() for _ in range(3)]
        self._uploaded: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._finished: queue.SimpleQueue[tuple[_Tile, HostArray] | None] = queue.SimpleQueue()
        total = 0
        for free, count, nbytes in zip(self._free, tiling.slots, tiling.slot_bytes, strict=True):
            for _ in range(count):
                free.put(total)
                total += nbytes
        # Products go to the caller's stream, which may have a workspace and memory to spare.
        self._products = context.queue()
        self._up, self._down = Stream(context.device), Stream(context.device)
        # Far more goes up than comes down, and a link is full with about half the threads.
        for_up, for_down = (max(min(cores, _MOST_COPYING) * part // 16, 1) for part in (9, 6))
        self._touchers = page_touchers(stacks.out, for_down, self._check)
        self._sender = Copier(True, self._up._queue, for_up, self._check)
        self._receiver = Copier(False, self._down._queue, for_down, self._check)
        self._block = new_array(context, total, UINT8)
        self._address = address_to_write(self._block)
        context.backend.synchronize_stream(self._products.stream)  # for the memory's last user

    def stages(self) -> list[Callable[[], None]]:
        return [self._upload, self._multiply, self._download, *self._touchers]

    def close(self) -> None:
        """Once its threads have ended. An exception's frames may keep this object for long."""
        for waiting in (self._uploaded, self._finished):
            while not waiting.empty():
                waiting.get()
        try:
            for each in (self._up._queue, self._products, self._down._queue):
                each.context.backend.synchronize_stream(each.stream)
        finally:
            del self._block, self._sender, self._receiver, self._touchers

    def _upload(self) -> None:
        present: list[dict[Any, _Tile]] = [{}, {}]
        for outer, step in self._steps():
            tiles = []
            for side, use in enumerate(step[:2]):
                if use.is_first:
                    present[side][_key(use.place)] = self._load(side, outer, use.place)
                take = present[side].pop if use.is_last else present[side].__getitem__
                tiles.append(take(_key(use.place)))
            out = self._stacks.out[outer][step.result.place]
            self._uploaded.put(_Job(step, tiles[0], tiles[1], out))
        self._uploaded.put(None)

    def _steps(self) -> Iterator[tuple[tuple[int, ...], Step]]:
        for outer in np.ndindex(self._stacks.out.shape[:-3]):
            for step in steps_of(self._work, self._tiling):
                self._check()
                yield outer, step

    def _load(self, side: int, outer: tuple[int, ...], index: tuple[slice, ...]) -> _Tile:
        host = (self._stacks.b if side else self._stacks.a)[outer][index]
        dtype, is_turned = supported(host.dtype), lies_by_columns(host)
        host = host.mT if is_turned else host
        tile = self._take_slot(side, host.shape, dtype)
        self._sender.copy(host, self._address + tile.slot, dtype)
        return tile._replace(array=tile.array.mT) if is_turned else tile

    def _multiply(self) -> None:
        running: deque[tuple[Event, _Job, _Tile | None]] = deque()
        total = None
        enter_scope(self._products.context, self._products)  # for this thread's whole life
        while True:
            # One product is queued behind the one that runs, unless that would hold up slots.
            while len(running) > 1 or (running and self._would_wait()):
                self._retire(*running.popleft())
            if (job := self._next(self._uploaded)) is None:
                break
            total, result = self._add_term(job, total)
            running.append((Event().record(), job, result))
        while running:
            self._retire(*running.popleft())
        self._finished.put(None)

    def _would_wait(self) -> bool:
        return self._uploaded.empty() or self._free[2].empty()

    def _add_term(self, job: _Job, total: ndarray | None) -> tuple[ndarray | None, _Tile | None]:
        """The sum so far, or else the finished tile."""
        a, b, dtype = job.a.array, job.b.array, self._stacks.result
        if not job.step.result.is_last:
            term = products.matmul(a, b, dtype=arithmetic_type(dtype), precision=self._precision)
            return term if total is None else ufuncs.add(total, term, out=total), None
        result = self._take_slot(2, job.out.shape, dtype)
        if total is None:
            products.matmul(a, b, result.array, precision=self._precision)
        else:
            term = products.matmul(a, b, dtype=total.dtype, precision=self._precision)
            ufuncs.add(total, term, out=result.array, casting="unsafe")
        return None, result

    def _retire(self, event: Event, job: _Job, result: _Tile | None) -> None:
        event.synchronize()
        self.done += job.out.size * job.a.array.shape[-1]
        for side, tile in enumerate((job.a, job.b)):
            if job.step[side].is_last:
                self._free[side].put(tile.slot)
        if result is not None:
            self._finished.put((result, job.out))

    def _download(self) -> None:
        while (finished := self._next(self._finished)) is not None:
            (slot, array), out = finished
            self._receiver.copy(out, self._address + slot, array.dtype)
            self._free[2].put(slot)

    def _take_slot(self, side: int, shape: tuple[int, ...], dtype: DType) -> _Tile:
        slot = self._next(self._free[side])
        strides = [dtype.itemsize * prod(shape[axis + 1 :]) for axis in range(len(shape))]
        return _Tile(slot, self._block._view(shape, strides, slot, dtype))

    def _next(self, waiting: "queue.SimpleQueue[T]") -> T:
        while True:
            self._check()
            try:
                return waiting.get(timeout=_GLANCE_SECONDS)
            except queue.Empty:
                continue

    def _check(self) -> None:
        if self._stop.is_set():
            raise StoppedError


def _key(index: tuple[slice, ...]) -> tuple[int, ...]:
    return tuple(part.start for part in index)
