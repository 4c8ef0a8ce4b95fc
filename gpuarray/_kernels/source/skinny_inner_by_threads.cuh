// Summing a tile's outer products, each thread holding a whole part of the result.

using X = Panel<X_PANEL>;
using Y = Panel<Y_PANEL>;

constexpr int PART_ROWS = X_COUNT, PART_COLUMNS = Y_COUNT, SUMS = X_COUNT * Y_COUNT;
constexpr int LANES = SEATS < WARP_SIZE ? SEATS : WARP_SIZE;  // of one part in one warp
constexpr bool TRIANGLE = SYMMETRIC && X_COUNT == X_WIDTH;
using Sums = Term[SUMS];

// `rows` are left in the tile, from this group's first on.
INLINE void add_group(Sums& sums, const X_TYPE (&x)[GROUP][X_COUNT],
                      const Y_TYPE (&y)[GROUP][Y_COUNT], int rows) {
#pragma unroll
  for (int g = 0; g < GROUP; g += DEPTH) {
    if (g > 0 && g >= rows) break;
    Term left[X_COUNT], right[Y_COUNT];
#pragma unroll
    for (int i = 0; i < X_COUNT; i++) {
      left[i] = first_steps(term_of([&](int step) { return x[g + step][i]; }), rows - g);
    }
#pragma unroll
    for (int j = 0; j < Y_COUNT; j++) {
      right[j] = conjugate_if(HERMITIAN, term_of([&](int step) { return y[g + step][j]; }));
    }
#pragma unroll
    for (int i = 0; i < X_COUNT; i++) {
#pragma unroll
      for (int j = TRIANGLE ? i : 0; j < Y_COUNT; j++) {
        sums[i * Y_COUNT + j] = add_product(left[i], right[j], sums[i * Y_COUNT + j]);
      }
    }
  }
}

// To the part whose first entry is at `top`, `left`.
INLINE void add_tile(Sums& sums, const char* x_tile, const char* y_tile, int top, int left,
                     int rows) {
#pragma unroll 1
  for (int group = threadIdx.x % SEATS; group * GROUP < rows; group += SEATS) {
    X_TYPE x[GROUP][X_COUNT];
    Y_TYPE y[GROUP][Y_COUNT];
    X::read(x, x_tile, group, top);
    Y::read(y, y_tile, group, left);
    add_group(sums, x, y, rows - group * GROUP);
  }
}

// Adds the first N sums over the lanes that differ in BIT and below. At each step two lanes swap
// halves and add, which takes N shuffles in all. Those left are number `first` on, up to `end`.
template <int N, int BIT>
INLINE void add_over_lanes(Sum* totals, Sums& sums, int first, int end) {
  if constexpr (BIT == 0) {
#pragma unroll
    for (int i = 0; i < N; i++) {
      if (first + i < end) totals[first + i] = sums[i];
    }
  } else {
    constexpr int HALF = (N + 1) / 2;
    const bool upper = threadIdx.x & BIT;
#pragma unroll
    for (int i = 0; i < HALF; i++) {
      const Sum low = sums[i], high = i + HALF < N ? (Sum)sums[i + HALF] : Sum{};
      sums[i] = add(upper ? high : low, from_other_lane(upper ? low : high, BIT));
    }
    const int middle = first + HALF < end ? first + HALF : end;
    add_over_lanes<HALF, BIT / 2>(totals, sums, upper ? middle : first, upper ? end : middle);
  }
}

// Each run of LANES threads writes out its part, if it has one. The whole warp calls it.
INLINE void write_part(Sum* totals, Sums& sums, bool has_part) {
  add_over_lanes<SUMS, LANES / 2>(totals, sums, 0, has_part ? SUMS : 0);
}
