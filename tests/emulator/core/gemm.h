// D = activation(alpha * op(A) op(B) + beta * C + bias), on column-major matrices. A and B may
// be scaled.
#pragma once

#include <complex>

#include "calls.h"
#include "machine.h"
#include "numbers.h"
#include "streams.h"

namespace emulator {

enum class Operation { none, transpose, adjoint };

struct Matrix {
  Address start;
  Type type;
  long long rows, columns;          // as stored
  long long leading, batch_stride;  // in elements
};

// A factor given by value, or by a device pointer that is read when the product runs.
struct Factor {
  std::complex<double> value = 1;
  Address pointer = 0;
};

constexpr long long SCALE_BLOCK = 128;

// What one scale of op(A) covers: all of it, a row, 1 by 128 of it, or 128 by 128. For op(B), read
// its transpose.
enum class ScaleMode { scalar, outer_vector, vector128, block128 };

inline bool is_blockwise(ScaleMode mode) {
  return mode == ScaleMode::vector128 || mode == ScaleMode::block128;
}

// Float32 factors on the device, read when the product runs.
struct Scales {
  Address start = 0;  // 0 for none
  ScaleMode mode = ScaleMode::scalar;

  // The scales as a matrix, for an operand of `outer` by `inner`.
  Matrix stored(long long outer, long long inner) const;
};

enum class Activation { none, relu, gelu };

struct Epilogue {
  Activation activation = Activation::none;
  bool has_bias = false;
  Address bias = 0;  // one value for each row of D, the same in every batch
  Type bias_type = Type::f32;
  bool relu_keeps_nan = false;
};

struct Gemm {
  Matrix a, b, c, d;
  Operation operation_a, operation_b;
  long long batches;
  Type accumulator;  // also the type of the factors
  bool tf32 = false;
  bool upper_only = false;  // the rest of D is left as it is
  bool spoiled = false;  // every result is wrong, as from a faulty algorithm
  Factor alpha, beta;
  Scales scale_a, scale_b;
  Epilogue epilogue;
  Address workspace = 0;
  std::size_t workspace_size = 0;

  long long inner() const { return operation_a == Operation::none ? a.columns : a.rows; }
};

Factor host_factor(const char* what, Type type, const void* pointer);
Factor device_factor(const char* what, Type type, const void* pointer, int device);

void note_gemm(Call& call, const Gemm& gemm);

// Refuses sizes and leading dimensions that do not fit together. It looks at no pointer.
void require_consistent_shapes(const Gemm& gemm);

// Checks the operands' memory and queues the product.
void submit_gemm(Stream& stream, const Gemm& gemm);

// Computes it now.
void multiply(const Gemm& gemm);

}  // namespace emulator
