// A matrix times vectors, where neighbouring threads read along a row: see VectorSpec.

using Sums = Sum[HEIGHT][COUNT];

// Where a team's rows and its vectors start, within one split.
struct Lines {
  const char *matrix, *x;
  Index rows[HEIGHT], vectors[COUNT];
  int first, end;  // the elements that count
};

// TURNS packs of N elements from each row, `leap` elements apart. They are summed apart from the
// totals, which so are rounded far less often.
template <int TURNS, int N>
INLINE void take_turns(Sums& totals, const Arguments& args, const Lines& lines, int start, int leap,
                       int end) {
  constexpr int X_WIDTH = RAGGED ? 1 : N;
  const Index matrix_step = WIDTH > 1 ? sizeof(MATRIX_TYPE) : args.matrix_step;
  const Index x_step = WIDTH > 1 ? sizeof(X_TYPE) : args.x_step;
  const auto counts = [&](int at) { return (!RAGGED || at >= lines.first) && at < end; };

  MatrixPack<N> entries[TURNS][HEIGHT];
  XPack<X_WIDTH> x[TURNS][COUNT][N / X_WIDTH];
#pragma unroll
  for (int turn = 0; turn < TURNS; turn++) {
    const int at = start + turn * leap;
    const char* const entry = lines.matrix + moved(0, matrix_step, at);
    const char* const factor = lines.x + moved(0, x_step, at);
#pragma unroll
    for (int r = 0; r < HEIGHT; r++) {
      entries[turn][r].load(entry + lines.rows[r], turn == 0 || at < end);
    }
#pragma unroll
    for (int i = 0; i < COUNT * N / X_WIDTH; i++) {
      const int v = i % COUNT, piece = i / COUNT;
      x[turn][v][piece].load(factor + lines.vectors[v] + piece * x_step,
                             (!RAGGED && turn == 0) || counts(at + piece));
    }
  }

  Sums sums = {};
#pragma unroll
  for (int i = 0; i < TURNS * N; i++) {
    const int turn = i / N, element = i % N;
    // A ragged pack holds its neighbours' elements too, and zero times those may not be zero.
    const bool foreign = RAGGED && !is_integer<Sum> && !counts(start + turn * leap + element);
#pragma unroll
    for (int r = 0; r < HEIGHT; r++) {
      const Sum entry = foreign ? Sum{} : entries[turn][r].factor(element);
#pragma unroll
      for (int v = 0; v < COUNT; v++) {
        const Sum factor = x[turn][v][element / X_WIDTH].factor(element % X_WIDTH);
        sums[r][v] = with_term(sums[r][v], entry, factor);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < HEIGHT * COUNT; i++) {
    totals[i / COUNT][i % COUNT] = add(totals[i / COUNT][i % COUNT], sums[i / COUNT][i % COUNT]);
  }
}

INLINE Lines lines_of(const Arguments& args, Offsets start, Index group, Index split) {
  const Index groups = args.groups, chunk = args.chunk;
  // The team's rows are so far apart that all have this phase.
  const int phase = phase_of(args.matrix() + start.matrix);
  const Index begin = split * chunk - phase, left = (Index)args.length - begin;
  Lines lines = {args.matrix() + moved(start.matrix, args.matrix_step, begin),
                 args.x() + moved(start.x, args.x_step, begin)};
  // In place of a row or a vector past the last, the first is read again.
#pragma unroll
  for (int r = 1; r < HEIGHT; r++) {
    const Index down = r * groups;
    if (group + down < (Index)args.rows) lines.rows[r] = moved(0, args.row.matrix, down);
  }
#pragma unroll
  for (int v = 1; v < COUNT; v++) {
    if (v < args.vectors) lines.vectors[v] = moved(0, args.x_next, v);
  }
  lines.first = split == 0 ? phase : 0;
  lines.end = (int)(left < 0 ? 0 : left < chunk ? left : chunk);
  return lines;
}

// Ragged rows end in a partial pack, unless that would reach past the operand.
INLINE int end_of_packs(const Arguments& args, const Lines& lines) {
  Index farthest = 0;
#pragma unroll
  for (int r = 1; r < HEIGHT; r++) farthest = lines.rows[r] > farthest ? lines.rows[r] : farthest;
  const int bytes = ((lines.end + WIDTH - 1) & -WIDTH) * (int)sizeof(MATRIX_TYPE);
  return RAGGED && lines.matrix + farthest + bytes <= args.limit() ? lines.end : lines.end & -WIDTH;
}

INLINE void gather(Sums& totals, const Arguments& args, const Lines& lines, int lane, int lanes) {
  const int packed = end_of_packs(args, lines), leap = lanes * WIDTH;
#pragma unroll 1
  for (int at = lane * WIDTH; at < packed; at += UNROLL * leap) {
    take_turns<UNROLL, WIDTH>(totals, args, lines, at, leap, packed);
  }
  if constexpr (WIDTH > 1) {
#pragma unroll 1
    for (int at = packed + lane; at < lines.end; at += lanes) {
      take_turns<1, 1>(totals, args, lines, at, 0, lines.end);
    }
  }
}

INLINE void join_within_warp(Sums& totals, int lanes) {
#pragma unroll 1
  for (int bits = lanes / 2; bits > 0; bits /= 2) {
#pragma unroll
    for (int i = 0; i < HEIGHT * COUNT; i++) {
      Sum& total = totals[i / COUNT][i % COUNT];
      total = add(total, from_other_lane(total, bits));
    }
  }
}

// Leaves the team's totals in its lane 0.
INLINE void join_lanes(Sums& totals, int lane, int lanes) {
  __shared__ Sum shared[HEIGHT * COUNT][MOST_THREADS / WARP_SIZE];
  join_within_warp(totals, lanes < WARP_SIZE ? lanes : WARP_SIZE);
  if (lanes <= WARP_SIZE) return;
  const int warp = threadIdx.x / WARP_SIZE, warps = lanes / WARP_SIZE;
  if (lane % WARP_SIZE == 0) {
#pragma unroll
    for (int i = 0; i < HEIGHT * COUNT; i++) shared[i][warp] = totals[i / COUNT][i % COUNT];
  }
  __syncthreads();
  if (lane < WARP_SIZE) {
#pragma unroll
    for (int i = 0; i < HEIGHT * COUNT; i++) {
      totals[i / COUNT][i % COUNT] = shared[i][warp + (lane & (warps - 1))];
    }
    join_within_warp(totals, warps);
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(MOST_THREADS, RESIDENT)
    KERNEL_NAME(const Arguments args) {
  follow_earlier_kernel();
  const int lane_bits = (int)args.spread, lanes = 1 << lane_bits, lane = threadIdx.x & (lanes - 1);
  const Index rows = args.rows, groups = args.groups, blocks = args.tiles * args.splits;
  for (Index block = blockIdx.x; block < blocks; block += gridDim.x) {
    Index split = block;
    const Index tile = take_remainder(split, args.tiles);
    const Index team = tile * (blockDim.x >> lane_bits) + (threadIdx.x >> lane_bits);
    Index batch = team;
    const Index group = groups == 1 ? 0 : take_remainder(batch, groups);
    const bool busy = team < (Index)args.teams && group < rows;
    const Offsets start = start_of_row(args, batch, group);

    Sums totals = {};
    if (busy) gather(totals, args, lines_of(args, start, group, split), lane, lanes);
    join_lanes(totals, lane, lanes);
    if (!busy || lane > 0) continue;
#pragma unroll
    for (int i = 0; i < HEIGHT * COUNT; i++) {
      const Index down = i / COUNT * groups, v = i % COUNT;
      if (group + down < rows && (v == 0 || v < args.vectors)) {
        const Index place = moved(moved(start.output, args.row.output, down), args.output_next, v);
        store_sums<1>(args, split, place, &totals[i / COUNT][v]);
      }
    }
  }
}
