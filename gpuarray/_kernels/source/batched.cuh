// Products of stacks of small matrices: see BatchedSpec.

using Sum = Accumulator<OUTPUT_TYPE>;
using Left = StagedGroup<A_TYPE, A_STAGING>;
using Right = StagedGroup<B_TYPE, B_STAGING>;
using Output = StagedGroup<OUTPUT_TYPE, OUTPUT_STAGING>;

constexpr int DOWN = (ROWS + TILE_ROWS - 1) / TILE_ROWS;
constexpr int ACROSS = (COLUMNS + TILE_COLUMNS - 1) / TILE_COLUMNS;
constexpr int TILES = DOWN * ACROSS;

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
        const int row = top + i, column = left + j;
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

// A tile that overhangs its matrix reads whatever lies next, but only into sums that it drops.
INLINE void multiply_tile(const Left& a, const Right& b, const Output& output, int matrix, int top,
                          int left) {
  constexpr int STEP_WORK = TILE_ROWS * TILE_COLUMNS * TILE_DEPTH * (is_complex<Sum> ? 4 : 1);
  constexpr int UNROLLED = STEP_WORK < 256 ? 256 / STEP_WORK : 1;
  Sum sums[TILE_ROWS][TILE_COLUMNS] = {};
#pragma unroll UNROLLED
  for (int depth = 0; depth < DEPTH; depth += TILE_DEPTH) {
    Sum columns[TILE_DEPTH][TILE_ROWS], rows[TILE_DEPTH][TILE_COLUMNS];
    a.read(columns, matrix, top, depth);
    b.read(rows, matrix, left, depth);
#pragma unroll
    for (int step = 0; step < TILE_DEPTH; step++) {
#pragma unroll
      for (int i = 0; i < TILE_ROWS; i++) {
#pragma unroll
        for (int j = 0; j < TILE_COLUMNS; j++) {
          sums[i][j] = multiply_add(columns[step][i], rows[step][j], sums[i][j]);
        }
      }
    }
  }
  if constexpr (MIRRORED) write_mirrored(output, sums, matrix, top, left);
  else output.write(sums, matrix, top, left);
}

template <class Staged>
INLINE Staged staged_from(typename Staged::Memory& memory, char* array, const int64* strides,
                          const int64 (&shape)[BATCH_NDIM], const int64 (&steps)[BATCH_NDIM],
                          int64 first, uint32 count) {
  if constexpr (Staged::NEEDS_LIST) {
#pragma unroll 1
    for (uint32 i = threadIdx.x; i < count; i += BLOCK) {
      memory.offsets[i] = batch_offset(first + i, shape, steps);
    }
    return {memory, array, strides, count};
  } else {
    return {memory, array + batch_offset(first, shape, steps), strides, count};
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK) KERNEL_NAME(const Arguments args) {
  __shared__ Left::Memory a_memory;
  __shared__ Right::Memory b_memory;
  __shared__ Output::Memory output_memory;
#ifdef HARDWARE_EARLY_START
  hardware_follow_earlier_kernel();
#endif

#pragma unroll 1
  for (int64 group = blockIdx.x; group < args.groups; group += gridDim.x) {
    const int64 row = BATCH_NDIM > 1 ? group / args.row_groups : 0;
    const int64 passed = (group - row * args.row_groups) * GROUP;
    const int64 first = row * args.row_length + passed;
    const uint32 count = args.row_length - passed < GROUP ? args.row_length - passed : GROUP;
    const Left a = staged_from<Left>(a_memory, args.a, args.a_strides, args.batch_shape,
                                     args.a_batch, first, count);
    const Right b = staged_from<Right>(b_memory, args.b, args.b_strides, args.batch_shape,
                                       args.b_batch, first, count);
    const Output output = {
        output_memory, args.output + first * (ROWS * COLUMNS * sizeof(OUTPUT_TYPE)), nullptr, count};
    if constexpr (Left::NEEDS_LIST || Right::NEEDS_LIST) __syncthreads();
    fetch_both(a, b);

#pragma unroll 1
    for (uint32 task = threadIdx.x; task < GROUP * TILES; task += BLOCK) {
      const uint32 tile = task / ABREAST % TILES, rank = task / (ABREAST * TILES);
      const uint32 matrix = (rank / SPREAD * ABREAST + task % ABREAST) * SPREAD + rank % SPREAD;
      if (matrix < count) {
        multiply_tile(a, b, output, matrix, tile / ACROSS * TILE_ROWS, tile % ACROSS * TILE_COLUMNS);
      }
    }
    __syncthreads();
    output.deliver();
  }
}
