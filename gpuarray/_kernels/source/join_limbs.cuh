// From the sums of each weight to the result: see JoinLimbsSpec.

constexpr int LANES = THREADS / ROWS, TURNS = COLUMNS / LANES;

struct Arguments {
  const char* sums;
  OUTPUT_TYPE* output;
  int64 sums_offset, first_output, rows, columns, sums_pitch, output_pitch, adds;
};

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  const uint32 down = (args.rows + ROWS - 1) / ROWS;
  const uint32 across = (args.columns + COLUMNS - 1) / COLUMNS;
  follow_earlier_kernel();

  for (uint32 block = blockIdx.x; block < down * across; block += gridDim.x) {
    const int64 row = (int64)(block / across) * ROWS + threadIdx.x / LANES;
    const int64 column = (int64)(block % across) * COLUMNS + threadIdx.x % LANES;
    const int left = row < args.rows ? at_most(args.columns - column, COLUMNS) : 0;
    const int32* sums =
        (const int32*)(args.sums + args.sums_offset) + row * args.sums_pitch + column;
    OUTPUT_TYPE* output = args.output + args.first_output + row * args.output_pitch + column;

    Word totals[TURNS] = {};
#pragma unroll
    for (int weight = 0; weight < WEIGHTS; weight++) {
#pragma unroll
      for (int i = 0; i < TURNS; i++) {
        totals[i] += weighted(i * LANES < left ? sums[i * LANES] : 0, weight);
      }
      sums += args.rows * args.sums_pitch;
    }
    if (args.adds) {
#pragma unroll
      for (int i = 0; i < TURNS; i++) {
        if (i * LANES < left) totals[i] += (Word)widen(output[i * LANES]);
      }
    }
#pragma unroll
    for (int i = 0; i < TURNS; i++) {
      if (i * LANES < left) output[i * LANES] = cast<OUTPUT_TYPE>(totals[i]);
    }
  }
}
