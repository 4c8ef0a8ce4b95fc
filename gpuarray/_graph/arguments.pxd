cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from gpuarray._core.array cimport ndarray
from gpuarray._runtime.context cimport Context

cdef struct Span:
    size_t low
    size_t high


@cython.final
cdef class Call:
    cdef readonly Context context
    cdef readonly object key
    cdef readonly list arrays
    cdef readonly list objects
    cdef readonly list hosts
    cdef vector[Span] groups
    cdef vector[int] group_of
    cdef vector[int64_t] words
    cdef list values
    cdef dict places  # in `arrays`, by id, once there are many

    cdef int scan(self, value, int depth) except -1
    cdef Py_ssize_t place_of(self, ndarray array) except -2
    cdef int scan_array(self, ndarray array) except -1
    cdef int group(self) except -1


cdef Span extent(ndarray array) noexcept
