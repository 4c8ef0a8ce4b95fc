// The Cholesky factor of a tall matrix's Gram matrix: see GramFactorSpec. The
// block is a square of threads, which holds a matrix in its registers. All of
// them reach the same verdicts.

static_assert(LANES * LANES == THREADS);
constexpr int ORTHONORMAL = 0, NEARER = 1, HOPELESS = 2;
// Between these, a column's sum of squares has lost nothing to underflow, and
// has room to grow.
constexpr Real LEAST_SQUARES = SINGLE ? 0x1p-80 : 0x1p-918,
               MOST_SQUARES = SINGLE ? 0x1p105 : 0x1p972;

struct Arguments {
  const Value *gram;
  Divisor *divisor;
  int *progress;
  int64 n, first, signs;
  Strided x, r;
};

struct Shared {
  Value row[2][SIDE],
      column[2][SIDE]; // steps take turns, so that each needs one barrier
  Real roots[SIDE], sums[THREADS / WARP_SIZE];
};

using Tile = Value[CHUNKS][CHUNKS];

INLINE int row_in(int chunk) { return chunk * LANES + threadIdx.x / LANES; }
INLINE int column_in(int chunk) { return chunk * LANES + threadIdx.x % LANES; }

template <class Visit> INLINE void for_each_entry(Tile &tile, Visit visit) {
#pragma unroll
  for (int a = 0; a < CHUNKS; a++) {
#pragma unroll
    for (int b = 0; b < CHUNKS; b++)
      visit(tile[a][b], row_in(a), column_in(b));
  }
}

// Calls step(chunk, k) for each k below n.
template <class Step> INLINE void for_each_step(int n, Step step) {
#pragma unroll
  for (int c = 0; c < CHUNKS; c++) {
#pragma unroll 1
    for (int k = c * LANES; k < (c + 1) * LANES && k < n; k++)
      step(c, k);
  }
}

// The sum of the squared cosines between different columns. It is NaN if any is
// out of range.
INLINE Real obliqueness(const Arguments &args, Tile &gram, Shared &shared) {
  const int n = args.n, thread = threadIdx.x;
  if (thread < n) {
    const Real squares = real_part(args.gram[thread * (n + 1)]);
    const bool sound =
        squares >= LEAST_SQUARES && squares <= (args.first ? MOST_SQUARES : 4);
    shared.roots[thread] = sound ? 1 / sqrt(squares) : not_a_number();
  }
  __syncthreads();
  Real sum = 0;
  for_each_entry(gram, [&](Value entry, int i, int j) {
    if (i < n && j < n)
      sum += squared(entry * shared.roots[i] * shared.roots[j]) * (i != j);
  });
  float total = sum;
  for (int bit = 1; bit < WARP_SIZE; bit *= 2) {
    total += __uint_as_float(warp_shuffle_xor(__float_as_uint(total), bit));
  }
  if (thread % WARP_SIZE == 0)
    shared.sums[thread / WARP_SIZE] = total;
  __syncthreads();
  sum = 0;
  for (int warp = 0; warp < THREADS / WARP_SIZE; warp++)
    sum += shared.sums[warp];
  return sum;
}

// Leaves the divisor's rows, and the factor's diagonal in `roots`. Says whether
// it exists.
INLINE bool factor(int n, Tile &gram, Divisor &divisor, Shared &shared) {
  bool positive = true;
  for_each_step(n, [&](int c, int k) {
    Value *row = shared.row[k & 1];
    const bool owner = row_in(c) == k;
#pragma unroll
    for (int b = 0; b < CHUNKS; b++) {
      if (b >= c && owner)
        row[column_in(b)] = gram[c][b];
    }
    __syncthreads();
    const Real pivot = real_part(row[k]), inverse = 1 / pivot;
    positive &= pivot > 0;
    if (threadIdx.x == 0)
      shared.roots[k] = pivot;
#pragma unroll
    for (int b = 0; b < CHUNKS; b++) {
      const Value unit =
          b >= c && column_in(b) > k ? row[column_in(b)] * inverse : number(0);
      if (owner)
        divisor.rows[k][column_in(b)] = unit;
#pragma unroll
      for (int a = 0; a < CHUNKS; a++) {
        if (a >= c && a <= b)
          gram[a][b] = fused(-conjugate(row[row_in(a)]), unit, gram[a][b]);
      }
    }
  });
  __syncthreads();
  if (threadIdx.x < n)
    shared.roots[threadIdx.x] = sqrt(shared.roots[threadIdx.x]);
  __syncthreads();
  return positive;
}

