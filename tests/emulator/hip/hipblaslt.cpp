// libhipblaslt. Products of FP8, float16, bfloat16 and float32 are emulated.
#include <cstdio>
#include <cstdlib>

#include "../api/light.h"
#include "blas.h"

namespace emulator::hip {
namespace {

enum {
  DESC_TRANSA = 0,
  DESC_TRANSB = 1,
  DESC_EPILOGUE = 2,
  DESC_BIAS_POINTER = 3,
  DESC_BIAS_DATA_TYPE = 4,
  DESC_A_SCALE_POINTER = 5,
  DESC_B_SCALE_POINTER = 6,
};
enum { LAYOUT_BATCH_COUNT = 0, LAYOUT_STRIDED_BATCH_OFFSET = 1 };
enum { PREF_MAX_WORKSPACE_BYTES = 1 };

constexpr std::uint64_t ALGORITHM_MAGIC = 0x68697020616c676f;

// hipblasLtMatmulAlgo_t. A real one is a kernel, built either to read scales or not to.
struct Algorithm {
  std::uint64_t magic;
  std::int32_t device;
  bool reads_scale_a, reads_scale_b;
  std::uint8_t epilogue, index;
  std::size_t workspace_size;
};

struct HeuristicResult {
  Algorithm algorithm;
  std::size_t workspace_size;
  int state;
  float waves;
  int reserved[4];
};

static_assert(sizeof(Algorithm) == 24 && sizeof(HeuristicResult) == 56);

auto& light =
    *new LightBlas(DIALECT, {DESC_TRANSA, DESC_TRANSB, DESC_A_SCALE_POINTER, DESC_B_SCALE_POINTER,
                             DESC_EPILOGUE, DESC_BIAS_POINTER, DESC_BIAS_DATA_TYPE,
                             LAYOUT_BATCH_COUNT, LAYOUT_STRIDED_BATCH_OFFSET});

// Whether the hardware multiplies this encoding, and this release has the kernels.
bool has_kernels_for(Type type) {
  std::string name = current_processor();
  if (is_cdna3(name)) return is_fnuz_fp8(type);
  if (name == "gfx950") return is_ocp_fp8(type) && rocm_is_at_least(7, 0);
  return (name == "gfx1200" || name == "gfx1201") && is_ocp_fp8(type) && rocm_is_at_least(6, 4);
}

bool supports_fp8(const Gemm& gemm) {
  bool sizes = rocm_is_at_least(6, 3) ||
               (has_aligned_columns(gemm, 16) && gemm.d.rows % 16 == 0 && gemm.d.columns % 16 == 0);
  return is_usual_fp8(gemm) && has_kernels_for(gemm.a.type) && has_kernels_for(gemm.b.type) &&
         sizes;
}

bool supports_dense(const Gemm& gemm) {
  std::string name = current_processor();
  bool has_kernels = name == "gfx90a" || name.rfind("gfx110", 0) == 0 ||
                     has_kernels_for(Type::e4m3fnuz) || has_kernels_for(Type::e4m3);
  return is_usual_dense(gemm) && has_kernels && !gemm.scale_a.start && !gemm.scale_b.start;
}

bool supports_bias(const Gemm& gemm) {
  Type type = gemm.epilogue.bias_type;
  return type == gemm.d.type || type == Type::f32 ||
         (type == Type::bf16 && is_fp8(gemm.a.type) && gemm.d.type == Type::f32);
}

bool is_supported(const MatmulDescription& description, const Gemm& gemm) {
  bool computes = description.compute_type == COMPUTE_32F ||
                  (description.compute_type == COMPUTE_32F_FAST_TF32 && gemm.a.type == Type::f32 &&
                   is_cdna3(current_processor()));
  return computes && (supports_fp8(gemm) || supports_dense(gemm)) &&
         (!gemm.epilogue.has_bias || supports_bias(gemm));
}

void require_certain_bias_type(const MatmulDescription& description, const Gemm& gemm) {
  bool varies = gemm.epilogue.has_bias && is_fp8(gemm.a.type) && gemm.d.type == Type::f32;
  REQUIRE(!varies || description.bias_type, INVALID_ARGUMENT,
          "the bias needs BIAS_DATA_TYPE: from FP8 to float32, some releases take it for float32 "
          "and others for bfloat16");
}

void require_promises_kept(const Algorithm* algorithm, const MatmulDescription& description,
                           const Gemm& gemm) {
  REQUIRE(algorithm && algorithm->magic == ALGORITHM_MAGIC &&
              algorithm->device == runtime().current_device(),
          INVALID_ARGUMENT, "the algorithm did not come from this device's heuristic");
  REQUIRE(gemm.workspace_size >= algorithm->workspace_size, INVALID_ARGUMENT,
          "the workspace has %zu bytes, and the algorithm needs %zu", gemm.workspace_size,
          algorithm->workspace_size);
  REQUIRE(algorithm->reads_scale_a == bool(gemm.scale_a.start) &&
              algorithm->reads_scale_b == bool(gemm.scale_b.start),
          INVALID_ARGUMENT,
          "the scales that are set are not those that were set for the heuristic");
  REQUIRE(algorithm->epilogue == description.epilogue, INVALID_ARGUMENT,
          "the epilogue is not the one that was set for the heuristic");
}

}  // namespace

extern "C" {

int hipblasLtCreate(void** handle) {
  if (machine.count(Vendor::amd) == 0) {
    std::fputs("hipblasLtCreate: there is no device, so the real library ends the process\n",
               stderr);
    std::_Exit(EXIT_FAILURE);
  }
  return DIALECT.serve(__func__,
                       [&](Call& call) { *handle = light.add_handle(call, device_for_handle()); });
}

int hipblasLtDestroy(void* handle) { return light.destroy_handle(__func__, handle); }

int hipblasLtMatmulDescCreate(void** handle, int compute_type, int scale_type) {
  return light.make_description(__func__, handle, compute_type, scale_type);
}

int hipblasLtMatmulDescDestroy(void* handle) {
  return DIALECT.serve(__func__, [&](Call&) { light.descriptions.remove(handle); });
}

int hipblasLtMatmulDescSetAttribute(void* handle, int number, const void* bytes, std::size_t size) {
  return light.set_description(__func__, handle, {number, bytes, size});
}

int hipblasLtMatrixLayoutCreate(void** handle, int type, std::uint64_t rows, std::uint64_t columns,
                                std::int64_t leading) {
  return light.make_layout(__func__, handle, type, rows, columns, leading);
}

int hipblasLtMatrixLayoutDestroy(void* handle) {
  return DIALECT.serve(__func__, [&](Call&) { light.layouts.remove(handle); });
}

int hipblasLtMatrixLayoutSetAttribute(void* handle, int number, const void* bytes,
                                      std::size_t size) {
  return light.set_layout(__func__, handle, {number, bytes, size});
}

int hipblasLtMatmulPreferenceCreate(void** handle) {
  return DIALECT.serve(__func__, [&](Call&) { *handle = light.preferences.add({}); });
}

int hipblasLtMatmulPreferenceDestroy(void* handle) {
  return DIALECT.serve(__func__, [&](Call&) { light.preferences.remove(handle); });
}

int hipblasLtMatmulPreferenceSetAttribute(void* handle, int number, const void* bytes,
                                          std::size_t size) {
  return DIALECT.serve(__func__, [&](Call&) {
    Attribute attribute{number, bytes, size};
    if (number != PREF_MAX_WORKSPACE_BYTES) attribute.refuse();
    light.preferences.get(handle).workspace_size = attribute.as<std::uint64_t>();
  });
}

// Unlike cuBLASLt, it answers an unsupported product with success and no algorithm.
int hipblasLtMatmulAlgoGetHeuristic(void* handle, void* description_handle, void* a, void* b,
                                    void* c, void* d, void* preference_handle, int requested,
                                    HeuristicResult* results, int* returned) {
  auto offer = [&](Call&, const MatmulDescription& description, const Gemm& gemm) {
    REQUIRE(requested > 0 && results && returned, INVALID_ARGUMENT,
            "there is no room for a result");
    const Preference& preference = light.preferences.get(preference_handle);
    *returned = 0;
    if (!is_supported(description, gemm)) return;
    *returned = algorithms_to_offer(requested);
    for (std::uint8_t index = 0; index < *returned; ++index) {
      Algorithm algorithm{
          ALGORITHM_MAGIC,          runtime().current_device(),         bool(gemm.scale_a.start),
          bool(gemm.scale_b.start), std::uint8_t(description.epilogue), index,
          preference.workspace_size};
      results[index] = {algorithm, preference.workspace_size, HIPBLAS_STATUS_SUCCESS, 1, {}};
    }
  };
  return light.heuristic(__func__, handle, description_handle, {a, b, c, d}, offer);
}

int hipblasLtMatmul(void* handle, void* description_handle, const void* alpha, const void* a,
                    void* a_layout, const void* b, void* b_layout, const void* beta, const void* c,
                    void* c_layout, void* d, void* d_layout, const Algorithm* algorithm,
                    void* workspace, std::size_t workspace_size, void* stream) {
  auto accept = [&](Call& call, const MatmulDescription& description, Gemm& gemm) {
    require_no_pending_error();
    require_promises_kept(algorithm, description, gemm);
    if (!is_supported(description, gemm)) answer(HIPBLAS_STATUS_NOT_SUPPORTED);
    require_certain_bias_type(description, gemm);
    use_algorithm(call, gemm, algorithm->index);
    gemm.tf32 = description.compute_type == COMPUTE_32F_FAST_TF32;
  };
  LightLayouts layouts{a_layout, b_layout, c_layout, d_layout};
  return light.matmul(__func__,
                      {handle, description_handle, layouts, alpha, beta, a, b, c, d, workspace,
                       workspace_size, stream},
                      accept);
}

}  // extern "C"

}  // namespace emulator::hip
