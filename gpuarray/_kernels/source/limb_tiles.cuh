// Integer and bool products in one launch, on matrix instructions: see LimbTilesSpec.
// The instruction's sums are defined to wrap, which harms only results of 64 bits. For those, a
// part of k is too short to overflow.

constexpr int WEIGHTS = A_LIMBS + B_LIMBS - 1 < sizeof(OUTPUT_TYPE) ? A_LIMBS + B_LIMBS - 1
                                                                    : sizeof(OUTPUT_TYPE);
// The warps form a grid of 2 by 4, and an instruction covers 16 rows by 8 columns.
constexpr int DOWN = SIDE / 2 / 16, ACROSS = SIDE / 4 / 8;
constexpr int PITCH = SIDE + 8;  // spreads a warp's accesses over the banks
static_assert(THREADS == 8 * WARP_SIZE && DEPTH == 32);

using Sums = int32[WEIGHTS][DOWN][ACROSS][4];

union Shared {
  struct {
    uint32 a[A_LIMBS][DEPTH / 4][PITCH], b[B_LIMBS][DEPTH / 4][PITCH];
  } limbs;
  OUTPUT_TYPE results[SIDE][PITCH];
};

struct Arguments {
  const char *a, *b;
  char* output;
  Lines rows, columns;
  int64 k, part_length, parts, tiles, down, across;
  int64 batch_shape[BATCH_NDIM], a_batch[BATCH_NDIM], b_batch[BATCH_NDIM];
};

// Where a thread's share of the tile starts, as the instruction deals it out.
INLINE int first_row() { return threadIdx.x / 128 * (SIDE / 2) + threadIdx.x % 32 / 4; }
INLINE int warp_column() { return threadIdx.x / 32 % 4 * (SIDE / 4); }

INLINE void multiply(Sums& sums, const Shared& shared) {
  const int quad = threadIdx.x % 4, column = warp_column() + threadIdx.x % 32 / 4;
  uint32 b[B_LIMBS][ACROSS][2];
#pragma unroll
  for (int turn = 0; turn < B_LIMBS * ACROSS * 2; turn++) {
    const int limb = turn / 2 / ACROSS, j = turn / 2 % ACROSS, half = turn % 2;
    b[limb][j][half] = shared.limbs.b[limb][quad + 4 * half][column + 8 * j];
  }
#pragma unroll
  for (int turn = 0; turn < A_LIMBS * DOWN; turn++) {
    const int limb = turn / DOWN, i = turn % DOWN, row = first_row() + 16 * i;
    const auto& words = shared.limbs.a[limb];
    const uint32 a[4] = {words[quad][row], words[quad][row + 8], words[quad + 4][row],
                         words[quad + 4][row + 8]};
#pragma unroll
    for (int pair = 0; pair < B_LIMBS * ACROSS; pair++) {
      const int other = pair / ACROSS, j = pair % ACROSS;
      if (limb + other < WEIGHTS) hardware_multiply_int8(sums[limb + other][i][j], a, b[other][j]);
    }
  }
}

INLINE void join(Shared& shared, const Sums& sums) {
#pragma unroll
  for (int turn = 0; turn < DOWN * ACROSS * 4; turn++) {
    const int i = turn / 4 / ACROSS, j = turn / 4 % ACROSS, place = turn % 4;
    Word total = 0;
#pragma unroll
    for (int weight = 0; weight < WEIGHTS; weight++) {
      total += weighted(sums[weight][i][j][place], weight);
    }
    const int row = first_row() + 16 * i + place / 2 * 8;
    const int column = warp_column() + 8 * j + threadIdx.x % 4 * 2 + place % 2;
    shared.results[row][column] = cast<OUTPUT_TYPE>(total);
  }
}

template <class T, class Write>
INLINE void write_rows(const Shared& shared, T* corner, int64 pitch, int rows, int columns,
                       Write write) {
  constexpr int AT_ONCE = THREADS / SIDE;
  const int column = threadIdx.x % SIDE, first = threadIdx.x / SIDE;
  const int left = column < columns ? rows - first : 0;
  T* target = corner + first * pitch + column;
#pragma unroll
  for (int row = 0; row < SIDE; row += AT_ONCE, target += AT_ONCE * pitch) {
    const OUTPUT_TYPE value = shared.results[first + row][column];
    if (row < left) write(target, value);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) KERNEL_NAME(const Arguments args) {
  __shared__ Shared shared;
  const uint32 tiles = args.tiles, down = args.down, across = args.across;
  const uint32 part = blockIdx.x < tiles ? 0 : blockIdx.x / tiles, tile = blockIdx.x - part * tiles;
  const uint32 band = across > 1 ? tile / across : tile, batch = down > 1 ? band / down : band;
  const int64 top = (int64)(band - batch * down) * SIDE;
  const int64 left = (int64)(tile - band * across) * SIDE;
  const int64 start = (int64)part * (uint32)args.part_length;
  Cutter<A_TYPE, A_WHOLE, SIDE, DEPTH> a(
      args.a + batch_offset(batch, args.batch_shape, args.a_batch), args.rows, top, start);
  Cutter<B_TYPE, B_WHOLE, SIDE, DEPTH> b(
      args.b + batch_offset(batch, args.batch_shape, args.b_batch), args.columns, left, start);
  Sums sums = {};
  follow_earlier_kernel();

  // The next steps are on their way while those in shared memory are multiplied.
  int steps = at_most(args.k - start, args.part_length);
  for (bool filled = false;; filled = true, steps -= DEPTH) {
    a.load(steps);
    b.load(steps);
    if (filled) multiply(sums, shared);
    __syncthreads();
    if (steps <= 0) break;
    a.store(shared.limbs.a);
    b.store(shared.limbs.b);
    __syncthreads();
  }

  join(shared, sums);
  __syncthreads();
  const int64 m = args.rows.count, n = args.columns.count, corner = (batch * m + top) * n + left;
  const int rows = at_most(m - top, SIDE), columns = at_most(n - left, SIDE);
  if (args.parts > 1) {
    write_rows(shared, (Word*)args.output + corner, n, rows, columns,
               [](Word* target, OUTPUT_TYPE x) { atomicAdd(target, (Word)widen(x)); });
  } else {
    write_rows(shared, (OUTPUT_TYPE*)args.output + corner, n, rows, columns,
               [](OUTPUT_TYPE* target, OUTPUT_TYPE x) { *target = x; });
  }
}
