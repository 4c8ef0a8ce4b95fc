"""Stubs over the HIP runtime."""

from gpuarray._gpu.device cimport Address, GpuDevice, RuntimeApi, refuse_if_forked
from gpuarray._gpu.staging cimport StagingDevice
from gpuarray._runtime.library cimport Library, bound_to

from gpuarray._runtime.errors import DeviceError

cdef enum:
    hipErrorOutOfMemory = 2
    hipErrorNoDevice = 100
    hipErrorNotReady = 600
    hipErrorPeerAccessAlreadyEnabled = 704
    hipCpuDeviceId = -1
    hipMemAttachGlobal = 1
    hipMemAdviseSetCoarseGrain = 100
    hipStreamNonBlocking = 1
    hipEventDisableTiming = 2
    HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9

# The device's properties in ROCm 5, and from ROCm 6. Underscores mark what we skip over.
cdef struct hipDeviceProp_tR0000:
    char name[256]
    size_t totalGlobalMem
    char _before_warp_size[12]
    int warpSize
    char _before_grid[16]
    int maxGridSize[3]
    char _before_multiprocessors[28]
    int multiProcessorCount
    char _before_architecture[56]
    char gcnArchName[256]
    char _rest[140]

cdef struct hipDeviceProp_tR0600:
    char name[256]
    char _before_memory[32]
    size_t totalGlobalMem
    char _before_warp_size[12]
    int warpSize
    char _before_grid[24]
    int maxGridSize[3]
    char _before_multiprocessors[40]
    int multiProcessorCount
    char _before_architecture[768]
    char gcnArchName[256]
    char _rest[56]

ctypedef fused Properties:
    hipDeviceProp_tR0000
    hipDeviceProp_tR0600

cdef:
    RuntimeApi api
    int (*hipRuntimeGetVersion)(int*) noexcept nogil
    int (*hipGetDeviceCount)(int*) noexcept nogil
    const char* (*hipGetErrorName)(int) noexcept nogil
    const char* (*hipGetErrorString)(int) noexcept nogil
    int (*hipGetLastError)() noexcept nogil
    int (*hipGetDevice)(int*) noexcept nogil
    int (*hipSetDevice)(int) noexcept nogil
    int (*hipMemAdvise)(Address, size_t, int, int) noexcept nogil
    int (*hipDeviceEnablePeerAccess)(int, unsigned) noexcept nogil
    int (*hipMemcpyPeerAsync)(Address, int, Address, int, size_t, void*) noexcept nogil
    int (*hipHostMalloc)(void**, size_t, unsigned) noexcept nogil
    int (*hipGetDeviceProperties)(hipDeviceProp_tR0000*, int) noexcept nogil
    int (*hipGetDevicePropertiesR0600)(hipDeviceProp_tR0600*, int) noexcept nogil


def load_basics(Library library):
    """What any ROCm has, even one too old to drive: enough to count devices and say its version."""
    library.bind("hipRuntimeGetVersion", &hipRuntimeGetVersion)
    library.bind("hipGetDeviceCount", &hipGetDeviceCount)
    library.bind("hipGetErrorName", &hipGetErrorName)
    library.bind("hipGetErrorString", &hipGetErrorString)
    library.bind("hipGetLastError", &hipGetLastError)


def load_rest(Library library, int major):
    if major == 5:
        library.bind("hipGetDeviceProperties", &hipGetDeviceProperties)
    else:
        library.bind("hipGetDevicePropertiesR0600", &hipGetDevicePropertiesR0600)
    library.bind("hipGetDevice", &hipGetDevice)
    library.bind("hipSetDevice", &hipSetDevice)
    library.bind("hipDeviceSynchronize", &api.synchronize)
    library.bind("hipMalloc", &api.allocate)
    library.bind("hipFree", &api.free)
    library.bind("hipMemGetInfo", &api.memory_info)
    library.bind("hipMallocManaged", &api.allocate_managed)
    library.bind("hipMemAdvise", &hipMemAdvise)
    library.bind("hipMemPrefetchAsync", &api.prefetch)
    library.bind("hipDeviceCanAccessPeer", &api.can_access_peer)
    library.bind("hipDeviceEnablePeerAccess", &hipDeviceEnablePeerAccess)
    library.bind("hipMemcpyPeerAsync", &hipMemcpyPeerAsync)
    library.bind("hipHostMalloc", &hipHostMalloc)
    library.bind("hipMemcpyHtoDAsync", &api.upload)
    library.bind("hipMemcpyDtoHAsync", &api.download)
    library.bind("hipMemsetD8Async", &api.fill)
    library.bind("hipStreamCreateWithFlags", &api.create_stream)
    library.bind("hipStreamSynchronize", &api.synchronize_stream)
    library.bind("hipStreamQuery", &api.query_stream)
    library.bind("hipStreamWaitEvent", &api.wait_event)
    library.bind("hipEventCreateWithFlags", &api.create_event)
    library.bind("hipEventDestroy", &api.destroy_event)
    library.bind("hipEventRecord", &api.record_event)
    library.bind("hipEventQuery", &api.query_event)
    library.bind("hipEventSynchronize", &api.synchronize_event)
    library.bind("hipEventElapsedTime", &api.elapsed_time)
    library.bind("hipModuleLoadData", &api.load_module)
    library.bind("hipModuleUnload", &api.unload_module)
    library.bind("hipModuleGetFunction", &api.get_function)
    library.bind("hipModuleLaunchKernel", &api.launch)
    library.bind("hipPointerGetAttribute", &api.pointer_attribute)
    api.device_ordinal = HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    api.out_of_memory = hipErrorOutOfMemory
    api.not_ready = hipErrorNotReady
    api.host_ordinal, api.attach_globally = hipCpuDeviceId, hipMemAttachGlobal
    api.non_blocking_stream = hipStreamNonBlocking
    api.untimed_event = hipEventDisableTiming


