cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from gpuarray._core.array cimport ndarray
from gpuarray._runtime.context cimport Context, Queue
from gpuarray._runtime.prepared cimport Kernel


@cython.final
cdef class SingleLaunch:
    cdef Context context
    cdef object spec
    cdef Kernel kernel
    cdef size_t blocks
    cdef int threads
    cdef vector[int64_t] words

    cdef int start(self, Queue queue, ndarray a, ndarray b, ndarray result) except -1


cdef Context shared_context(operands)
cdef int enqueue(
    Queue queue, Kernel kernel, size_t blocks, int threads, const int64_t* words, int count
) except -1
