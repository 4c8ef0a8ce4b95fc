"""Stubs over cuBLASLt."""

from gpuarray._gpu.blas cimport BlasLibrary
from gpuarray._gpu.blaslt cimport LtApi, LtLibrary
from gpuarray._runtime.library cimport Library

cdef enum:
    CUBLAS_COMPUTE_32F = 68
    CUBLAS_COMPUTE_32F_FAST_TF32 = 77
    CUBLASLT_MATMUL_DESC_TRANSA = 3
    CUBLASLT_MATMUL_DESC_TRANSB = 4
    CUBLASLT_MATMUL_DESC_EPILOGUE = 7
    CUBLASLT_MATMUL_DESC_BIAS_POINTER = 8
    CUBLASLT_MATMUL_DESC_A_SCALE_POINTER = 17
    CUBLASLT_MATMUL_DESC_B_SCALE_POINTER = 18
    CUBLASLT_MATMUL_DESC_FAST_ACCUM = 25
    CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT = 5
    CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = 6
    CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1
    CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK = 3
    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES = 5
    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES = 6
    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES = 7
    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES = 8
    CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE = 2
    CUBLASLT_EPILOGUE_RELU = 2
    CUBLASLT_EPILOGUE_BIAS = 4
    CUBLASLT_EPILOGUE_GELU = 32

# From cuBLAS 12.9.
cdef enum:
    CUBLASLT_MATMUL_DESC_A_SCALE_MODE = 31
    CUBLASLT_MATMUL_DESC_B_SCALE_MODE = 32
    CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F = 3
    CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F = 4
    CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F = 5

cdef struct cublasLtMatmulHeuristicResult_t:
    long long _opaque[12]


def load(Library library, BlasLibrary blas):
    preferences = {
        CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE,
        # What the planner guarantees. Left unsaid, the library assumes 256.
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES: 16,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES: 16,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES: 16,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES: 16,
    }
    epilogues = {
        "bias": CUBLASLT_EPILOGUE_BIAS,
        "relu": CUBLASLT_EPILOGUE_RELU,
        "gelu": CUBLASLT_EPILOGUE_GELU,
    }
    scalings = {
        "row": CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F,
        "block": CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F,
        "tile": CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F,
    }
    cdef LtLibrary lt = LtLibrary(blas, preferences, epilogues, scalings)
    cdef LtApi* api = &lt.api
    library.bind("cublasLtCreate", &api.create)
    library.bind("cublasLtMatmulDescCreate", &api.create_operation)
    library.bind("cublasLtMatmulDescDestroy", &api.destroy_operation)
    library.bind("cublasLtMatmulDescSetAttribute", &api.set_operation)
    library.bind("cublasLtMatrixLayoutCreate", &api.create_layout)
    library.bind("cublasLtMatrixLayoutDestroy", &api.destroy_layout)
    library.bind("cublasLtMatrixLayoutSetAttribute", &api.set_layout)
    library.bind("cublasLtMatmulPreferenceCreate", &api.create_preference)
    library.bind("cublasLtMatmulPreferenceDestroy", &api.destroy_preference)
    library.bind("cublasLtMatmulPreferenceSetAttribute", &api.set_preference)
    library.bind("cublasLtMatmulAlgoGetHeuristic", &api.heuristic)
    library.bind("cublasLtMatmul", &api.matmul)
    api.compute_float32 = CUBLAS_COMPUTE_32F
    api.transpose_a = CUBLASLT_MATMUL_DESC_TRANSA
    api.transpose_b = CUBLASLT_MATMUL_DESC_TRANSB
    api.scale_a = CUBLASLT_MATMUL_DESC_A_SCALE_POINTER
    api.scale_b = CUBLASLT_MATMUL_DESC_B_SCALE_POINTER
    api.batch_count = CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT
    api.batch_stride = CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET
    api.workspace_bytes = CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES
    api.compute_tf32 = CUBLAS_COMPUTE_32F_FAST_TF32
    api.heuristic_bytes = sizeof(cublasLtMatmulHeuristicResult_t)
    api.epilogue = CUBLASLT_MATMUL_DESC_EPILOGUE
    api.bias = CUBLASLT_MATMUL_DESC_BIAS_POINTER
    api.fast_accum = CUBLASLT_MATMUL_DESC_FAST_ACCUM
    api.scaling_a = CUBLASLT_MATMUL_DESC_A_SCALE_MODE
    api.scaling_b = CUBLASLT_MATMUL_DESC_B_SCALE_MODE
    return lt
