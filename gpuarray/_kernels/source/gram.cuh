// Each matrix times its own transpose, one tile for both triangles: see GramSpec.
//
// Shared memory holds a step of k for the tile's rows and then its columns, in lines of 16 bytes.
// Sums lie in the lanes as a matrix instruction has them: of each 16 x 8, a lane has rows `group`
// and `group` + 8, and columns 2 `part` and the next. Both factors may take k in any one order.

constexpr int LINE_VALUES = 16 / sizeof(VALUE_TYPE), STEP = LINES * LINE_VALUES;
constexpr int DOWN = WARP_ROWS / 16, ACROSS = WARP_COLUMNS / 8;
using Line = Words<16>;
using Values = Pack<VALUE_TYPE, LINE_VALUES>;
using Sum = Accumulator<VALUE_TYPE>;
using Sums = Sum[DOWN][ACROSS][4];

struct Arguments {
  const char *a, *unused;
  OUTPUT_TYPE* output;
  int64 n, k, row_stride, k_stride, tiles_each;
  int64 shape[NDIM], strides[NDIM];
};

union Shared {
  Line lines[2][2 * TILE * LINES];  // one step is fetched while the other is multiplied
  OUTPUT_TYPE tile[TILE * TILE];
};

// Lines keep their order in memory, since scattered copies are slow. They are shuffled a little,
// so that lanes reading 2 rows by 4 lines, or 8 by 1, meet all banks.
constexpr int ROW_SPOTS = BY_COLUMNS ? 1 : LINES;
INLINE uint32 line_spot(uint32 row, uint32 line) {
  if constexpr (BY_COLUMNS) return line * TILE + (row ^ line % 4 * 2);
  return row * LINES + (line ^ ((row << 2 & 4 | row >> 1 & 3) & (LINES - 1)));
}

// Starts a step of k on its way to shared memory, for the rows from `top`. Past k there are zeros.
// Rows past the last are read as the last, and never stored.
INLINE void fetch(Line* lines, const Arguments& args, const char* matrix, int top, int start) {
  constexpr bool GATHERS = BY_COLUMNS && sizeof(VALUE_TYPE) == 2;
  constexpr int COUNT = PACKED || GATHERS ? LINE_VALUES : 1, PIECES = STEP / COUNT;
  using Piece = Pack<VALUE_TYPE, COUNT>;
  const int last = (int)args.n - 1 - top, stride = PACKED ? sizeof(VALUE_TYPE) : args.k_stride;
  const char* corner = matrix + top * args.row_stride + (int64)start * stride;
#pragma unroll 16
  for (int turn = 0; turn < TILE * PIECES / BLOCK; turn++) {
    // Neighbouring threads follow the shorter stride.
    constexpr int FAST = BY_COLUMNS ? TILE : PIECES;
    const int fast = thread() % FAST, slow = turn * (BLOCK / FAST) + thread() / FAST;
    const int row = BY_COLUMNS ? fast : slow;
    const uint32 first = (BY_COLUMNS ? slow : fast) * COUNT;
    const int left = (int)args.k - start - first;
    const int own = row < last ? row : last;
    const char* from = corner + (own * (int)args.row_stride + (int)first * stride);
    char* to = (char*)&lines[line_spot(row, first / LINE_VALUES)] + first * sizeof(VALUE_TYPE) % 16;
    Piece piece = {};
    if constexpr (GATHERS) {
#pragma unroll
      for (int i = 0; i < COUNT; i++) {
        if (i < left) piece.at[i] = *(const VALUE_TYPE*)(from + i * stride);
      }
#ifdef HARDWARE_COPY_AHEAD
    } else if constexpr (sizeof(Piece) >= 4) {
      if (left > 0) {
        hardware_copy_ahead<sizeof(Piece)>(to, from);
        continue;
      }
#endif
    } else {
      // With no branch, so that the loads of several turns are in flight together.
      const Piece loaded = load_pack<VALUE_TYPE, COUNT>(left > 0 ? from : corner);
      piece = left > 0 ? loaded : piece;
    }
    store_pack(to, piece);
  }
}

