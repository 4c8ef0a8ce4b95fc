// What cuBLASLt and hipBLASLt do alike: handles, descriptors, and reading a product from them.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>

#include "../core/memory.h"
#include "../core/sharing.h"
#include "dialect.h"

namespace emulator {

// Both vendors number their epilogues alike. BIAS combines with either activation.
enum { EPILOGUE_DEFAULT = 1, EPILOGUE_RELU = 2, EPILOGUE_BIAS = 4, EPILOGUE_GELU = 32 };

struct MatmulDescription {
  int compute_type;
  Type scale_type;
  Operation operation_a = Operation::none, operation_b = Operation::none;
  Scales scale_a, scale_b;
  std::uint32_t epilogue = EPILOGUE_DEFAULT;
  Address bias = 0;
  std::optional<Type> bias_type;
  bool fast_accumulation = false;
  Setting scales_setting, bias_setting;
};

struct Layout {
  Matrix matrix;  // with no address
  std::int32_t batches = 1;
};

struct Preference {
  std::uint64_t workspace_size = 0;
  std::uint32_t reduction_schemes = 7;
  std::uint32_t alignments[4] = {256, 256, 256, 256};  // of A, B, C and D
  std::uint32_t padding = 0;                           // so that equal algorithms have equal bytes
};

struct Attribute {
  int number;
  const void* bytes;
  std::size_t size;

  template <class Value>
  Value as() const {
    memory::require_host("the attribute's value", bytes);
    REQUIRE(size == sizeof(Value), INVALID_ARGUMENT, "attribute %d takes %zu bytes, not %zu",
            number, sizeof(Value), size);
    Value value;
    std::memcpy(&value, bytes, size);
    return value;
  }

  [[noreturn]] void refuse() const {
    throw Refusal{INVALID_ARGUMENT, format("attribute %d is invalid or not emulated", number)};
  }
};

// The numbers that a vendor gives the attributes of descriptions and layouts.
struct AttributeNumbers {
  int transpose_a, transpose_b, scale_a, scale_b, epilogue, bias, bias_type;
  int batch_count, batch_stride;
};

struct LightLayouts {
  void *a, *b, *c, *d;
};

struct LightArguments {
  void *handle, *description;
  LightLayouts layouts;
  const void *alpha, *beta, *a, *b, *c, *d, *workspace;
  std::size_t workspace_size;
  void* stream;
};

// Whether the product is TN, from FP8 to a wider float.
bool is_usual_fp8(const Gemm& gemm);

// Whether it is of float16, bfloat16 or float32. Nothing but these and FP8 is emulated.
bool is_usual_dense(const Gemm& gemm);

// How many algorithms the heuristic gives for a supported product.
inline int algorithms_to_offer(int requested) {
  return machine.offers_algorithms ? std::min(requested, 3) : 0;
}

// Logs which of them a product uses, and spoils the product if a test has asked for that.
void use_algorithm(Call& call, Gemm& gemm, int index);

// Whether every column of every matrix starts and ends on a multiple of this many bytes.
bool has_aligned_columns(const Gemm& gemm, std::size_t bytes);

class LightBlas {
 public:
  // The vendor's rules for a product, which refuse it, or fill in what the vendor decides.
  using Rules = std::function<void(Call&, const MatmulDescription&, Gemm&)>;

  LightBlas(const BlasDialect& dialect, AttributeNumbers numbers)
      : dialect_(dialect), numbers_(numbers), handles_("handle", dialect.not_initialized) {}

  void* add_handle(Call& call, int device);

  // Each of these serves the entry point `name`.
  int destroy_handle(const char* name, void* handle);
  int make_description(const char* name, void** handle, int compute_type, int scale_type);
  int set_description(const char* name, void* handle, Attribute attribute);
  int make_layout(const char* name, void** handle, int type, long long rows, long long columns,
                  long long leading);
  int set_layout(const char* name, void* handle, Attribute attribute);
  int heuristic(const char* name, void* handle, void* description_handle, LightLayouts given,
                const Rules& offer);
  int matmul(const char* name, const LightArguments& given, const Rules& accept);

  Registry<MatmulDescription> descriptions{"descriptor", INVALID_ARGUMENT};
  Registry<Layout> layouts{"descriptor", INVALID_ARGUMENT};
  Registry<Preference> preferences{"descriptor", INVALID_ARGUMENT};

 private:
  // Unlike a BLAS handle it holds no settings, so threads may share it.
  struct Handle {
    int device;
  };

  Gemm describe(const MatmulDescription& description, LightLayouts given) const;

  BlasDialect dialect_;
  AttributeNumbers numbers_;
  Registry<Handle> handles_;
};

}  // namespace emulator
