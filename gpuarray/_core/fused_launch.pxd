from gpuarray._core.pending cimport Node, Walk
from gpuarray._core.storage cimport Storage


cdef int launch(Walk walk, Storage target=*) except -1
cdef bint launch_if_plain(Node root) except -1