struct Lane {
  const Line *rows, *columns;  // its warp's
  int group, part;
};

INLINE Values values_at(const Line* lines, int row, int line) {
  return load_pack<VALUE_TYPE, LINE_VALUES>((const char*)&lines[line_spot(row, line)]);
}

#ifdef HARDWARE_TILES
// sums += x y over one line from each lane, where `upper` and `lower` are x's two rows.
template <class T>
INLINE void multiply_lines(float (&sums)[4], Pack<T, 8> upper, Pack<T, 8> lower, Pack<T, 8> y) {
  const union { Pack<T, 8> pack; Line line; } words[3] = {{upper}, {lower}, {y}};
#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    const uint32(&high)[4] = words[0].line.at, (&low)[4] = words[1].line.at;
    const uint32 a[4] = {high[i], low[i], high[i + 1], low[i + 1]};
    const uint32 b[2] = {words[2].line.at[i], words[2].line.at[i + 1]};
    if constexpr (is_same<T, float16>) hardware_multiply_float16(sums, a, b);
    else hardware_multiply_bfloat16(sums, a, b);
  }
}
#endif

#ifdef HARDWARE_FLOAT64_TILES
INLINE void multiply_lines(double (&sums)[4], Pack<double, 2> upper, Pack<double, 2> lower,
                           Pack<double, 2> y) {
  hardware_multiply_float64(sums, {upper.at[0], lower.at[0], upper.at[1], lower.at[1]}, y.at);
}

// The two parts of a complex number are two steps of k.
INLINE void multiply_lines(complex128 (&sums)[4], Pack<complex128, 1> upper,
                           Pack<complex128, 1> lower, Pack<complex128, 1> column) {
  const double x[4] = {upper.at[0].real, lower.at[0].real, upper.at[0].imag, lower.at[0].imag};
  const complex128 y = reflected(column.at[0], true, false);
  double real[4], imag[4];
#pragma unroll
  for (int i = 0; i < 4; i++) real[i] = sums[i].real, imag[i] = sums[i].imag;
  hardware_multiply_float64(real, x, {y.real, -y.imag});
  hardware_multiply_float64(imag, x, {y.imag, y.real});
#pragma unroll
  for (int i = 0; i < 4; i++) sums[i] = {real[i], imag[i]};
}
constexpr bool ON_MATRIX_UNITS = !is_same<Sum, complex64> && !is_same<VALUE_TYPE, float>;
#elif defined(HARDWARE_TILES)
constexpr bool ON_MATRIX_UNITS = is_narrow<VALUE_TYPE>;
#else
constexpr bool ON_MATRIX_UNITS = false;
#endif

// `left` values of k remain.
template <class S>
INLINE void multiply_step(S (&sums)[DOWN][ACROSS][4], const Lane& lane, int left) {
  constexpr int AT_ONCE = ON_MATRIX_UNITS ? 4 : 1;
#pragma unroll 1
  for (int first = 0; first < LINES && first * LINE_VALUES < left; first += AT_ONCE) {
    const int line = ON_MATRIX_UNITS ? first + lane.part : first;
    Values x[2 * DOWN];
#pragma unroll
    for (int i = 0; i < 2 * DOWN; i++) {
      x[i] = values_at(lane.rows + 8 * i * ROW_SPOTS, lane.group, line);
    }
#pragma unroll
    for (int j = 0; j < ACROSS; j++) {
      const Line* columns = lane.columns + 8 * j * ROW_SPOTS;
      if constexpr (ON_MATRIX_UNITS) {
        const Values y = values_at(columns, lane.group, line);
#pragma unroll
        for (int i = 0; i < DOWN; i++) multiply_lines(sums[i][j], x[2 * i], x[2 * i + 1], y);
      } else {
        const Values y[2] = {values_at(columns, 2 * lane.part, line),
                             values_at(columns, 2 * lane.part + 1, line)};
#pragma unroll
        for (int each = 0; each < LINE_VALUES * 4 * DOWN; each++) {
          const int at = each / (4 * DOWN), i = each % (4 * DOWN);
          const S factor = reflected(widen(y[i % 2].at[at]), true, false);
          S& sum = sums[i / 4][j][i % 4];
          sum = multiply_add<S>(widen(x[i / 2].at[at]), factor, sum);
        }
      }
    }
  }
}

