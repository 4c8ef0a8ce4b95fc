from gpuarray._gpu.device cimport GpuDevice

ctypedef int (*Getrf)(void*, int, int, void*, int, void*, int*, int*) noexcept nogil
ctypedef int (*Getrs)(void*, int, int, int, void*, int, int*, void*, int, int*) noexcept nogil
ctypedef int (*Potrf)(void*, int, int, void*, int, void*, int, int*) noexcept nogil
ctypedef int (*Potrs)(void*, int, int, int, void*, int, void*, int, int*) noexcept nogil
ctypedef int (*PotrfBatched)(void*, int, int, void*, int, int*, int) noexcept nogil
ctypedef int (*Geqrf)(void*, int, int, void*, int, void*, void*, int, int*) noexcept nogil
ctypedef int (*Orgqr)(void*, int, int, int, void*, int, void*, void*, int, int*) noexcept nogil
ctypedef int (*Syevd)(void*, int, int, int, void*, int, void*, void*, int, int*) noexcept nogil
ctypedef int (*Gesvd)(
    void*, signed char, signed char, int, int, void*, int, void*, void*, int, void*, int,
    void*, int, void*, int*
) noexcept nogil
# The sizes of their workspaces.
ctypedef int (*FactorSize)(void*, int, int, void*, int, int*) noexcept nogil
ctypedef int (*OrgqrSize)(void*, int, int, int, void*, int, void*, int*) noexcept nogil
ctypedef int (*SyevdSize)(void*, int, int, int, void*, int, void*, int*) noexcept nogil
ctypedef int (*GesvdSize)(void*, int, int, int*) noexcept nogil

# Each array has the routine for float32, float64, complex64 and complex128.
cdef struct SolverApi:
    int (*create)(void**) noexcept nogil
    int (*destroy)(void*) noexcept nogil
    int (*set_stream)(void*, void*) noexcept nogil
    Getrf getrf[4]
    FactorSize getrf_size[4]
    Getrs getrs[4]
    Potrf potrf[4]
    FactorSize potrf_size[4]
    Potrs potrs[4]
    PotrfBatched potrf_batched[4]
    Geqrf geqrf[4]
    FactorSize geqrf_size[4]
    Orgqr orgqr[4]
    OrgqrSize orgqr_size[4]
    Syevd syevd[4]
    SyevdSize syevd_size[4]
    Gesvd gesvd[4]
    GesvdSize gesvd_size[4]
    int as_stored
    int lower
    int values_only
    int with_vectors
    int out_of_memory


cdef class SolverLibrary:
    cdef SolverApi api
    cdef readonly list extras

    cdef int check(self, int status, const void* function) except -1


cdef class Handle:
    cdef SolverLibrary library
    cdef SolverApi* api
    cdef GpuDevice device
    cdef size_t stream
    cdef void* handle

    cdef int finish(self, size_t previous, int status, const void* function) except -1


cdef int kind_of(dtype) except -1
