// The order in which a split product's tiles are worked on, and where their sums go.
//
// A tile is one panel of a by two of b, its halves. The first tiles are a job each. The rest, which
// would leave most of the device idle, are cut along k into parts, whose sums a last kernel adds.

constexpr int HALVES = 2;
constexpr int TILE_WIDTH = HALVES * PANEL;
enum Symmetry { GENERAL, SYMMETRIC, HERMITIAN };

struct Arguments {
  Factors factors;
  Real *output, *parts;
  float* aside;  // a tile for each block
  int64 row_stride, matrix_stride;  // of the output, in reals
  int64 symmetry;
  int64 adds;  // to what the output holds
  int64 matrix_tiles, uncut_tiles, cut_tiles, part_chunks, jobs;
};

struct Job {
  int matrix, row, column;  // the last two count panels
  int first_chunk, chunks;
  int part;  // its place in `parts`, or -1
};

// With symmetry, only what reaches the diagonal or lies above it is computed.
constexpr int ROWS_PER_COLUMN = HALVES / PARTS;  // of tiles, along the diagonal
INLINE int diagonal_row(const Job& job, int half) { return (job.column + half) / PARTS; }
INLINE bool is_wanted(const Arguments& args, const Job& job, int half) {
  return job.column + half < args.factors.b.panels &&
         (args.symmetry == GENERAL || diagonal_row(job, half) >= job.row);
}

// Tiles go down the columns of a band of rows, so that those in flight share their panels.
INLINE void find_tile(const Arguments& args, int tile, Job& job) {
  constexpr int BAND = 16;
  const int rows = args.factors.a.panels, columns = (args.factors.b.panels + 1) / HALVES;
  job.matrix = tile / (int)args.matrix_tiles;
  tile %= (int)args.matrix_tiles;
  int top = 0, column = 0, height;
  if (args.symmetry == GENERAL) {
    top = tile / columns / BAND * BAND;
    tile -= top * columns;
    height = rows - top < BAND ? rows - top : BAND;
    column = tile / height;
    tile %= height;
  } else {
    while (true) {
      const int reach = (column + 1) * ROWS_PER_COLUMN;
      height = (reach < rows ? reach : rows) - top;
      height = height < BAND ? height : BAND;
      if (tile < height) break;
      tile -= height;
      if (++column == columns) {
        top += BAND;
        column = top / ROWS_PER_COLUMN;
      }
    }
  }
  job.row = top + tile;
  job.column = column * HALVES;
}

INLINE Job find_job(const Arguments& args, int index) {
  Job job = {0, 0, 0, 0, (int)args.factors.chunks, -1};
  if (index >= args.uncut_tiles) {
    job.part = index - args.uncut_tiles;
    index = args.uncut_tiles + job.part % (int)args.cut_tiles;
    job.first_chunk = job.part / (int)args.cut_tiles * args.part_chunks;
    job.chunks -= job.first_chunk;
    if (job.chunks > args.part_chunks) job.chunks = args.part_chunks;
  }
  find_tile(args, index, job);
  return job;
}

INLINE bool stays_whole(const Arguments& args, const Job& job, int half) {
  return stays_whole(survey_of(args.factors.a, job.matrix, job.row),
                     survey_of(args.factors.b, job.matrix, job.column + half), args.factors);
}

using Pair = Pack<Real, 2>;  // neighbours in a row: one complex number, or two real ones

INLINE Pair* part_at(const Arguments& args, int part, int row, int column) {
  return (Pair*)(args.parts + ((int64)part * PANEL + row) * TILE_WIDTH + column);
}

// `row` and `column` count from the tile's corner.
INLINE void store_output(const Arguments& args, const Job& job, int row, int column, Pair sums) {
  const int64 i = (int64)job.row * PANEL + row, j = (int64)job.column * PANEL + column;
  if (i >= args.factors.a.lines) return;
  Real* matrix = args.output + job.matrix * args.matrix_stride;
#pragma unroll
  for (int part = 0; part < 2; part++) {
    const int64 across = IS_COMPLEX ? j / 2 : j + part;
    if (j + part >= args.factors.b.lines || (args.symmetry != GENERAL && across < i)) continue;
    Real& entry = matrix[i * args.row_stride + j + part];
    Real sum = args.adds ? entry + sums.at[part] : sums.at[part];
    const bool flips = IS_COMPLEX && args.symmetry == HERMITIAN && part == 1;
    if (flips && across == i) sum = 0;
    entry = sum;
    if (args.symmetry != GENERAL && across > i) {
      matrix[across * args.row_stride + (IS_COMPLEX ? 2 * i + part : i)] = flips ? -sum : sum;
    }
  }
}

INLINE void store_sums(const Arguments& args, const Job& job, int row, int column, Pair sums) {
  if (job.part < 0) store_output(args, job, row, column, sums);
  else store_pack((char*)part_at(args, job.part, row, column), sums);
}
