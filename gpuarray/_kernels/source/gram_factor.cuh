// The Cholesky factor of a tall matrix's Gram matrix: see GramFactorSpec. All
// threads reach the same verdicts. Only the elimination is unrolled, which
// keeps this quick to compile.

static_assert(LANES * LANES == THREADS);
constexpr int ORTHONORMAL = 0, NEARER = 1, HOPELESS = 2;
// Between these, a column's sum of squares has lost nothing to underflow, and
// has room to grow.
constexpr Real LEAST_SQUARES = SINGLE ? 0x1p-80 : 0x1p-918;
constexpr Real MOST_SQUARES = SINGLE ? 0x1p105 : 0x1p972;

struct Arguments {
  const Value* gram;
  Divisor* divisor;
  int* progress;
  int64 n, first, signs;
  Strided x, r;
};

struct Shared {
  Value row[2][SIDE],
      column[2][SIDE];  // steps take turns, so that each needs one barrier
  Real roots[SIDE];
  float sums[THREADS / WARP_SIZE];
};

// A barrier follows.
template <class Visit>
INLINE void for_each_entry(int n, Visit visit) {
#pragma unroll 2
  for (int place = threadIdx.x; place < n * SIDE; place += THREADS) {
    visit(place / SIDE, place % SIDE);
  }
  __syncthreads();
}

// The sum of the squared cosines between different columns. It is NaN if any is
// out of range.
INLINE float obliqueness(const Arguments& args, Shared& shared) {
  const int n = args.n, thread = threadIdx.x;
  if (thread < n) {
    const Real squares = real_part(args.gram[thread * (n + 1)]);
    const bool sound = squares >= LEAST_SQUARES && squares <= (args.first ? MOST_SQUARES : 4);
    shared.roots[thread] = sound ? 1 / sqrt(squares) : not_a_number();
  }
  __syncthreads();
  float sum = 0;
  for_each_entry(n, [&](int i, int j) {
    if (j < n) sum += squared(args.gram[i * n + j] * shared.roots[i] * shared.roots[j]) * (i != j);
  });
  for (int bit = 1; bit < WARP_SIZE; bit *= 2) {
    sum += __uint_as_float(warp_shuffle_xor(__float_as_uint(sum), bit));
  }
  if (thread % WARP_SIZE == 0) shared.sums[thread / WARP_SIZE] = sum;
  __syncthreads();
  sum = 0;
  for (int warp = 0; warp < THREADS / WARP_SIZE; warp++) sum += shared.sums[warp];
  return sum;
}

// Eliminates the spare matrix without pivoting, in the registers of a square of
// threads.
//
// Without `signs` it is the Gram matrix. That leaves the divisor's rows and the
// factor's diagonal, in `roots`, and says whether they exist.
//
// With `signs` it is X's top. Householder's method gives each root the sign
// opposite to the head of its column, and the heads appear in the LU of that
// top less the signed factor. That says whether the signs are sure: a head may
// be 0, and LAPACK leaves alone a column that is all head.
INLINE bool eliminate(int n, bool signs, Divisor& divisor, Shared& shared) {
  const int thread = threadIdx.x, down = thread / LANES, across = thread % LANES;
  Value tile[CHUNKS][CHUNKS];
#pragma unroll
  for (int a = 0; a < CHUNKS; a++) {
#pragma unroll
    for (int b = 0; b < CHUNKS; b++)
      tile[a][b] = divisor.spare[a * LANES + down][b * LANES + across];
  }
  bool sound = true;
  Real own = 0;
#pragma unroll
  for (int c = 0; c < CHUNKS; c++) {
#pragma unroll 1
    for (int k = c * LANES; k < (c + 1) * LANES && k < n; k++) {
      Value *row = shared.row[k & 1], *column = shared.column[k & 1], units[CHUNKS];
      const bool has_row = down == k % LANES, has_column = across == k % LANES;
#pragma unroll
      for (int b = c; b < CHUNKS; b++) {
        units[b] = signs ? divisor.rows[k][b * LANES + across] : number(0);
        if (has_row) row[b * LANES + across] = tile[c][b];
        if (has_row && !signs) column[b * LANES + across] = conjugate(tile[c][b]);
        if (has_column && signs) column[b * LANES + down] = tile[b][c];
      }
      __syncthreads();
      const Value head = row[k];
      const Real root = signs ? -copysign(shared.roots[k], real_part(head)) : 0;
      sound &= !signs ? real_part(head) > 0
                      : magnitude(real_part(head)) > EPSILON * magnitude(root) &&
                            squared(head) < (Real)0.998 * root * root;
      if (thread == k) own = signs ? root : real_part(head);
      const Value pivot = head - number(root);
      const Value inverse = (signs ? conjugate(pivot) : number(1)) *
                            (1 / (signs ? squared(pivot) : real_part(pivot)));
#pragma unroll
      for (int b = c; b < CHUNKS; b++) {
        const int j = b * LANES + across;
        const Value unit = j > k ? fused(units[b], -root, row[j]) * inverse : number(0);
        if (has_row && !signs) divisor.rows[k][j] = unit;
#pragma unroll
        for (int a = c; a < CHUNKS; a++)
          tile[a][b] = fused(-column[a * LANES + down], unit, tile[a][b]);
      }
    }
  }
  __syncthreads();
  if (thread < n) shared.roots[thread] = signs ? own : sqrt(own);
  __syncthreads();
  return sound;
}

INLINE void multiply_into_r(const Arguments& args, const Shared& shared) {
  const int n = args.n;
  Divisor& divisor = *args.divisor;
  for_each_entry(args.first ? 0 : n, [&](int i, int j) {
    if (j < n) divisor.spare[i][j] = args.r(i, j);
  });
  for_each_entry(n, [&](int i, int j) {
    if (j >= n) return;
    Value sum = i > j         ? number(0)
                : !args.first ? divisor.spare[i][j]
                : i == j      ? number(1)
                              : divisor.rows[i][j];
#pragma unroll 8
    for (int k = args.first ? n : i + 1; k <= j; k++) {
      sum = fused(divisor.rows[i][k], divisor.spare[k][j], sum);
    }
    args.r(i, j) = i <= j ? sum * shared.roots[i] : number(0);
  });
}

INLINE int take_pass(const Arguments& args) {
  __shared__ Shared shared;
  const int n = args.n, thread = threadIdx.x;
  const float oblique = obliqueness(args, shared);
  if (!is_finite(oblique)) return HOPELESS;
  const bool last = oblique <= 0.25f;
  // More than the rounding errors of the Gram matrix and of its factorization
  // come to.
  const Real raised = last ? 1 : 1 + (4 * n + 32) * EPSILON;
#pragma unroll 1
  for (int signs = 0; signs <= (last && args.signs); signs++) {
    for_each_entry(n, [&](int i, int j) {
      args.divisor->spare[i][j] = j >= n  ? number(0)
                                  : signs ? args.x(i, j)
                                          : args.gram[i * n + j] * (i == j ? raised : 1);
    });
    if (!eliminate(n, signs, *args.divisor, shared)) return HOPELESS;
  }
  multiply_into_r(args, shared);
  if (thread < n) args.divisor->inverses[thread] = number(1 / shared.roots[thread]);
  return last ? ORTHONORMAL : NEARER;
}

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  const int progress = take_pass(args);
  if (threadIdx.x == 0) *args.progress = progress;
}
