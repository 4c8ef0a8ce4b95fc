// A large result from a short k: see OuterSpec.

using Sum = Accumulator<OUTPUT_TYPE>;

constexpr int LANES = 32, BANDS = THREADS / LANES, COLUMNS = LANES * WIDTH;
constexpr int SIZE = sizeof(OUTPUT_TYPE);
constexpr int EACH = 16 / sizeof(Sum);  // in one access to shared memory
static_assert(WIDTH % PIECE == 0 && WIDTH % EACH == 0 && HEIGHT % EACH == 0);
static_assert(ROWS % (BANDS * HEIGHT) == 0);

struct Arguments {
  const char *a, *b;
  char* output;
  int64 m, n, k, down, across, batches;
  int64 a_row, a_column, b_row, b_column;
  int64 batch_shape[BATCH_NDIM], a_batch[BATCH_NDIM], b_batch[BATCH_NDIM];
};

// A lane's columns are pieces that lie LANES pieces apart, so that its warp's stores coalesce.
// In shared memory they are runs of EACH that lie LANES runs apart, which spreads the banks.
INLINE int place_of(int column) {
  const int lane = column / PIECE % LANES, j = column / PIECE / LANES * PIECE + column % PIECE;
  return (j / EACH * LANES + lane) * EACH + j % EACH;
}

template <class T, int LINES>
INLINE void load_line(Sum (&tile)[DEPTH][LINES], int place, const char* line, int64 stride, int k) {
#pragma unroll 4
  for (int step = 0; step < k; step++) {
    tile[step][place] = load_factor<OUTPUT_TYPE, T>(line + step * stride);
  }
}

template <int N>
INLINE void load_runs(Sum (&values)[N], const Sum* first, int pitch) {
#pragma unroll
  for (int run = 0; run < N / EACH; run++) {
    const auto pack = load_pack<Sum, EACH>((const char*)(first + run * pitch));
#pragma unroll
    for (int i = 0; i < EACH; i++) values[run * EACH + i] = pack.at[i];
  }
}

// `rows` and `columns` are left in the result, from this thread's first on.
INLINE void store_sums(char* output, int64 pitch, const Sum (&sums)[HEIGHT][WIDTH], int rows,
                       int columns) {
#pragma unroll
  for (int i = 0; i < HEIGHT; i++) {
#pragma unroll
    for (int first = 0; first < WIDTH; first += PIECE) {
      if (i >= rows || first * LANES >= columns) continue;
      Pack<OUTPUT_TYPE, PIECE> piece;
#pragma unroll
      for (int j = 0; j < PIECE; j++) piece.at[j] = cast<OUTPUT_TYPE>(sums[i][first + j]);
      store_pack(output + i * pitch + first * LANES * SIZE, piece);
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 3) KERNEL_NAME(const Arguments args) {
  alignas(16) __shared__ Sum a_tile[DEPTH][ROWS];
  alignas(16) __shared__ Sum b_tile[DEPTH][COLUMNS];
  follow_earlier_kernel();
  const int lane = threadIdx.x % LANES, k = (int)args.k;
  const int64 tiles = args.down * args.across, pitch = args.n * SIZE;

  for (int64 block = blockIdx.x; block < args.batches * tiles; block += gridDim.x) {
    const int64 batch = block / tiles, tile = block - batch * tiles;
    const int64 top = tile / args.across * ROWS, left = tile % args.across * COLUMNS;
    const int rows = args.m - top < ROWS ? (int)(args.m - top) : ROWS;
    const int columns = args.n - left < COLUMNS ? (int)(args.n - left) : COLUMNS;
    const char* a = args.a + batch_offset(batch, args.batch_shape, args.a_batch);
    const char* b = args.b + batch_offset(batch, args.batch_shape, args.b_batch);
    for (int i = threadIdx.x; i < rows + columns; i += THREADS) {
      const int j = i - rows;
      if (j < 0) load_line<A_TYPE>(a_tile, i, a + (top + i) * args.a_row, args.a_column, k);
      else load_line<B_TYPE>(b_tile, place_of(j), b + (left + j) * args.b_column, args.b_row, k);
    }
    __syncthreads();

    char* corner = args.output + (batch * args.m + top) * pitch + (left + lane * PIECE) * SIZE;
#pragma unroll 1
    for (int row = threadIdx.x / LANES * HEIGHT; row < rows; row += BANDS * HEIGHT) {
      Sum sums[HEIGHT][WIDTH] = {};
#pragma unroll 2
      for (int step = 0; step < k; step++) {
        Sum x[HEIGHT], y[WIDTH];
        load_runs(x, &a_tile[step][row], EACH);
        load_runs(y, &b_tile[step][lane * EACH], LANES * EACH);
#pragma unroll
        for (int i = 0; i < HEIGHT; i++) {
#pragma unroll
          for (int j = 0; j < WIDTH; j++) sums[i][j] = multiply_add(x[i], y[j], sums[i][j]);
        }
      }
      store_sums(corner + row * pitch, pitch, sums, rows - row, columns - lane * PIECE);
    }
    __syncthreads();
  }
}
