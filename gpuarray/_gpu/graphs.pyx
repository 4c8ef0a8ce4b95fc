"""Capturing a stream's work as a graph, and launching it."""

import gc

cimport cython

from gpuarray._gpu.device cimport GpuDevice

from gpuarray._gpu.device import capture_locks


cdef class GraphLibrary:
    """Each vendor fills `api`."""


@cython.final
cdef class GpuGraphs:
    cdef GraphLibrary library
    cdef GpuDevice device

    def __init__(self, GpuDevice device not None, GraphLibrary library not None):
        self.device, self.library = device, library

    def capture(self, size_t stream, enqueue, kept):
        cdef GraphApi* api = &self.library.api
        cdef GpuExecutable executable = GpuExecutable()
        cdef void* graph = NULL
        cdef int status
        executable.library, executable.device, executable.kept = self.library, self.device, kept
        lock = capture_locks[self.device]
        previous = self.device.enter()
        if not lock.acquire(False):
            self.device.leave(previous)
            return None
        collecting = gc.isenabled()
        gc.disable()  # a finalizer may wait for the device, which would break the capture
        try:
            self.device.check(api.begin_capture(<void*>stream, api.relaxed), &api.begin_capture)
            try:
                enqueue()
            finally:
                self.device.check(api.end_capture(<void*>stream, &graph), &api.end_capture)
            with nogil:
                status = api.instantiate(&executable.handle, graph, 0)
            self.device.check(status, &api.instantiate)
        finally:
            if graph != NULL and (status := api.destroy_graph(graph)):
                self.device.take_error(status)
            if collecting:
                gc.enable()
            lock.release()
            self.device.leave(previous)
        return executable


@cython.final
cdef class GpuExecutable:
    cdef GraphLibrary library
    cdef GpuDevice device
    cdef object kept
    cdef void* handle
    cdef size_t stream
    cdef bint has_run

    def launch(self, size_t stream):
        cdef GraphApi* api = &self.library.api
        cdef int status
        self.stream, self.has_run = stream, True
        previous = self.device.enter()
        with nogil:
            status = api.launch(self.handle, <void*>stream)
        self.device.finish(previous, status, &api.launch)

    def __del__(self):
        if self.handle == NULL:
            return
        try:
            if self.has_run:
                self.device.synchronize_stream(self.stream)  # it may be reading what it keeps
            previous = self.device.enter()
            if status := self.library.api.destroy_executable(self.handle):
                self.device.take_error(status)
            self.device.leave(previous)
        except Exception:
            pass  # the device is broken, or belongs to the process that this one was forked from
