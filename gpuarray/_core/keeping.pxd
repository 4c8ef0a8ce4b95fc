from gpuarray._core.pending cimport Node


cdef bint is_worth_keeping(Node node, bint is_fresh, bint in_passing) except -1
cdef bint is_worth_storing_to_broadcast(Node node, Py_ssize_t count) except -1
