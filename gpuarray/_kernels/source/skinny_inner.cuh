// The inner products of two tall matrices' columns: see SkinnyInnerSpec. The file before this one
// adds up a tile.

constexpr int X_PARTS = (X_WIDTH + PART_ROWS - 1) / PART_ROWS;
constexpr int Y_PARTS = (Y_WIDTH + PART_COLUMNS - 1) / PART_COLUMNS;
constexpr int PARTS = SYMMETRIC ? X_PARTS * (X_PARTS + 1) / 2 : X_PARTS * Y_PARTS;
constexpr int ENTRIES = PART_ROWS * PART_COLUMNS;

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
  if (!SYMMETRIC) return {part / Y_PARTS * PART_ROWS, part % Y_PARTS * PART_COLUMNS};
  int column = 0;
  while (part > column) part -= ++column;
  return {part * PART_ROWS, column * PART_COLUMNS};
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
  if (SYMMETRIC && i < j) store(j, i, conjugate_if(HERMITIAN, total));
}

// `room` is the tiles' memory, which every thread has finished with.
INLINE void store_sums(const Arguments& args, int64 matrix, Sums& sums, char* room) {
  constexpr int WARPS = SEATS / LANES;  // of one part
  Sum* totals = (Sum*)room;
  write_part(totals + threadIdx.x / LANES * ENTRIES, sums, threadIdx.x < PARTS * SEATS);
  __syncthreads();
  for (int entry = threadIdx.x; entry < PARTS * ENTRIES; entry += THREADS) {
    const int part = entry / ENTRIES, place = entry % ENTRIES;
    Sum total = totals[part * WARPS * ENTRIES + place];
#pragma unroll
    for (int warp = 1; warp < WARPS; warp++) {
      total = add(total, totals[(part * WARPS + warp) * ENTRIES + place]);
    }
    const Corner corner = corner_of(part);
    const int i = corner.i + place / PART_COLUMNS, j = corner.j + place % PART_COLUMNS;
    store_entry(args, matrix, i, j, total);
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) KERNEL_NAME(const Arguments args) {
  constexpr int Y_START = SYMMETRIC ? 0 : (X::BYTES + 15) / 16 * 16;
  constexpr int TILES = Y_START + Y::BYTES, TOTALS = PARTS * SEATS / LANES * ENTRIES * sizeof(Sum);
  alignas(16) __shared__ char x_tile[TILES > TOTALS ? TILES : TOTALS];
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
        add_tile(sums, x_tile, y_tile, corner.i, corner.j, left < ROWS ? (int)left : ROWS);
      }
      __syncthreads();
    }
    store_sums(args, share * args.batches + batch, sums, x_tile);
  }
}
