// A few dense rows times 4-bit weights, with plain arithmetic: see DecodeSpec.
//
// A thread decodes 8 x 8 weights at a time, one word from each of 8 rows, and sums them into 8
// outputs for each row of x. Neighbouring threads read neighbouring words.

using Real = Either<is_same<OUTPUT_TYPE, double>, double, float>;
constexpr int SIDE = 8;
constexpr int TEAMS = ACROSS ? 8 : 4;    // in a block, each with SIDE outputs of its own
constexpr int SLICES = THREADS / TEAMS;  // threads of a team, which share out k
constexpr int LOAD = sizeof(X_TYPE) == 1 ? 8 : 16 / sizeof(X_TYPE);

struct Arguments {
  const char *codes, *x;
  char* output;
  Grid grid;
  int64 rows, columns, x_rows, batches;
  int64 codes_matrix, pitch, x_row, x_column, output_matrix, output_row, output_column;
  int64 batch_shape[BATCH_NDIM], weight_steps[BATCH_NDIM], x_strides[BATCH_NDIM];
};

// SIDE values of x, of which `count` exist.
INLINE void load_x(const Arguments& args, const char* address, int64 count, Real (&values)[SIDE]) {
  if (ALIGNED && count >= SIDE) {
#pragma unroll
    for (int first = 0; first < SIDE; first += LOAD) {
      const auto pack = load_pack<X_TYPE, LOAD>(address + first * sizeof(X_TYPE));
#pragma unroll
      for (int i = 0; i < LOAD; i++) values[first + i] = cast<Real>(pack.at[i]);
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < SIDE; i++) {
    values[i] = i < count ? cast<Real>(*(const X_TYPE*)(address + i * args.x_column)) : 0;
  }
}

// Two weights, rounded as dequantizing rounds them.
template <class T>
INLINE void round_pair(float low, float high, Real (&weights)[2]) {
  if constexpr (sizeof(T) == 2) {
    const uint32 pair = encode_half_pair<T>(low, high);
    weights[0] = decode(T{(uint16)pair}), weights[1] = decode(T{(uint16)(pair >> 16)});
  } else {
    weights[0] = cast<Real>(cast<T>(low)), weights[1] = cast<Real>(cast<T>(high));
  }
}

// Rows past the last are read as the last: they meet zeros in x, or their sums are not stored.
struct Square {
  uint32 words[SIDE];
  float scales[SIDE];

  INLINE void load(const Arguments& args, int64 matrix, int64 top, int64 left) {
    const char* codes = args.codes + matrix * args.codes_matrix + top * args.pitch + left / 2;
    const float* column = &args.grid.at(matrix, top, left);
    const int last = (int)smaller<int64>(args.rows - 1 - top, SIDE);
#pragma unroll
    for (int row = 0; row < SIDE; row++) {
      words[row] = *(const uint32*)(codes + smaller(row, last) * args.pitch);
      scales[row] = column[smaller(row, last)];
    }
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, sizeof(Real) == 4 ? 2 : 1)
KERNEL_NAME(const Arguments args) {
  __shared__ float table[16];
  __shared__ Real partial[SIDE][THREADS + TEAMS];  // padded, for a bank to each reader
  if (threadIdx.x < 16) table[threadIdx.x] = nibble_values[threadIdx.x];
  __syncthreads();

  const int team = ACROSS ? threadIdx.x % TEAMS : threadIdx.x / SLICES;
  const int slice = ACROSS ? threadIdx.x / TEAMS : threadIdx.x % SLICES;
  const int64 n = ACROSS ? args.columns : args.rows, k = ACROSS ? args.rows : args.columns;
  const int64 passes = (args.x_rows + DECODE_ROWS - 1) / DECODE_ROWS;
  const int64 bands = (n + TEAMS * SIDE - 1) / (TEAMS * SIDE);

  for (int64 task = blockIdx.x; task < args.batches * bands * passes; task += gridDim.x) {
    const int64 first_x = task % passes * DECODE_ROWS, batch = task / passes / bands;
    const int64 matrix = batch_offset(batch, args.batch_shape, args.weight_steps);
    const int64 band = task / passes % bands * TEAMS * SIDE, own = band + team * SIDE;
    const int height = (int)smaller<int64>(args.x_rows - first_x, DECODE_ROWS);
    const char* x = args.x + batch_offset(batch, args.batch_shape, args.x_strides) +
                    first_x * args.x_row;

    Real sums[DECODE_ROWS][SIDE] = {};
    const int64 end = own < n ? k : 0;
    int64 along = slice * SIDE;
    Square next;
    if (along < end) next.load(args, matrix, ACROSS ? along : own, ACROSS ? own : along);
    for (; along < end; along += SLICES * SIDE) {
      Real values[DECODE_ROWS][SIDE];
#pragma unroll
      for (int i = 0; i < DECODE_ROWS; i++) {
        const char* row = x + smaller(i, height - 1) * args.x_row;
        load_x(args, row + along * args.x_column, k - along, values[i]);
      }
      const Square square = next;
      const int64 ahead = along + SLICES * SIDE;
      if (ahead < end) next.load(args, matrix, ACROSS ? ahead : own, ACROSS ? own : ahead);
#pragma unroll
      for (int pair = 0; pair < SIDE * SIDE / 2; pair++) {
        const int row = pair / (SIDE / 2), first = pair % (SIDE / 2) * 2;
        const uint32 byte = square.words[row] >> 4 * first;
        const float scale = square.scales[row];
        Real weights[2];
        round_pair<VALUE_TYPE>(table[byte & 15] * scale, table[byte >> 4 & 15] * scale, weights);
#pragma unroll
        for (int both = 0; both < 2 * DECODE_ROWS; both++) {
          const int i = both / 2, column = first + both % 2;
          Real& sum = sums[i][ACROSS ? column : row];
          sum = fma(weights[both % 2], values[i][ACROSS ? row : column], sum);
        }
      }
    }

#pragma unroll
    for (int i = 0; i < DECODE_ROWS; i++) {
      if (i >= height) break;
#pragma unroll
      for (int j = 0; j < SIDE; j++) partial[j][slice * TEAMS + team] = sums[i][j];
      __syncthreads();
      if (threadIdx.x < TEAMS * SIDE && band + threadIdx.x < n) {
        Real total = 0;
#pragma unroll 8
        for (int each = 0; each < SLICES; each++) {
          total += partial[threadIdx.x % SIDE][each * TEAMS + threadIdx.x / SIDE];
        }
        char* output = args.output + batch * args.output_matrix + (first_x + i) * args.output_row +
                       (band + threadIdx.x) * args.output_column;
        *(OUTPUT_TYPE*)output = cast<OUTPUT_TYPE>(total);
      }
      __syncthreads();
    }
  }
}
