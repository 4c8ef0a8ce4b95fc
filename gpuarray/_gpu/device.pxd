ctypedef unsigned long long Address
ctypedef int (*Launch)(
    void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
    void*, void**, void**
) noexcept nogil

cdef struct RuntimeApi:
    int (*synchronize)() noexcept nogil
    int (*allocate)(Address*, size_t) noexcept nogil
    int (*allocate_managed)(Address*, size_t, unsigned) noexcept nogil
    int (*free)(Address) noexcept nogil
    int (*memory_info)(size_t*, size_t*) noexcept nogil
    int (*prefetch)(Address, size_t, int, void*) noexcept nogil
    int (*can_access_peer)(int*, int, int) noexcept nogil
    int (*upload)(Address, const void*, size_t, void*) noexcept nogil
    int (*download)(void*, Address, size_t, void*) noexcept nogil
    int (*fill)(Address, unsigned char, size_t, void*) noexcept nogil
    int (*create_stream)(void**, unsigned) noexcept nogil
    int (*synchronize_stream)(void*) noexcept nogil
    int (*query_stream)(void*) noexcept nogil
    int (*wait_event)(void*, void*, unsigned) noexcept nogil
    int (*create_event)(void**, unsigned) noexcept nogil
    int (*destroy_event)(void*) noexcept nogil
    int (*record_event)(void*, void*) noexcept nogil
    int (*query_event)(void*) noexcept nogil
    int (*synchronize_event)(void*) noexcept nogil
    int (*elapsed_time)(float*, void*, void*) noexcept nogil
    int (*load_module)(void**, const void*) noexcept nogil
    int (*unload_module)(void*) noexcept nogil
    int (*get_function)(void**, void*, const char*) noexcept nogil
    int (*pointer_attribute)(void*, int, Address) noexcept nogil
    int (*set_function_attribute)(void*, int, int) noexcept nogil  # NULL if none is needed
    Launch launch
    Launch launch_early  # may start before the stream's last kernel ends; NULL if there is none
    int device_ordinal  # the attribute of a pointer
    int dynamic_shared_limit  # the attribute of a function
    int out_of_memory
    int not_ready
    int host_ordinal
    unsigned attach_globally
    unsigned non_blocking_stream
    unsigned untimed_event


cdef class GpuDevice:
    cdef RuntimeApi* api
    cdef bint used
    cdef int ordinal
    cdef dict peers  # whether it reaches each that it has been asked about
    cdef list unused_modules  # whose kernels are gone, but may still be running

    # For each vendor to provide.
    cdef size_t make_current(self) except? 0
    cdef int restore(self, size_t previous) except -1
    cdef str take_error(self, int status)
    cdef int enable_peer(self, GpuDevice peer) noexcept
    cdef int start_peer_copy(
        self, Address address, GpuDevice peer, Address source, size_t nbytes, void* stream
    ) except -1

    cdef size_t enter(self) except? 0
    cdef int leave(self, size_t previous) except -1
    cdef int finish(self, size_t previous, int status, const void* function) except -1
    cdef bint finish_query(self, size_t previous, int status, const void* function) except -1
    cdef int check(self, int status, const void* function) except -1


cdef int refuse_if_forked() except -1
