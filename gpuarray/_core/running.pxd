from gpuarray._core.pending cimport Node, Walk
from gpuarray._core.storage cimport Storage


cdef int keep_small(Node root) except -1
cdef Walk store_what_is_shared(Node root, bint has_fresh_operands)
cdef bint is_cheaper_stored(Node node, Walk walk, bint is_fresh) except -1
cdef void count_computed(Walk walk) noexcept
cdef int store(Node root) except -1
cdef int write(Node root, Storage target, bint has_fresh_operands) except -1
