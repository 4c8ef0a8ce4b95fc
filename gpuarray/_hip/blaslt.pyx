"""Stubs over hipBLASLt, from ROCm 6."""

from gpuarray._gpu.blas cimport BlasLibrary
from gpuarray._gpu.blaslt cimport LtApi, LtLibrary
from gpuarray._runtime.library cimport Library

cdef enum:
    HIPBLAS_STATUS_INVALID_VALUE = 3
    HIPBLAS_COMPUTE_32F = 2
    HIPBLAS_COMPUTE_32F_FAST_TF32 = 6
    HIPBLASLT_MATMUL_DESC_TRANSA = 0
    HIPBLASLT_MATMUL_DESC_TRANSB = 1
    HIPBLASLT_MATMUL_DESC_EPILOGUE = 2
    HIPBLASLT_MATMUL_DESC_BIAS_POINTER = 3
    HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER = 5
    HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER = 6
    HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT = 0
    HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = 1
    HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1
    HIPBLASLT_EPILOGUE_BIAS = 4
    HIPBLASLT_EPILOGUE_GELU = 32

cdef struct hipblasLtMatmulHeuristicResult_t:
    long long _opaque[7]


def load(Library library, BlasLibrary blas):
    epilogues = {"bias": HIPBLASLT_EPILOGUE_BIAS, "gelu": HIPBLASLT_EPILOGUE_GELU}
    cdef LtLibrary lt = LtLibrary(blas, {}, epilogues, {})
    cdef LtApi* api = &lt.api
    library.bind("hipblasLtCreate", &api.create)
    library.bind("hipblasLtMatmulDescCreate", &api.create_operation)
    library.bind("hipblasLtMatmulDescDestroy", &api.destroy_operation)
    library.bind("hipblasLtMatmulDescSetAttribute", &api.set_operation)
    library.bind("hipblasLtMatrixLayoutCreate", &api.create_layout)
    library.bind("hipblasLtMatrixLayoutDestroy", &api.destroy_layout)
    library.bind("hipblasLtMatrixLayoutSetAttribute", &api.set_layout)
    library.bind("hipblasLtMatmulPreferenceCreate", &api.create_preference)
    library.bind("hipblasLtMatmulPreferenceDestroy", &api.destroy_preference)
    library.bind("hipblasLtMatmulPreferenceSetAttribute", &api.set_preference)
    library.bind("hipblasLtMatmulAlgoGetHeuristic", &api.heuristic)
    library.bind("hipblasLtMatmul", &api.matmul)
    api.compute_float32 = HIPBLAS_COMPUTE_32F
    api.no_kernels = HIPBLAS_STATUS_INVALID_VALUE  # from a build with no file for the architecture
    api.transpose_a = HIPBLASLT_MATMUL_DESC_TRANSA
    api.transpose_b = HIPBLASLT_MATMUL_DESC_TRANSB
    api.scale_a = HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER
    api.scale_b = HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER
    api.batch_count = HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT
    api.batch_stride = HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET
    api.workspace_bytes = HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES
    api.compute_tf32 = HIPBLAS_COMPUTE_32F_FAST_TF32
    api.heuristic_bytes = sizeof(hipblasLtMatmulHeuristicResult_t)
    api.epilogue = HIPBLASLT_MATMUL_DESC_EPILOGUE
    api.bias = HIPBLASLT_MATMUL_DESC_BIAS_POINTER
    return lt
