cimport cython

from gpuarray._core.mapping cimport Formula
from gpuarray._core.pending cimport Walk


@cython.final
cdef class Chain:
    cdef tuple links
    cdef Formula composed
    cdef object cast_expression
    cdef bint is_consumed
    cdef bint is_worth_compiling
    cdef int sightings
    cdef double forgone

    cdef Formula formula(self)
    cdef expression(self)
    cdef bint is_hot(self, Walk walk) except -1


cdef Chain chain_of(Walk walk, bint is_consumed)
cdef int report(Walk walk, str verb, str ending) except -1
