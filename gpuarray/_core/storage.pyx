"""The memory behind arrays, and the order of the streams that use it.

Work gets its address from `read` or `write`, which launch any conflicting work that was deferred,
and make its stream wait for any on another. `address` itself is for judging alignment and overlap
only, and is 0 while a deferred result has no memory.
"""

cimport cython

from gpuarray._runtime.pool cimport Pool

from gpuarray._runtime.context import current_recorder
from gpuarray._runtime.errors import OutOfMemoryError


@cython.final
@cython.no_gc
@cython.freelist(32)
cdef class Storage:
    """`writer` is the queue of the last write, and `readers` the others that have read since."""

    cdef size_t read(self, Queue queue) except? 0:
        if self.pending is not None:
            deferral.settle(self, False)
        return self.order_read(queue)

    cdef size_t write(self, Queue queue) except? 0:
        if self.pending is not None or self.holders:
            deferral.settle(self, True)
        self.stamp, self.origin = 0, None
        return self.order_write(queue)

    # The halves of those that concern streams, which deferred work calls when its turn comes.

    cdef size_t order_read(self, Queue queue) except? 0:
        if queue.recorder is not None:
            queue = queue.recorder.touch(self, False)
        if queue is not self.writer and queue not in self.readers:
            self.writer.hold(queue.stream)
            self.readers += (queue,)
        return self.address

    cdef size_t order_write(self, Queue queue) except? 0:
        cdef Queue user
        if queue.recorder is not None:
            queue = queue.recorder.touch(self, True)
        if queue is not self.writer or self.readers:
            for user in (self.writer, *self.readers):
                if user is not queue:
                    user.hold(queue.stream)
            self.writer, self.readers = queue, ()
        return self.address

    cdef int take_memory(self, Storage donor) except -1:
        """`donor` has the same size and home, was last written there, and is of no further use."""
        self.block, self.address = donor.block, donor.address
        donor.block = NULL
        donor.address = 0
        return 0

    cdef size_t share(self) except? 0:
        """Hand the memory to another library that works on the default stream."""
        refuse_if_recording()
        self.write(self.context.default_queue)
        self.shared = True
        return self.address

    cdef size_t export(self, stream) except? 0:
        """Hand it to a stream that is not ours, or with None, to work that we cannot order."""
        cdef Queue user
        refuse_if_recording()
        if self.pending is not None or self.holders:
            deferral.settle(self, True)
        self.shared = self.exported = True
        if stream is not None:
            for user in (self.writer, *self.readers):
                user.hold(stream)
        return self.address

    cdef list busy_streams(self):
        """The streams that may still be using the memory, or None if any may be."""
        cdef Queue user
        if self.exported:
            return None
        streams = {self.context.default_queue.stream} if self.shared else set()
        for user in (self.writer, *self.readers):
            streams.add(user.stream)
        return list(streams)

    def __dealloc__(self):
        if self.lender is not None:
            wait_for(self.context.backend, self.busy_streams())
        elif self.block == NULL:
            pass
        elif self.writer is self.home and not self.readers and not self.shared:
            pool_of(self).free(self.block)
        else:
            streams = self.busy_streams()
            if streams is not None and self.home.stream in streams:
                streams.remove(self.home.stream)  # its next user comes after, on that stream
            pool_of(self).free_after(self.block, streams)


cdef inline Pool pool_of(Storage storage):
    return storage.context.managed_pool if storage.managed else storage.context.pool


cdef refuse_if_recording():
    if (recorder := current_recorder()) is not None:
        recorder.refuse("hand an array to another library")


cdef wait_for(backend, list streams):
    """A lender reuses its memory as soon as it has it back, knowing nothing of our work."""
    try:
        if streams is None:
            backend.synchronize()
        for stream in streams or ():
            backend.synchronize_stream(stream)
    except Exception:
        pass  # a device that cannot be waited for is running nothing


cdef Storage borrow_storage(Queue queue, size_t address, lender):
    """Memory that `lender` owns and that is ready for work on `queue`."""
    cdef Storage storage = Storage.__new__(Storage)
    storage.context = queue.context
    storage.home = storage.writer = queue
    storage.readers = ()
    storage.address = address
    storage.lender = lender
    return storage


cdef int give_memory(Storage storage) except -1:
    if storage.home.recorder is not None:
        storage.home.recorder.make_room(storage.end)
    arena = storage.home.managed_arena if storage.managed else storage.home.arena
    storage.block = pool_of(storage).allocate(arena, storage.end)
    storage.address = storage.block.address
    return 0


cdef Storage allocate_storage(Queue queue, size_t nbytes):
    cdef Storage storage = borrow_storage(queue, 0, None)
    storage.end, storage.managed = nbytes, queue.context.wants_managed()
    if nbytes == 0:
        return storage
    if deferral.make_room:
        deferral.make_room(queue, nbytes, False)
    try:
        give_memory(storage)
    except OutOfMemoryError:
        if not (deferral.make_room and deferral.make_room(queue, nbytes, True)):
            raise
    if storage.block == NULL:
        give_memory(storage)
    return storage
