// Scale, round to FP8, pad and transpose in one pass: see PackSpec.

using Real = Either<is_same<SOURCE_TYPE, double>, double, float>;
using Run = Pack<TARGET_TYPE, PACK_RUN>;
constexpr bool COPY = is_same<SOURCE_TYPE, TARGET_TYPE>;

struct Arguments {
  const char* source;
  const double* multiplier;
  char* target;
  int64 rows, columns, padded_rows, padded_columns, threads, batches;
  int64 row_stride, column_stride;
  int64 batch_shape[BATCH_NDIM], batch_strides[BATCH_NDIM];
};

template <class Target, class Held>
INLINE Run round_run(const Held& patch, int row, Real multiplier) {
  union { Run run; uint16 pairs[PACK_RUN / 2]; } both;
#pragma unroll
  for (int i = 0; i < PACK_RUN; i += 2) {
    if constexpr (is_same<Target, SOURCE_TYPE>) {
      both.run.at[i] = patch.at(row, i);
      both.run.at[i + 1] = patch.at(row, i + 1);
    } else {
      const float x = round_to_odd(widen(patch.at(row, i)) * multiplier);
      const float y = round_to_odd(widen(patch.at(row, i + 1)) * multiplier);
      both.pairs[i / 2] = encode_fp8_pair<Target>(x, y);
    }
  }
  return both.run;
}

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  constexpr int SPAN = DOWN ? PACK_SPAN : 1;
  const Real multiplier = COPY ? 1 : (Real)*args.multiplier;
  const uint64 runs = args.padded_columns / PACK_RUN, total = args.batches * args.threads;

  for (uint64 i = (uint64)blockIdx.x * THREADS + threadIdx.x; i < total;
       i += (uint64)gridDim.x * THREADS) {
    const uint64 batch = args.batches == 1 ? 0 : i / args.threads;
    const uint64 within = i - batch * args.threads;
    const int64 top = (within / SPAN / runs * SPAN + within % SPAN) * ROWS;
    const int64 left = within / SPAN % runs * PACK_RUN;
    const char* source = args.source + batch_offset(batch, args.batch_shape, args.batch_strides) +
                         top * args.row_stride + left * args.column_stride;
    char* target = args.target + (batch * args.padded_rows + top) * args.padded_columns + left;
    Patch patch;
    patch.load(source, args.row_stride, args.column_stride, args.rows - top, args.columns - left);
    patch.settle();
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
      if (top + row < args.padded_rows) {
        const Run run = round_run<TARGET_TYPE>(patch, row, multiplier);
        store_pack(target + row * args.padded_columns, run);
      }
    }
  }
}
