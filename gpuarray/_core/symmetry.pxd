from libc.stdint cimport uint64_t

from gpuarray._core.array cimport ndarray

cdef enum Symmetry:
    GENERAL
    SYMMETRIC
    HERMITIAN

cdef Symmetry symmetry_code(ndarray a, ndarray b) noexcept
cdef uint64_t stamp_of(ndarray array) noexcept
cdef int remember_conjugate(ndarray copy, ndarray source, uint64_t stamp) except -1
