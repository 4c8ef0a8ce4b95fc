"""A GPU's memory, streams, events and launches."""

import os
import threading

cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from gpuarray._runtime.library cimport bound_to
from gpuarray._runtime.prepared cimport Kernel

from gpuarray._runtime.errors import DeviceError, OutOfMemoryError

cdef Py_ssize_t UNLOADED_TOGETHER = 64  # modules, which share one wait for the device

cdef bint opened = False
cdef bint forked = False

# Drivers forbid waiting for a whole device while any thread captures a stream of it.
capture_locks = {}


def note_fork():
    global forked
    forked = opened


os.register_at_fork(after_in_child=note_fork)


cdef int refuse_if_forked() except -1:
    if forked:
        raise DeviceError(
            "a GPU cannot be used in a process forked after its first use; "
            "start workers with multiprocessing's 'spawn' method"
        )
    return 0


cdef class GpuDevice:
    """Every call is made between `enter` and `leave`, and 0 is success for every vendor."""

    def __init__(self, int ordinal):
        global opened
        self.ordinal, self.peers, self.unused_modules = ordinal, {}, []
        opened = True
        capture_locks[self] = threading.RLock()

    cdef size_t make_current(self) except? 0:
        """Make this the thread's device. Returns what `restore` needs, or 0 if it is not needed.

        It must ask every time, since another library may have switched the thread's device.
        """
        raise NotImplementedError

    cdef int restore(self, size_t previous) except -1:
        """A failure is not raised: the caller would take its own call for undone, and go on to
        use memory that it has freed.
        """
        raise NotImplementedError

    cdef str take_error(self, int status):
        """Describe a status, and clear any trace of it that the runtime keeps."""
        raise NotImplementedError

    cdef int enable_peer(self, GpuDevice peer) noexcept:
        """Returns the status, or 0 if another library has already done it."""
        return -1

    cdef int start_peer_copy(
        self, Address address, GpuDevice peer, Address source, size_t nbytes, void* stream
    ) except -1:
        raise NotImplementedError

    cdef size_t enter(self) except? 0:
        refuse_if_forked()
        self.used = True
        return self.make_current()

    cdef int leave(self, size_t previous) except -1:
        return self.restore(previous) if previous else 0

    cdef int finish(self, size_t previous, int status, const void* function) except -1:
        self.leave(previous)
        return self.check(status, function) if status else 0

    cdef bint finish_query(self, size_t previous, int status, const void* function) except -1:
        if status != self.api.not_ready:
            self.finish(previous, status, function)
            return True
        self.take_error(status)
        self.leave(previous)
        return False

    cdef int check(self, int status, const void* function) except -1:
        if status == 0:
            return 0
        error = OutOfMemoryError if status == self.api.out_of_memory else DeviceError
        raise error(f"{bound_to(function)} failed with {self.take_error(status)}")

    def allocate(self, size_t nbytes):
        cdef Address address
        previous = self.enter()
        with nogil:
            status = self.api.allocate(&address, nbytes)
        self.finish(previous, status, &self.api.allocate)
        return address

    def free(self, Address address):
        previous = self.enter()
        with nogil:
            status = self.api.free(address)
        self.finish(previous, status, &self.api.free)

    def free_bytes(self):
        cdef size_t free, total
        previous = self.enter()
        self.finish(previous, self.api.memory_info(&free, &total), &self.api.memory_info)
        return free

    def allocate_managed(self, size_t nbytes):
        cdef Address address
        previous = self.enter()
        with nogil:
            status = self.api.allocate_managed(&address, nbytes, self.api.attach_globally)
        self.finish(previous, status, &self.api.allocate_managed)
        return address

    def prefetch(self, Address address, size_t nbytes, GpuDevice target, size_t stream):
        cdef int ordinal = self.api.host_ordinal
        if target is not None:
            target.leave(target.enter())  # which starts it
            ordinal = target.ordinal
        previous = self.enter()
        with nogil:
            status = self.api.prefetch(address, nbytes, ordinal, <void*>stream)
        self.finish(previous, status, &self.api.prefetch)

    def reaches(self, peer):
        if type(peer) is not type(self):
            return False
        cdef GpuDevice other = <GpuDevice>peer
        cdef int possible = 0
        if peer not in self.peers:
            other.leave(other.enter())
            previous = self.enter()
            status = self.api.can_access_peer(&possible, self.ordinal, other.ordinal)
            if status == 0 and possible and (refusal := self.enable_peer(other)):
                self.take_error(refusal)  # a device can have only so many peers
                possible = 0
            self.finish(previous, status, &self.api.can_access_peer)
            self.peers[peer] = possible != 0
        return self.peers[peer]

    def copy_from_peer(
        self, Address address, GpuDevice peer not None, Address source, size_t nbytes, size_t stream
    ):
        previous = self.enter()
        try:
            self.start_peer_copy(address, peer, source, nbytes, <void*>stream)
        finally:
            self.leave(previous)

    def owns(self, Address address):
        cdef int ordinal = -1
        previous = self.enter()
        status = self.api.pointer_attribute(&ordinal, self.api.device_ordinal, address)
        if status:
            self.take_error(status)  # it is another vendor's, or the host's
        self.leave(previous)
        return status == 0 and ordinal == self.ordinal

    def upload(self, Address address, size_t host, size_t nbytes, size_t stream):
        previous = self.enter()
        with nogil:
            status = self.api.upload(address, <void*>host, nbytes, <void*>stream)
        self.finish(previous, status, &self.api.upload)
        # Pinned memory, and on some systems any memory, is read after the call returns.
        self.synchronize_stream(stream)

    def download(self, size_t host, Address address, size_t nbytes, size_t stream):
        previous = self.enter()
        with nogil:
            status = self.api.download(<void*>host, address, nbytes, <void*>stream)
        self.finish(previous, status, &self.api.download)
        self.synchronize_stream(stream)

    def fill(self, Address address, unsigned char byte, size_t nbytes, size_t stream):
        previous = self.enter()
        with nogil:
            status = self.api.fill(address, byte, nbytes, <void*>stream)
        self.finish(previous, status, &self.api.fill)

    def clear(self, address, nbytes, stream):
        self.fill(address, 0, nbytes, stream)

    def synchronize(self):
        if not self.used:
            return  # nothing to wait for, and not worth starting the device for
        refuse_if_forked()
        with capture_locks[self]:
            previous = self.enter()
            with nogil:
                status = self.api.synchronize()
            self.finish(previous, status, &self.api.synchronize)

    def create_stream(self):
        cdef void* stream
        previous = self.enter()
        status = self.api.create_stream(&stream, self.api.non_blocking_stream)
        self.finish(previous, status, &self.api.create_stream)
        return <size_t>stream

    def synchronize_stream(self, size_t stream):
        previous = self.enter()
        with nogil:
            status = self.api.synchronize_stream(<void*>stream)
        self.finish(previous, status, &self.api.synchronize_stream)

    def stream_done(self, size_t stream):
        previous = self.enter()
        status = self.api.query_stream(<void*>stream)
        return self.finish_query(previous, status, &self.api.query_stream)

    def wait_event(self, size_t stream, size_t event):
        previous = self.enter()
        with nogil:
            status = self.api.wait_event(<void*>stream, <void*>event, 0)
        self.finish(previous, status, &self.api.wait_event)

    def create_event(self, bint timed):
        cdef void* event
        previous = self.enter()
        status = self.api.create_event(&event, 0 if timed else self.api.untimed_event)
        self.finish(previous, status, &self.api.create_event)
        return <size_t>event

    def destroy_event(self, size_t event):
        previous = self.enter()
        self.finish(previous, self.api.destroy_event(<void*>event), &self.api.destroy_event)

    def record_event(self, size_t event, size_t stream):
        previous = self.enter()
        with nogil:
            status = self.api.record_event(<void*>event, <void*>stream)
        self.finish(previous, status, &self.api.record_event)

    def synchronize_event(self, size_t event):
        previous = self.enter()
        with nogil:
            status = self.api.synchronize_event(<void*>event)
        self.finish(previous, status, &self.api.synchronize_event)

    def event_done(self, size_t event):
        previous = self.enter()
        status = self.api.query_event(<void*>event)
        return self.finish_query(previous, status, &self.api.query_event)

    def elapsed_milliseconds(self, size_t start, size_t end):
        cdef float milliseconds
        previous = self.enter()
        status = self.api.elapsed_time(&milliseconds, <void*>start, <void*>end)
        self.finish(previous, status, &self.api.elapsed_time)
        return milliseconds

    def load_kernel(self, bytes image, str name, bint starts_early=False, int shared_bytes=0):
        """The module stays loaded until the kernel is gone, and a later call finds it so.

        A kernel that `starts_early` must itself wait for the one before it. Each launch gets
        `shared_bytes` of dynamic shared memory.
        """
        cdef const char* data = image
        cdef void* module
        cdef GpuKernel kernel = GpuKernel()
        kernel.device, kernel.image = self, image
        kernel.start = self.api.launch_early if starts_early else self.api.launch
        entry = name.encode()
        if len(self.unused_modules) >= UNLOADED_TOGETHER:
            unload_unused(self)
        previous = self.enter()
        with nogil:
            status = self.api.load_module(&module, data)
        self.finish(previous, status, &self.api.load_module)
        kernel.module = module
        previous = self.enter()
        status = self.api.get_function(&kernel.function, module, entry)
        self.finish(previous, status, &self.api.get_function)
        kernel.allow_shared(shared_bytes)
        kernel.shared_bytes = shared_bytes
        return kernel


