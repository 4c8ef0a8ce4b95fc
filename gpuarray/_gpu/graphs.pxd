cdef struct GraphApi:
    int (*begin_capture)(void*, int) noexcept nogil
    int (*end_capture)(void*, void**) noexcept nogil
    int (*instantiate)(void**, void*, unsigned long long) noexcept nogil
    int (*destroy_graph)(void*) noexcept nogil
    int (*launch)(void*, void*) noexcept nogil
    int (*destroy_executable)(void*) noexcept nogil
    int relaxed  # the mode of capture that leaves every thread free to allocate and to wait


cdef class GraphLibrary:
    cdef GraphApi api
