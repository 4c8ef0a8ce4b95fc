# Switches in the environment. They are read at each use, so that a program can change them.

from libc.stdlib cimport getenv


cdef inline bint is_tracing() noexcept:
    cdef const char* setting = getenv("GPUARRAY_TRACE")
    return setting != NULL and setting[0] != 0 and setting[0] != c"0"


cdef inline bint is_fusing() noexcept:
    cdef const char* setting = getenv("GPUARRAY_FUSE")
    return setting == NULL or setting[0] != c"0"
