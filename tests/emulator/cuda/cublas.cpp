// libcublas.
#include "../api/blas.h"
#include "../core/memory.h"
#include "blas.h"

namespace emulator::cuda {
namespace {

constexpr int TF32_TENSOR_OP_MATH = 3, DISALLOW_REDUCED_PRECISION_REDUCTION = 16;
constexpr int GEMM_DEFAULT = -1, GEMM_DEFAULT_TENSOR_OP = 99;

auto& handles = *new BlasHandles(DIALECT);

// Whether every column of an int8 matrix starts on a multiple of four bytes.
bool has_whole_words(const Matrix& matrix, long long batches) {
  return (matrix.start | matrix.leading | (batches > 1 ? matrix.batch_stride : 0)) % 4 == 0;
}

bool is_supported(const Gemm& gemm, int compute_type) {
  if (is_int8_to_int32(gemm)) {
    return compute_type == COMPUTE_32I && has_whole_words(gemm.a, gemm.batches) &&
           has_whole_words(gemm.b, gemm.batches);
  }
  if (!has_usual_types(gemm) || (gemm.a.type == Type::bf16 && architecture() < 80)) return false;
  if (part_of(gemm.a.type) == Type::f64) return compute_type == COMPUTE_64F;
  return compute_type == COMPUTE_32F ||
         (compute_type == COMPUTE_32F_FAST_TF32 && part_of(gemm.a.type) == Type::f32);
}

int serve_gemm(const char* name, void* pointer, const GemmArguments& given) {
  return handles.gemm(
      name, pointer, given, type_from, [&](Call& call, const BlasHandle& handle, Gemm& gemm) {
        call.note("reduced_precision_sums",
                  !(handle.math_mode & DISALLOW_REDUCED_PRECISION_REDUCTION));
        require_compute_type(given.compute_type);
        REQUIRE(given.algorithm == GEMM_DEFAULT || given.algorithm == GEMM_DEFAULT_TENSOR_OP,
                INVALID_ARGUMENT, "algorithm %d is not a default one", given.algorithm);
        if (architecture() < 50) answer(CUBLAS_STATUS_ARCH_MISMATCH);
        if (!is_supported(gemm, given.compute_type)) answer(CUBLAS_STATUS_NOT_SUPPORTED);
        bool allows_tf32 =
            given.compute_type == COMPUTE_32F_FAST_TF32 ||
            (handle.math_mode & ~DISALLOW_REDUCED_PRECISION_REDUCTION) == TF32_TENSOR_OP_MATH;
        // Hardware without TF32 takes the request and computes in float32.
        gemm.tf32 = allows_tf32 && part_of(gemm.a.type) == Type::f32 && architecture() >= 80;
      });
}

// A syrk or a herk, whose factors are both real, is a product of A with its own adjoint.
int serve_update(const char* name, void* pointer, int type, int fill, int operation, int n, int k,
                 const void* alpha, const void* a, int lda, const void* beta, void* c, int ldc) {
  constexpr int UPPER = 1, NONE = 0, TRANSPOSE = 1, ADJOINT = 2;
  GemmOperand factor{a, type, lda, 0}, output{c, type, ldc, 0};
  int other = operation == NONE ? ADJOINT : NONE;
  GemmArguments given{operation, other, n, n, k, alpha, beta, factor, factor, output, 1, 0, 0};
  return handles.gemm(
      name, pointer, given, type_from, [&](Call&, const BlasHandle& handle, Gemm& gemm) {
        REQUIRE(fill == UPPER, INVALID_ARGUMENT, "fill mode %d is invalid or not emulated", fill);
        REQUIRE(operation != TRANSPOSE || !is_complex(gemm.a.type), INVALID_ARGUMENT,
                "herk takes no plain transpose");
        REQUIRE(!handle.factors_on_device, INVALID_ARGUMENT,
                "factors on the device are not emulated");
        gemm.upper_only = true;
      });
}

}  // namespace

extern "C" {

int cublasGetProperty(int property, int* value) {
  return DIALECT.serve(__func__, [&](Call&) {
    const char* const facts[] = {"cublas_major", "cublas_minor", "cublas_patch"};
    REQUIRE(property >= 0 && property <= 2, INVALID_ARGUMENT, "%d is not a property", property);
    *value = machine.fact(facts[property]);
  });
}

const char* cublasGetStatusName(int status) {
  switch (status) {
#define X(name, value) \
  case value: return #name;
    EMULATOR_BLAS_STATUSES(X)
#undef X
  }
  return "<unknown>";
}

int cublasCreate_v2(void** pointer) {
  return DIALECT.serve(__func__,
                       [&](Call& call) { *pointer = handles.add(call, device_for_handle()); });
}

int cublasDestroy_v2(void* pointer) { return handles.destroy(__func__, pointer); }

int cublasSetStream_v2(void* pointer, void* stream) {
  return handles.set_stream(__func__, pointer, stream);
}

int cublasSetWorkspace_v2(void* pointer, void* workspace, std::size_t size) {
  return handles.serve(__func__, pointer, [&](Call& call, BlasHandle& handle) {
    call.note("workspace", workspace);
    call.note("workspace_size", size);
    Address start = aligned_workspace(workspace);
    memory::require_range("the workspace", handle.device, start, size);
    handle.workspace = start;
    handle.workspace_size = size;
  });
}

int cublasSetMathMode(void* pointer, int mode) {
  return handles.serve(__func__, pointer, [&](Call& call, BlasHandle& handle) {
    call.note("mode", mode);
    int base = mode & ~DISALLOW_REDUCED_PRECISION_REDUCTION;
    REQUIRE(base >= 0 && base <= TF32_TENSOR_OP_MATH, INVALID_ARGUMENT,
            "math mode %d is invalid or not emulated", mode);
    handle.math_mode = mode;
  });
}

int cublasSetPointerMode_v2(void* pointer, int mode) {
  return handles.set_pointer_mode(__func__, pointer, mode);
}

EMULATOR_GEMM_ENTRIES(cublasGemmEx, cublasGemmStridedBatchedEx, serve_gemm)

#define UPDATE_ENTRY(name, type)                                                                  \
  int name(void* handle, int fill, int operation, int n, int k, const void* alpha, const void* a, \
           int lda, const void* beta, void* c, int ldc) {                                         \
    return serve_update(__func__, handle, type, fill, operation, n, k, alpha, a, lda, beta, c,    \
                        ldc);                                                                     \
  }
UPDATE_ENTRY(cublasSsyrk_v2, 0)
UPDATE_ENTRY(cublasDsyrk_v2, 1)
UPDATE_ENTRY(cublasCherk_v2, 4)
UPDATE_ENTRY(cublasZherk_v2, 5)

}  // extern "C"

}  // namespace emulator::cuda
