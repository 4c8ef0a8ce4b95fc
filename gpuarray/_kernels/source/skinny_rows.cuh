// A tall matrix times a small one: see SkinnyRowsSpec.

using Tall = Panel<TALL_PANEL>;
using Output = Panel<OUTPUT_PANEL>;

constexpr int PARTS = Output::REACH / OUTPUT_COUNT, STEPS = (TALL_WIDTH + DEPTH - 1) / DEPTH;
constexpr int FACTOR_UNIT = unit_of(OUTPUT_COUNT > 2 ? 16 : OUTPUT_COUNT * sizeof(Term));
constexpr int EACH = FACTOR_UNIT / sizeof(Term);
constexpr int FACTORS = (OUTPUT_COUNT + EACH - 1) / EACH * EACH;  // of one part, for one step of k

struct Arguments {
  const char* operands[2];
  char* output;
  int64 tall_index, length, shares, batches;
  Strides tall, small, written;
  int64 batch_shape[BATCH_NDIM], tall_batch[BATCH_NDIM], small_batch[BATCH_NDIM];
};

using Factors = Term[PARTS][STEPS][FACTORS];

INLINE void load_factors(Factors& factors, const char* small, const Strides& strides) {
#pragma unroll 2
  for (int i = threadIdx.x; i < STEPS * OUTPUT_WIDTH; i += THREADS) {
    const int step = i / OUTPUT_WIDTH, column = i % OUTPUT_WIDTH;
    const char* first = small + step * DEPTH * strides.along + column * strides.across;
    const auto element = [&](int row) { return *(const SMALL_TYPE*)(first + row * strides.along); };
    factors[column / OUTPUT_COUNT][step][column % OUTPUT_COUNT] =
        term_of(element, TALL_WIDTH - step * DEPTH);
  }
}

INLINE void multiply_group(char* output, const char* tall, const Factors& factors, int group,
                           int part) {
  static_assert(TALL_COUNT % DEPTH == 0 || TALL_COUNT == TALL_WIDTH);
  Term sums[GROUP][OUTPUT_COUNT] = {};
#pragma unroll
  for (int first = 0; first < TALL_WIDTH; first += TALL_COUNT) {
    TALL_TYPE values[GROUP][TALL_COUNT];
    Tall::read(values, tall, group, first);
#pragma unroll
    for (int column = 0; column < TALL_COUNT; column += DEPTH) {
      const int left = TALL_WIDTH - first - column;
      if (left <= 0) break;
      Term row[FACTORS];
      load_run<FACTOR_UNIT>(row, (const char*)factors[part][(first + column) / DEPTH]);
#pragma unroll
      for (int g = 0; g < GROUP; g++) {
        const Term x = term_of([&](int i) { return values[g][column + i]; }, left);
#pragma unroll
        for (int j = 0; j < OUTPUT_COUNT; j++) sums[g][j] = add_product(x, row[j], sums[g][j]);
      }
    }
  }
  OUTPUT_TYPE results[GROUP][OUTPUT_COUNT];
#pragma unroll
  for (int g = 0; g < GROUP; g++) {
#pragma unroll
    for (int j = 0; j < OUTPUT_COUNT; j++) results[g][j] = cast<OUTPUT_TYPE>(sums[g][j]);
  }
  Output::write(output, group, part * OUTPUT_COUNT, results);
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) KERNEL_NAME(const Arguments args) {
  __shared__ alignas(16) char tall_tile[Tall::BYTES];
  // Were these two arrays, the compiler would keep every factor in a register, and spill them.
  constexpr int FACTORS_START = (Output::BYTES + 15) / 16 * 16;
  __shared__ alignas(16) char output_tile[FACTORS_START + sizeof(Factors)];
  Factors& factors = *(Factors*)(output_tile + FACTORS_START);
  follow_earlier_kernel();
  const int part = PARTS > 1 ? threadIdx.x / SEATS : 0;
  const int64 leap = args.shares * ROWS;

  for (int64 block = blockIdx.x; block < args.batches * args.shares; block += gridDim.x) {
    const int64 batch = args.batches > 1 ? block / args.shares : 0;
    const int64 top = (block - batch * args.shares) * ROWS;
    const char* tall = (args.tall_index ? args.operands[1] : args.operands[0]) +
                       batch_offset(batch, args.batch_shape, args.tall_batch) +
                       top * args.tall.along;
    const char* small = (args.tall_index ? args.operands[0] : args.operands[1]) +
                        batch_offset(batch, args.batch_shape, args.small_batch);
    char* output = args.output + batch * args.length * (OUTPUT_WIDTH * sizeof(OUTPUT_TYPE)) +
                   top * args.written.along;
    Tall ahead = {};
    ahead.fetch(tall, args.tall, args.length - top);
    load_factors(factors, small, args.small);

    for (int64 left = args.length - top; left > 0; left -= leap) {
      ahead.deposit(tall_tile, tall, args.tall, left);
      __syncthreads();
      tall += leap * args.tall.along;
      if (left > leap) ahead.fetch(tall, args.tall, left - leap);
      if (threadIdx.x < PARTS * SEATS) {
#pragma unroll 1
        for (int group = threadIdx.x % SEATS; group < ROWS / GROUP; group += SEATS) {
          multiply_group(output_tile, tall_tile, factors, group, part);
        }
      }
      __syncthreads();
      Output::store(output, output_tile, args.written, left);
      output += leap * args.written.along;
    }
  }
}
