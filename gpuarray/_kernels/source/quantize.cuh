// Scale, round, pad and transpose: see QuantizeSpec.

enum Phase { WHOLE, MEASURE, APPLY };

constexpr int GROUP = SPAN * LANES;
constexpr int CHUNK = HELD * LANES * PACK_RUN;  // the columns that a group holds at once
// FP8 has codes for what is not finite. The other formats can say so only through the scale.
constexpr bool SPOILS = !is_narrow<CODES_TYPE>;
constexpr uint32 INFINITE = 0x7f800000, NOT_A_NUMBER = 0x7fc00000;
using Run = Words<CODE == BYTE ? PACK_RUN : PACK_RUN / 2>;

struct Arguments {
  const char* source;
  char* codes;
  uint32* peaks;
  const uint8* mask;
  Grid grid;
  int64 rows, columns, padded_rows, padded_columns, segment, segments, bands, batches, peak_count;
  int64 row_stride, column_stride;
  int64 batch_shape[BATCH_NDIM], batch_strides[BATCH_NDIM];
};

template <class T>
INLINE float as_float32(T x) {
  if constexpr (is_same<T, double>) {
    const bool beyond = is_finite(x) && fabs(x) > LARGEST_MAGNITUDE;
    return beyond ? copysignf(LARGEST_MAGNITUDE, (float)x) : (float)x;
  } else {
    return (float)widen(x);
  }
}

INLINE float value_at(const Arguments& args, const Patch& patch, int row, int64 left, int column) {
  if (MASKED && left + column < args.columns && args.mask[left + column]) return 0;
  return as_float32(patch.at(row, column));
}

// A peak is the bits of a magnitude, which order as the magnitudes do, with NaN on top.
INLINE uint32 raised(uint32 peak, float x) {
  if (SPOILS) return larger(peak, __float_as_uint(x) & 0x7fffffff);
  return __float_as_uint(fmaxf(__uint_as_float(peak), fmaf(x, 0, fabsf(x))));  // passes over NaN
}

// Gives each thread the largest peaks among those whose index differs from its own only in the
// bits from FIRST up to END.
template <int FIRST, int END, int N>
INLINE void share(uint32 (&peaks)[N]) {
#pragma unroll
  for (int distance = FIRST; distance < END && distance < WARP_SIZE; distance *= 2) {
#pragma unroll
    for (int i = 0; i < N; i++) peaks[i] = larger(peaks[i], warp_shuffle_xor(peaks[i], distance));
  }
  constexpr int STEP = FIRST < WARP_SIZE ? WARP_SIZE : FIRST;
  if constexpr (STEP < END) {
    __shared__ uint32 exchange[N][THREADS];
#pragma unroll
    for (int i = 0; i < N; i++) exchange[i][threadIdx.x] = peaks[i];
    __syncthreads();
#pragma unroll
    for (int distance = STEP; distance < END; distance += STEP) {
#pragma unroll
      for (int i = 0; i < N; i++) peaks[i] = larger(peaks[i], exchange[i][threadIdx.x ^ distance]);
    }
    __syncthreads();
  }
}

// The same, with a thread's own peaks all made one.
template <int END>
INLINE void share_all(uint32 (&peaks)[ROWS]) {
  uint32 peak[1] = {};
#pragma unroll
  for (int row = 0; row < ROWS; row++) peak[0] = larger(peak[0], peaks[row]);
  share<1, END>(peak);
#pragma unroll
  for (int row = 0; row < ROWS; row++) peaks[row] = peak[0];
}

INLINE float scale_for(uint32 peak) {
  if (peak >= INFINITE) return __uint_as_float(NOT_A_NUMBER);
  return fmaxf(fminf(__uint_as_float(peak), LARGEST_MAGNITUDE) / BOUND, FLOOR);
}

// Adding this leaves a small number's nearest integer, ties to even, in the low bits.
INLINE uint32 nearest_integer(float x) { return __float_as_uint(x + 0x1.8p23f); }

#ifdef NF4_BOUNDARIES
__device__ const float nf4_boundaries[15] = {NF4_BOUNDARIES};
#endif

INLINE uint32 encode_nibble(float x) {
#ifdef NF4_BOUNDARIES
  // The cubic is within 0.14 of i at boundary i, so it finds the only one that x need be held to.
  const float guess = fmaf(fmaf(fmaf(-4.57f, x, 0.56f), x, 11.48f), x, 6.63f);
  const int near = nearest_integer(guess) - nearest_integer(0);
  return near + (__float_as_uint(nf4_boundaries[near] - x) >> 31);
#else
  // E2M1 is spaced by a half up to 2, by 1 up to 4, and then by 2.
  const float size = fabsf(x);
  const uint32 halves = nearest_integer(2 * size), ones = nearest_integer(size) + 2;
  const uint32 code = smaller(smaller(halves, ones), nearest_integer(0.5f * size) + 4) & 7;
  return code | __float_as_uint(x) >> 31 << 3;
#endif
}

template <class T>
INLINE Run encode_run(const float (&values)[PACK_RUN]) {
  Run run = {};
#pragma unroll
  for (int i = 0; i < PACK_RUN; i += 2) {
    const float x = values[i], y = values[i + 1];
    if constexpr (is_narrow<T>) {
      run.at[i / 4] |= (uint32)encode_fp8_pair<T>(x, y) << i % 4 * 8;
    } else if constexpr (is_same<T, int8>) {
      run.at[i / 4] |= ((nearest_integer(x) & 255) | (nearest_integer(y) & 255) << 8) << i % 4 * 8;
    } else {
      run.at[i / 8] += (encode_nibble(x) << i % 8 * 4) + (encode_nibble(y) << (i % 8 * 4 + 4));
    }
  }
  return run;
}