cdef int unload_unused(GpuDevice device) except -1:
    cdef void* module
    with capture_locks[device]:
        count = len(device.unused_modules)  # one that comes during the wait may outlast it
        device.synchronize()
        for _ in range(count):
            address, _image = device.unused_modules.pop(0)
            module = <void*><size_t>address
            previous = device.enter()
            with nogil:
                status = device.api.unload_module(module)
            device.finish(previous, status, &device.api.unload_module)
    return 0


@cython.final
@cython.no_gc_clear
cdef class GpuKernel(Kernel):
    cdef GpuDevice device
    cdef void* module
    cdef void* function
    cdef Launch start
    cdef int shared_bytes
    cdef int shared_limit  # of dynamic shared memory, if it has been raised
    cdef bytes image  # a runtime may go on reading it after loading

    def __dealloc__(self):
        # Unloading needs a wait, and any code may drop a kernel, even during a capture.
        if self.module != NULL and self.device.unused_modules is not None:
            self.device.unused_modules.append((<size_t>self.module, self.image))

    cdef int launch(
        self, size_t stream, size_t blocks, int threads, const int64_t* words, int count
    ) except -1:
        cdef RuntimeApi* api = self.device.api
        cdef void* parameter = <void*>words
        previous = self.device.enter()
        # A launch blocks when the device's queue is full.
        with nogil:
            status = self.start(
                self.function, blocks, 1, 1, threads, 1, 1, self.shared_bytes, <void*>stream,
                &parameter, NULL,
            )
        return self.device.finish(previous, status, &api.launch)

    cdef int allow_shared(self, int shared_bytes) except -1:
        cdef RuntimeApi* api = self.device.api
        if shared_bytes > self.shared_limit and api.set_function_attribute != NULL:
            previous = self.device.enter()
            status = api.set_function_attribute(
                self.function, api.dynamic_shared_limit, shared_bytes
            )
            self.device.finish(previous, status, &api.set_function_attribute)
            self.shared_limit = shared_bytes
        return 0

    def launch_grid(self, size_t stream, grid, block, int shared_bytes, list parameters):
        """For a kernel of any signature: `parameters` holds the bytes of each."""
        cdef RuntimeApi* api = self.device.api
        cdef vector[void*] pointers
        cdef unsigned x, y, z, width, height, depth
        cdef bytes parameter
        x, y, z = grid
        width, height, depth = block
        for parameter in parameters:
            pointers.push_back(<char*>parameter)
        self.allow_shared(shared_bytes)
        previous = self.device.enter()
        with nogil:
            status = api.launch(
                self.function, x, y, z, width, height, depth, shared_bytes, <void*>stream,
                pointers.data(), NULL,
            )
        self.device.finish(previous, status, &api.launch)
