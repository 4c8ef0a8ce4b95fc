// Integer and bool products in plain arithmetic: see MatmulSpec.

using Word = Wrapping<OUTPUT_TYPE>;
constexpr bool LOGICAL = is_same<OUTPUT_TYPE, boolean>;
constexpr int DEPTH = 8;   // steps of k held in shared memory at once
constexpr int LANES = 32;  // threads across a tile, so that each store covers a run of a row
constexpr int ROWS = MATMUL_TILE * LANES / TEAM, COLUMNS = MATMUL_TILE / LANES;  // of a thread
constexpr int ADVANCE = MATMUL_TILE - OVERLAP;

struct alignas(16) Step {
  Word at[MATMUL_TILE + 4];  // the extra ones spread steps over the banks
};
using Tile = Step[DEPTH];

struct Arguments {
  const char *a, *b;
  OUTPUT_TYPE* output;
  int64 m, n, k, batches;
  int64 a_row, a_column, b_row, b_column;
  int64 batch_shape[BATCH_NDIM], a_batch[BATCH_NDIM], b_batch[BATCH_NDIM];
};

INLINE int at_most(int64 x, int most) { return x < most ? (int)x : most; }

// Carries rows of a, or columns of b, into a tile. A thread keeps to one step, and neighbouring
// threads lie along k if that is contiguous.
template <class T>
struct Reader {
  static constexpr int LEAP = TEAM / DEPTH, TURNS = MATMUL_TILE / LEAP;
  const char* address;
  int64 line_stride, k_stride;
  int line, step, lines_left;
  T held[TURNS];

  INLINE Reader(const char* corner, int64 line_stride, int64 k_stride, int lines)
      : line_stride(line_stride), k_stride(k_stride) {
    const bool along_k = k_stride == sizeof(T) || k_stride == -(int64)sizeof(T);
    line = along_k ? threadIdx.x / DEPTH : threadIdx.x % LEAP;
    step = along_k ? threadIdx.x % DEPTH : threadIdx.x / LEAP;
    address = corner + line * line_stride + step * k_stride;
    lines_left = lines - line;
  }

  INLINE void load(int steps) {
    const int left = step < steps ? lines_left : 0;
#pragma unroll
    for (int i = 0; i < TURNS; i++) {
      held[i] = i * LEAP < left ? *(const T*)(address + i * LEAP * line_stride) : T{};
    }
    address += DEPTH * k_stride;
  }

  INLINE void store(Tile& tile) const {
#pragma unroll
    for (int i = 0; i < TURNS; i++) {
      tile[step].at[line + i * LEAP] = (Word)widen(cast<OUTPUT_TYPE>(held[i]));
    }
  }
};

// With a short k, the checks would be a good part of a whole tile's work.
template <bool WHOLE>
INLINE void write_sums(OUTPUT_TYPE* output, int64 pitch, const Word (&sums)[ROWS][COLUMNS],
                       int rows, int columns) {
#pragma unroll
  for (int i = 0; i < ROWS; i++, output += pitch) {
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) {
      if (WHOLE || (i < rows && j * LANES < columns)) {
        output[j * LANES] = cast<OUTPUT_TYPE>(sums[i][j]);
      }
    }
  }
}

// Of each row, the ADVANCE columns from the first aligned one. The first tile has the start too.
INLINE void write_runs(OUTPUT_TYPE* output, int64 pitch, const Word (&sums)[ROWS][COLUMNS],
                       int rows, int columns, int x, bool is_first) {
#pragma unroll
  for (int i = 0; i < ROWS; i++, output += pitch) {
    const int aligned = (x - (uint32)(uint64)output / sizeof(OUTPUT_TYPE)) & (OVERLAP - 1);
    const int from = is_first ? 0 : aligned;
    const int to = i >= rows ? 0 : aligned + ADVANCE < columns ? aligned + ADVANCE : columns;
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) {
      const int column = x + j * LANES;
      if (from <= column && column < to) output[j * LANES] = cast<OUTPUT_TYPE>(sums[i][j]);
    }
  }
}

extern "C" __global__ void __launch_bounds__(TEAM) KERNEL_NAME(const Arguments args) {
  __shared__ Tile a_tile;
  __shared__ Tile b_tile;
  const int y = threadIdx.x / LANES * ROWS, x = threadIdx.x % LANES;
  const uint64 down = (uint64)(args.m + MATMUL_TILE - 1) / MATMUL_TILE;
  const uint64 across = (uint64)(args.n + ADVANCE - 1) / ADVANCE;

  for (uint64 block = blockIdx.x; block < args.batches * down * across; block += gridDim.x) {
    const uint64 band = block / across, batch = band < down ? 0 : band / down;
    const int64 top = (band - batch * down) * MATMUL_TILE;
    const int64 left = (block - band * across) * ADVANCE;
    const int rows = at_most(args.m - top, MATMUL_TILE);
    const int columns = at_most(args.n - left, MATMUL_TILE);
    Reader<A_TYPE> a(
        args.a + batch_offset(batch, args.batch_shape, args.a_batch) + top * args.a_row,
        args.a_row, args.a_column, rows);
    Reader<B_TYPE> b(
        args.b + batch_offset(batch, args.batch_shape, args.b_batch) + left * args.b_column,
        args.b_column, args.b_row, columns);
    Word sums[ROWS][COLUMNS] = {};

    // The next steps are on their way while those in shared memory are multiplied.
    int filled = 0;
    for (int64 rest = args.k;; rest -= filled) {
      const int coming = at_most(rest, DEPTH);
      a.load(coming);
      b.load(coming);
#pragma unroll 2
      for (int step = 0; step < (y < rows ? filled : 0); step++) {
#pragma unroll
        for (int turn = 0; turn < ROWS * COLUMNS; turn++) {
          const int i = turn / COLUMNS, j = turn % COLUMNS;
          const Word p = a_tile[step].at[y + i], q = b_tile[step].at[x + j * LANES];
          sums[i][j] = LOGICAL ? sums[i][j] | (p & q) : sums[i][j] + p * q;
        }
      }
      __syncthreads();
      if (coming == 0) break;
      a.store(a_tile);
      b.store(b_tile);
      filled = coming;
      __syncthreads();
    }

    if (y >= rows) continue;
    OUTPUT_TYPE* output = args.output + (batch * args.m + top + y) * args.n + left + x;
    if constexpr (OVERLAP > 0) {
      write_runs(output, args.n, sums, rows - y, columns, x, left == 0);
    } else if (rows - y >= ROWS && columns == MATMUL_TILE) {
      write_sums<true>(output, args.n, sums, 0, 0);
    } else {
      write_sums<false>(output, args.n, sums, rows - y, columns - x);
    }
  }
}
