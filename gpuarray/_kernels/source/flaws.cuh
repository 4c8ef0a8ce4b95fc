// What keeps a matrix from being triangular or positive definite: see
// FlawsSpec.

constexpr int ABOVE = 1, BELOW = 2, ZERO_ON_DIAGONAL = 4, NOT_DEFINITE = 8,
              NOT_FINITE = 16;

struct Arguments {
  Squares a;
  int *flaws;
};

// `limit` is the geometric mean of the diagonal's entries in the same row and
// column.
INLINE int flaws_of(Value upper, Value lower, bool on_diagonal, Real limit) {
  const bool mirrored = real_part(upper) == real_part(lower) &&
                        imag_part(upper) == -imag_part(lower);
  const bool positive =
      on_diagonal ? real_part(upper) > 0 : bound(upper) < limit;
  const int zeros =
      on_diagonal ? (bound(upper) == 0) * ZERO_ON_DIAGONAL
                  : (bound(upper) != 0) * ABOVE | (bound(lower) != 0) * BELOW;
  return zeros | !(mirrored && positive) * NOT_DEFINITE |
         !(is_finite(bound(upper)) && is_finite(bound(lower))) * NOT_FINITE;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    KERNEL_NAME(const Arguments args) {
  __shared__ Real roots[2 * TILE];
  __shared__ int of_block;
  const Squares &a = args.a;
  const int thread = threadIdx.x;
  for_each_tile_pair(a, [&](const TilePair &pair) {
    const int64 k = (thread < TILE ? pair.top : pair.left - TILE) + thread;
    if (thread < 2 * TILE && k < a.n)
      roots[thread] = sqrt(real_part(a.at(pair.matrix, k, k)));
    if (thread == 0)
      of_block = 0;
    __syncthreads();
    int found = 0;
    for_each_place(a, [&](int i, int j) {
      const int64 row = pair.top + i, column = pair.left + j;
      if (row > column || column >= a.n)
        return;
      found |= flaws_of(pair.upper[i][j], pair.lower[j][i], row == column,
                        roots[i] * roots[TILE + j]);
    });
    for (int bit = 1; bit < WARP_SIZE; bit *= 2)
      found |= warp_shuffle_xor(found, bit);
    if (thread % WARP_SIZE == 0)
      atomicOr(&of_block, found);
    __syncthreads();
    if (thread == 0)
      atomicOr(args.flaws + pair.matrix, of_block);
  });
}
