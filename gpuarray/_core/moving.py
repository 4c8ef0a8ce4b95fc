"""Moving an array to another device: its values by the shortest way, or its managed pages."""

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.launch import address_to_read, address_to_write, is_managed, span_to_read
from gpuarray._runtime.backend import Backend
from gpuarray._runtime.context import Context, Queue, current_recorder
from gpuarray._runtime.fallback import report_fallback

_MOST_ON_HOST = 64 << 20  # bytes at a time, between devices that meet only there


def moved(a: ndarray, context: Context) -> ndarray:
    """It lies by columns if `a` does, and otherwise by rows."""
    if (recorder := current_recorder()) is not None:
        recorder.refuse("move an array to another device")
    if not (a.flags.c_contiguous or a.flags.f_contiguous):
        a = a.copy()
    order = range(a.ndim) if a.flags.c_contiguous else range(a.ndim)[::-1]
    result = new_array(context, a.shape, a.dtype, order)
    if a.size:
        source, target = address_to_read(a), address_to_write(result)
        _copy(a._context.queue(), source, context.queue(), target, a.nbytes)
    return result


def prefetch(a: ndarray, target: Context) -> None:
    own, queue = a._context.backend, a._context.queue()
    if not target.backend.is_host and type(target.backend) is not type(own):
        raise ValueError(f"the pages of an array on {a.device} cannot move to {target.device}")
    has_managed_memory, obstacle = own.paging()
    if has_managed_memory and not is_managed(a):
        raise ValueError("prefetch takes an array that was made under memory.managed()")
    if obstacle:
        report_fallback(obstacle, "Nothing is prefetched.")
    elif has_managed_memory and a.size and queue.recorder is None:  # a graph needs no hint
        address, nbytes = span_to_read(a)
        own.prefetch(
            address, nbytes, None if target.backend.is_host else target.backend, queue.stream
        )


def _copy(sender: Queue, source: int, receiver: Queue, target: int, nbytes: int) -> None:
    theirs, ours = sender.context.backend, receiver.context.backend
    if theirs.is_host:
        ours.upload(target, source, nbytes, receiver.stream)
    elif ours.is_host:
        theirs.download(target, source, nbytes, sender.stream)
    elif ours.reaches(theirs):
        follow(receiver, theirs, sender.stream)
        ours.copy_from_peer(target, theirs, source, nbytes, receiver.stream)
        # Whoever next writes or reuses the source follows `sender`.
        follow(sender, ours, receiver.stream)
    else:
        buffer = np.empty(min(nbytes, _MOST_ON_HOST), np.uint8)
        for start in range(0, nbytes, _MOST_ON_HOST):
            size = min(nbytes - start, _MOST_ON_HOST)
            theirs.download(buffer.ctypes.data, source + start, size, sender.stream)
            ours.upload(target + start, buffer.ctypes.data, size, receiver.stream)


def follow(queue: Queue, backend: Backend, stream: int) -> None:
    """Make the queue wait for the work so far on a stream, which may be another device's."""
    event = backend.create_event(timed=False)
    try:
        backend.record_event(event, stream)
        queue.context.backend.wait_event(queue.stream, event)
    finally:
        backend.destroy_event(event)  # a wait that has been queued outlives it
