// The arithmetic of a product. Sums are taken in double and rounded once to the accumulator's type:
// the order of a real library's sum is unknown, so no test may depend on it.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "gemm.h"

namespace emulator {
namespace {

using Complex = std::complex<double>;
using Plane = std::vector<double>;

// A dense column-major matrix. A real one has no imaginary plane.
struct Dense {
  Plane real, imaginary;
};

char* element(const Matrix& matrix, long long batch, long long row, long long column) {
  long long index = batch * matrix.batch_stride + column * matrix.leading + row;
  return reinterpret_cast<char*>(matrix.start) + index * size_of(matrix.type);
}

Complex load_number(Type type, const char* from) {
  Type part = part_of(type);
  return {load(part, from), is_complex(type) ? load(part, from + size_of(part)) : 0};
}

Complex value_of(const Factor& factor, Type type) {
  return factor.pointer ? load_number(type, reinterpret_cast<char*>(factor.pointer)) : factor.value;
}

// Calls visit(bytes, row, column) on each element, with its place in op(matrix).
template <class Visit>
void for_each_element(const Matrix& matrix, Operation operation, long long batch, Visit visit) {
  std::size_t size = size_of(matrix.type);
  bool as_stored = operation == Operation::none;
  for (long long column = 0; column < matrix.columns; ++column) {
    const char* bytes = element(matrix, batch, 0, column);
    for (long long row = 0; row < matrix.rows; ++row, bytes += size) {
      visit(bytes, as_stored ? row : column, as_stored ? column : row);
    }
  }
}

Dense unpack(const Matrix& matrix, Operation operation, long long batch, bool tf32) {
  Dense dense;
  dense.real.resize(matrix.rows * matrix.columns);
  long long rows = operation == Operation::none ? matrix.rows : matrix.columns;
  if (std::size_t size = size_of(matrix.type); size <= 2) {
    const float* values = values_of(matrix.type);
    for_each_element(matrix, operation, batch,
                     [&](const void* bytes, long long row, long long column) {
                       dense.real[column * rows + row] =
                           values[size == 1 ? *static_cast<const std::uint8_t*>(bytes)
                                            : *static_cast<const std::uint16_t*>(bytes)];
                     });
    return dense;
  }
  if (is_complex(matrix.type)) dense.imaginary.resize(dense.real.size());
  for_each_element(matrix, operation, batch,
                   [&](const char* bytes, long long row, long long column) {
                     Complex value = load_number(matrix.type, bytes);
                     if (tf32) value = {round_to_tf32(value.real()), round_to_tf32(value.imag())};
                     if (operation == Operation::adjoint) value = std::conj(value);
                     dense.real[column * rows + row] = value.real();
                     if (is_complex(matrix.type))
                       dense.imaginary[column * rows + row] = value.imag();
                   });
  return dense;
}

// sum += sign * a b, over the inner indices from `begin` to `end`. A panel of A stays in cache
// while every column of B passes it.
void accumulate(Plane& sum, double sign, const Plane& a, const Plane& b, long long m, long long n,
                long long k, long long begin, long long end) {
  constexpr long long PANEL = 32;
  for (long long first = begin; first < end; first += PANEL) {
    for (long long column = 0; column < n; ++column) {
      double* __restrict target = &sum[column * m];
      for (long long inner = first; inner < std::min(first + PANEL, end); ++inner) {
        const double* __restrict source = &a[inner * m];
        double factor = sign * b[column * k + inner];
        for (long long row = 0; row < m; ++row) target[row] += source[row] * factor;
      }
    }
  }
}

Dense product(const Dense& a, const Dense& b, long long m, long long n, long long k) {
  Dense sum{Plane(m * n), Plane(m * n)};
  accumulate(sum.real, 1, a.real, b.real, m, n, k, 0, k);
  if (!a.imaginary.empty()) {
    accumulate(sum.real, -1, a.imaginary, b.imaginary, m, n, k, 0, k);
    accumulate(sum.imaginary, 1, a.real, b.imaginary, m, n, k, 0, k);
    accumulate(sum.imaginary, 1, a.imaginary, b.real, m, n, k, 0, k);
  }
  return sum;
}

double rounded(Type accumulator, double value) {
  return part_of(accumulator) == Type::f32 ? static_cast<float>(value) : value;
}

// A real factor scales each part alone, so that an infinite part does not turn the other to NaN.
Complex scaled(Complex factor, Complex value) {
  return factor.imag() == 0 ? factor.real() * value : factor * value;
}

// The scale of each of an operand's `outer` rows, in one block of the inner dimension.
std::vector<float> scales_of(const Scales& scales, long long outer, long long inner,
                             long long block) {
  std::vector<float> values(outer, 1);
  if (!scales.start) return values;
  Matrix stored = scales.stored(outer, inner);
  for (long long row = 0; row < outer; ++row) {
    const char* scale = scales.mode == ScaleMode::scalar ? element(stored, 0, 0, 0)
                        : scales.mode == ScaleMode::block128
                            ? element(stored, 0, block, row / SCALE_BLOCK)
                            : element(stored, 0, row, block);
    values[row] = load(Type::f32, scale);
  }
  return values;
}

// The scales meet each other first and in float32, where their product can overflow or vanish.
Dense scaled_product(const Gemm& gemm, const Dense& a, const Dense& b) {
  long long m = gemm.d.rows, n = gemm.d.columns, k = gemm.inner();
  long long step = is_blockwise(gemm.scale_a.mode) ? SCALE_BLOCK : k;
  Dense sum{Plane(m * n), Plane(m * n)};
  for (long long first = 0; first < k; first += step) {
    Plane part(m * n);
    accumulate(part, 1, a.real, b.real, m, n, k, first, std::min(first + step, k));
    std::vector<float> of_a = scales_of(gemm.scale_a, m, k, first / step);
    std::vector<float> of_b = scales_of(gemm.scale_b, n, k, first / step);
    for (long long column = 0; column < n; ++column) {
      for (long long row = 0; row < m; ++row) {
        float scale = of_a[row] * of_b[column];
        sum.real[column * m + row] += scale * rounded(Type::f32, part[column * m + row]);
      }
    }
  }
  return sum;
}

double finish(const Epilogue& epilogue, long long row, double value) {
  if (epilogue.has_bias) {
    Type type = epilogue.bias_type;
    value += load(type, reinterpret_cast<char*>(epilogue.bias) + row * size_of(type));
  }
  switch (epilogue.activation) {
    case Activation::none: return value;
    case Activation::relu:
      return value > 0 || (std::isnan(value) && epilogue.relu_keeps_nan) ? value : 0;
    default: {
      double cubic = value + 0.044715 * value * value * value;
      return value / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * cubic));
    }
  }
}

