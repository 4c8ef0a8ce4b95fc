#include "factorizations.h"

#include <algorithm>
#include <complex>
#include <cstring>
#include <numeric>

namespace emulator {
namespace {

using Complex = std::complex<double>;
using Index = long long;

constexpr int MOST_SWEEPS = 60;
constexpr double EPSILON = 0x1p-53;

struct Dense {
  Index rows, columns;
  std::vector<Complex> values;

  Dense(Index rows, Index columns, Complex fill = 0)
      : rows(rows), columns(columns), values(rows * columns, fill) {}
  Complex& operator()(Index i, Index j = 0) { return values[i + j * rows]; }
};

Dense identity(Index rows, Index columns) {
  Dense result(rows, columns);
  for (Index i = 0; i < columns; ++i) result(i, i) = 1;
  return result;
}

void* element(Block block, Index i, Index j) {
  return reinterpret_cast<void*>(block.start + (i + j * block.leading) * size_of(block.type));
}

Dense load(Block block) {
  Dense result(block.rows, block.columns);
  bool single = part_of(block.type) == Type::f32;
  for (Index j = 0; j < block.columns; ++j) {
    for (Index i = 0; i < block.rows; ++i) {
      std::complex<float> narrow;
      void* value = single ? static_cast<void*>(&narrow) : &result(i, j);
      std::memcpy(value, element(block, i, j), size_of(block.type));
      if (single) result(i, j) = narrow;
    }
  }
  return result;
}

void store(Block block, Dense a) {
  bool single = part_of(block.type) == Type::f32;
  for (Index j = 0; block.start && j < block.columns; ++j) {
    for (Index i = 0; i < block.rows; ++i) {
      std::complex<float> narrow(a(i, j));
      void* value = single ? static_cast<void*>(&narrow) : &a(i, j);
      std::memcpy(element(block, i, j), value, size_of(block.type));
    }
  }
}

void spoil(Block block) { store(block, Dense(block.rows, block.columns, {NAN, NAN})); }

// Applies I - scale v v^H to the columns of `a` from `first` on. v is column k of `reflectors`
// below its diagonal, with an implied 1 on it.
void reflect(Dense& a, Index first, Dense& reflectors, Index k, Complex scale) {
  for (Index j = first; j < a.columns; ++j) {
    Complex dot = a(k, j);
    for (Index i = k + 1; i < a.rows; ++i) dot += std::conj(reflectors(i, k)) * a(i, j);
    dot *= scale;
    a(k, j) -= dot;
    for (Index i = k + 1; i < a.rows; ++i) a(i, j) -= reflectors(i, k) * dot;
  }
}

// Leaves R and the reflectors in `a`, and returns their scales.
Dense householder(Dense& a) {
  Dense scales(std::min(a.rows, a.columns), 1);
  for (Index k = 0; k < scales.rows; ++k) {
    double below = 0;
    for (Index i = k + 1; i < a.rows; ++i) below = std::hypot(below, std::abs(a(i, k)));
    Complex top = a(k, k);
    if (below == 0 && top.imag() == 0) continue;
    double length = -std::copysign(std::hypot(below, std::abs(top)), top.real());
    scales(k) = (length - top) / length;
    for (Index i = k + 1; i < a.rows; ++i) a(i, k) /= top - length;
    a(k, k) = length;
    reflect(a, k + 1, a, k, std::conj(scales(k)));
  }
  return scales;
}

Dense product_of(Dense& reflectors, Dense scales) {
  Dense q = identity(reflectors.rows, reflectors.columns);
  for (Index k = scales.rows - 1; k >= 0; --k) reflect(q, k, reflectors, k, scales(k));
  return q;
}

// Divides by a power of two so that squares stay in range. Returns it, or NaN if `a` is not finite.
double normalize(Dense& a) {
  double largest = 0;
  for (Complex value : a.values) {
    if (!std::isfinite(value.real()) || !std::isfinite(value.imag())) return NAN;
    largest = std::max({largest, std::abs(value.real()), std::abs(value.imag())});
  }
  double unit = largest ? std::ldexp(1., std::ilogb(largest)) : 1;
  for (Complex& value : a.values) value /= unit;
  return unit;
}

// The Jacobi rotation that makes [[p, off], [conj(off), q]] diagonal.
struct Rotation {
  double cosine, shift;  // p falls by the shift, and q rises by it
  Complex sine;

