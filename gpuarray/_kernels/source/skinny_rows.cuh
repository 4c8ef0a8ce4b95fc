// A tall matrix times a small one: see SkinnyRowsSpec. The file before this one multiplies.

struct Arguments {
  const char* operands[2];
  char* output;
  int64 tall_index, length, shares, batches;
  Strides tall, small, written;
  int64 batch_shape[BATCH_NDIM], tall_batch[BATCH_NDIM], small_batch[BATCH_NDIM];
};

INLINE void load_factors(Factors& factors, const char* small, const Strides& strides) {
#pragma unroll 2
  for (int i = threadIdx.x; i < STEPS * OUTPUT_WIDTH; i += THREADS) {
    const int step = i / OUTPUT_WIDTH, column = i % OUTPUT_WIDTH;
    const char* first = small + step * DEPTH * strides.along + column * strides.across;
    const auto element = [&](int row) { return *(const SMALL_TYPE*)(first + row * strides.along); };
    factor_at(factors, step, column) = term_of(element, TALL_WIDTH - step * DEPTH);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) KERNEL_NAME(const Arguments args) {
  alignas(16) __shared__ char tall_tile[Tall::BYTES];
  // Were these two arrays, the compiler would keep every factor in a register, and spill them.
  constexpr int FACTORS_START = (Output::BYTES + 15) / 16 * 16;
  alignas(16) __shared__ char output_tile[FACTORS_START + sizeof(Factors)];
  Factors& factors = *(Factors*)(output_tile + FACTORS_START);
  follow_earlier_kernel();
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
      multiply_tile(output_tile, tall_tile, factors);
      __syncthreads();
      Output::store(output, output_tile, args.written, left);
      output += leap * args.written.along;
    }
  }
}
