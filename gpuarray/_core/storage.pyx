"""The memory behind arrays, and the order of the streams that use it.

Work gets its address from `read` or `write`, which make its stream wait for any conflicting work
on another. `address` itself is for judging alignment and overlap only.
"""

cimport cython


@cython.final
@cython.no_gc
@cython.freelist(32)
cdef class Storage:
    """`writer` is the queue of the last write, and `readers` the others that have read since."""

    cdef size_t read(self, Queue queue) except? 0:
        if queue is not self.writer and queue not in self.readers:
            self.writer.hold(queue.stream)
            self.readers += (queue,)
        return self.address

    cdef size_t write(self, Queue queue) except? 0:
        cdef Queue user
        self.stamp, self.origin = 0, None
        if queue is not self.writer or self.readers:
            for user in (self.writer, *self.readers):
                if user is not queue:
                    user.hold(queue.stream)
            self.writer, self.readers = queue, ()
        return self.address

    cdef size_t share(self) except? 0:
        """Hand the memory to another library that works on the default stream."""
        self.shared = True
        return self.write(self.context.default_queue)

    cdef size_t export(self, stream) except? 0:
        """Hand it to a stream that is not ours, or with None, to work that we cannot order."""
        cdef Queue user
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
            self.context.pool.free(self.block)
        else:
            streams = self.busy_streams()
            if streams is not None and self.home.stream in streams:
                streams.remove(self.home.stream)  # its next user comes after, on that stream
            self.context.pool.free_after(self.block, streams)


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


cdef Storage allocate_storage(Queue queue, size_t nbytes):
    cdef Storage storage = borrow_storage(queue, 0, None)
    storage.end = nbytes
    if nbytes:
        storage.block = queue.context.pool.allocate(queue.arena, nbytes)
        storage.address = storage.block.address
    return storage
