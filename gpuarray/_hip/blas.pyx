"""Stubs over hipBLAS.

hipblasGemmEx takes the old types up to hipBLAS 2 and the new ones from 3, so what a symbol
means follows from the library's major version, never from its name.
"""

from gpuarray._gpu.blas cimport BlasApi, BlasLibrary, Session
from gpuarray._runtime.library cimport Library

from gpuarray._runtime import dtypes

cdef enum:
    HIPBLAS_STATUS_ALLOC_FAILED = 2
    HIPBLAS_STATUS_NOT_SUPPORTED = 7
    HIPBLAS_STATUS_ARCH_MISMATCH = 8
    HIPBLAS_OP_N = 111
    HIPBLAS_OP_T = 112
    HIPBLAS_POINTER_MODE_HOST = 0
    HIPBLAS_POINTER_MODE_DEVICE = 1
    HIPBLAS_ATOMICS_NOT_ALLOWED = 0
    HIPBLAS_GEMM_DEFAULT = 160

# Up to hipBLAS 2, for data and for computing.
cdef enum:
    HIPBLAS_R_16F = 150
    HIPBLAS_R_32F = 151
    HIPBLAS_R_64F = 152
    HIPBLAS_C_32F = 154
    HIPBLAS_C_64F = 155
    HIPBLAS_R_8I = 160
    HIPBLAS_R_32I = 162
    HIPBLAS_R_16B = 168

# From hipBLAS 2.
cdef enum:
    HIP_R_32F = 0
    HIP_R_64F = 1
    HIP_R_16F = 2
    HIP_R_8I = 3
    HIP_C_32F = 4
    HIP_C_64F = 5
    HIP_R_32I = 10
    HIP_R_16BF = 14
    HIP_R_8F_E4M3 = 28
    HIP_R_8F_E5M2 = 29
    HIP_R_8F_E4M3_FNUZ = 1000
    HIP_R_8F_E5M2_FNUZ = 1001
    HIPBLAS_COMPUTE_32F = 2
    HIPBLAS_COMPUTE_64F = 7
    HIPBLAS_COMPUTE_32I = 9
    HIPBLAS_DEFAULT_MATH = 0
    HIPBLAS_XF32_XDL_MATH = 1

cdef:
    int (*hipblasSetAtomicsMode)(void*, int) noexcept nogil

cdef dict OLD_TYPES = {
    dtypes.FLOAT16: HIPBLAS_R_16F,
    dtypes.FLOAT32: HIPBLAS_R_32F,
    dtypes.FLOAT64: HIPBLAS_R_64F,
    dtypes.COMPLEX64: HIPBLAS_C_32F,
    dtypes.COMPLEX128: HIPBLAS_C_64F,
    dtypes.BFLOAT16: HIPBLAS_R_16B,
    dtypes.INT8: HIPBLAS_R_8I,
    dtypes.INT32: HIPBLAS_R_32I,
}
cdef dict NEW_TYPES = {
    dtypes.FLOAT32: HIP_R_32F,
    dtypes.FLOAT64: HIP_R_64F,
    dtypes.FLOAT16: HIP_R_16F,
    dtypes.COMPLEX64: HIP_C_32F,
    dtypes.COMPLEX128: HIP_C_64F,
    dtypes.BFLOAT16: HIP_R_16BF,
    dtypes.INT8: HIP_R_8I,
    dtypes.INT32: HIP_R_32I,
    dtypes.E4M3: HIP_R_8F_E4M3,
    dtypes.E5M2: HIP_R_8F_E5M2,
    dtypes.E4M3_FNUZ: HIP_R_8F_E4M3_FNUZ,
    dtypes.E5M2_FNUZ: HIP_R_8F_E5M2_FNUZ,
}


cdef class Hipblas(BlasLibrary):
    def __init__(self, Library library, int major, bint has_math_modes):
        cdef BlasApi* api = &self.api
        library.bind("hipblasSetAtomicsMode", &hipblasSetAtomicsMode)
        library.bind("hipblasStatusToString", &api.status_name)
        library.bind("hipblasCreate", &api.create)
        library.bind("hipblasDestroy", &api.destroy)
        library.bind("hipblasSetStream", &api.set_stream)
        library.bind("hipblasSetPointerMode", &api.set_pointer_mode)
        if has_math_modes:
            library.bind("hipblasSetMathMode", &api.set_math_mode)
        if major == 2:
            library.bind("hipblasGemmEx_v2", &api.gemm)
            library.bind("hipblasGemmStridedBatchedEx_v2", &api.gemm_batched)
        else:
            library.bind("hipblasGemmEx", &api.gemm)
            library.bind("hipblasGemmStridedBatchedEx", &api.gemm_batched)
        api.as_stored, api.transposed = HIPBLAS_OP_N, HIPBLAS_OP_T
        api.default_algorithm, api.default_math_mode = HIPBLAS_GEMM_DEFAULT, HIPBLAS_DEFAULT_MATH
        api.host_scalars = HIPBLAS_POINTER_MODE_HOST
        api.device_scalars = HIPBLAS_POINTER_MODE_DEVICE
        api.out_of_memory = HIPBLAS_STATUS_ALLOC_FAILED
        api.not_supported = HIPBLAS_STATUS_NOT_SUPPORTED
        api.wrong_architecture = HIPBLAS_STATUS_ARCH_MISMATCH
        self.data_types = NEW_TYPES if major >= 2 else OLD_TYPES

    cdef int configure(self, Session session, void* handle) except -1:
        # With atomics, results would differ from run to run. The handle keeps its own workspace.
        status = hipblasSetAtomicsMode(handle, HIPBLAS_ATOMICS_NOT_ALLOWED)
        return self.check(status, &hipblasSetAtomicsMode)

    cdef tuple modes(self, gemm):
        # 16-bit types compute in float32, which is also what selects the matrix instructions.
        cdef int compute = HIPBLAS_COMPUTE_32F
        cdef int math_mode = HIPBLAS_XF32_XDL_MATH if gemm.tf32 else HIPBLAS_DEFAULT_MATH
        if self.data_types is OLD_TYPES:
            compute = OLD_TYPES[dtypes.arithmetic_type(gemm.c.dtype)]
        elif gemm.c.dtype in (dtypes.FLOAT64, dtypes.COMPLEX128):
            compute = HIPBLAS_COMPUTE_64F
        elif gemm.c.dtype == dtypes.INT32:
            compute = HIPBLAS_COMPUTE_32I
        return compute, math_mode
