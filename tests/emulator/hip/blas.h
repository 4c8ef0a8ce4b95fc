// The enums and checks that hipBLAS and hipBLASLt share.
#pragma once

#include "../api/dialect.h"
#include "runtime.h"

namespace emulator::hip {

#define EMULATOR_HIPBLAS_STATUSES(X)     \
  X(HIPBLAS_STATUS_SUCCESS, 0)           \
  X(HIPBLAS_STATUS_NOT_INITIALIZED, 1)   \
  X(HIPBLAS_STATUS_ALLOC_FAILED, 2)      \
  X(HIPBLAS_STATUS_INVALID_VALUE, 3)     \
  X(HIPBLAS_STATUS_MAPPING_ERROR, 4)     \
  X(HIPBLAS_STATUS_EXECUTION_FAILED, 5)  \
  X(HIPBLAS_STATUS_INTERNAL_ERROR, 6)    \
  X(HIPBLAS_STATUS_NOT_SUPPORTED, 7)     \
  X(HIPBLAS_STATUS_ARCH_MISMATCH, 8)     \
  X(HIPBLAS_STATUS_HANDLE_IS_NULLPTR, 9) \
  X(HIPBLAS_STATUS_INVALID_ENUM, 10)     \
  X(HIPBLAS_STATUS_UNKNOWN, 11)

enum BlasStatus {
#define X(name, value) name = value,
  EMULATOR_HIPBLAS_STATUSES(X)
#undef X
};

enum ComputeType { COMPUTE_32F = 2, COMPUTE_32F_FAST_TF32 = 6, COMPUTE_64F = 7, COMPUTE_32I = 9 };
enum { OP_N = 111, OP_C = 113 };

// From a hipDataType.
inline Type type_from(int code) {
  switch (code) {
    case 0: return Type::f32;
    case 1: return Type::f64;
    case 2: return Type::f16;
    case 3: return Type::i8;
    case 4: return Type::c64;
    case 5: return Type::c128;
    case 10: return Type::i32;
    case 14: return Type::bf16;
    case 28: return Type::e4m3;
    case 29: return Type::e5m2;
    case 1000: return Type::e4m3fnuz;
    case 1001: return Type::e5m2fnuz;
  }
  REQUIRE(code >= 0 && code <= 33, HIPBLAS_STATUS_INVALID_ENUM, "%d is not a hipDataType", code);
  answer(HIPBLAS_STATUS_NOT_SUPPORTED);
}

inline Operation operation_from(int code) {
  REQUIRE(code >= OP_N && code <= OP_C, HIPBLAS_STATUS_INVALID_ENUM, "%d is not an operation",
          code);
  return static_cast<Operation>(code - OP_N);
}

inline void require_compute_type(int code) {
  REQUIRE((code >= 0 && code <= 10) || (code >= 100 && code <= 103), HIPBLAS_STATUS_INVALID_ENUM,
          "%d is not a hipblasComputeType_t", code);
}

inline const BlasDialect DIALECT{runtime,
                                 HIPBLAS_STATUS_NOT_INITIALIZED,
                                 HIPBLAS_STATUS_INVALID_VALUE,
                                 HIPBLAS_STATUS_EXECUTION_FAILED,
                                 type_from,
                                 operation_from,
                                 require_compute_type};

inline int device_for_handle() { return runtime().current_device(HIPBLAS_STATUS_NOT_INITIALIZED); }

// AMD's libraries learn how a launch went from the thread's last error, whoever left it there.
inline void require_no_pending_error() {
  REQUIRE(pending_error() == hipSuccess, HIPBLAS_STATUS_INTERNAL_ERROR,
          "error %d of an earlier call was never cleared", pending_error());
}

}  // namespace emulator::hip
