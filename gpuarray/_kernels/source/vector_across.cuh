// A matrix times vectors, where neighbouring threads read across the rows: see VectorSpec.

using Sums = Sum[COUNT][WIDTH];
constexpr bool BY_WORDS =
    is_same<MATRIX_TYPE, boolean> && is_bool<Sum> && WIDTH >= 4 && COUNT == 1 && !PAIRED;

// Moves over UNROLL packs, of which the first `left` exist. They are summed apart from the totals,
// which so are rounded far less often.
INLINE void take_turns(Sums& totals, const Arguments& args, const char*& matrix, const char*& x,
                       int64 matrix_leap, int64 x_leap, int left) {
  MatrixPack<WIDTH> entries[UNROLL];
  XPack<PAIRED ? WIDTH : 1> factors[UNROLL][COUNT];
#pragma unroll
  for (int turn = 0; turn < UNROLL; turn++, matrix += matrix_leap, x += x_leap) {
    const bool inside = turn == 0 || turn < left;
    entries[turn].load(matrix, inside);
#pragma unroll
    for (int v = 0; v < COUNT; v++) {
      factors[turn][v].load(x + v * args.x_next, inside && (v == 0 || v < args.vectors));
    }
  }
  if constexpr (BY_WORDS) {
    // Whole words at a time: a byte is nonzero if any that is joined into it was.
    MatrixPack<WIDTH> any = {};
#pragma unroll
    for (int i = 0; i < UNROLL * WIDTH / 4; i++) {
      const int turn = i % UNROLL, word = i / UNROLL;
      const boolean wanted = cast<boolean>(factors[turn][0].factor(0));
      if (wanted.bits) any.words.at[word] |= entries[turn].words.at[word];
    }
#pragma unroll
    for (int i = 0; i < WIDTH; i++) totals[0][i] = add(totals[0][i], any.factor(i));
    return;
  }
#pragma unroll
  for (int i = 0; i < COUNT * WIDTH; i++) {
    const int v = i / WIDTH, element = i % WIDTH;
    Sum sum = {};
#pragma unroll
    for (int turn = 0; turn < UNROLL; turn++) {
      const Sum factor = factors[turn][v].factor(PAIRED ? element : 0);
      sum = with_term(sum, entries[turn].factor(element), factor);
    }
    totals[v][element] = add(totals[v][element], sum);
  }
}

// Takes, by elements, those of the `left` packs that reach past the operand. Gives how many remain.
INLINE int take_last_packs(Sums& totals, const Arguments& args, const char*& matrix, const char*& x,
                           int64 matrix_leap, int64 x_leap, int left) {
  for (; WIDTH > 1 && !PAIRED && left > 0; left--) {
    const int highest = matrix_leap < 0 ? 0 : left - 1;
    const char* const pack = matrix + highest * matrix_leap;
    if (pack + WIDTH * sizeof(MATRIX_TYPE) <= args.limit()) break;
#pragma unroll
    for (int i = 0; i < COUNT * WIDTH; i++) {
      const int v = i / WIDTH, element = i % WIDTH;
      const char* const address = pack + element * sizeof(MATRIX_TYPE);
      MatrixPack<1> entry;
      XPack<1> factor;
      entry.load(address, address < args.limit());
      factor.load(x + highest * x_leap + v * args.x_next, v == 0 || v < args.vectors);
      totals[v][element] = with_term(totals[v][element], entry.factor(0), factor.factor(0));
    }
    if (matrix_leap < 0) matrix += matrix_leap, x += x_leap;
  }
  return left;
}