  Rotation(double p, double q, Complex off) {
    double size = std::abs(off), ratio = (q - p) / (2 * size);
    double tangent = std::copysign(1., ratio) / (std::abs(ratio) + std::hypot(1., ratio));
    cosine = 1 / std::hypot(1., tangent);
    sine = tangent * cosine * (off / size);
    shift = tangent * size;
  }

  void turn_columns(Dense& a, Index p, Index q) const {
    for (Index i = 0; i < a.rows; ++i) {
      Complex x = a(i, p), y = a(i, q);
      a(i, p) = cosine * x - std::conj(sine) * y;
      a(i, q) = sine * x + cosine * y;
    }
  }
};

// Offers every pair to `turn` until it leaves them all alone.
template <class Turn>
void sweep(Index n, Turn turn) {
  bool turned = true;
  for (int pass = 0; turned && pass < MOST_SWEEPS; ++pass) {
    turned = false;
    for (Index p = 0; p < n; ++p) {
      for (Index q = p + 1; q < n; ++q) turned |= turn(p, q);
    }
  }
}

// Sorts `keys`, times `sign`, and moves the columns of the matrices with them.
void sort_columns(Dense& keys, int sign, std::initializer_list<Dense*> matrices) {
  for (Index j = 0; j < keys.rows; ++j) {
    Index best = j;
    for (Index i = j; i < keys.rows; ++i) {
      if (sign * keys(i).real() < sign * keys(best).real()) best = i;
    }
    std::swap(keys(j), keys(best));
    for (Dense* a : matrices) {
      for (Index i = 0; i < a->rows; ++i) std::swap((*a)(i, j), (*a)(i, best));
    }
  }
}

Complex column_dot(Dense& a, Index p, Index q) {
  Complex sum = 0;
  for (Index i = 0; i < a.rows; ++i) sum += std::conj(a(i, p)) * a(i, q);
  return sum;
}

}  // namespace

std::size_t Block::size() const {
  return rows && columns ? ((columns - 1) * leading + rows) * size_of(type) : 0;
}

int factor_lu(Block block, int* pivots) {
  Dense a = load(block);
  int info = 0;
  auto weight = [](Complex value) { return std::abs(value.real()) + std::abs(value.imag()); };
  for (Index k = 0; k < std::min(a.rows, a.columns); ++k) {
    Index best = k;
    for (Index i = k; i < a.rows; ++i) best = weight(a(i, k)) > weight(a(best, k)) ? i : best;
    pivots[k] = best + 1;
    for (Index j = 0; j < a.columns; ++j) std::swap(a(k, j), a(best, j));
    if (a(k, k) == 0.) {
      info = info ? info : k + 1;
      continue;
    }
    for (Index i = k + 1; i < a.rows; ++i) a(i, k) /= a(k, k);
    for (Index j = k + 1; j < a.columns; ++j) {
      for (Index i = k + 1; i < a.rows; ++i) a(i, j) -= a(i, k) * a(k, j);
    }
  }
  store(block, a);
  return info;
}

void solve_lu(Block factors, const int* pivots, Block block) {
  Dense a = load(factors), b = load(block);
  for (Index j = 0; j < b.columns; ++j) {
    for (Index k = 0; k < a.rows; ++k) std::swap(b(k, j), b(pivots[k] - 1, j));
    for (Index k = 0; k < a.rows; ++k) {
      for (Index i = k + 1; i < a.rows; ++i) b(i, j) -= a(i, k) * b(k, j);
    }
    for (Index k = a.rows - 1; k >= 0; --k) {
      b(k, j) /= a(k, k);
      for (Index i = 0; i < k; ++i) b(i, j) -= a(i, k) * b(k, j);
    }
  }
  store(block, b);
}

void solve_cholesky(Block factor, Block block) {
  Dense a = load(factor), b = load(block);
  for (Index j = 0; j < b.columns; ++j) {
    for (Index k = 0; k < a.rows; ++k) {
      b(k, j) /= a(k, k);
      for (Index i = k + 1; i < a.rows; ++i) b(i, j) -= a(i, k) * b(k, j);
    }
    for (Index k = a.rows - 1; k >= 0; --k) {
      b(k, j) /= a(k, k);
      for (Index i = 0; i < k; ++i) b(i, j) -= std::conj(a(k, i)) * b(k, j);
    }
  }
  store(block, b);
}

int factor_cholesky(Block block) {
  Dense a = load(block);
  int info = 0;
  for (Index k = 0; k < a.rows && !info; ++k) {
    if (a(k, k).real() <= 0) info = k + 1;
    double root = std::sqrt(a(k, k).real());
    a(k, k) = root;
    for (Index i = k + 1; i < a.rows; ++i) a(i, k) /= root;
    for (Index j = k + 1; j < a.rows; ++j) {
      for (Index i = j; i < a.rows; ++i) a(i, j) -= a(i, k) * std::conj(a(j, k));
    }
  }
  store(block, a);
  return info;
}

void factor_qr(Block block, Block scales) {
  Dense a = load(block);
  store(scales, householder(a));
  store(block, a);
}

void expand_q(Block block, Block scales) {
  Dense a = load(block);
  store(block, product_of(a, load(scales)));
}

int hermitian_eigenvalues(Block block, Block values_block, bool with_vectors) {
  Dense a = load(block), vectors = identity(a.rows, a.rows), values(a.rows, 1);
  for (Index j = 0; j < a.rows; ++j) {
    a(j, j) = a(j, j).real();
    for (Index i = 0; i < j; ++i) a(i, j) = std::conj(a(j, i));
  }
  spoil(block);
  spoil(values_block);
  double unit = normalize(a);
  if (std::isnan(unit)) return 1;
  sweep(a.rows, [&](Index p, Index q) {
    if (std::norm(a(p, q)) <= EPSILON * EPSILON / 256) return false;
    double first = a(p, p).real(), second = a(q, q).real();
    Rotation rotation(first, second, a(p, q));
    rotation.turn_columns(a, p, q);
    if (with_vectors) rotation.turn_columns(vectors, p, q);
    a(p, p) = first - rotation.shift;
    a(q, q) = second + rotation.shift;
    a(p, q) = a(q, p) = 0;
    for (Index j = 0; j < a.rows; ++j) {
      a(p, j) = std::conj(a(j, p));
      a(q, j) = std::conj(a(j, q));
    }
    return true;
  });
  for (Index j = 0; j < a.rows; ++j) values(j) = a(j, j).real() * unit;
  sort_columns(values, 1, {&vectors});
  store(values_block, values);
  if (with_vectors) store(block, vectors);
  return 0;
}

int singular_values(Block block, Block values_block, Block u_block, Block v_block) {
  Dense a = load(block), v = identity(a.columns, a.columns), values(a.columns, 1);
  for (Block output : {block, values_block, u_block, v_block}) spoil(output);
  double unit = normalize(a);
  if (std::isnan(unit)) return 1;
  sweep(a.columns, [&](Index p, Index q) {
    double first = column_dot(a, p, p).real(), second = column_dot(a, q, q).real();
    Complex off = column_dot(a, p, q);
    if (std::norm(off) <= 16 * EPSILON * EPSILON * first * second + 1e-200) return false;
    Rotation rotation(first, second, off);
    rotation.turn_columns(a, p, q);
    if (v_block.start) rotation.turn_columns(v, p, q);
    return true;
  });
  for (Index j = 0; j < a.columns; ++j) values(j) = std::sqrt(column_dot(a, j, j).real()) * unit;
  sort_columns(values, -1, {&a, &v});
  store(values_block, values);

  // QR scales the orthogonal columns to unit length, and finds a direction for those that are zero.
  Dense u = product_of(a, householder(a));
  for (Index j = 0; j < a.columns; ++j) {
    for (Index i = 0; a(j, j).real() < 0 && i < a.rows; ++i) u(i, j) = -u(i, j);
  }
  store(u_block, u);
  Dense v_adjoint = v;
  for (Index j = 0; j < v.rows; ++j) {
    for (Index i = 0; i < v.rows; ++i) v_adjoint(i, j) = std::conj(v(j, i));
  }
  store(v_block, v_adjoint);
  return 0;
}

}  // namespace emulator
