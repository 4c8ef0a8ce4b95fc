"""Stubs over cuBLAS."""

cimport cython

from gpuarray._gpu.blas cimport BlasApi, BlasLibrary, Session
from gpuarray._runtime.library cimport Library, bound_to
from gpuarray._runtime.prepared cimport BlasSession, Product

from gpuarray._runtime import dtypes

cdef enum:
    CUBLAS_STATUS_ALLOC_FAILED = 3
    CUBLAS_STATUS_ARCH_MISMATCH = 8
    CUBLAS_STATUS_NOT_SUPPORTED = 15
    CUBLAS_OP_N = 0
    CUBLAS_OP_T = 1
    CUBLAS_OP_C = 2
    CUBLAS_FILL_MODE_UPPER = 1
    CUBLAS_COMPUTE_32F = 68
    CUBLAS_COMPUTE_64F = 70
    CUBLAS_COMPUTE_32I = 72
    CUBLAS_COMPUTE_32F_FAST_TF32 = 77
    CUBLAS_POINTER_MODE_HOST = 0
    CUBLAS_POINTER_MODE_DEVICE = 1
    CUBLAS_DEFAULT_MATH = 0
    CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
    CUBLAS_GEMM_DEFAULT = -1
    MAJOR_VERSION = 0
    MINOR_VERSION = 1
    PATCH_LEVEL = 2
    CUDA_R_32F = 0
    CUDA_R_64F = 1
    CUDA_R_16F = 2
    CUDA_R_8I = 3
    CUDA_C_32F = 4
    CUDA_C_64F = 5
    CUDA_R_32I = 10
    CUDA_R_16BF = 14
    CUDA_R_8F_E4M3 = 28
    CUDA_R_8F_E5M2 = 29

ctypedef int (*Update)(
    void*, int, int, int, int, const void*, const void*, int, const void*, void*, int
) noexcept nogil

cdef:
    Update updates[4]
    int (*cublasGetProperty)(int, int*) noexcept nogil
    int (*cublasSetWorkspace)(void*, void*, size_t) noexcept nogil

cdef tuple UPDATED_TYPES = (dtypes.FLOAT32, dtypes.FLOAT64, dtypes.COMPLEX64, dtypes.COMPLEX128)
cdef float ONE_FLOAT = 1
cdef double ONE_DOUBLE = 1
cdef double ZERO = 0


cdef class Cublas(BlasLibrary):
    cdef readonly tuple version

    def __init__(self, Library library):
        cdef BlasApi* api = &self.api
        cdef int part
        library.bind("cublasGetProperty", &cublasGetProperty)
        library.bind("cublasSetWorkspace_v2", &cublasSetWorkspace)
        library.bind("cublasGetStatusName", &api.status_name)
        library.bind("cublasCreate_v2", &api.create)
        library.bind("cublasDestroy_v2", &api.destroy)
        library.bind("cublasSetStream_v2", &api.set_stream)
        library.bind("cublasSetMathMode", &api.set_math_mode)
        library.bind("cublasSetPointerMode_v2", &api.set_pointer_mode)
        library.bind("cublasGemmEx", &api.gemm)
        library.bind("cublasGemmStridedBatchedEx", &api.gemm_batched)
        library.bind("cublasSsyrk_v2", &updates[0])
        library.bind("cublasDsyrk_v2", &updates[1])
        library.bind("cublasCherk_v2", &updates[2])
        library.bind("cublasZherk_v2", &updates[3])
        api.as_stored, api.transposed = CUBLAS_OP_N, CUBLAS_OP_T
        api.default_algorithm, api.default_math_mode = CUBLAS_GEMM_DEFAULT, CUBLAS_DEFAULT_MATH
        api.host_scalars, api.device_scalars = CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE
        api.out_of_memory = CUBLAS_STATUS_ALLOC_FAILED
        api.not_supported = CUBLAS_STATUS_NOT_SUPPORTED
        api.wrong_architecture = CUBLAS_STATUS_ARCH_MISMATCH
        self.data_types = {
            dtypes.FLOAT32: CUDA_R_32F,
            dtypes.FLOAT64: CUDA_R_64F,
            dtypes.FLOAT16: CUDA_R_16F,
            dtypes.COMPLEX64: CUDA_C_32F,
            dtypes.COMPLEX128: CUDA_C_64F,
            dtypes.BFLOAT16: CUDA_R_16BF,
            dtypes.INT8: CUDA_R_8I,
            dtypes.INT32: CUDA_R_32I,
            dtypes.E4M3: CUDA_R_8F_E4M3,
            dtypes.E5M2: CUDA_R_8F_E5M2,
        }
        self.version = ()
        for which in (MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL):
            self.check(cublasGetProperty(which, &part), &cublasGetProperty)
            self.version += (part,)

    def rank_update(self, update):
        return RankUpdate(update)

    cdef int configure(self, Session session, void* handle) except -1:
        # Only now, because setting the stream resets the workspace.
        status = cublasSetWorkspace(handle, session.workspace, session.workspace_bytes)
        return self.check(status, &cublasSetWorkspace)

    cdef tuple modes(self, gemm):
        cdef int compute = CUBLAS_COMPUTE_32F_FAST_TF32 if gemm.tf32 else CUBLAS_COMPUTE_32F
        if gemm.c.dtype in (dtypes.FLOAT64, dtypes.COMPLEX128):
            compute = CUBLAS_COMPUTE_64F
        elif gemm.c.dtype == dtypes.INT32:
            compute = CUBLAS_COMPUTE_32I
        # Without this mode, partial sums of a 16-bit product may be added in 16 bits.
        return compute, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION


@cython.final
cdef class RankUpdate(Product):
    cdef int n, k, leading, operation
    cdef const void* one
    cdef const void* beta
    cdef Update* function

    def __init__(self, update):
        cdef int kind = UPDATED_TYPES.index(update.a.dtype)
        self.n, self.k, self.leading = update.n, update.k, update.a.leading
        self.operation = CUBLAS_OP_N
        if update.a.transposed:
            self.operation = CUBLAS_OP_C if update.a.dtype.kind == "c" else CUBLAS_OP_T
        self.one = <void*>&ONE_DOUBLE if kind % 2 else <void*>&ONE_FLOAT
        self.beta = self.one if update.adds else <void*>&ZERO
        self.function = &updates[kind]
        self.call = bound_to(self.function)

    cpdef int run(self, BlasSession session, size_t a, size_t b, size_t c, size_t scale) except -1:
        cdef Session own = <Session>session
        cdef int status
        if own.pointer_mode != CUBLAS_POINTER_MODE_HOST:
            own.set_modes(own.math_mode, CUBLAS_POINTER_MODE_HOST)
        previous = own.device.enter()
        with nogil:
            status = self.function[0](
                own.handle, CUBLAS_FILL_MODE_UPPER, self.operation, self.n, self.k,
                self.one, <void*>a, self.leading, self.beta, <void*>c, self.n,
            )
        own.device.leave(previous)
        return own.library.check(status, self.function)
