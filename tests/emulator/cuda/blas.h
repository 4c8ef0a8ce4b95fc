// The enums and checks that cuBLAS and cuBLASLt share.
#pragma once

#include "../api/dialect.h"
#include "context.h"

namespace emulator::cuda {

#define EMULATOR_BLAS_STATUSES(X)       \
  X(CUBLAS_STATUS_SUCCESS, 0)           \
  X(CUBLAS_STATUS_NOT_INITIALIZED, 1)   \
  X(CUBLAS_STATUS_ALLOC_FAILED, 3)      \
  X(CUBLAS_STATUS_INVALID_VALUE, 7)     \
  X(CUBLAS_STATUS_ARCH_MISMATCH, 8)     \
  X(CUBLAS_STATUS_MAPPING_ERROR, 11)    \
  X(CUBLAS_STATUS_EXECUTION_FAILED, 13) \
  X(CUBLAS_STATUS_INTERNAL_ERROR, 14)   \
  X(CUBLAS_STATUS_NOT_SUPPORTED, 15)    \
  X(CUBLAS_STATUS_LICENSE_ERROR, 16)

enum BlasStatus {
#define X(name, value) name = value,
  EMULATOR_BLAS_STATUSES(X)
#undef X
};

enum ComputeType {
  COMPUTE_32F = 68,
  COMPUTE_64F = 70,
  COMPUTE_32I = 72,
  COMPUTE_32F_FAST_TF32 = 77
};

constexpr std::size_t WORKSPACE_ALIGNMENT = 256;

// From a cudaDataType.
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
  }
  REQUIRE(code >= 0 && code <= 33, INVALID_ARGUMENT, "%d is not a data type", code);
  answer(CUBLAS_STATUS_NOT_SUPPORTED);
}

inline Operation operation_from(int code) {
  REQUIRE(code >= 0 && code <= 2, INVALID_ARGUMENT, "%d is not an operation", code);
  return static_cast<Operation>(code);
}

inline void require_compute_type(int code) {
  REQUIRE(code >= 64 && code <= 79, INVALID_ARGUMENT, "%d is not a compute type", code);
}

inline const BlasDialect DIALECT{runtime,
                                 CUBLAS_STATUS_NOT_INITIALIZED,
                                 CUBLAS_STATUS_INVALID_VALUE,
                                 CUBLAS_STATUS_EXECUTION_FAILED,
                                 type_from,
                                 operation_from,
                                 require_compute_type};

inline bool cublas_is_at_least(int major, int minor) {
  return std::pair(machine.fact("cublas_major"), machine.fact("cublas_minor")) >=
         std::pair(major, minor);
}

// The device for a new handle. A library needs a driver of at least its own major version.
inline int device_for_handle() {
  if (machine.fact("cublas_major") > machine.fact("driver") / 1000) {
    answer(CUBLAS_STATUS_NOT_INITIALIZED);
  }
  return runtime().current_device(CUBLAS_STATUS_NOT_INITIALIZED);
}

inline Address aligned_workspace(const void* workspace) {
  Address start = reinterpret_cast<Address>(workspace);
  REQUIRE(start % WORKSPACE_ALIGNMENT == 0, INVALID_ARGUMENT,
          "the workspace is not aligned to %zu bytes", WORKSPACE_ALIGNMENT);
  return start;
}

}  // namespace emulator::cuda
