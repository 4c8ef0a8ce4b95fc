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
  if (PIECES == 3 && shift_of(factors.a.surveys[a_panel].size, factors) == USUAL_SHIFT &&
      shift_of(factors.b.surveys[b_panel].size, factors) == USUAL_SHIFT) {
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

// A warp's stores go through shared memory, so that each is one run of a row. As the sums lie they
// would be scraps of eight rows, which is three times slower where rows are not aligned.
using Staging = Real[8][STAGING_WIDTH];

// `corner` is the warp's first entry, and `rows` and `columns` count from there to the edges.
INLINE void store_rows(const Pairs& pairs, Staging& staging, Real* corner, int64 stride, int rows,
                       int columns) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int block = 0; block < 8; block++) {
    const int top = block / 4 * 8, left = block % 4 * 32;
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const Pair& pair = pairs.at[(left / 8 + i) * 2 + top / 8];
      store_pack((char*)&staging[lane / 4][8 * i + first_column()], pair);
    }
    warp_sync();
#pragma unroll
    for (int row = 0; row < 8; row++) {
      const Real sum = staging[row][lane];
      if (top + row < rows && left + lane < columns) corner[(top + row) * stride + left + lane] = sum;
    }
    warp_sync();
  }
}

// `first` is the image of the thread's first entry. Nothing above the diagonal is past the last row.
INLINE void store_mirrored(const Pairs& pairs, Real* first, int64 stride, int columns, Real sign) {
#pragma unroll
  for (int i = 0; i < SUMS / 2; i++) {
    Real* entry = first + rows_to(i) * PARTS + columns_to(i) / PARTS * stride;
    if (columns_to(i) >= columns) continue;
    if constexpr (IS_COMPLEX) {
      store_pack((char*)entry, Pair{{pairs.at[i].at[0], sign * pairs.at[i].at[1]}});
    } else {
      entry[0] = pairs.at[i].at[0];
      if (columns_to(i) + 1 < columns) entry[stride] = pairs.at[i].at[1];
    }
  }
}

INLINE void store_half(const Arguments& args, const Job& job, int half, const float (&sums)[SUMS],
                       Staging& staging) {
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

  const int top = row / 16 * 16;
  const int64 i = (int64)job.row * PANEL, j = (int64)(job.column + half) * PANEL;
  const int columns = args.factors.b.lines - j;
  Real* matrix = args.output + job.matrix * args.matrix_stride;
  Real* corner = is_part ? (Real*)part_at(args, job.part, top, half * PANEL)
                         : matrix + (i + top) * args.row_stride + j;
  store_rows(pairs, staging, corner, is_part ? TILE_WIDTH : args.row_stride,
             args.factors.a.lines - i - top, columns);
  if (is_mirrored) {
    Real* image = matrix + (j + first_column()) / PARTS * args.row_stride + (i + row) * PARTS;
    store_mirrored(pairs, image, args.row_stride, columns - first_column(),
                   args.symmetry == HERMITIAN ? -1 : 1);
  }
}
