"""Streams and events, for overlapping work and for timing it."""

import contextlib
import weakref
from types import TracebackType
from typing import Self

from gpuarray._core.fusion import flush
from gpuarray._devices import Device, context_of, opened_contexts
from gpuarray._runtime.backend import Backend
from gpuarray._runtime.context import Context, Queue, enter_scope, leave_scope
from gpuarray._runtime.errors import DeviceError


class Stream:
    """A queue of work on one device, which may overlap with other streams.

    Inside `with stream:`, the calling thread or task sends its work there, and its device is the
    default. Work on arrays that other streams use is put in order without being asked.
    """

    __module__ = "gpuarray"

    def __init__(self, device: Device | str | None = None) -> None:
        self._context = context_of(device)
        self._queue = self._context.take_queue()
        weakref.finalize(self, self._context.return_queue, self._queue).atexit = False

    @property
    def device(self) -> Device:
        return Device(self._context.device)

    @property
    def done(self) -> bool:
        """Whether all work given so far has finished."""
        flush(self._queue)
        return self._context.backend.stream_done(self._queue.stream)

    def synchronize(self) -> None:
        flush(self._queue)
        self._context.backend.synchronize_stream(self._queue.stream)

    def record(self) -> "Event":
        """A new event that is reached when the work given so far has finished."""
        return Event().record(self)

    def wait_event(self, event: "Event") -> None:
        """Hold later work on this stream until `event` is reached."""
        if event._context is self._context:
            self._context.backend.wait_event(self._queue.stream, event._handle)
        else:
            event.synchronize()  # devices of two vendors can meet only on the host

    def __enter__(self) -> Self:
        flush(self._context.queue())
        enter_scope(self._context, self._queue)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None
    ) -> None:
        leave_scope()
        flush(self._queue)

    def __repr__(self) -> str:
        return f"<Stream on {self.device}>"


class Event:
    """A point in a stream's work. It belongs to the device on which it is first recorded."""

    __module__ = "gpuarray"

    def __init__(self) -> None:
        self._context: Context | None = None
        self._handle = 0

    def record(self, stream: Stream | None = None) -> Self:
        """Move the event to the end of `stream`, by default the current one."""
        queue: Queue = context_of(None).queue() if stream is None else stream._queue
        backend = queue.context.backend
        if self._context is None:
            self._handle = backend.create_event(timed=True)
            weakref.finalize(self, _destroy_event, backend, self._handle).atexit = False
        elif self._context is not queue.context:
            raise ValueError(
                f"an event of {self._context.device} cannot be recorded on {queue.context.device}"
            )
        flush(queue)
        backend.record_event(self._handle, queue.stream)
        self._context = queue.context
        return self

    @property
    def done(self) -> bool:
        return self._context is None or self._context.backend.event_done(self._handle)

    def synchronize(self) -> None:
        if self._context is not None:
            self._context.backend.synchronize_event(self._handle)

    def elapsed_time(self, end: "Event") -> float:
        """Wait for both events, and return the milliseconds from this one to `end`."""
        if self._context is None or self._context is not end._context:
            raise ValueError("both events must have been recorded, and on the same device")
        self.synchronize()
        end.synchronize()
        return self._context.backend.elapsed_milliseconds(self._handle, end._handle)


def _destroy_event(backend: Backend, handle: int) -> None:
    # A finalizer has nobody to raise to, and a failing device will report at its next call.
    with contextlib.suppress(DeviceError):
        backend.destroy_event(handle)


def synchronize() -> None:
    """Wait for all work on every device in use."""
    flush()
    for context in opened_contexts():
        context.backend.synchronize()
