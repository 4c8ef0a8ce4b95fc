from gpuarray._gpu.device cimport GpuDevice


cdef class StagingDevice(GpuDevice):
    cdef list lanes
    cdef size_t credit

    # For each vendor to provide. They return its status.
    cdef int allocate_pinned(self, void** memory, size_t nbytes) noexcept nogil
    cdef int adopt_thread(self) noexcept nogil
