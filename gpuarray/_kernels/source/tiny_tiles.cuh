// A tile of the result for each block, through shared memory: see TinyTilesSpec.

constexpr int SHARE = 4;  // a thread sums a square of this side
constexpr int SIDE = TILE / SHARE;
constexpr int WAYS = THREADS / (SIDE * SIDE);  // squares of threads, which share out k
constexpr int DEPTH = sizeof(Sum) > 8 ? 32 : 64;  // steps of k held in shared memory at once
constexpr int LEAP = THREADS / TILE;  // steps of k that the block loads in one turn
static_assert(WAYS == SHARE, "one row of every square gives each thread an entry to store");

struct alignas(16) Share {
  Sum at[SHARE];
};
using Tile = Share[DEPTH][SIDE + 1];  // the extra one spreads lines over the banks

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
    for (int i = 0; i < DEPTH / LEAP; i++) {
      tile[step + i * LEAP][line / SHARE].at[line % SHARE] = factor(run[i]);
    }
  }
};

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  __shared__ union {
    Tile tiles[2];
    Share partial[WAYS][SIDE * SIDE];
  } shared;
  const int way = threadIdx.x / (SIDE * SIDE), square = threadIdx.x % (SIDE * SIDE);
  const int y = square / SIDE, x = square % SIDE, k = args.k;
  const auto place = unravel(args.space.extents, blockIdx.x);
  const int rows = args.m - place.at[NDIM - 2] * TILE, columns = args.n - place.at[NDIM - 1] * TILE;
  Loader<A_TYPE> a(args.a + offset_of(place, args.space.a_strides), args.a_line, args.a_step,
                   rows, k);
  Loader<B_TYPE> b(args.b + offset_of(place, args.space.b_strides), args.b_line, args.b_step,
                   columns, k);
  auto output = (OUTPUT_TYPE*)(args.output + offset_of(place, args.space.output_strides));

  follow_earlier_kernel();
  Share sums[SHARE] = {};
  a.fetch(), b.fetch();
  for (int start = 0; start < k; start += DEPTH) {
    a.put(shared.tiles[0]), b.put(shared.tiles[1]);
    __syncthreads();
    a.fetch(), b.fetch();
#pragma unroll
    for (int step = 0; step < DEPTH; step += WAYS) {
      if (step % 16 == 0 && start + step >= k) break;
      const Share column = shared.tiles[0][step + way][y], row = shared.tiles[1][step + way][x];
#pragma unroll
      for (int i = 0; i < SHARE; i++) {
#pragma unroll
        for (int j = 0; j < SHARE; j++) {
          sums[i].at[j] = multiply_add(column.at[i], row.at[j], sums[i].at[j]);
        }
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < SHARE; i++) {
    shared.partial[way][square] = sums[i];
    __syncthreads();
    const int row = threadIdx.x / TILE * SHARE + i, column = threadIdx.x % TILE;
    Sum total = {};
#pragma unroll
    for (int each = 0; each < WAYS; each++) {
      total = add(total, shared.partial[each][threadIdx.x / SHARE].at[threadIdx.x % SHARE]);
    }
    if (row < rows && column < columns) output[row * (Offset)args.n + column] = cast<OUTPUT_TYPE>(total);
    __syncthreads();
  }
}
