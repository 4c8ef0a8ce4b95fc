# Switches in the environment. They are read at each use, so that a program can change them.

from libc.stdlib cimport getenv
from posix.strings cimport strcasecmp


cdef inline bint is_tracing() noexcept:
    cdef const char* setting = getenv("GPUARRAY_TRACE")
    return setting != NULL and setting[0] != 0 and not says_off(setting)


cdef inline bint is_fusing() noexcept:
    cdef const char* setting = getenv("GPUARRAY_FUSE")
    return setting == NULL or not says_off(setting)


cdef inline bint says_off(const char* setting) noexcept:
    return (
        setting[0] == c"0"
        or strcasecmp(setting, "off") == 0
        or strcasecmp(setting, "no") == 0
        or strcasecmp(setting, "false") == 0
    )
