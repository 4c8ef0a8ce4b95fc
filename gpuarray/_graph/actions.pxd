cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from gpuarray._runtime.context cimport Context, Queue
from gpuarray._runtime.prepared cimport Kernel


@cython.final
cdef class Copies:
    cdef Kernel kernel
    cdef int count, most, threads
    cdef vector[int64_t] words

    cdef void aim(self, int piece, size_t source, size_t target) noexcept
    cdef int start(self, Queue queue) except -1
