"""Stubs over hipSOLVER's compatibility interface, which manages some workspaces itself."""

from contextlib import suppress
from functools import partial

from gpuarray._gpu.solver cimport Handle, SolverApi, SolverLibrary
from gpuarray._runtime.library cimport Library

from gpuarray._gpu.solver import GpuSolver
from gpuarray._runtime.errors import DeviceError

cdef enum:
    HIPSOLVER_STATUS_ALLOC_FAILED = 2
    HIPSOLVER_OP_N = 111
    HIPSOLVER_FILL_MODE_LOWER = 122
    HIPSOLVER_EIG_MODE_NOVECTOR = 201
    HIPSOLVER_EIG_MODE_VECTOR = 202


def open_solver(device, Library library):
    hipsolver = Hipsolver(library)
    return GpuSolver(partial(Handle, hipsolver, device), hipsolver.extras)


cdef class Hipsolver(SolverLibrary):
    def __init__(self, Library library):
        cdef SolverApi* api = &self.api
        api.as_stored, api.lower = HIPSOLVER_OP_N, HIPSOLVER_FILL_MODE_LOWER
        api.values_only, api.with_vectors = HIPSOLVER_EIG_MODE_NOVECTOR, HIPSOLVER_EIG_MODE_VECTOR
        api.out_of_memory = HIPSOLVER_STATUS_ALLOC_FAILED
        library.bind("hipsolverDnCreate", &api.create)
        library.bind("hipsolverDnDestroy", &api.destroy)
        library.bind("hipsolverDnSetStream", &api.set_stream)
        library.bind("hipsolverDnSgetrf", &api.getrf[0])
        library.bind("hipsolverDnDgetrf", &api.getrf[1])
        library.bind("hipsolverDnCgetrf", &api.getrf[2])
        library.bind("hipsolverDnZgetrf", &api.getrf[3])
        library.bind("hipsolverDnSgetrf_bufferSize", &api.getrf_size[0])
        library.bind("hipsolverDnDgetrf_bufferSize", &api.getrf_size[1])
        library.bind("hipsolverDnCgetrf_bufferSize", &api.getrf_size[2])
        library.bind("hipsolverDnZgetrf_bufferSize", &api.getrf_size[3])
        library.bind("hipsolverDnSgetrs", &api.getrs[0])
        library.bind("hipsolverDnDgetrs", &api.getrs[1])
        library.bind("hipsolverDnCgetrs", &api.getrs[2])
        library.bind("hipsolverDnZgetrs", &api.getrs[3])
        library.bind("hipsolverDnSpotrf", &api.potrf[0])
        library.bind("hipsolverDnDpotrf", &api.potrf[1])
        library.bind("hipsolverDnCpotrf", &api.potrf[2])
        library.bind("hipsolverDnZpotrf", &api.potrf[3])
        library.bind("hipsolverDnSpotrf_bufferSize", &api.potrf_size[0])
        library.bind("hipsolverDnDpotrf_bufferSize", &api.potrf_size[1])
        library.bind("hipsolverDnCpotrf_bufferSize", &api.potrf_size[2])
        library.bind("hipsolverDnZpotrf_bufferSize", &api.potrf_size[3])
        library.bind("hipsolverDnSpotrs", &api.potrs[0])
        library.bind("hipsolverDnDpotrs", &api.potrs[1])
        library.bind("hipsolverDnCpotrs", &api.potrs[2])
        library.bind("hipsolverDnZpotrs", &api.potrs[3])
        library.bind("hipsolverDnSgeqrf", &api.geqrf[0])
        library.bind("hipsolverDnDgeqrf", &api.geqrf[1])
        library.bind("hipsolverDnCgeqrf", &api.geqrf[2])
        library.bind("hipsolverDnZgeqrf", &api.geqrf[3])
        library.bind("hipsolverDnSgeqrf_bufferSize", &api.geqrf_size[0])
        library.bind("hipsolverDnDgeqrf_bufferSize", &api.geqrf_size[1])
        library.bind("hipsolverDnCgeqrf_bufferSize", &api.geqrf_size[2])
        library.bind("hipsolverDnZgeqrf_bufferSize", &api.geqrf_size[3])
        library.bind("hipsolverDnSorgqr", &api.orgqr[0])
        library.bind("hipsolverDnDorgqr", &api.orgqr[1])
        library.bind("hipsolverDnCungqr", &api.orgqr[2])
        library.bind("hipsolverDnZungqr", &api.orgqr[3])
        library.bind("hipsolverDnSorgqr_bufferSize", &api.orgqr_size[0])
        library.bind("hipsolverDnDorgqr_bufferSize", &api.orgqr_size[1])
        library.bind("hipsolverDnCungqr_bufferSize", &api.orgqr_size[2])
        library.bind("hipsolverDnZungqr_bufferSize", &api.orgqr_size[3])
        library.bind("hipsolverDnSsyevd", &api.syevd[0])
        library.bind("hipsolverDnDsyevd", &api.syevd[1])
        library.bind("hipsolverDnCheevd", &api.syevd[2])
        library.bind("hipsolverDnZheevd", &api.syevd[3])
        library.bind("hipsolverDnSsyevd_bufferSize", &api.syevd_size[0])
        library.bind("hipsolverDnDsyevd_bufferSize", &api.syevd_size[1])
        library.bind("hipsolverDnCheevd_bufferSize", &api.syevd_size[2])
        library.bind("hipsolverDnZheevd_bufferSize", &api.syevd_size[3])
        library.bind("hipsolverDnSgesvd", &api.gesvd[0])
        library.bind("hipsolverDnDgesvd", &api.gesvd[1])
        library.bind("hipsolverDnCgesvd", &api.gesvd[2])
        library.bind("hipsolverDnZgesvd", &api.gesvd[3])
        library.bind("hipsolverDnSgesvd_bufferSize", &api.gesvd_size[0])
        library.bind("hipsolverDnDgesvd_bufferSize", &api.gesvd_size[1])
        library.bind("hipsolverDnCgesvd_bufferSize", &api.gesvd_size[2])
        library.bind("hipsolverDnZgesvd_bufferSize", &api.gesvd_size[3])
        self.extras = []
        with suppress(DeviceError):
            library.bind("hipsolverDnSpotrfBatched", &api.potrf_batched[0])
            library.bind("hipsolverDnDpotrfBatched", &api.potrf_batched[1])
            library.bind("hipsolverDnCpotrfBatched", &api.potrf_batched[2])
            library.bind("hipsolverDnZpotrfBatched", &api.potrf_batched[3])
            self.extras.append("potrf_batched")
