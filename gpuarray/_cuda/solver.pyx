"""Stubs over cuSOLVER, with the routines that only it has."""

from contextlib import suppress
from functools import partial

from libc.stdint cimport int64_t

from gpuarray._gpu.device cimport GpuDevice
from gpuarray._gpu.solver cimport Handle, SolverApi, SolverLibrary, kind_of
from gpuarray._runtime.library cimport Library

from gpuarray._gpu.solver import GpuSolver
from gpuarray._runtime.errors import DeviceError

cdef enum:
    CUSOLVER_STATUS_ALLOC_FAILED = 2
    CUSOLVER_EIG_MODE_NOVECTOR = 0
    CUSOLVER_EIG_MODE_VECTOR = 1
    CUBLAS_OP_N = 0
    CUBLAS_FILL_MODE_LOWER = 0
    CUDA_R_32F = 0
    CUDA_R_64F = 1
    CUDA_C_32F = 4
    CUDA_C_64F = 5

cdef:
    int (*cusolverDnCreateParams)(void**) noexcept nogil
    int (*syev_batched_size)(
        void*, void*, int, int, int64_t, int, void*, int64_t, int, void*, int,
        size_t*, size_t*, int64_t
    ) noexcept nogil
    int (*syev_batched)(
        void*, void*, int, int, int64_t, int, void*, int64_t, int, void*, int,
        void*, size_t, void*, size_t, int*, int64_t
    ) noexcept nogil
    int (*geev_size)(
        void*, void*, int, int, int64_t, int, void*, int64_t, int, void*,
        int, void*, int64_t, int, void*, int64_t, int, size_t*, size_t*
    ) noexcept nogil
    int (*geev)(
        void*, void*, int, int, int64_t, int, void*, int64_t, int, void*,
        int, void*, int64_t, int, void*, int64_t, int, void*, size_t, void*, size_t, int*
    ) noexcept nogil

# For each kind of matrix: its own type, and the real and complex ones of its precision.
cdef tuple TYPES = (
    (CUDA_R_32F, CUDA_R_32F, CUDA_C_32F),
    (CUDA_R_64F, CUDA_R_64F, CUDA_C_64F),
    (CUDA_C_32F, CUDA_R_32F, CUDA_C_32F),
    (CUDA_C_64F, CUDA_R_64F, CUDA_C_64F),
)


def open_solver(device, Library library):
    cusolver = Cusolver(library)
    return GpuSolver(partial(CusolverHandle, cusolver, device), cusolver.extras)


cdef class CusolverHandle(Handle):
    cdef void* params

    def __init__(self, SolverLibrary library, GpuDevice device, size_t stream):
        previous = device.enter()
        try:
            Handle.__init__(self, library, device, stream)
        except BaseException:
            device.leave(previous)
            raise
        status = cusolverDnCreateParams(&self.params)
        if status:
            self.api.destroy(self.handle)
        self.finish(previous, status, &cusolverDnCreateParams)

    cdef int finish_on_host(self, size_t previous, int status, const void* function) except -1:
        """For a call whose workspace on the host is about to be freed."""
        try:
            return self.finish(previous, status, function)
        finally:
            self.device.synchronize_stream(self.stream)

    def syev_batched(
        self, dtype, bint vectors, int n, int64_t count, size_t a, size_t values, size_t info, room
    ):
        cdef int own, real, status
        cdef int job = self.api.with_vectors if vectors else self.api.values_only
        cdef size_t on_device = 0, on_host = 0
        own, real, _ = TYPES[kind_of(dtype)]
        previous = self.device.enter()
        status = syev_batched_size(
            self.handle, self.params, job, CUBLAS_FILL_MODE_LOWER, n, own, <void*>a, n,
            real, <void*>values, own, &on_device, &on_host, count,
        )
        self.finish(previous, status, &syev_batched_size)
        cdef size_t work = room(on_device)
        cdef bytearray kept = bytearray(on_host)
        cdef char* host_work = kept
        previous = self.device.enter()
        with nogil:
            status = syev_batched(
                self.handle, self.params, job, CUBLAS_FILL_MODE_LOWER, n, own, <void*>a, n,
                real, <void*>values, own, <void*>work, on_device, host_work, on_host,
                <int*>info, count,
            )
        self.finish_on_host(previous, status, &syev_batched)

    def geev(self, dtype, int n, size_t a, size_t values, size_t vectors, size_t info, room):
        cdef int own, of_values, status, left = CUSOLVER_EIG_MODE_NOVECTOR
        cdef int right = self.api.with_vectors if vectors else self.api.values_only
        cdef size_t on_device = 0, on_host = 0
        own, _, of_values = TYPES[kind_of(dtype)]
        previous = self.device.enter()
        status = geev_size(
            self.handle, self.params, left, right, n, own, <void*>a, n, of_values, <void*>values,
            own, NULL, n, own, <void*>vectors, n, own, &on_device, &on_host,
        )
        self.finish(previous, status, &geev_size)
        cdef size_t work = room(on_device)
        cdef bytearray kept = bytearray(on_host)
        cdef char* host_work = kept
        previous = self.device.enter()
        with nogil:
            status = geev(
                self.handle, self.params, left, right, n, own, <void*>a, n,
                of_values, <void*>values, own, NULL, n, own, <void*>vectors, n, own,
                <void*>work, on_device, host_work, on_host, <int*>info,
            )
        self.finish_on_host(previous, status, &geev)


