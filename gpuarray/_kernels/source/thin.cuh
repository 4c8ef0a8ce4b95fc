// A few rows times quantized weights, on matrix units: see ThinSpec. The file before this one says
// what a step is.

constexpr int BLOCK_ROWS = BANDS * WARP_ROWS;
constexpr bool SCALES_LAST = CODE == BYTE && !BLOCKWISE;
using Real = Either<is_same<OUTPUT_TYPE, double>, double, float>;

// Starts the first weights on their way while the kernel before, which often makes x, still runs.
INLINE void prefetch_weights(const Arguments& args, int top, uint32 matrix) {
#ifdef HARDWARE_EARLY_START
  constexpr int LINES = PREFETCH_BYTES / 128 / BLOCK_ROWS;
  for (int i = threadIdx.x; i < BLOCK_ROWS * LINES; i += THREADS) {
    const int row = top + i / LINES, byte = i % LINES * 128;
    if (row < args.weight_rows && byte < args.pitch) {
      hardware_prefetch(args.weights + matrix * args.weight_matrix + row * args.pitch + byte);
    }
  }
#endif
}

INLINE void sum_steps(const Arguments& args, const Place& place, Sums& sums) {
  const int steps = place.last_row < 0 ? 0 : ((int)args.pitch + STEP_BYTES - 1) / STEP_BYTES;
  int step = threadIdx.x / 32 % SPLIT;
  WeightCursor weight_cursor(args, place, step);
  XCursor x_cursor(args, place, step);
  Weights next;
  Activations next_x;
  if (X_AHEAD && step < steps) next_x.load(args, place, x_cursor, weight_cursor.byte);
  if (step < steps) next.load(args, place, weight_cursor);
  for (; step < steps; step += SPLIT) {
    // x comes from a cache, so ask for it before the weights that it would queue behind.
    if (!X_AHEAD) next_x.load(args, place, x_cursor, weight_cursor.byte);
    const Activations x = next_x;
    const Weights weights = next;
    weight_cursor.advance(), x_cursor.advance();
    if (step + SPLIT < steps) {
      if (X_AHEAD) next_x.load(args, place, x_cursor, weight_cursor.byte);
      next.load(args, place, weight_cursor);
    }
    multiply_step(sums, weights, x);
  }
}

// Adds up the warps that shared out k, in a fixed order, one tile of rows at a time.
INLINE void store_sums(const Arguments& args, const Place& place, int top, const Sums& sums,
                       float weight_scale, float x_scale) {
  __shared__ Sum partial[WARPS][X_ROWS][16];
  __shared__ float weight_scales[SCALES_LAST ? BLOCK_ROWS : 1], x_scales[SCALES_LAST ? X_ROWS : 1];
  if (SCALES_LAST && threadIdx.x < BLOCK_ROWS) weight_scales[threadIdx.x] = weight_scale;
  if (SCALES_LAST && threadIdx.x < X_ROWS) x_scales[threadIdx.x] = x_scale;
#pragma unroll
  for (int tile = 0; tile < WEIGHT_TILES; tile++) {
#pragma unroll
    for (int i = 0; i < 4 * X_TILES; i++) {
      const int x_row = i / 4 * 8 + 2 * place.part + i % 2, row = i % 4 / 2 * 8 + place.group;
      partial[threadIdx.x / 32][x_row][row] = sums[tile][i / 4][i % 4];
    }
    __syncthreads();
    for (int i = threadIdx.x; i < BANDS * X_ROWS * 16; i += THREADS) {
      const int band = i / 16 / X_ROWS, x_row = i / 16 % X_ROWS;
      const int row = band * WARP_ROWS + tile * 16 + i % 16;
      if (top + row >= args.weight_rows || place.first_x + x_row >= args.x_rows) continue;
      Sum total = 0;
#pragma unroll
      for (int each = 0; each < SPLIT; each++) total += partial[band * SPLIT + each][x_row][i % 16];
      Real value = total;
      if (SCALES_LAST) value = op_scale_twice<Real>(value, weight_scales[row], x_scales[x_row]);
      char* output = args.output + place.matrix * args.output_matrix +
                     (top + row) * args.output_weight_row +
                     (place.first_x + x_row) * args.output_x_row;
      *(OUTPUT_TYPE*)output = cast<OUTPUT_TYPE>(value);
    }
    __syncthreads();
  }
}

// Unlike the other kernels it has no loop over the grid, which would cost registers that it needs.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) KERNEL_NAME(const Arguments args) {
  static_assert(BLOCK_ROWS <= THREADS, "each row's scale has a thread to fetch it");
  const uint32 passes = ((uint32)args.x_rows + X_ROWS - 1) / X_ROWS;
  const uint32 stripes = ((uint32)args.weight_rows + BLOCK_ROWS - 1) / BLOCK_ROWS;
  const uint32 stripe = blockIdx.x / passes;
  Place place;
  place.group = threadIdx.x % 32 / 4, place.part = threadIdx.x % 4;
  place.matrix = stripe / stripes;
  const int top = (stripe - place.matrix * stripes) * BLOCK_ROWS;
  place.first_row = top + threadIdx.x / 32 / SPLIT * WARP_ROWS;
  place.first_x = (blockIdx.x - stripe * passes) * X_ROWS;
  place.last_row = (int)args.weight_rows - 1 - place.first_row;

  prefetch_weights(args, top, place.matrix);
  prepare_block();
  follow_earlier_kernel();

  // Fetched now, so that the block's end does not wait for memory.
  float weight_scale = 0, x_scale = 0;
  if (SCALES_LAST && threadIdx.x < BLOCK_ROWS && top + threadIdx.x < args.weight_rows) {
    weight_scale = args.weight_grid.at(place.matrix, top + threadIdx.x, 0);
  }
  if (SCALES_LAST && threadIdx.x < X_ROWS && place.first_x + threadIdx.x < args.x_rows) {
    x_scale = args.x_grid.at(place.matrix, place.first_x + threadIdx.x, 0);
  }
  Sums sums = {};
  sum_steps(args, place, sums);
  store_sums(args, place, top, sums, weight_scale, x_scale);
}
