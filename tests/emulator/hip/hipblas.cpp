// libhipblas. build.py hides from each release the symbols that it lacks.
#include "../api/blas.h"
#include "blas.h"

namespace emulator::hip {
namespace {

enum MathMode { DEFAULT_MATH = 0, XF32_XDL_MATH = 1, LAST_MATH_MODE = 5 };
constexpr int GEMM_DEFAULT = 160;

auto& handles = *new BlasHandles(DIALECT);

// From a hipblasDatatype_t.
Type old_type_from(int code) {
  switch (code) {
    case 150: return Type::f16;
    case 151: return Type::f32;
    case 152: return Type::f64;
    case 154: return Type::c64;
    case 155: return Type::c128;
    case 160: return Type::i8;
    case 162: return Type::i32;
    case 168: return Type::bf16;
  }
  REQUIRE(code == 153 || (code >= 160 && code <= 169), HIPBLAS_STATUS_INVALID_ENUM,
          "%d is not a hipblasDatatype_t", code);
  answer(HIPBLAS_STATUS_NOT_SUPPORTED);
}

// The old compute type is a data type, complex for a complex product; the new one is a precision.
// Float16 sums, which forgo the matrix instructions, are not emulated.
bool names_accumulator(int compute_type, Type accumulator, bool old_types) {
  if (old_types) return old_type_from(compute_type) == accumulator;
  require_compute_type(compute_type);
  if (accumulator == Type::i32) return compute_type == COMPUTE_32I;
  return compute_type == (part_of(accumulator) == Type::f64 ? COMPUTE_64F : COMPUTE_32F);
}

int serve_gemm(const char* name, void* pointer, const GemmArguments& given, bool old_types) {
  auto accept = [&](Call& call, const BlasHandle& handle, Gemm& gemm) {
    call.note("compute_code", given.compute_type);
    call.note("atomics", handle.atomics);
    require_no_pending_error();
    REQUIRE(given.algorithm == GEMM_DEFAULT, HIPBLAS_STATUS_INVALID_ENUM, "%d is not an algorithm",
            given.algorithm);
    if (!names_accumulator(given.compute_type, gemm.accumulator, old_types) ||
        !(has_usual_types(gemm) || is_int8_to_int32(gemm))) {
      answer(HIPBLAS_STATUS_NOT_SUPPORTED);
    }
    // Other hardware takes the request and computes in float32.
    gemm.tf32 = handle.math_mode == XF32_XDL_MATH && gemm.a.type == Type::f32 &&
                is_cdna3(current_processor());
  };
  return handles.gemm(name, pointer, given, old_types ? old_type_from : type_from, accept);
}

// The plain symbols changed their meaning in ROCm 7.
int serve_plain_gemm(const char* name, void* pointer, const GemmArguments& given) {
  return serve_gemm(name, pointer, given, !rocm_is_at_least(7, 0));
}

int serve_v2_gemm(const char* name, void* pointer, const GemmArguments& given) {
  return serve_gemm(name, pointer, given, false);
}

}  // namespace

extern "C" {

const char* hipblasStatusToString(int status) {
  switch (status) {
#define X(name, value) \
  case value: return #name;
    EMULATOR_HIPBLAS_STATUSES(X)
#undef X
  }
  return "<undefined hipblasStatus_t value>";
}

int hipblasCreate(void** pointer) {
  return DIALECT.serve(__func__,
                       [&](Call& call) { *pointer = handles.add(call, device_for_handle()); });
}

int hipblasDestroy(void* pointer) { return handles.destroy(__func__, pointer); }

int hipblasSetStream(void* pointer, void* stream) {
  return handles.set_stream(__func__, pointer, stream);
}

int hipblasSetPointerMode(void* pointer, int mode) {
  return handles.set_pointer_mode(__func__, pointer, mode);
}

int hipblasSetAtomicsMode(void* pointer, int mode) {
  return handles.serve(__func__, pointer, [&](Call& call, BlasHandle& handle) {
    call.note("mode", mode);
    REQUIRE(mode == 0 || mode == 1, HIPBLAS_STATUS_INVALID_ENUM, "%d is not an atomics mode", mode);
    handle.atomics = mode == 1;
  });
}

int hipblasSetMathMode(void* pointer, int mode) {
  return handles.serve(__func__, pointer, [&](Call& call, BlasHandle& handle) {
    call.note("mode", mode);
    REQUIRE(mode >= 0 && mode <= LAST_MATH_MODE, HIPBLAS_STATUS_INVALID_ENUM,
            "%d is not a math mode", mode);
    // The others are there for hipBLAS on top of cuBLAS.
    if (mode != DEFAULT_MATH && mode != XF32_XDL_MATH) answer(HIPBLAS_STATUS_NOT_SUPPORTED);
    handle.math_mode = mode;
  });
}

EMULATOR_GEMM_ENTRIES(hipblasGemmEx, hipblasGemmStridedBatchedEx, serve_plain_gemm)
EMULATOR_GEMM_ENTRIES(hipblasGemmEx_v2, hipblasGemmStridedBatchedEx_v2, serve_v2_gemm)

}  // extern "C"

}  // namespace emulator::hip
