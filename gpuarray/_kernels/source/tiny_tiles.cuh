// A tile of the result for each block, through shared memory: see TinyTilesSpec.

constexpr int SHARE = 4;  // a thread sums a square of this side
constexpr int SIDE = TILE / SHARE;
constexpr int WAYS = THREADS / (SIDE * SIDE);  // squares of threads, which share out k
constexpr int DEPTH = sizeof(Sum) > 8 ? 32 : 64;  // steps of k held in shared memory at once
constexpr int LEAP = THREADS / TILE;  // steps of k that the block loads in one turn
constexpr int PIECE = 16 / sizeof(Sum);  // sums that one load from shared memory gives
static_assert(SIDE == 8 && WAYS == SHARE);

struct alignas(16) Piece {
  Sum at[PIECE];
};

// One step of k of a tile. The extra piece spreads the steps over the banks.
struct Line {
  Piece pieces[TILE / PIECE + 1];

  INLINE Sum& operator[](int place) { return pieces[place / PIECE].at[place % PIECE]; }
};
using Tile = Line[DEPTH];

// The threads along a side take its pieces in turn. This is where one of them has its `i`th sum.
INLINE int place_of(int thread, int i) { return (i / PIECE * SIDE + thread) * PIECE + i % PIECE; }

struct Arguments {
  const char *a, *b;
  char* output;
  int64 k, a_step, b_step;
  int64 m, n, a_line, b_line;
  Space space;
};

// A thread's part in bringing rows of a, or columns of b, to a tile.
template <class T>
struct Loader {
  const char* corner;
  Index offset, leap;
  int line, step, left;
  T run[DEPTH / LEAP];

  INLINE Loader(const char* corner, Offset line_stride, Offset k_stride, int lines, int k)
      : corner(corner) {
    const bool along_k = (k_stride < 0 ? -k_stride : k_stride) <
                         (line_stride < 0 ? -line_stride : line_stride);
    line = along_k ? threadIdx.x / LEAP : threadIdx.x % TILE;
    step = along_k ? threadIdx.x % LEAP : threadIdx.x / TILE;
    offset = line * (Index)line_stride + step * (Index)k_stride;
    leap = LEAP * (Index)k_stride;
    left = line < lines ? (k - step + LEAP - 1) / LEAP : 0;
  }

  INLINE void fetch() {
    load_run(run, corner, offset, leap, left);
    offset += DEPTH / LEAP * leap, left -= DEPTH / LEAP;
  }

  INLINE void put(Tile& tile) const {
#pragma unroll
    for (int i = 0; i < DEPTH / LEAP; i++) tile[step + i * LEAP][line] = factor(run[i]);
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, 1) KERNEL_NAME(const Arguments args) {
  __shared__ Tile tiles[2];
  // Loads of 16 bytes go twice as fast if lanes 1 or 2 apart ask for the same ones.
  const int thread = threadIdx.x, way = thread / (SIDE * SIDE), k = args.k;
  const int x = (thread & 1) | (thread >> 1 & 6), y = (thread >> 1 & 1) | (thread >> 3 & 6);
  const auto place = unravel(args.space.extents, blockIdx.x);
  const int rows = args.m - place.at[NDIM - 2] * TILE, columns = args.n - place.at[NDIM - 1] * TILE;
  Loader<A_TYPE> a(args.a + offset_of(place, args.space.a_strides), args.a_line, args.a_step,
                   rows, k);
  Loader<B_TYPE> b(args.b + offset_of(place, args.space.b_strides), args.b_line, args.b_step,
                   columns, k);
  auto output = (OUTPUT_TYPE*)(args.output + offset_of(place, args.space.output_strides));

  follow_earlier_kernel();
  Sum sums[SHARE][SHARE] = {};
  a.fetch(), b.fetch();
  for (int start = 0; start < k; start += DEPTH) {
    a.put(tiles[0]), b.put(tiles[1]);
    __syncthreads();
    a.fetch(), b.fetch();
#pragma unroll
    for (int step = 0; step < DEPTH; step += WAYS) {
      if (step % (DEPTH / 2) == 0 && start + step >= k) break;
      Piece column[SHARE / PIECE], row[SHARE / PIECE];
#pragma unroll
      for (int i = 0; i < SHARE / PIECE; i++) {
        column[i] = tiles[0][step + way].pieces[i * SIDE + y];
        row[i] = tiles[1][step + way].pieces[i * SIDE + x];
      }
#pragma unroll
      for (int both = 0; both < SHARE * SHARE; both++) {
        const int i = both / SHARE, j = both % SHARE;
        sums[i][j] = multiply_add(column[i / PIECE].at[i % PIECE], row[j / PIECE].at[j % PIECE],
                                  sums[i][j]);
      }
    }
    __syncthreads();
  }

  // The ways add up their sums a row of each square at a time, in alternate tiles.
#pragma unroll
  for (int i = 0; i < SHARE; i++) {
    Tile& partial = tiles[i % 2];
#pragma unroll
    for (int j = 0; j < SHARE; j++) partial[way * SIDE + y][place_of(x, j)] = sums[i][j];
    __syncthreads();
    const int line = threadIdx.x / TILE, row = place_of(line, i), column = threadIdx.x % TILE;
    Sum total = partial[line][column];
#pragma unroll
    for (int other = 1; other < WAYS; other++) {
      total = add(total, partial[other * SIDE + line][column]);
    }
    if (row < rows && column < columns) {
      output[row * (Offset)args.n + column] = cast<OUTPUT_TYPE>(total);
    }
  }
}
