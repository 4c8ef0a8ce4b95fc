cimport cython

from gpuarray._core.storage cimport Storage
from gpuarray._graph.arguments cimport Call, Span
from gpuarray._runtime.context cimport Queue


@cython.final
cdef class Region:
    cdef Span span
    cdef readonly object slot
    cdef Storage storage
    cdef bint is_new, is_argument, is_written, is_awaited


@cython.final
cdef class Recorder:
    cdef readonly Queue queue
    cdef readonly Queue twin
    cdef readonly Call call
    cdef readonly list tape
    cdef readonly list draws
    cdef readonly list groups
    cdef readonly str flaw
    cdef readonly size_t uploaded
    cdef public bint runs_user_code
    cdef bint allows_reads
    cdef dict regions
    cdef object regions_at, groups_at
    cdef dict arguments_in  # by the id of a storage, their numbers in the call
    cdef set sequences  # the key and the stream of each draw
    cdef size_t allowance  # of bytes, until the next search for dead regions
    cdef object lock

    cdef Region region_of(self, Storage storage)
    cdef Region locate(self, size_t word)