void multiply_floats(const Gemm& gemm) {
  Type type = gemm.accumulator, output = part_of(gemm.d.type);
  Complex alpha = value_of(gemm.alpha, type), beta = value_of(gemm.beta, type);
  bool has_scales = gemm.scale_a.start || gemm.scale_b.start;
  long long m = gemm.d.rows, n = gemm.d.columns, k = gemm.inner();
  Dense a, b;
  for (long long batch = 0; batch < gemm.batches; ++batch) {
    if (batch == 0 || gemm.a.batch_stride) a = unpack(gemm.a, gemm.operation_a, batch, gemm.tf32);
    if (batch == 0 || gemm.b.batch_stride) b = unpack(gemm.b, gemm.operation_b, batch, gemm.tf32);
    Dense sum = has_scales ? scaled_product(gemm, a, b) : product(a, b, m, n, k);
    for (long long column = 0; column < n; ++column) {
      for (long long row = 0; row < (gemm.upper_only ? column + 1 : m); ++row) {
        long long index = column * m + row;
        Complex value =
            scaled(alpha, {rounded(type, sum.real[index]), rounded(type, sum.imaginary[index])});
        if (beta != 0.0) {
          value += scaled(beta, load_number(gemm.c.type, element(gemm.c, batch, row, column)));
        }
        double real = finish(gemm.epilogue, row, value.real());
        if (gemm.spoiled) real += 1 + std::fabs(real);
        char* target = element(gemm.d, batch, row, column);
        store(output, target, rounded(type, real));
        if (is_complex(gemm.d.type)) store(output, target + size_of(output), value.imag());
      }
    }
  }
}

// From int8 to int32. The arithmetic is unsigned, so that it wraps.
void multiply_integers(const Gemm& gemm) {
  auto factor = [](const Factor& given) -> std::uint32_t {
    return static_cast<std::int32_t>(value_of(given, Type::i32).real());
  };
  std::uint32_t alpha = factor(gemm.alpha), beta = factor(gemm.beta);
  long long m = gemm.d.rows, n = gemm.d.columns, k = gemm.inner();
  std::vector<std::int16_t> a(m * k), b(n * k);  // both run along k
  for (long long batch = 0; batch < gemm.batches; ++batch) {
    for_each_element(gemm.a, gemm.operation_a, batch,
                     [&](const char* byte, long long row, long long inner) {
                       a[row * k + inner] = std::int8_t(*byte);
                     });
    for_each_element(gemm.b, gemm.operation_b, batch,
                     [&](const char* byte, long long inner, long long column) {
                       b[column * k + inner] = std::int8_t(*byte);
                     });
    for (long long column = 0; column < n; ++column) {
      auto* c = reinterpret_cast<std::uint32_t*>(element(gemm.c, batch, 0, column));
      auto* d = reinterpret_cast<std::uint32_t*>(element(gemm.d, batch, 0, column));
      for (long long row = 0; row < m; ++row) {
        std::uint32_t sum = 0;
        for (long long inner = 0; inner < k; ++inner)
          sum += a[row * k + inner] * b[column * k + inner];
        d[row] = alpha * sum + (beta ? beta * c[row] : 0);
      }
    }
  }
}

}  // namespace

void multiply(const Gemm& gemm) {
  if (gemm.accumulator == Type::i32) {
    multiply_integers(gemm);
  } else {
    multiply_floats(gemm);
  }
}

}  // namespace emulator
