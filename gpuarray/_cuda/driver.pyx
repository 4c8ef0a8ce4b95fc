"""Stubs over the CUDA driver."""

from gpuarray._gpu.device cimport Address, GpuDevice, RuntimeApi, refuse_if_forked
from gpuarray._gpu.staging cimport StagingDevice
from gpuarray._runtime.library cimport Library, bound_to

from gpuarray._runtime.errors import AbsentError, DeviceError

cdef enum:
    CUDA_ERROR_OUT_OF_MEMORY = 2
    CUDA_ERROR_STUB_LIBRARY = 34
    CUDA_ERROR_NO_DEVICE = 100
    CUDA_ERROR_NOT_READY = 600
    CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED = 704
    CU_DEVICE_CPU = -1
    CU_MEM_ATTACH_GLOBAL = 1
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5
    CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76
    CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY = 83
    CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS = 89
    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
    CU_STREAM_NON_BLOCKING = 1
    CU_EVENT_DISABLE_TIMING = 2
    CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6

cdef struct CUlaunchAttribute:
    int id
    long long _value[8]

cdef struct CUlaunchConfig:
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes
    void* hStream
    CUlaunchAttribute* attrs
    unsigned numAttrs

cdef:
    RuntimeApi api
    int (*cuInit)(unsigned) noexcept nogil
    int (*cuDriverGetVersion)(int*) noexcept nogil
    int (*cuGetErrorName)(int, const char**) noexcept nogil
    int (*cuGetErrorString)(int, const char**) noexcept nogil
    int (*cuDeviceGetCount)(int*) noexcept nogil
    int (*cuDeviceGet)(int*, int) noexcept nogil
    int (*cuDeviceGetName)(char*, int, int) noexcept nogil
    int (*cuDeviceGetAttribute)(int*, int, int) noexcept nogil
    int (*cuDeviceTotalMem)(size_t*, int) noexcept nogil
    int (*cuDevicePrimaryCtxRetain)(void**, int) noexcept nogil
    int (*cuCtxGetCurrent)(void**) noexcept nogil
    int (*cuCtxSetCurrent)(void*) noexcept nogil
    int (*cuCtxEnablePeerAccess)(void*, unsigned) noexcept nogil
    int (*cuMemcpyPeerAsync)(Address, void*, Address, void*, size_t, void*) noexcept nogil
    int (*cuMemHostAlloc)(void**, size_t, unsigned) noexcept nogil
    int (*cuLaunchKernelEx)(const CUlaunchConfig*, void*, void**, void**) noexcept nogil

cdef bint loaded = False
cdef bint initialized = False


def load():
    global loaded
    cdef Library library
    if loaded:
        return
    try:
        library = Library("libcuda.so.1")
    except DeviceError as error:
        raise AbsentError(f"no NVIDIA driver was found ({error})") from None
    library.bind("cuInit", &cuInit)
    library.bind("cuDriverGetVersion", &cuDriverGetVersion)
    library.bind("cuGetErrorName", &cuGetErrorName)
    library.bind("cuGetErrorString", &cuGetErrorString)
    library.bind("cuDeviceGetCount", &cuDeviceGetCount)
    library.bind("cuDeviceGet", &cuDeviceGet)
    library.bind("cuDeviceGetName", &cuDeviceGetName)
    library.bind("cuDeviceGetAttribute", &cuDeviceGetAttribute)
    library.bind("cuDeviceTotalMem_v2", &cuDeviceTotalMem)
    library.bind("cuDevicePrimaryCtxRetain", &cuDevicePrimaryCtxRetain)
    library.bind("cuCtxGetCurrent", &cuCtxGetCurrent)
    library.bind("cuCtxSetCurrent", &cuCtxSetCurrent)
    library.bind("cuCtxSynchronize", &api.synchronize)
    library.bind("cuMemAlloc_v2", &api.allocate)
    library.bind("cuMemFree_v2", &api.free)
    library.bind("cuMemGetInfo_v2", &api.memory_info)
    library.bind("cuMemAllocManaged", &api.allocate_managed)
    library.bind("cuMemPrefetchAsync", &api.prefetch)
    library.bind("cuDeviceCanAccessPeer", &api.can_access_peer)
    library.bind("cuCtxEnablePeerAccess", &cuCtxEnablePeerAccess)
    library.bind("cuMemcpyPeerAsync", &cuMemcpyPeerAsync)
    library.bind("cuMemHostAlloc", &cuMemHostAlloc)
    library.bind("cuMemcpyHtoDAsync_v2", &api.upload)
    library.bind("cuMemcpyDtoHAsync_v2", &api.download)
    library.bind("cuMemsetD8Async", &api.fill)
    library.bind("cuStreamCreate", &api.create_stream)
    library.bind("cuStreamSynchronize", &api.synchronize_stream)
    library.bind("cuStreamQuery", &api.query_stream)
    library.bind("cuStreamWaitEvent", &api.wait_event)
    library.bind("cuEventCreate", &api.create_event)
    library.bind("cuEventDestroy_v2", &api.destroy_event)
    library.bind("cuEventRecord", &api.record_event)
    library.bind("cuEventQuery", &api.query_event)
    library.bind("cuEventSynchronize", &api.synchronize_event)
    library.bind("cuEventElapsedTime", &api.elapsed_time)
    library.bind("cuModuleLoadData", &api.load_module)
    library.bind("cuModuleUnload", &api.unload_module)
    library.bind("cuModuleGetFunction", &api.get_function)
    library.bind("cuLaunchKernel", &api.launch)
    library.bind("cuLaunchKernelEx", &cuLaunchKernelEx)
    library.bind("cuPointerGetAttribute", &api.pointer_attribute)
    library.bind("cuFuncSetAttribute", &api.set_function_attribute)
    api.launch_early = launch_early
    api.device_ordinal = CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    api.dynamic_shared_limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    api.out_of_memory = CUDA_ERROR_OUT_OF_MEMORY
    api.not_ready = CUDA_ERROR_NOT_READY
    api.host_ordinal, api.attach_globally = CU_DEVICE_CPU, CU_MEM_ATTACH_GLOBAL
    api.non_blocking_stream = CU_STREAM_NON_BLOCKING
    api.untimed_event = CU_EVENT_DISABLE_TIMING
    loaded = True


