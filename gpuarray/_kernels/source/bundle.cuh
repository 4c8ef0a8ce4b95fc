// A float64 matrix times a bundle of vectors: see BundleSpec. A block loads a tile and then
// multiplies it; the other blocks of its multiprocessor keep memory busy meanwhile.

constexpr int SKEW = 4;  // spreads a fragment over the banks

struct Lines {
  const double* start;
  int64 count, between, along;
};

struct Arguments {
  Lines matrix, x;
  double* output;
  int64 k, chunk, splits, down, across;
};

// COUNT lines of DEPTH values in shared memory, lying as they do in global memory.
template <int COUNT>
struct Tile {
  static constexpr int SIZE = COUNT > DEPTH ? COUNT * (DEPTH + SKEW) : DEPTH * (COUNT + SKEW);
  double* values;
  bool by_lines;

  INLINE double operator()(int line, int k) const {
    return values[by_lines ? line * (DEPTH + SKEW) + k : k * (COUNT + SKEW) + line];
  }

  // Zeros stand for what lies beyond the source.
  INLINE void load(const Lines& source, int64 line, int64 k, int64 end) const {
    const int lines = source.count - line < COUNT ? source.count - line : COUNT;
    const int terms = end - k < DEPTH ? end - k : DEPTH;
    const int width = by_lines ? DEPTH : COUNT, leap = by_lines ? THREADS / DEPTH : THREADS / COUNT;
    const int fast = threadIdx.x & (width - 1);
    const int slow = by_lines ? threadIdx.x / DEPTH : threadIdx.x / COUNT;
    const int64 fast_step = by_lines ? source.along : source.between;
    const int64 slow_step = by_lines ? source.between : source.along;
    const int left = fast >= (by_lines ? terms : lines) ? 0 : (by_lines ? lines : terms) - slow;
    const double* from = source.start + line * source.between + k * source.along +
                         fast * fast_step + slow * slow_step;
    double* to = values + slow * (width + SKEW) + fast;
#pragma unroll
    for (int turn = 0; turn < COUNT * DEPTH / THREADS; turn++) {
#ifdef HARDWARE_COPY_AHEAD
      if (turn * leap < left) hardware_copy_ahead<8>(to, from);
      if (turn * leap >= left) *to = 0;
#else
      *to = turn * leap < left ? *from : 0;
#endif
      from += leap * slow_step, to += leap * (width + SKEW);
    }
  }
};

// Thirty-two threads have 16 rows. Of every 8 vectors, each has two neighbours in two of the rows.
INLINE int row_of_sum(int i) { return threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 + i / 2 * 8; }
INLINE int vector_of_sum(int group, int i) { return group * 8 + threadIdx.x % 4 * 2 + i % 2; }

INLINE void multiply(double (&sums)[WIDTH / 8][4], Tile<ROWS> a, Tile<WIDTH> x) {
#ifdef HARDWARE_FLOAT64_TILES
  const int row = row_of_sum(0), line = threadIdx.x % 32 / 4;
#pragma unroll
  for (int step = 0; step < DEPTH; step += 8) {
    const int k = step + threadIdx.x % 4;
    const double left[4] = {a(row, k), a(row + 8, k), a(row, k + 4), a(row + 8, k + 4)};
#pragma unroll
    for (int group = 0; group < WIDTH / 8; group++) {
      const int vector = group * 8 + line;
      hardware_multiply_float64(sums[group], left, {x(vector, k), x(vector, k + 4)});
    }
  }
#else
  for (int k = 0; k < DEPTH; k++) {
#pragma unroll
    for (int place = 0; place < WIDTH / 2; place++) {
      const int group = place / 4, i = place % 4;
      sums[group][i] = fma(a(row_of_sum(i), k), x(vector_of_sum(group, i), k), sums[group][i]);
    }
  }
#endif
}

extern "C" __global__ void __launch_bounds__(THREADS, 4) KERNEL_NAME(const Arguments args) {
  static_assert(ROWS == THREADS / 2);
  __shared__ double of_matrix[Tile<ROWS>::SIZE], of_x[Tile<WIDTH>::SIZE];
  const Tile<ROWS> a = {of_matrix, args.matrix.between != 1};
  const Tile<WIDTH> x = {of_x, args.x.between != 1};
  const int64 rows = args.matrix.count, tiles = (rows + ROWS - 1) / ROWS;
  for (int64 job = blockIdx.x; job < tiles * args.splits; job += gridDim.x) {
    const int64 split = job / tiles, top = (job - split * tiles) * ROWS, first = split * args.chunk;
    const int64 end = first + args.chunk < args.k ? first + args.chunk : args.k;
    double sums[WIDTH / 8][4] = {};
    for (int64 k = first; k < end; k += DEPTH) {
      a.load(args.matrix, top, k, end);
      x.load(args.x, 0, k, end);
#ifdef HARDWARE_COPY_AHEAD
      hardware_await_copies();
#endif
      __syncthreads();
      multiply(sums, a, x);
      __syncthreads();
    }
    double* output = args.output + split * rows * args.x.count;
#pragma unroll
    for (int place = 0; place < WIDTH / 2; place++) {
      const int64 row = top + row_of_sum(place % 4), vector = vector_of_sum(place / 4, place % 4);
      if (row < rows && vector < args.x.count) {
        output[row * args.down + vector * args.across] = sums[place / 4][place % 4];
      }
    }
  }
}
