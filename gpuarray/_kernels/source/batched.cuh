// Products of stacks of small matrices: see BatchedSpec.

using Left = StagedGroup<A_TYPE, A_STAGING>;
using Right = StagedGroup<B_TYPE, B_STAGING>;
using Output = StagedGroup<OUTPUT_TYPE, OUTPUT_STAGING>;

constexpr int TILES = Rows::COUNT * Columns::COUNT;

struct Arguments {
  char *a, *b, *output;
  int64 groups, row_groups, row_length;
  int64 a_strides[3], b_strides[3];
  int64 batch_shape[BATCH_NDIM], a_batch[BATCH_NDIM], b_batch[BATCH_NDIM];
};

// A complex sum rounds differently from its mirror image, so the lower triangle is written twice.
template <class T>
INLINE void write_mirrored(const Output& output, const T (&sums)[TILE_ROWS][TILE_COLUMNS],
                           int matrix, int top, int left) {
  if constexpr (is_complex<T>) {
#pragma unroll
    for (int i = 0; i < TILE_ROWS; i++) {
#pragma unroll
      for (int j = 0; j < TILE_COLUMNS; j++) {
        const int row = top + Rows::further(i), column = left + Columns::further(j);
        if (row >= ROWS || column > row) continue;
        T sum = sums[i][j];
        if (CONJUGATED && row == column) sum.imag = 0;
        *output.element(matrix, row, column) = sum;
        if (CONJUGATED) sum.imag = -sum.imag;
        if (row != column) *output.element(matrix, column, row) = sum;
      }
    }
  }
}

template <class T, int STEPS, int SIDES>
INLINE uint32 packed_bytes(const T (&factors)[STEPS][SIDES], int side) {
  uint32 word = 0;
#pragma unroll
  for (int step = 0; step < STEPS; step++) word |= (factors[step][side] & 0xff) << 8 * step;
  return word;
}

template <class T, int STEPS>
INLINE void add_products(T (&sums)[TILE_ROWS][TILE_COLUMNS], const T (&columns)[STEPS][TILE_ROWS],
                         const T (&rows)[STEPS][TILE_COLUMNS]) {
#pragma unroll
  for (int i = 0; i < TILE_ROWS; i++) {
#pragma unroll
    for (int j = 0; j < TILE_COLUMNS; j++) {
#ifdef HARDWARE_BYTE_DOT
      // The lowest byte of a sum does not depend on the factors' signs.
      if constexpr (sizeof(OUTPUT_TYPE) == 1 && STEPS > 1) {
        const uint32 x = packed_bytes(columns, i), y = packed_bytes(rows, j);
        sums[i][j] = hardware_dot_bytes(x, y, sums[i][j]);
        continue;
      }
#endif
#pragma unroll
      for (int step = 0; step < STEPS; step++) {
        sums[i][j] = multiply_add(columns[step][i], rows[step][j], sums[i][j]);
      }
    }
  }
}

template <int STEPS>
INLINE void advance(Tile& sums, const Left& a, const Right& b, int matrix, int top, int left,
                    int depth) {
  if constexpr (STEPS > 0) {
    Sum columns[STEPS][TILE_ROWS], rows[STEPS][TILE_COLUMNS];
    a.read<Rows>(columns, matrix, top, depth);
    b.read<Columns>(rows, matrix, left, depth);
    add_products(sums, columns, rows);
  }
}

// A tile that overhangs its matrix reads whatever lies next, but only into sums that it drops.
INLINE void multiply_tile(const Left& a, const Right& b, const Output& output, int matrix, int top,
                          int left) {
  constexpr int STEP_WORK = TILE_ROWS * TILE_COLUMNS * TILE_DEPTH * (is_complex<Sum> ? 4 : 1);
  constexpr int UNROLLED = STEP_WORK < 256 ? 256 / STEP_WORK : 1, REST = DEPTH % TILE_DEPTH;
  Tile sums = {};
#pragma unroll UNROLLED
  for (int depth = 0; depth < DEPTH - REST; depth += TILE_DEPTH) {
    advance<TILE_DEPTH>(sums, a, b, matrix, top, left, depth);
  }
  advance<REST>(sums, a, b, matrix, top, left, DEPTH - REST);
  if constexpr (MIRRORED) write_mirrored(output, sums, matrix, top, left);
  else output.write(sums, matrix, top, left);
}

INLINE void list_matrices(const Arguments& args, const Left& a, const Right& b, int64 first) {
#pragma unroll 1
  for (uint32 i = threadIdx.x; i < a.count; i += BLOCK) {
    const int64 in_a = batch_offset(first + i, args.batch_shape, args.a_batch);
    const int64 in_b = batch_offset(first + i, args.batch_shape, args.b_batch);
    if (Left::NEEDS_LIST) a.memory.offsets[i] = in_a;
    if (Right::NEEDS_LIST) b.memory.offsets[i] = in_b;
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(BLOCK) KERNEL_NAME(const Arguments args) {
  __shared__ Left::Memory a_memory;
  __shared__ Right::Memory b_memory;
  __shared__ Output::Memory output_memory;
  follow_earlier_kernel();

#pragma unroll 1
  for (int64 group = blockIdx.x; group < args.groups; group += gridDim.x) {
    const int64 row = BATCH_NDIM > 1 ? group / args.row_groups : 0;
    const int64 passed = (group - row * args.row_groups) * GROUP;
    const int64 first = row * args.row_length + passed;
    const uint32 count = args.row_length - passed < GROUP ? args.row_length - passed : GROUP;
    const int64 in_a = Left::NEEDS_LIST ? 0 : batch_offset(first, args.batch_shape, args.a_batch);
    const int64 in_b = Right::NEEDS_LIST ? 0 : batch_offset(first, args.batch_shape, args.b_batch);
    const int64 in_output = first * (ROWS * COLUMNS * sizeof(OUTPUT_TYPE));
    const Left a = {a_memory, args.a + in_a, args.a_strides, count};
    const Right b = {b_memory, args.b + in_b, args.b_strides, count};
    const Output output = {output_memory, args.output + in_output, nullptr, count};
    if constexpr (Left::NEEDS_LIST || Right::NEEDS_LIST) list_matrices(args, a, b, first);
    fetch_both(a, b);

#pragma unroll 1
    for (uint32 task = threadIdx.x; task < GROUP * TILES; task += BLOCK) {
      const uint32 tile = task / ABREAST % TILES, rank = task / (ABREAST * TILES);
      const uint32 matrix = (rank / SPREAD * ABREAST + task % ABREAST) * SPREAD + rank % SPREAD;
      const int top = Rows::first(tile / Columns::COUNT);
      const int left = Columns::first(tile % Columns::COUNT);
      if (matrix < count) multiply_tile(a, b, output, matrix, top, left);
    }
    __syncthreads();
    output.deliver();
  }
}
