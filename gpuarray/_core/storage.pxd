cimport cython
from libc.stdint cimport uint64_t

from gpuarray._runtime.context cimport Context, Queue
from gpuarray._runtime.pool cimport Block


@cython.final
cdef class Storage:
    cdef Context context
    cdef size_t address
    cdef Py_ssize_t start, end  # of the bytes that may be used, counted from `address`
    cdef Block* block
    cdef object lender
    cdef Queue home
    cdef Queue writer
    cdef tuple readers
    cdef bint shared
    cdef bint exported
    cdef bint managed
    cdef uint64_t stamp  # these two last until the next write: see symmetry.pyx
    cdef object origin
    cdef object pending  # deferred work that will write it
    cdef int holders  # inputs of deferred work that lie in it
    cdef int arrays  # and the arrays, or whatever else can still reach its values

    cdef size_t read(self, Queue queue) except? 0
    cdef size_t write(self, Queue queue) except? 0
    cdef size_t order_read(self, Queue queue) except? 0
    cdef size_t order_write(self, Queue queue) except? 0
    cdef int take_memory(self, Storage donor) except -1
    cdef size_t share(self) except? 0
    cdef size_t export(self, stream) except? 0
    cdef list busy_streams(self)


# What fusion.pyx does for a storage.
cdef struct Deferral:
    int (*settle)(Storage storage, bint writing) except -1
    int (*abandon)(Storage storage) except -1
    bint (*make_room)(Queue queue, size_t nbytes, bint pressed) except -1

cdef Deferral deferral

cdef int give_memory(Storage storage) except -1
cdef Storage allocate_storage(Queue queue, size_t nbytes)
cdef Storage borrow_storage(Queue queue, size_t address, lender)
