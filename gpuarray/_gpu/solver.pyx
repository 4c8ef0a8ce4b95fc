"""LAPACK's routines, in the form that every vendor's solver library has. See SolverSession."""

from gpuarray._runtime.library cimport bound_to

from gpuarray._runtime.context import current_recorder
from gpuarray._runtime.dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64
from gpuarray._runtime.errors import DeviceError, OutOfMemoryError
from gpuarray._runtime.solver import Solver

cdef dict KINDS = {FLOAT32: 0, FLOAT64: 1, COMPLEX64: 2, COMPLEX128: 3}


cdef int kind_of(dtype) except -1:
    return KINDS[dtype]


cdef void* workspace(room, int length, dtype) except NULL:
    if length < 0:
        raise DeviceError("the matrix is too large for the solver's 32-bit workspace sizes")
    return <void*><size_t>room(length * dtype.itemsize)


class GpuSolver(Solver):
    """Sessions are reused, never closed."""

    def __init__(self, open_session, extras=()):
        self.extras = frozenset(extras)
        self._open_session = open_session
        self._idle = {}

    def take_session(self, stream):
        if (recorder := current_recorder()) is not None:
            recorder.spoil("calls the solver library", True)
        try:
            return self._idle[stream].pop()
        except LookupError:
            pass
        return self._open_session(stream)

    def return_session(self, stream, session):
        self._idle.setdefault(stream, []).append(session)


cdef class SolverLibrary:
    cdef int check(self, int status, const void* function) except -1:
        if status == 0:
            return 0
        error = OutOfMemoryError if status == self.api.out_of_memory else DeviceError
        raise error(f"{bound_to(function)} failed with status {status}")


cdef class Handle:
    def __init__(self, SolverLibrary library, GpuDevice device, size_t stream):
        cdef SolverApi* api = &library.api
        cdef int status
        self.library, self.api, self.device, self.stream = library, api, device, stream
        previous = device.enter()
        with nogil:
            status = api.create(&self.handle)
        if status:
            self.finish(previous, status, &api.create)
        status = api.set_stream(self.handle, <void*>stream)
        if status:
            api.destroy(self.handle)
        self.finish(previous, status, &api.set_stream)

    cdef int finish(self, size_t previous, int status, const void* function) except -1:
        self.device.leave(previous)
        return self.library.check(status, function)

    def getrf(self, dtype, int n, size_t a, size_t pivots, size_t info, room):
        cdef int kind = kind_of(dtype), length = 0, status
        previous = self.device.enter()
        status = self.api.getrf_size[kind](self.handle, n, n, <void*>a, n, &length)
        self.finish(previous, status, &self.api.getrf_size[kind])
        work = workspace(room, length, dtype)
        previous = self.device.enter()
        with nogil:
            status = self.api.getrf[kind](
                self.handle, n, n, <void*>a, n, work, <int*>pivots, <int*>info
            )
        self.finish(previous, status, &self.api.getrf[kind])

    def getrs(self, dtype, int n, int columns, size_t a, size_t pivots, size_t b, size_t info):
        cdef int kind = kind_of(dtype), status
        previous = self.device.enter()
        with nogil:
            status = self.api.getrs[kind](
                self.handle, self.api.as_stored, n, columns, <void*>a, n, <int*>pivots,
                <void*>b, n, <int*>info,
            )
        self.finish(previous, status, &self.api.getrs[kind])

    def potrf(self, dtype, int n, size_t a, size_t info, room):
        cdef int kind = kind_of(dtype), lower = self.api.lower, length = 0, status
        previous = self.device.enter()
        status = self.api.potrf_size[kind](self.handle, lower, n, <void*>a, n, &length)
        self.finish(previous, status, &self.api.potrf_size[kind])
        work = workspace(room, length, dtype)
        previous = self.device.enter()
        with nogil:
            status = self.api.potrf[kind](
                self.handle, lower, n, <void*>a, n, work, length, <int*>info
            )
        self.finish(previous, status, &self.api.potrf[kind])

    def potrs(self, dtype, int n, int columns, size_t a, size_t b, size_t info):
        cdef int kind = kind_of(dtype), status
        previous = self.device.enter()
        with nogil:
            status = self.api.potrs[kind](
                self.handle, self.api.lower, n, columns, <void*>a, n, <void*>b, n, <int*>info
            )
        self.finish(previous, status, &self.api.potrs[kind])

    def potrf_batched(self, dtype, int n, int count, size_t addresses, size_t info):
        cdef int kind = kind_of(dtype), status
        previous = self.device.enter()
        with nogil:
            status = self.api.potrf_batched[kind](
                self.handle, self.api.lower, n, <void*>addresses, n, <int*>info, count
            )
        self.finish(previous, status, &self.api.potrf_batched[kind])

    def geqrf(self, dtype, int m, int n, size_t a, size_t tau, size_t info, room):
        cdef int kind = kind_of(dtype), length = 0, status
        previous = self.device.enter()
        status = self.api.geqrf_size[kind](self.handle, m, n, <void*>a, m, &length)
        self.finish(previous, status, &self.api.geqrf_size[kind])
        work = workspace(room, length, dtype)
        previous = self.device.enter()
        with nogil:
            status = self.api.geqrf[kind](
                self.handle, m, n, <void*>a, m, <void*>tau, work, length, <int*>info
            )
        self.finish(previous, status, &self.api.geqrf[kind])

    def orgqr(self, dtype, int m, int n, int k, size_t a, size_t tau, size_t info, room):
        cdef int kind = kind_of(dtype), length = 0, status
        previous = self.device.enter()
        status = self.api.orgqr_size[kind](self.handle, m, n, k, <void*>a, m, <void*>tau, &length)
        self.finish(previous, status, &self.api.orgqr_size[kind])
        work = workspace(room, length, dtype)
        previous = self.device.enter()
        with nogil:
            status = self.api.orgqr[kind](
                self.handle, m, n, k, <void*>a, m, <void*>tau, work, length, <int*>info
            )
        self.finish(previous, status, &self.api.orgqr[kind])

    def syevd(self, dtype, bint vectors, int n, size_t a, size_t values, size_t info, room):
        cdef int kind = kind_of(dtype), lower = self.api.lower, length = 0, status
        cdef int job = self.api.with_vectors if vectors else self.api.values_only
        previous = self.device.enter()
        status = self.api.syevd_size[kind](
            self.handle, job, lower, n, <void*>a, n, <void*>values, &length
        )
        self.finish(previous, status, &self.api.syevd_size[kind])
        work = workspace(room, length, dtype)
        previous = self.device.enter()
        with nogil:
            status = self.api.syevd[kind](
                self.handle, job, lower, n, <void*>a, n, <void*>values, work, length, <int*>info
            )
        self.finish(previous, status, &self.api.syevd[kind])

    def gesvd(self, dtype, int n, size_t a, size_t values, size_t u, size_t vh, size_t info, room):
        cdef int kind = kind_of(dtype), length = 0, status
        cdef signed char job = ord("S") if u else ord("N")
        previous = self.device.enter()
        status = self.api.gesvd_size[kind](self.handle, n, n, &length)
        self.finish(previous, status, &self.api.gesvd_size[kind])
        work, superdiagonal = workspace(room, length, dtype), workspace(room, 5 * n, dtype)
        previous = self.device.enter()
        with nogil:
            status = self.api.gesvd[kind](
                self.handle, job, job, n, n, <void*>a, n, <void*>values, <void*>u, n, <void*>vh, n,
                work, length, superdiagonal, <int*>info,
            )
        self.finish(previous, status, &self.api.gesvd[kind])
