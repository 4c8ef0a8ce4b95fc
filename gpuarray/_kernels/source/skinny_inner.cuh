// The inner products of two tall matrices' columns: see SkinnyInnerSpec.

using X = Panel<X_PANEL>;
using Y = Panel<Y_PANEL>;

constexpr int X_PARTS = X::REACH / X_COUNT, Y_PARTS = Y::REACH / Y_COUNT;
constexpr int PARTS = SYMMETRIC ? X_PARTS * (X_PARTS + 1) / 2 : X_PARTS * Y_PARTS;
constexpr int LANES = SEATS < WARP_SIZE ? SEATS : WARP_SIZE;  // of one part in one warp
constexpr int SUMS = X_COUNT * Y_COUNT;
using Sums = Term[SUMS];

struct Arguments {
  const char *x, *y;
  char* output;
  int64 length, shares, batches;
  Strides x_strides, y_strides;
  int64 batch_shape[BATCH_NDIM], x_batch[BATCH_NDIM], y_batch[BATCH_NDIM];
};

struct Corner {
  int i, j;
};

// A symmetric result has only the parts that touch its upper triangle.
INLINE Corner corner_of(int part) {
  if (PARTS == 1) return {0, 0};
  if (!SYMMETRIC) return {part / Y_PARTS * X_COUNT, part % Y_PARTS * Y_COUNT};
  int column = 0;
  while (part > column) part -= ++column;
  return {part * X_COUNT, column * Y_COUNT};
}

template <class T>
INLINE T conjugate_if_asked(T x) {
  if constexpr (HERMITIAN && is_complex<T>) x.imag = -x.imag;
  return x;
}

template <class T>
INLINE T first_steps(T term, int count) {
  if constexpr (DEPTH > 1) term &= count < DEPTH ? (1u << 8 * count) - 1 : ~0u;
  return term;
}

// `rows` are left in the tile, from this group's first on.
INLINE void add_group(Sums& sums, const char* x_tile, const char* y_tile, int group, Corner corner,
                      int rows) {
  X_TYPE x[GROUP][X_COUNT];
  Y_TYPE y[GROUP][Y_COUNT];
  X::read(x, x_tile, group, corner.i);
  Y::read(y, y_tile, group, corner.j);
#pragma unroll
  for (int g = 0; g < GROUP; g += DEPTH) {
    if (g > 0 && g >= rows) break;
    Term left[X_COUNT], right[Y_COUNT];
#pragma unroll
    for (int i = 0; i < X_COUNT; i++) {
      left[i] = first_steps(term_of([&](int step) { return x[g + step][i]; }, DEPTH), rows - g);
    }
#pragma unroll
    for (int j = 0; j < Y_COUNT; j++) {
      right[j] = conjugate_if_asked(term_of([&](int step) { return y[g + step][j]; }, DEPTH));
    }
#pragma unroll
    for (int i = 0; i < X_COUNT; i++) {
#pragma unroll
      for (int j = SYMMETRIC && PARTS == 1 ? i : 0; j < Y_COUNT; j++) {
        sums[i * Y_COUNT + j] = add_product(left[i], right[j], sums[i * Y_COUNT + j]);
      }
    }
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

template <class T>
INLINE void store_entry(const Arguments& args, int64 matrix, int i, int j, T total) {
  if (i >= X_WIDTH || j >= Y_WIDTH || (SYMMETRIC && i > j)) return;
  if constexpr (HERMITIAN && is_complex<T>) {
    if (i == j) total.imag = 0;
  }
  const auto store = [&](int row, int column, T sum) {
    const int64 place = (matrix * X_WIDTH + row) * Y_WIDTH + column;
    if (args.shares > 1) ((T*)args.output)[place] = sum;
    else ((RESULT_TYPE*)args.output)[place] = cast<RESULT_TYPE>(sum);
  };
  store(i, j, total);
  if (SYMMETRIC && i < j) store(j, i, conjugate_if_asked(total));
}

// `room` is the tiles' memory, which every thread has finished with.
INLINE void store_sums(const Arguments& args, int64 matrix, Sums& sums, char* room) {
  constexpr int WARPS = SEATS / LANES;  // of one part
  Sum* totals = (Sum*)room;
  const bool busy = threadIdx.x < PARTS * SEATS;
  add_over_lanes<SUMS, LANES / 2>(totals + threadIdx.x / LANES * SUMS, sums, 0, busy ? SUMS : 0);
  __syncthreads();
  for (int entry = threadIdx.x; entry < PARTS * SUMS; entry += THREADS) {
    const int part = entry / SUMS, place = entry % SUMS;
    Sum total = totals[part * WARPS * SUMS + place];
#pragma unroll
    for (int warp = 1; warp < WARPS; warp++) {
      total = add(total, totals[(part * WARPS + warp) * SUMS + place]);
    }
    const Corner corner = corner_of(part);
    store_entry(args, matrix, corner.i + place / Y_COUNT, corner.j + place % Y_COUNT, total);
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) KERNEL_NAME(const Arguments args) {
  constexpr int Y_START = SYMMETRIC ? 0 : (X::BYTES + 15) / 16 * 16;
  constexpr int TILES = Y_START + Y::BYTES, TOTALS = PARTS * SEATS / LANES * sizeof(Sums);
  __shared__ alignas(16) char x_tile[TILES > TOTALS ? TILES : TOTALS];
  char* y_tile = x_tile + Y_START;
  follow_earlier_kernel();
  const Corner corner = corner_of(threadIdx.x / SEATS);
  const int64 leap = args.shares * ROWS;

  for (int64 block = blockIdx.x; block < args.batches * args.shares; block += gridDim.x) {
    const int64 batch = args.batches > 1 ? block / args.shares : 0;
    const int64 share = block - batch * args.shares, top = share * ROWS;
    const char* x =
        args.x + batch_offset(batch, args.batch_shape, args.x_batch) + top * args.x_strides.along;
    const char* y =
        args.y + batch_offset(batch, args.batch_shape, args.y_batch) + top * args.y_strides.along;
    X x_ahead = {};
    Y y_ahead = {};
    x_ahead.fetch(x, args.x_strides, args.length - top);
    if (!SYMMETRIC) y_ahead.fetch(y, args.y_strides, args.length - top);
    Sums sums = {};

    for (int64 left = args.length - top; left > 0; left -= leap) {
      x_ahead.deposit(x_tile, x, args.x_strides, left);
      if (!SYMMETRIC) y_ahead.deposit(y_tile, y, args.y_strides, left);
      __syncthreads();
      x += leap * args.x_strides.along, y += leap * args.y_strides.along;
      if (left > leap) {
        x_ahead.fetch(x, args.x_strides, left - leap);
        if (!SYMMETRIC) y_ahead.fetch(y, args.y_strides, left - leap);
      }
      if (threadIdx.x < PARTS * SEATS) {
        const int rows = left < ROWS ? (int)left : ROWS;
#pragma unroll 1
        for (int group = threadIdx.x % SEATS; group * GROUP < rows; group += SEATS) {
          add_group(sums, x_tile, y_tile, group, corner, rows - group * GROUP);
        }
      }
      __syncthreads();
    }
    store_sums(args, share * args.batches + batch, sums, x_tile);
  }
}