// Householder's method gives each root the sign opposite to the head of its
// column, and the heads are the pivots in the LU of X's top less the signed
// factor (Ballard and others, 2014). Says whether that is sure: a head may be
// 0, and LAPACK leaves alone a column that has nothing below its head.
INLINE bool give_signs(const Arguments &args, Tile &top, Shared &shared) {
  const int n = args.n;
  for_each_entry(top, [&](Value &x, int i, int j) {
    x = i < n && j < n ? args.x(i, j) : number(0);
  });
  bool sure = true, flips = false;
  for_each_step(n, [&](int c, int k) {
    Value *row = shared.row[k & 1], *column = shared.column[k & 1],
          units[CHUNKS];
#pragma unroll
    for (int b = 0; b < CHUNKS; b++) {
      if (b < c)
        continue;
      units[b] = args.divisor->rows[k][column_in(b)];
      if (row_in(c) == k)
        row[column_in(b)] = top[c][b];
      if (column_in(c) == k)
        column[row_in(b)] = top[b][c];
    }
    __syncthreads();
    const Value head = row[k];
    const Real size = shared.roots[k], root = -copysign(size, real_part(head));
    sure &= magnitude(real_part(head)) > EPSILON * size &&
            squared(head) < (Real)0.998 * size * size;
    flips |= threadIdx.x == k && root < 0;
    const Value pivot = head - number(root),
                inverse = conjugate(pivot) * (1 / squared(pivot));
#pragma unroll
    for (int b = 0; b < CHUNKS; b++) {
      if (b < c)
        continue;
      const Value unit = fused(units[b], -root, row[column_in(b)]) * inverse;
#pragma unroll
      for (int a = 0; a < CHUNKS; a++) {
        if (a >= c)
          top[a][b] = fused(-column[row_in(a)], unit, top[a][b]);
      }
    }
  });
  __syncthreads();
  if (flips)
    shared.roots[threadIdx.x] = -shared.roots[threadIdx.x];
  __syncthreads();
  return sure;
}

INLINE void multiply_into_r(const Arguments &args, Tile &product,
                            const Shared &shared) {
  const int n = args.n;
  const auto &units = args.divisor->rows;
  for_each_entry(product, [&](Value &x, int i, int j) {
    x = j >= n || i > j ? number(0)
        : !args.first   ? args.r(i, j)
        : i == j        ? number(1)
                        : units[i][j];
  });
  for_each_step(args.first ? 0 : n, [&](int c, int k) {
#pragma unroll
    for (int b = 0; b < CHUNKS; b++) {
      if (b < c)
        continue;
      const Value earlier =
          column_in(b) < n ? args.r(k, column_in(b)) : number(0);
#pragma unroll
      for (int a = 0; a < CHUNKS; a++) {
        if (a <= c && row_in(a) < k)
          product[a][b] = fused(units[row_in(a)][k], earlier, product[a][b]);
      }
    }
  });
  __syncthreads();
  for_each_entry(product, [&](Value x, int i, int j) {
    if (i < n && j < n)
      args.r(i, j) = i <= j ? x * shared.roots[i] : number(0);
  });
}

INLINE int take_pass(const Arguments &args) {
  __shared__ Shared shared;
  const int n = args.n, thread = threadIdx.x;
  Tile tile;
  for_each_entry(tile, [&](Value &x, int i, int j) {
    x = i < n && j < n ? args.gram[i * n + j] : number(0);
  });
  const Real oblique = obliqueness(args, tile, shared);
  if (!is_finite(oblique))
    return HOPELESS;
  const bool last = oblique <= (Real)0.25;
  // More than the rounding errors of the Gram matrix and of its factorization
  // come to.
  const Real raised = last ? 1 : 1 + (4 * n + 32) * EPSILON;
  for_each_entry(tile,
                 [&](Value &x, int i, int j) { x = i == j ? x * raised : x; });
  if (!factor(n, tile, *args.divisor, shared))
    return HOPELESS;
  if (last && args.signs && !give_signs(args, tile, shared))
    return HOPELESS;
  multiply_into_r(args, tile, shared);
  if (thread < n)
    args.divisor->inverses[thread] = number(1 / shared.roots[thread]);
  return last ? ORTHONORMAL : NEARER;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    KERNEL_NAME(const Arguments args) {
  const int progress = take_pass(args);
  if (threadIdx.x == 0)
    *args.progress = progress;
}
