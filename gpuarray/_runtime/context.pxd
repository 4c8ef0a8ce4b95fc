cimport cython

from gpuarray._runtime.pool cimport Arena, Pool
from gpuarray._runtime.prepared cimport BlasSession, Extras, Kernel, Product

cdef class Context


@cython.final
cdef class Queue:
    cdef readonly Context context
    cdef readonly size_t stream
    cdef public object recorder  # None, unless its work is being recorded as a graph
    cdef Arena arena, managed_arena
    cdef object marker
    cdef BlasSession idle_session

    cdef int hold(self, size_t stream) except -1
    cdef int multiply(self, Product product, size_t a, size_t b, size_t c, size_t scale) except -1
    cdef int multiply_with(
        self, Product product, size_t a, size_t b, size_t c, const Extras* extras
    ) except -1
    cdef BlasSession take_session(self)


@cython.final
cdef class Context:
    cdef readonly object device
    cdef readonly object backend
    cdef readonly object capabilities
    cdef readonly Pool pool, managed_pool
    cdef object paging
    cdef str why_no_kernels
    cdef readonly Queue default_queue
    cdef int number
    cdef size_t max_blocks
    cdef int vector_bytes
    cdef list idle_queues
    cdef dict kernels

    cpdef Queue queue(self)
    cpdef Kernel kernel(self, spec)
    cdef bint wants_managed(self) except -1


cpdef Context scoped_context()
