// Plain reference algorithms with LAPACK's conventions. Every type is computed as complex128.
#pragma once

#include <vector>

#include "machine.h"
#include "numbers.h"

namespace emulator {

// A column-major matrix in device memory. A vector is one column, and null is none wanted.
struct Block {
  Address start;
  Type type;
  long long rows, columns, leading;

  std::size_t size() const;  // in bytes, to the end of its last element
};

// Those that return a number return LAPACK's `info`.
int factor_lu(Block a, int* pivots);
void solve_lu(Block factors, const int* pivots, Block b);
int factor_cholesky(Block a);
void solve_cholesky(Block factor, Block b);  // of the lower triangle
void factor_qr(Block a, Block scales);
void expand_q(Block a, Block scales);

// From the lower triangle. Without `vectors`, `a` is destroyed.
int hermitian_eigenvalues(Block a, Block values, bool vectors);

// With no more columns than rows. `a` is destroyed.
int singular_values(Block a, Block values, Block u, Block v_adjoint);

}  // namespace emulator