cdef class Cusolver(SolverLibrary):
    def __init__(self, Library library):
        cdef SolverApi* api = &self.api
        api.as_stored, api.lower = CUBLAS_OP_N, CUBLAS_FILL_MODE_LOWER
        api.values_only, api.with_vectors = CUSOLVER_EIG_MODE_NOVECTOR, CUSOLVER_EIG_MODE_VECTOR
        api.out_of_memory = CUSOLVER_STATUS_ALLOC_FAILED
        library.bind("cusolverDnCreate", &api.create)
        library.bind("cusolverDnDestroy", &api.destroy)
        library.bind("cusolverDnSetStream", &api.set_stream)
        library.bind("cusolverDnSgetrf", &api.getrf[0])
        library.bind("cusolverDnDgetrf", &api.getrf[1])
        library.bind("cusolverDnCgetrf", &api.getrf[2])
        library.bind("cusolverDnZgetrf", &api.getrf[3])
        library.bind("cusolverDnSgetrf_bufferSize", &api.getrf_size[0])
        library.bind("cusolverDnDgetrf_bufferSize", &api.getrf_size[1])
        library.bind("cusolverDnCgetrf_bufferSize", &api.getrf_size[2])
        library.bind("cusolverDnZgetrf_bufferSize", &api.getrf_size[3])
        library.bind("cusolverDnSgetrs", &api.getrs[0])
        library.bind("cusolverDnDgetrs", &api.getrs[1])
        library.bind("cusolverDnCgetrs", &api.getrs[2])
        library.bind("cusolverDnZgetrs", &api.getrs[3])
        library.bind("cusolverDnSpotrf", &api.potrf[0])
        library.bind("cusolverDnDpotrf", &api.potrf[1])
        library.bind("cusolverDnCpotrf", &api.potrf[2])
        library.bind("cusolverDnZpotrf", &api.potrf[3])
        library.bind("cusolverDnSpotrf_bufferSize", &api.potrf_size[0])
        library.bind("cusolverDnDpotrf_bufferSize", &api.potrf_size[1])
        library.bind("cusolverDnCpotrf_bufferSize", &api.potrf_size[2])
        library.bind("cusolverDnZpotrf_bufferSize", &api.potrf_size[3])
        library.bind("cusolverDnSpotrs", &api.potrs[0])
        library.bind("cusolverDnDpotrs", &api.potrs[1])
        library.bind("cusolverDnCpotrs", &api.potrs[2])
        library.bind("cusolverDnZpotrs", &api.potrs[3])
        library.bind("cusolverDnSgeqrf", &api.geqrf[0])
        library.bind("cusolverDnDgeqrf", &api.geqrf[1])
        library.bind("cusolverDnCgeqrf", &api.geqrf[2])
        library.bind("cusolverDnZgeqrf", &api.geqrf[3])
        library.bind("cusolverDnSgeqrf_bufferSize", &api.geqrf_size[0])
        library.bind("cusolverDnDgeqrf_bufferSize", &api.geqrf_size[1])
        library.bind("cusolverDnCgeqrf_bufferSize", &api.geqrf_size[2])
        library.bind("cusolverDnZgeqrf_bufferSize", &api.geqrf_size[3])
        library.bind("cusolverDnSorgqr", &api.orgqr[0])
        library.bind("cusolverDnDorgqr", &api.orgqr[1])
        library.bind("cusolverDnCungqr", &api.orgqr[2])
        library.bind("cusolverDnZungqr", &api.orgqr[3])
        library.bind("cusolverDnSorgqr_bufferSize", &api.orgqr_size[0])
        library.bind("cusolverDnDorgqr_bufferSize", &api.orgqr_size[1])
        library.bind("cusolverDnCungqr_bufferSize", &api.orgqr_size[2])
        library.bind("cusolverDnZungqr_bufferSize", &api.orgqr_size[3])
        library.bind("cusolverDnSsyevd", &api.syevd[0])
        library.bind("cusolverDnDsyevd", &api.syevd[1])
        library.bind("cusolverDnCheevd", &api.syevd[2])
        library.bind("cusolverDnZheevd", &api.syevd[3])
        library.bind("cusolverDnSsyevd_bufferSize", &api.syevd_size[0])
        library.bind("cusolverDnDsyevd_bufferSize", &api.syevd_size[1])
        library.bind("cusolverDnCheevd_bufferSize", &api.syevd_size[2])
        library.bind("cusolverDnZheevd_bufferSize", &api.syevd_size[3])
        library.bind("cusolverDnSgesvd", &api.gesvd[0])
        library.bind("cusolverDnDgesvd", &api.gesvd[1])
        library.bind("cusolverDnCgesvd", &api.gesvd[2])
        library.bind("cusolverDnZgesvd", &api.gesvd[3])
        library.bind("cusolverDnSgesvd_bufferSize", &api.gesvd_size[0])
        library.bind("cusolverDnDgesvd_bufferSize", &api.gesvd_size[1])
        library.bind("cusolverDnCgesvd_bufferSize", &api.gesvd_size[2])
        library.bind("cusolverDnZgesvd_bufferSize", &api.gesvd_size[3])
        library.bind("cusolverDnCreateParams", &cusolverDnCreateParams)
        self.extras = []
        with suppress(DeviceError):
            library.bind("cusolverDnSpotrfBatched", &api.potrf_batched[0])
            library.bind("cusolverDnDpotrfBatched", &api.potrf_batched[1])
            library.bind("cusolverDnCpotrfBatched", &api.potrf_batched[2])
            library.bind("cusolverDnZpotrfBatched", &api.potrf_batched[3])
            self.extras.append("potrf_batched")
        with suppress(DeviceError):
            library.bind("cusolverDnXsyevBatched_bufferSize", &syev_batched_size)
            library.bind("cusolverDnXsyevBatched", &syev_batched)
            self.extras.append("syev_batched")
        with suppress(DeviceError):
            library.bind("cusolverDnXgeev_bufferSize", &geev_size)
            library.bind("cusolverDnXgeev", &geev)
            self.extras.append("geev")
