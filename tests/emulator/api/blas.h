// What cuBLAS and hipBLAS do alike: handles, and a GemmEx from its arguments to its launch.
#pragma once

#include "../core/sharing.h"
#include "dialect.h"

namespace emulator {

struct BlasHandle {
  int device;
  void* stream = nullptr;
  Address workspace = 0;  // 0 for the handle's own
  std::size_t workspace_size = 0;
  int math_mode = 0;
  bool atomics = true;
  bool factors_on_device = false;
  Setting stream_setting, pointer_mode_setting;
};

struct GemmOperand {
  const void* start;
  int type, leading;
  long long batch_stride;
};

struct GemmArguments {
  int operation_a, operation_b, m, n, k;
  const void *alpha, *beta;
  GemmOperand a, b, c;
  int batches, compute_type, algorithm;
};

class BlasHandles {
 public:
  explicit BlasHandles(const BlasDialect& dialect)
      : dialect_(dialect), handles_("handle", dialect.not_initialized) {}

  BlasHandle* add(Call& call, int device);

  // Each of these serves the entry point `name`.
  int serve(const char* name, void* pointer, const std::function<void(Call&, BlasHandle&)>& body);
  int destroy(const char* name, void* pointer);
  int set_stream(const char* name, void* pointer, void* stream);
  int set_pointer_mode(const char* name, void* pointer, int mode);

  // `accept` applies the vendor's rules to the product: it refuses it, or says if it is in TF32.
  int gemm(const char* name, void* pointer, const GemmArguments& given, Type (*type_from)(int),
           const std::function<void(Call&, const BlasHandle&, Gemm&)>& accept);

 private:
  BlasDialect dialect_;
  Registry<BlasHandle> handles_;
};

// Defines a GemmEx and its strided-batched form, which have these parameters in every library.
#define EMULATOR_GEMM_ENTRIES(single, batched, serve_gemm)                                       \
  int single(void* handle, int operation_a, int operation_b, int m, int n, int k,                \
             const void* alpha, const void* a, int a_type, int lda, const void* b, int b_type,   \
             int ldb, const void* beta, void* c, int c_type, int ldc, int compute_type,          \
             int algorithm) {                                                                    \
    GemmOperand first{a, a_type, lda, 0}, second{b, b_type, ldb, 0}, output{c, c_type, ldc, 0};  \
    return serve_gemm(__func__, handle,                                                          \
                      {operation_a, operation_b, m, n, k, alpha, beta, first, second, output, 1, \
                       compute_type, algorithm});                                                \
  }                                                                                              \
  int batched(void* handle, int operation_a, int operation_b, int m, int n, int k,               \
              const void* alpha, const void* a, int a_type, int lda, long long stride_a,         \
              const void* b, int b_type, int ldb, long long stride_b, const void* beta, void* c, \
              int c_type, int ldc, long long stride_c, int batches, int compute_type,            \
              int algorithm) {                                                                   \
    GemmOperand first{a, a_type, lda, stride_a}, second{b, b_type, ldb, stride_b},               \
        output{c, c_type, ldc, stride_c};                                                        \
    return serve_gemm(__func__, handle,                                                          \
                      {operation_a, operation_b, m, n, k, alpha, beta, first, second, output,    \
                       batches, compute_type, algorithm});                                       \
  }

}  // namespace emulator