// Leaves in lane 0 the totals of all lanes. A ragged lane's pack starts `phase` rows early, and the
// sums for rows that do not exist are never used.
INLINE void join_lanes(Sum (&totals)[WIDTH], int lane, int lanes, int seats, int phase,
                       Index first_row) {
  // A word of padding for each 32 spreads a pack's elements over the banks.
  __shared__ Sum shared[MOST_THREADS * WIDTH / 32 * 33];
  const auto slot = [&](int i) -> Sum& { return shared[i + i / 32]; };
  const int own = threadIdx.x * WIDTH, span = seats * WIDTH;
  if (lane < lanes) {
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      if (i >= phase || (own > lane * span && first_row > 0)) slot(own + i - phase) = totals[i];
    }
  }
  __syncthreads();
  while (lanes > 1) {
    const int folded = lanes / 2 * span;
    lanes -= lanes / 2;
    for (int i = threadIdx.x; i < folded; i += blockDim.x) {
      slot(i) = add(slot(i), slot(i + lanes * span));
    }
    __syncthreads();
  }
  if (lane == 0) {
#pragma unroll
    for (int i = 0; i < WIDTH; i++) totals[i] = slot(own + i);
  }
  __syncthreads();
}

INLINE void store_rows(const Arguments& args, Index split, Index place, Index rows,
                       const Sum (&totals)[WIDTH]) {
  constexpr int RUN = WIDTH * sizeof(OUTPUT_TYPE) > 16 ? 16 / sizeof(OUTPUT_TYPE) : WIDTH;
  if (RUN > 1 && rows >= WIDTH && args.row.output == 1 && place % RUN == 0) {
#pragma unroll
    for (int i = 0; i < WIDTH; i += RUN) store_sums<RUN>(args, split, place + i, totals + i);
  } else {
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      if (i < rows) store_sums<1>(args, split, moved(place, args.row.output, i), totals + i);
    }
  }
}

extern "C" __global__ void __launch_bounds__(MOST_THREADS, RESIDENT)
    KERNEL_NAME(const Arguments args) {
  follow_earlier_kernel();
  // A ragged tile's last seat only completes the one before it, and is the next tile's first.
  const int seats = (int)args.spread, owned = seats - RAGGED;
  const int lane = threadIdx.x / seats, seat = threadIdx.x - lane * seats;
  // A multiple of the rows after which phases repeat, so that each thread keeps one.
  const int lanes = blockDim.x / seats & (RAGGED ? -(int)args.period : -1);
  const Index rows = args.rows, chunk = args.chunk, blocks = args.tiles * args.splits;
  for (Index block = blockIdx.x; block < blocks; block += gridDim.x) {
    Index split = block;
    const Index team = take_remainder(split, args.tiles) * owned + seat;
    const bool exists = team < (Index)args.teams;
    Index batch = team;
    const Index row = take_remainder(batch, args.groups) * WIDTH;
    const Offsets start = start_of_row(args, batch, row);
    const Index begin = split * chunk + lane, rest = (Index)args.length - split * chunk;
    const char* matrix = args.matrix() + moved(start.matrix, args.matrix_step, begin);
    const char* x = args.x() + moved(start.x, args.x_step, begin);
    const int phase = phase_of(matrix);
    matrix -= phase * (int)sizeof(MATRIX_TYPE);

    Sums totals = {};
    if (exists && lane < lanes && row - phase < rows) {
      const int64 matrix_leap = lanes * args.matrix_step, x_leap = lanes * args.x_step;
      const uint32 length = (uint32)(rest < chunk ? rest : chunk);
      int left = (length + lanes - 1 - lane) / lanes;
      left = take_last_packs(totals, args, matrix, x, matrix_leap, x_leap, left);
#pragma unroll 1
      for (; left > 0; left -= UNROLL) {
        take_turns(totals, args, matrix, x, matrix_leap, x_leap, left);
      }
    }
#pragma unroll
    for (int v = 0; v < COUNT; v++) {
      if (v > 0 && v >= args.vectors) break;
      if (RAGGED || lanes > 1) join_lanes(totals[v], lane, lanes, seats, phase, row);
      if (lane == 0 && seat < owned && exists) {
        store_rows(args, split, moved(start.output, args.output_next, v), rows - row, totals[v]);
      }
    }
  }
}
