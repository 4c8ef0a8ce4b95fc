// Codes times their scales: see DequantizeSpec. Each thread makes one 16-byte store.

constexpr int RUN = 16 / sizeof(TARGET_TYPE);
constexpr int PER_BYTE = CODE == BYTE ? 1 : 2;
using Run = Pack<TARGET_TYPE, RUN>;

struct Arguments {
  const char* codes;
  TARGET_TYPE* target;
  Grid grid;
  int64 rows, columns, batches, matrix_stride, pitch;
};

INLINE TARGET_TYPE value_of(CODES_TYPE byte, int column, float scale) {
#ifdef NIBBLE_VALUES
  return cast<TARGET_TYPE>(nibble_values[byte >> column % 2 * 4 & 15] * scale);
#else
  return cast<TARGET_TYPE>((float)widen(byte) * scale);
#endif
}

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  const uint64 total = args.batches * args.rows * args.columns;
  for (uint64 first = ((uint64)blockIdx.x * THREADS + threadIdx.x) * RUN; first < total;
       first += (uint64)gridDim.x * THREADS * RUN) {
    const uint64 line = first / args.columns;
    int64 matrix = args.batches == 1 ? 0 : line / args.rows;
    int64 row = line - matrix * args.rows, column = first - line * args.columns;
    const char* codes = args.codes + matrix * args.matrix_stride + row * args.pitch;
    float scale = args.grid.at(matrix, row, column);
    Run run;
    if constexpr (ALIGNED) {
      const auto bytes = load_pack<CODES_TYPE, RUN / PER_BYTE>(codes + column / PER_BYTE);
#pragma unroll
      for (int i = 0; i < RUN; i++) run.at[i] = value_of(bytes.at[i / PER_BYTE], i, scale);
    } else {
      // The run may cross into another block, row or matrix, and the last may be short.
#pragma unroll
      for (int i = 0; i < RUN; i++, column++) {
        if (first + i >= total) break;
        if (column == args.columns) {
          column = 0;
          if (++row == args.rows) row = 0, matrix++;
          codes = args.codes + matrix * args.matrix_stride + row * args.pitch;
        }
        if (column % 32 == 0) scale = args.grid.at(matrix, row, column);
        const CODES_TYPE byte = ((const CODES_TYPE*)codes)[(uint64)column / PER_BYTE];
        run.at[i] = value_of(byte, column & 1, scale);
        if (first + RUN > total) args.target[first + i] = run.at[i];
      }
    }
    if (ALIGNED || first + RUN <= total) store_pack((char*)(args.target + first), run);
  }
}