cdef int launch_early(
    void* function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
    unsigned depth, unsigned shared_bytes, void* stream, void** parameters, void** extra
) noexcept nogil:
    cdef CUlaunchAttribute overlap
    overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
    overlap._value[0] = 1
    cdef CUlaunchConfig config = CUlaunchConfig(
        x, y, z, width, height, depth, shared_bytes, stream, &overlap, 1
    )
    return cuLaunchKernelEx(&config, function, parameters, extra)


cdef str describe(int status):
    cdef const char* name = NULL
    cdef const char* meaning = NULL
    cuGetErrorName(status, &name)
    cuGetErrorString(status, &meaning)
    return f"{name.decode()}: {meaning.decode()}" if name and meaning else f"error {status}"


cdef int check(int status, const void* function) except -1:
    if status:
        raise DeviceError(f"{bound_to(function)} failed with {describe(status)}")
    return 0


def start(int index):
    """Do the slow part of opening a device without the GIL. Any failure will recur when opening."""
    cdef int count, device
    cdef void* context
    with nogil:
        if cuInit(0) == 0 and cuDeviceGetCount(&count) == 0 and index < count:
            if cuDeviceGet(&device, index) == 0:
                cuDevicePrimaryCtxRetain(&context, device)


def device_count():
    global initialized
    cdef int status, count
    refuse_if_forked()
    if not initialized:
        load()
        with nogil:
            status = cuInit(0)
        if status == CUDA_ERROR_NO_DEVICE or status == CUDA_ERROR_STUB_LIBRARY:
            return 0
        check(status, &cuInit)
        initialized = True
    check(cuDeviceGetCount(&count), &cuDeviceGetCount)
    return count


def version():
    """The newest CUDA that the driver runs."""
    cdef int number
    check(cuDriverGetVersion(&number), &cuDriverGetVersion)
    return number // 1000, number % 1000 // 10


cdef class CudaDevice(StagingDevice):
    """A device's primary context, which other CUDA libraries in the process share."""

    cdef int device
    cdef void* context

    def __init__(self, int index):
        super().__init__(index)
        self.api = &api
        check(cuDeviceGet(&self.device, index), &cuDeviceGet)

    cdef size_t make_current(self) except? 0:
        cdef void* current = NULL
        cdef void* retained = NULL
        cdef int status
        if self.context == NULL:
            with nogil:
                status = cuDevicePrimaryCtxRetain(&retained, self.device)
            self.check(status, &cuDevicePrimaryCtxRetain)
            self.context = retained
        check(cuCtxGetCurrent(&current), &cuCtxGetCurrent)
        if current == self.context:
            return 0
        check(cuCtxSetCurrent(self.context), &cuCtxSetCurrent)
        return <size_t>current

    cdef int restore(self, size_t previous) except -1:
        cuCtxSetCurrent(<void*>previous)
        return 0

    cdef str take_error(self, int status):
        return describe(status)

    cdef int enable_peer(self, GpuDevice peer) noexcept:
        cdef int status = cuCtxEnablePeerAccess((<CudaDevice>peer).context, 0)
        return 0 if status == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED else status

    cdef int start_peer_copy(
        self, Address address, GpuDevice peer, Address source, size_t nbytes, void* stream
    ) except -1:
        cdef void* theirs = (<CudaDevice>peer).context
        with nogil:
            status = cuMemcpyPeerAsync(address, self.context, source, theirs, nbytes, stream)
        return self.check(status, &cuMemcpyPeerAsync)

    cdef int allocate_pinned(self, void** memory, size_t nbytes) noexcept nogil:
        return cuMemHostAlloc(memory, nbytes, 0)

    cdef int adopt_thread(self) noexcept nogil:
        return cuCtxSetCurrent(self.context)

    cdef int attribute(self, int which) except -1:
        cdef int value
        check(cuDeviceGetAttribute(&value, which, self.device), &cuDeviceGetAttribute)
        return value

    def managed_support(self):
        """Whether it has managed memory, and whether that is paged on demand."""
        refuse_if_forked()
        return (
            self.attribute(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY) != 0,
            self.attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0,
        )

    def properties(self):
        cdef char name[256]
        cdef size_t memory
        check(cuDeviceGetName(name, sizeof(name), self.device), &cuDeviceGetName)
        check(cuDeviceTotalMem(&memory, self.device), &cuDeviceTotalMem)
        return {
            "name": name.decode(),
            "memory": memory,
            "capability": (
                self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
            ),
            "multiprocessors": self.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
            "warp_size": self.attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
            "max_blocks": self.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
        }