// One thread's part of a band and a segment.
struct Part {
  int64 matrix, top, start, end;  // its first row; and the columns, from its first
  const char* source;             // at its first row
  Patch held[HELD];

  INLINE void load(const Arguments& args, int64 offset) {
#pragma unroll
    for (int i = 0; i < HELD; i++) {
      const int64 left = start + offset + i * LANES * PACK_RUN;
      held[i].load(source + left * args.column_stride, args.row_stride, args.column_stride,
                   args.rows - top, left < end ? args.columns - left : 0);
    }
#pragma unroll
    for (int i = 0; i < HELD; i++) held[i].settle();
  }

  INLINE void measure(const Arguments& args, int64 offset, uint32 (&peaks)[ROWS]) const {
#pragma unroll
    for (int i = 0; i < HELD; i++) {
      const int64 left = start + offset + i * LANES * PACK_RUN;
#pragma unroll
      for (int j = 0; j < ROWS * PACK_RUN; j++) {
        const int row = j / PACK_RUN;
        peaks[row] = raised(peaks[row], value_at(args, held[i], row, left, j % PACK_RUN));
      }
    }
  }

  INLINE void store(const Arguments& args, int64 offset, const float (&reciprocals)[ROWS]) const {
#pragma unroll
    for (int i = 0; i < HELD * ROWS; i++) {
      const int row = i % ROWS;
      const int64 left = start + offset + i / ROWS * LANES * PACK_RUN;
      if (left >= end || top + row >= args.padded_rows) continue;
      float values[PACK_RUN] = {};
      if (!SPOILS || reciprocals[row] == reciprocals[row]) {
#pragma unroll
        for (int j = 0; j < PACK_RUN; j++) {
          values[j] = value_at(args, held[i / ROWS], row, left, j) * reciprocals[row];
        }
      }
      const int64 index = (matrix * args.padded_rows + top + row) * args.padded_columns + left;
      *(Run*)(args.codes + (CODE == BYTE ? index : index / 2)) = encode_run<CODES_TYPE>(values);
    }
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
KERNEL_NAME(const Arguments args) {
  // Neighbouring threads lie along the axis on which the source is contiguous.
  const int member = threadIdx.x % GROUP;
  const int lane = DOWN ? member / SPAN : member % LANES;
  const int level = DOWN ? member % SPAN : member / LANES;
  const uint64 units = args.batches * args.bands * args.segments;
  const uint64 turns = (units + THREADS / GROUP - 1) / (THREADS / GROUP);

  follow_earlier_kernel();
  uint32 peaks[ROWS] = {};
  if constexpr (PHASE == APPLY) {
    for (int i = threadIdx.x; i < args.peak_count; i += THREADS) {
      peaks[0] = larger(peaks[0], args.peaks[i]);
    }
    share_all<THREADS>(peaks);
    if (blockIdx.x == 0 && threadIdx.x == 0) args.grid.at(0, 0, 0) = scale_for(peaks[0]);
  }

  for (uint64 turn = blockIdx.x; turn < turns; turn += gridDim.x) {
    // Measuring goes backwards, so that the cache holds the start when the scale is applied.
    const uint64 unit =
        (PHASE == MEASURE ? turns - 1 - turn : turn) * (THREADS / GROUP) + threadIdx.x / GROUP;
    const uint64 band = unit / args.segments;
    const int64 first = (unit - band * args.segments) * args.segment;
    Part part;
    part.matrix = args.batches == 1 ? 0 : band / args.bands;
    part.top = ((band - part.matrix * args.bands) * SPAN + level) * ROWS;
    part.start = first + lane * PACK_RUN;
    part.end = unit < units ? smaller(first + args.segment, args.padded_columns) : 0;
    part.source = args.source + batch_offset(part.matrix, args.batch_shape, args.batch_strides) +
                  part.top * args.row_stride;

    if constexpr (PHASE == WHOLE) {
#pragma unroll
      for (int row = 0; row < ROWS; row++) peaks[row] = 0;
    }
    int64 offset = 0;
    for (;; offset += CHUNK) {
      part.load(args, offset);
      if constexpr (PHASE != APPLY) part.measure(args, offset, peaks);
      if (offset + CHUNK >= args.segment) break;
    }
    if constexpr (PHASE == MEASURE) continue;
    if constexpr (PHASE == WHOLE && TILED) share_all<GROUP>(peaks);
    if constexpr (PHASE == WHOLE && !TILED) share<DOWN ? SPAN : 1, GROUP>(peaks);

    float reciprocals[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
      const float scale = scale_for(peaks[row]);
      reciprocals[row] = 1 / scale;
      const bool owns = PHASE == WHOLE && lane == 0 && (!TILED || (level == 0 && row == 0));
      if (owns && unit < units && part.top + row < args.padded_rows) {
        args.grid.at(part.matrix, part.top + row, first) = scale;
      }
    }
    for (;; part.load(args, offset)) {
      part.store(args, offset, reciprocals);
      if ((offset -= CHUNK) < 0) break;
    }
  }

  if constexpr (PHASE == MEASURE) {
    share_all<THREADS>(peaks);
    if (threadIdx.x == 0) args.peaks[blockIdx.x] = peaks[0];
  }
}
