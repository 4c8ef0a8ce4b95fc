from gpuarray._core.pending cimport Node, Walk
from gpuarray._core.storage cimport Storage


cdef int store(Node root, due=*) except -1
cdef int write(Node root, Storage target, bint is_fresh) except -1
cdef int store_readers(Storage storage) except -1
cdef int keep_small(Node root) except -1
cdef Walk partition(Node root, due, bint is_fresh, int most_saved)

cdef object EVERYTHING
