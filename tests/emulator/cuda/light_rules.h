// Which products cuBLASLt takes.
#pragma once

#include "../api/light.h"
#include "blas.h"

namespace emulator::cuda {

constexpr std::uint32_t FP8_ALIGNMENT = 16;

inline Type bias_type_for(const Gemm& gemm) {
  return is_fp8(gemm.a.type) && gemm.d.type == Type::f32 ? Type::bf16 : gemm.d.type;
}

inline void require_valid_scales(const Gemm& gemm) {
  for (const Scales& scales : {gemm.scale_a, gemm.scale_b}) {
    bool scalar = scales.mode == ScaleMode::scalar;
    REQUIRE(is_fp8(gemm.a.type) || (scalar && !scales.start), INVALID_ARGUMENT,
            "operands of %s take no scales", name_of(gemm.a.type));
    REQUIRE(scalar || scales.start, INVALID_ARGUMENT, "a scale mode is set, but not its scales");
    // Scales have no batch stride, and where a later batch would find its own is not documented.
    REQUIRE(scalar || gemm.batches == 1, INVALID_ARGUMENT, "vector scales are set for a batch");
  }
}

inline bool supports_scale_modes(const MatmulDescription& description, const Gemm& gemm) {
  ScaleMode a = gemm.scale_a.mode, b = gemm.scale_b.mode;
  if (a == ScaleMode::scalar && b == ScaleMode::scalar) return true;
  if (architecture() != 90) return false;
  if (!is_blockwise(a) || !is_blockwise(b)) return a == b;
  return (a == ScaleMode::vector128 || b == ScaleMode::vector128) && gemm.d.rows % 4 == 0 &&
         gemm.d.columns % 4 == 0 && !description.fast_accumulation;
}

inline bool supports_fp8(const MatmulDescription& description, const Gemm& gemm) {
  bool both_e5m2 = gemm.a.type == Type::e5m2 && gemm.b.type == Type::e5m2;
  return architecture() >= 89 && is_usual_fp8(gemm) && !both_e5m2 &&
         description.compute_type == COMPUTE_32F && has_aligned_columns(gemm, FP8_ALIGNMENT) &&
         supports_scale_modes(description, gemm);
}

inline bool supports_dense(const MatmulDescription& description, const Gemm& gemm) {
  bool computes = description.compute_type == COMPUTE_32F ||
                  (description.compute_type == COMPUTE_32F_FAST_TF32 && gemm.a.type == Type::f32);
  return is_usual_dense(gemm) && computes && !description.fast_accumulation &&
         (gemm.a.type != Type::bf16 || architecture() >= 80);
}

// `alignment` is the least among A, B, C and D.
inline bool is_supported(const MatmulDescription& description, const Gemm& gemm,
                         std::uint32_t alignment) {
  if (gemm.epilogue.has_bias && description.bias_type &&
      *description.bias_type != bias_type_for(gemm))
    return false;
  return supports_dense(description, gemm) ||
         (supports_fp8(description, gemm) && alignment >= FP8_ALIGNMENT);
}

// The header does not say so, but the real library refuses even a scalar with less alignment.
inline void require_aligned_scale(const char* what, const Scales& scales) {
  REQUIRE(scales.start % FP8_ALIGNMENT == 0, CUBLAS_STATUS_NOT_SUPPORTED,
          "%s is not aligned to %u bytes", what, FP8_ALIGNMENT);
}

}  // namespace emulator::cuda
