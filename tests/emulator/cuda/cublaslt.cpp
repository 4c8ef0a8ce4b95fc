// libcublasLt. Products of FP8, float16, bfloat16 and float32 are emulated.
#include <algorithm>

#include "light_rules.h"

namespace emulator::cuda {
namespace {

enum {
  DESC_TRANSA = 3,
  DESC_TRANSB = 4,
  DESC_EPILOGUE = 7,
  DESC_BIAS_POINTER = 8,
  DESC_A_SCALE_POINTER = 17,
  DESC_B_SCALE_POINTER = 18,
  DESC_FAST_ACCUM = 25,
  DESC_BIAS_DATA_TYPE = 26,
  DESC_A_SCALE_MODE = 31,
  DESC_B_SCALE_MODE = 32,
};
enum {
  SCALE_SCALAR_32F = 0,
  SCALE_OUTER_VEC_32F = 3,
  SCALE_VEC128_32F = 4,
  SCALE_BLK128x128_32F = 5
};
enum { LAYOUT_BATCH_COUNT = 5, LAYOUT_STRIDED_BATCH_OFFSET = 6 };
enum {
  PREF_MAX_WORKSPACE_BYTES = 1,
  PREF_REDUCTION_SCHEME_MASK = 3,
  PREF_MIN_ALIGNMENT_A_BYTES = 5,
  PREF_MIN_ALIGNMENT_D_BYTES = 8,
};

constexpr std::uint64_t ALGORITHM_MAGIC = 0x616c676f72697468;
constexpr std::uint32_t REDUCTION_INPLACE = 1, REDUCTION_OUTPUT_TYPE = 4;

// What a descriptor says of the kernel that it needs.
struct Variant {
  std::uint8_t epilogue, fast_accumulation, scale_mode_a, scale_mode_b;
};

// cublasLtMatmulAlgo_t. Each on offer relies on everything that the heuristic was promised.
struct Algorithm {
  std::uint64_t magic;
  Preference promised;
  Variant variant;
  std::uint32_t bias_alignment;  // that of the pointer which the heuristic saw
  std::int32_t index;
  std::uint32_t unused[3];
};

struct HeuristicResult {
  Algorithm algorithm;
  std::size_t workspace_size;
  int state;
  float waves;
  int reserved[4];
};

static_assert(sizeof(Algorithm) == 64 && sizeof(HeuristicResult) == 96);

auto& light =
    *new LightBlas(DIALECT, {DESC_TRANSA, DESC_TRANSB, DESC_A_SCALE_POINTER, DESC_B_SCALE_POINTER,
                             DESC_EPILOGUE, DESC_BIAS_POINTER, DESC_BIAS_DATA_TYPE,
                             LAYOUT_BATCH_COUNT, LAYOUT_STRIDED_BATCH_OFFSET});

ScaleMode scale_mode_from(const Attribute& attribute) {
  REQUIRE(cublas_is_at_least(12, 8), INVALID_ARGUMENT, "attribute %d needs cuBLAS 12.8",
          attribute.number);
  auto code = attribute.as<std::int32_t>();
  if (code == SCALE_SCALAR_32F) return ScaleMode::scalar;
  REQUIRE(code >= SCALE_OUTER_VEC_32F && code <= SCALE_BLK128x128_32F, INVALID_ARGUMENT,
          "scale mode %d is invalid or not emulated", code);
  REQUIRE(cublas_is_at_least(12, 9), INVALID_ARGUMENT, "scale mode %d needs cuBLAS 12.9", code);
  if (code == SCALE_OUTER_VEC_32F) return ScaleMode::outer_vector;
  return code == SCALE_VEC128_32F ? ScaleMode::vector128 : ScaleMode::block128;
}

Variant variant_of(const MatmulDescription& description) {
  return {std::uint8_t(description.epilogue), description.fast_accumulation,
          std::uint8_t(description.scale_a.mode), std::uint8_t(description.scale_b.mode)};
}

// At most 16 bytes, which is the widest load.
std::uint32_t alignment_of(Address address) {
  Address bits = address | 16;
  return bits & -bits;
}

void require_promises_kept(const Algorithm& algorithm, const MatmulDescription& description,
                           const Gemm& gemm) {
  REQUIRE(algorithm.magic == ALGORITHM_MAGIC, INVALID_ARGUMENT,
          "the algorithm did not come from the heuristic");
  Variant variant = variant_of(description);
  REQUIRE(std::memcmp(&variant, &algorithm.variant, sizeof variant) == 0,
          CUBLAS_STATUS_NOT_SUPPORTED,
          "the epilogue, scale modes or fast accumulation are not those that were set for the "
          "heuristic");
  REQUIRE(!gemm.epilogue.has_bias || description.bias % algorithm.bias_alignment == 0,
          CUBLAS_STATUS_NOT_SUPPORTED,
          "the bias lacks the %u-byte alignment that the heuristic was promised",
          algorithm.bias_alignment);
  REQUIRE(gemm.workspace_size >= algorithm.promised.workspace_size, INVALID_ARGUMENT,
          "the workspace has %zu bytes, and the algorithm needs %zu", gemm.workspace_size,
          algorithm.promised.workspace_size);
  const Address starts[] = {gemm.a.start, gemm.b.start, gemm.c.start, gemm.d.start};
  for (int index = 0; index < 4; ++index) {
    std::uint32_t alignment = algorithm.promised.alignments[index];
    REQUIRE(starts[index] % alignment == 0, CUBLAS_STATUS_NOT_SUPPORTED,
            "%c lacks the %u-byte alignment that the heuristic was promised", "ABCD"[index],
            alignment);
  }
}

}  // namespace

extern "C" {

int cublasLtCreate(void** handle) {
  return DIALECT.serve(__func__,
                       [&](Call& call) { *handle = light.add_handle(call, device_for_handle()); });
}

int cublasLtDestroy(void* handle) { return light.destroy_handle(__func__, handle); }

int cublasLtMatmulDescCreate(void** handle, int compute_type, int scale_type) {
  return light.make_description(__func__, handle, compute_type, scale_type);
}

int cublasLtMatmulDescDestroy(void* handle) {
  return DIALECT.serve(__func__, [&](Call&) { light.descriptions.remove(handle); });
}

int cublasLtMatmulDescSetAttribute(void* handle, int number, const void* bytes, std::size_t size) {
  Attribute attribute{number, bytes, size};
  if (number != DESC_FAST_ACCUM && number != DESC_A_SCALE_MODE && number != DESC_B_SCALE_MODE) {
    return light.set_description(__func__, handle, attribute);
  }
  return DIALECT.serve(__func__, [&](Call&) {
    MatmulDescription& description = light.descriptions.get(handle);
    if (number == DESC_FAST_ACCUM) {
      description.fast_accumulation = attribute.as<std::int8_t>();
    } else {
      Scales& scales = number == DESC_A_SCALE_MODE ? description.scale_a : description.scale_b;
      scales.mode = scale_mode_from(attribute);
    }
  });
}

int cublasLtMatrixLayoutCreate(void** handle, int type, std::uint64_t rows, std::uint64_t columns,
                               std::int64_t leading) {
  return light.make_layout(__func__, handle, type, rows, columns, leading);
}

int cublasLtMatrixLayoutDestroy(void* handle) {
  return DIALECT.serve(__func__, [&](Call&) { light.layouts.remove(handle); });
}

int cublasLtMatrixLayoutSetAttribute(void* handle, int number, const void* bytes,
                                     std::size_t size) {
  return light.set_layout(__func__, handle, {number, bytes, size});
}

int cublasLtMatmulPreferenceCreate(void** handle) {
  return DIALECT.serve(__func__, [&](Call&) { *handle = light.preferences.add({}); });
}

int cublasLtMatmulPreferenceDestroy(void* handle) {
  return DIALECT.serve(__func__, [&](Call&) { light.preferences.remove(handle); });
}

int cublasLtMatmulPreferenceSetAttribute(void* handle, int number, const void* bytes,
                                         std::size_t size) {
  return DIALECT.serve(__func__, [&](Call&) {
    Preference& preference = light.preferences.get(handle);
    Attribute attribute{number, bytes, size};
    if (number == PREF_MAX_WORKSPACE_BYTES) {
      preference.workspace_size = attribute.as<std::uint64_t>();
    } else if (number == PREF_REDUCTION_SCHEME_MASK) {
      preference.reduction_schemes = attribute.as<std::uint32_t>();
    } else if (number >= PREF_MIN_ALIGNMENT_A_BYTES && number <= PREF_MIN_ALIGNMENT_D_BYTES) {
      auto alignment = attribute.as<std::uint32_t>();
      REQUIRE(alignment && !(alignment & (alignment - 1)), INVALID_ARGUMENT,
              "an alignment of %u is not a power of two", alignment);
      preference.alignments[number - PREF_MIN_ALIGNMENT_A_BYTES] = alignment;
    } else {
      attribute.refuse();
    }
  });
}

int cublasLtMatmulAlgoGetHeuristic(void* handle, void* description_handle, void* a, void* b,
                                   void* c, void* d, void* preference_handle, int requested,
                                   HeuristicResult* results, int* returned) {
  auto offer = [&](Call&, const MatmulDescription& description, const Gemm& gemm) {
    REQUIRE(requested > 0 && results && returned, INVALID_ARGUMENT,
            "there is no room for a result");
    const Preference& preference = light.preferences.get(preference_handle);
    *returned = 0;
    require_valid_scales(gemm);
    auto alignment = *std::min_element(preference.alignments, preference.alignments + 4);
    if (!is_supported(description, gemm, alignment)) answer(CUBLAS_STATUS_NOT_SUPPORTED);
    *returned = algorithms_to_offer(requested);
    for (int index = 0; index < *returned; ++index) {
      Algorithm algorithm{
          ALGORITHM_MAGIC, preference, variant_of(description), alignment_of(description.bias),
          index,           {}};
      results[index] = {algorithm, preference.workspace_size, CUBLAS_STATUS_SUCCESS, 1, {}};
    }
  };
  return light.heuristic(__func__, handle, description_handle, {a, b, c, d}, offer);
}

int cublasLtMatmul(void* handle, void* description_handle, const void* alpha, const void* a,
                   void* a_layout, const void* b, void* b_layout, const void* beta, const void* c,
                   void* c_layout, void* d, void* d_layout, const Algorithm* algorithm,
                   void* workspace, std::size_t workspace_size, void* stream) {
  auto accept = [&](Call& call, const MatmulDescription& description, Gemm& gemm) {
    aligned_workspace(workspace);
    std::uint32_t schemes = algorithm ? algorithm->promised.reduction_schemes : ~0u;
    call.note("reduced_precision_sums",
              bool(schemes & (REDUCTION_INPLACE | REDUCTION_OUTPUT_TYPE)));

    require_valid_scales(gemm);
    if (algorithm) require_promises_kept(*algorithm, description, gemm);
    auto alignment = alignment_of(gemm.a.start | gemm.b.start | gemm.c.start | gemm.d.start);
    if (!is_supported(description, gemm, alignment) || !(algorithm || machine.offers_algorithms)) {
      answer(CUBLAS_STATUS_NOT_SUPPORTED);
    }
    require_aligned_scale("the scale of A", gemm.scale_a);
    require_aligned_scale("the scale of B", gemm.scale_b);

    use_algorithm(call, gemm, algorithm ? algorithm->index : 0);
    gemm.tf32 = description.compute_type == COMPUTE_32F_FAST_TF32 && architecture() >= 80;
    gemm.epilogue.bias_type = bias_type_for(gemm);
    // As on an H100, whose float32 ReLU turns NaN into 0.
    gemm.epilogue.relu_keeps_nan = gemm.d.type != Type::f32;
  };
  LightLayouts layouts{a_layout, b_layout, c_layout, d_layout};
  return light.matmul(__func__,
                      {handle, description_handle, layouts, alpha, beta, a, b, c, d, workspace,
                       workspace_size, stream},
                      accept);
}

}  // extern "C"

}  // namespace emulator::cuda
