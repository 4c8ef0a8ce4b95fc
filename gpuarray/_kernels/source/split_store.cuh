// Undoing the scales of the sums that matrix units leave in a thread's registers, and storing them.

// Of one half, a thread holds a pair in every 8 columns, in two rows that are 8 apart.
constexpr int SUMS = 64;
using Pairs = Pack<Pair, SUMS / 2>;
INLINE int first_row() { return threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4; }
INLINE int first_column() { return threadIdx.x % 4 * 2; }
INLINE int rows_to(int pair) { return pair % 2 * 8; }
INLINE int columns_to(int pair) { return pair / 2 * 8; }

INLINE Pairs unscaled(const Factors& factors, const Job& job, int half, const float (&sums)[SUMS]) {
  const int64 a_panel = panel_index(factors.a, job.matrix, job.row);
  const int64 b_panel = panel_index(factors.b, job.matrix, job.column + half);
  Pairs pairs;
  if (PIECES == 3 && shift_of(factors.a.panel_sizes[a_panel], factors) == USUAL_SHIFT &&
      shift_of(factors.b.panel_sizes[b_panel], factors) == USUAL_SHIFT) {
#pragma unroll
    for (int i = 0; i < SUMS; i++) {
      pairs.at[i / 2].at[i % 2] = sums[i] * power_of_two(-2 * USUAL_SHIFT);
    }
    return pairs;
  }
  const uint32* a_sizes = factors.a.sizes + a_panel * PANEL + first_row();
  const uint32* b_sizes = factors.b.sizes + b_panel * PANEL + first_column();
#pragma unroll
  for (int i = 0; i < SUMS; i++) {
    const int shift = shift_of(a_sizes[rows_to(i / 2)], factors) +
                      shift_of(b_sizes[columns_to(i / 2) + i % 2], factors);
    pairs.at[i / 2].at[i % 2] = shifted((Real)sums[i], -shift);
  }
  return pairs;
}

// Those within `rows` and `columns` of the thread's first. They are `down` and `across` reals apart,
// and the two of a pair are `inside` apart.
INLINE void store_singly(const Pairs& pairs, Real* first, int64 down, int64 across, int64 inside,
                         int rows, int columns, Real second_sign) {
#pragma unroll
  for (int i = 0; i < SUMS / 2; i++) {
    Real* entry = first + i % 2 * down + i / 2 * across;
    if (rows_to(i) >= rows) continue;
    if (columns_to(i) < columns) entry[0] = pairs.at[i].at[0];
    if (columns_to(i) + 1 < columns) entry[inside] = second_sign * pairs.at[i].at[1];
  }
}

INLINE void store_half(const Arguments& args, const Job& job, int half, const float (&sums)[SUMS]) {
  const Pairs pairs = unscaled(args.factors, job, half, sums);
  const int row = first_row(), column = half * PANEL + first_column();
  const bool is_part = job.part >= 0, is_mirrored = !is_part && args.symmetry != GENERAL;
  if (!is_part && (args.adds || (is_mirrored && diagonal_row(job, half) == job.row))) {
    const Pairs copy = pairs;  // indexing it moves it to local memory
#pragma unroll 1
    for (int i = 0; i < SUMS / 2; i++) {
      store_output(args, job, row + rows_to(i), column + columns_to(i), copy.at[i]);
    }
    return;
  }

  const int64 i = (int64)job.row * PANEL + row, j = (int64)job.column * PANEL + column;
  const int64 stride = is_part ? TILE_WIDTH : args.row_stride;
  const int rows = is_part ? PANEL : args.factors.a.lines - i;
  const int columns = is_part ? PANEL : args.factors.b.lines - j;
  Real* matrix = args.output + job.matrix * args.matrix_stride;
  Real* first = is_part ? (Real*)part_at(args, job.part, row, column) : matrix + i * stride + j;
  if ((((uint64)first / sizeof(Real) | stride | columns) & 1) == 0) {
#pragma unroll
    for (int pair = 0; pair < SUMS / 2; pair++) {
      if (rows_to(pair) >= rows || columns_to(pair) >= columns) continue;
      store_pack((char*)(first + rows_to(pair) * stride + columns_to(pair)), pairs.at[pair]);
    }
  } else {
    store_singly(pairs, first, 8 * stride, 8, 1, rows, columns, 1);
  }
  if (is_mirrored) {
    const Real sign = IS_COMPLEX && args.symmetry == HERMITIAN ? -1 : 1;
    store_singly(pairs, matrix + j / PARTS * stride + i * PARTS, 8 * PARTS, 8 / PARTS * stride,
                 IS_COMPLEX ? 1 : stride, rows, columns, sign);
  }
}
