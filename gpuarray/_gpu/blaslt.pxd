cimport cython
from libc.stdint cimport int64_t, uint64_t

from gpuarray._gpu.blas cimport BlasLibrary

ctypedef int (*Create)(void**) noexcept nogil
ctypedef int (*Destroy)(void*) noexcept nogil
ctypedef int (*SetAttribute)(void*, int, const void*, size_t) noexcept nogil

# Room for either vendor's heuristic result, which begins with the algorithm.
cdef struct Heuristic:
    uint64_t opaque[12]

cdef struct LtApi:
    Create create
    int (*create_operation)(void**, int, int) noexcept nogil
    Destroy destroy_operation
    SetAttribute set_operation
    int (*create_layout)(void**, int, uint64_t, uint64_t, int64_t) noexcept nogil
    Destroy destroy_layout
    SetAttribute set_layout
    Create create_preference
    Destroy destroy_preference
    SetAttribute set_preference
    int (*heuristic)(
        void*, void*, void*, void*, void*, void*, void*, int, Heuristic*, int*
    ) noexcept nogil
    int (*matmul)(
        void*, void*, const void*,
        const void*, void*,
        const void*, void*,
        const void*, const void*, void*,
        void*, void*,
        const void*, void*, size_t, void*
    ) noexcept nogil
    int compute_float32
    int compute_tf32
    size_t heuristic_bytes  # the distance between two results
    int no_kernels  # a status, if any, by which the heuristic says that it has none for the device
    # Attributes
    int transpose_a
    int transpose_b
    int scale_a
    int scale_b
    int batch_count
    int batch_stride
    int workspace_bytes
    int epilogue
    int bias
    int fast_accum  # 0 where the library has no such choice
    int scaling_a
    int scaling_b


@cython.final
cdef class LtLibrary:
    cdef LtApi api
    cdef BlasLibrary blas
    cdef dict preferences
    cdef dict epilogues
    cdef dict scalings
    cdef dict planning_handles

    cdef void* new_handle(self) except NULL
    cdef int set(
        self, SetAttribute* function, void* target, int attribute, const void* value, size_t size
    ) except -1