// Small tiles serve small results, where BLAS would split k and so make shorter sums.
INLINE void add_step(Sums& sums, const Lane& lane, int left) {
  if constexpr (DOWN > 1 || ACROSS > 2) {
    multiply_step(sums, lane, left);
  } else {
    Sums step = {};
    multiply_step(step, lane, left);
#pragma unroll
    for (int i = 0; i < 4 * ACROSS; i++) {
      sums[0][i / 4][i % 4] = add(sums[0][i / 4][i % 4], step[0][i / 4][i % 4]);
    }
  }
}

// It has no loop over the grid, which would cost registers that it needs.
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) KERNEL_NAME(const Arguments args) {
  __shared__ Shared shared;
  const int n = args.n, k = args.k, group = thread() % 32 / 4, part = thread() % 4;
  const int warp_top = thread() / 32 / (TILE / WARP_COLUMNS) * WARP_ROWS;
  const int warp_left = thread() / 32 % (TILE / WARP_COLUMNS) * WARP_COLUMNS;
  const Place place = place_of(blockIdx.x, args.tiles_each);
  const char* a = args.a + batch_offset(place.matrix, args.shape, args.strides);
  const bool diagonal = place.top == place.left;
  const bool needed = place.top + warp_top < n && !(diagonal && warp_left >= warp_top + WARP_ROWS);
  const int columns = diagonal ? 0 : TILE * LINES;

  Sums sums = {};
#pragma unroll 1
  for (int start = -STEP, side = 0; start < k; start += STEP, side ^= 1) {
    if (start + STEP < k) {
      fetch(shared.lines[side], args, a, place.top, start + STEP);
      if (!diagonal) fetch(shared.lines[side] + columns, args, a, place.left, start + STEP);
    }
    const Line* lines = shared.lines[side ^ 1];
    const Lane lane = {lines + warp_top * ROW_SPOTS, lines + columns + warp_left * ROW_SPOTS,
                       group, part};
    if (start >= 0 && needed) add_step(sums, lane, k - start);
#ifdef HARDWARE_COPY_AHEAD
    hardware_await_copies();
#endif
    __syncthreads();
  }

#pragma unroll
  for (int each = 0; each < 2 * DOWN * ACROSS; each++) {
    constexpr int PAIR = RUN > 1 ? 2 : 1;
    const int i = each / ACROSS, j = each % ACROSS;
#pragma unroll
    for (int first = 0; first < 2; first += PAIR) {
      Pack<OUTPUT_TYPE, PAIR> pack;
#pragma unroll
      for (int at = 0; at < PAIR; at++) {
        pack.at[at] = cast<OUTPUT_TYPE>(sums[i / 2][j][i % 2 * 2 + first + at]);
      }
      const int row = warp_top + 8 * i + group, column = warp_left + 8 * j + 2 * part + first;
      store_pack((char*)&shared.tile[spot(row, column)], pack);
    }
  }
  __syncthreads();
  OUTPUT_TYPE* matrix = args.output + place.matrix * n * n;
  if (diagonal) {
    store_over<true>(shared.tile, matrix, n, place);
  } else {
    store_under(shared.tile, matrix, n, place);
    store_over<false>(shared.tile, matrix, n, place);
  }
}
