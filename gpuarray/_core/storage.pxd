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
    cdef uint64_t stamp  # these two last until the next write: see symmetry.pyx
    cdef object origin

    cdef size_t read(self, Queue queue) except? 0
    cdef size_t write(self, Queue queue) except? 0
    cdef size_t share(self) except? 0
    cdef size_t export(self, stream) except? 0
    cdef list busy_streams(self)


cdef Storage allocate_storage(Queue queue, size_t nbytes)
cdef Storage borrow_storage(Queue queue, size_t address, lender)