cdef str take_error(int status):
    # The runtime keeps the thread's last error, and rocBLAS would take it for one of its own.
    hipGetLastError()
    return f"{hipGetErrorName(status).decode()}: {hipGetErrorString(status).decode()}"


cdef int check(int status, const void* function) except -1:
    if status:
        raise DeviceError(f"{bound_to(function)} failed with {take_error(status)}")
    return 0


def device_count():
    cdef int status, count
    refuse_if_forked()
    with nogil:
        status = hipGetDeviceCount(&count)
    if status == hipErrorNoDevice:
        take_error(status)
        return 0
    check(status, &hipGetDeviceCount)
    return count


def version():
    """The ROCm release, and the runtime's build number."""
    cdef int number
    check(hipRuntimeGetVersion(&number), &hipRuntimeGetVersion)
    return number // 10_000_000, number // 100_000 % 100, number % 100_000


cdef dict described(Properties* properties):
    return {
        "name": properties.name.decode(errors="replace"),
        "target": properties.gcnArchName.decode(),
        "memory": properties.totalGlobalMem,
        "multiprocessors": properties.multiProcessorCount,
        "warp_size": properties.warpSize,
        "max_blocks": properties.maxGridSize[0],
    }


cdef class HipDevice(StagingDevice):

    def __init__(self, int index):
        super().__init__(index)
        self.api = &api

    cdef size_t make_current(self) except? 0:
        cdef int current
        check(hipGetDevice(&current), &hipGetDevice)
        if current == self.ordinal:
            return 0
        check(hipSetDevice(self.ordinal), &hipSetDevice)
        return current + 1

    cdef int restore(self, size_t previous) except -1:
        if hipSetDevice(previous - 1):
            hipGetLastError()
        return 0

    cdef str take_error(self, int status):
        return take_error(status)

    cdef int enable_peer(self, GpuDevice peer) noexcept:
        cdef int status = hipDeviceEnablePeerAccess(peer.ordinal, 0)
        if status != hipErrorPeerAccessAlreadyEnabled:
            return status
        hipGetLastError()
        return 0

    cdef int start_peer_copy(
        self, Address address, GpuDevice peer, Address source, size_t nbytes, void* stream
    ) except -1:
        with nogil:
            status = hipMemcpyPeerAsync(address, self.ordinal, source, peer.ordinal, nbytes, stream)
        return self.check(status, &hipMemcpyPeerAsync)

    def allocate_managed(self, size_t nbytes):
        """Coarse-grained, since the hardware's floating-point atomics work on no other kind."""
        previous = self.enter()
        try:
            address = super().allocate_managed(nbytes)
            if hipMemAdvise(address, nbytes, hipMemAdviseSetCoarseGrain, self.ordinal):
                hipGetLastError()  # it is only advice, which a system without paging refuses
        finally:
            self.leave(previous)
        return address

    cdef int allocate_pinned(self, void** memory, size_t nbytes) noexcept nogil:
        return hipHostMalloc(memory, nbytes, 0)

    cdef int adopt_thread(self) noexcept nogil:
        return hipSetDevice(self.ordinal)

    def properties(self):
        cdef hipDeviceProp_tR0000 old
        cdef hipDeviceProp_tR0600 current
        if hipGetDevicePropertiesR0600 == NULL:
            check(hipGetDeviceProperties(&old, self.ordinal), &hipGetDeviceProperties)
            return described(&old)
        check(hipGetDevicePropertiesR0600(&current, self.ordinal), &hipGetDevicePropertiesR0600)
        return described(&current)
