// Square matrices, a tile on or above the diagonal at a time, together with its
// mirror image.

struct Squares {
  char *start;
  int64 step, down, across, count, n;

  INLINE Value &at(int64 matrix, int64 row, int64 column) const {
    return *(Value *)(start + matrix * step + row * down + column * across);
  }
};

struct TilePair {
  int64 matrix, top, left; // of the upper tile
  const Value (*upper)[TILE + 1], (*lower)[TILE + 1];
};

// Neighbouring threads take neighbouring places in memory.
template <class Visit>
INLINE void for_each_place(const Squares &a, Visit visit) {
  const bool by_columns = a.down == sizeof(Value);
#pragma unroll 2
  for (int turn = 0; turn < TILE * TILE / THREADS; turn++) {
    const int slow = turn * (THREADS / TILE) + threadIdx.x / TILE,
              fast = threadIdx.x % TILE;
    visit(by_columns ? fast : slow, by_columns ? slow : fast);
  }
}

// The tiles are in shared memory when `work` is called, with zeros beyond the
// matrix.
template <class Work>
INLINE void for_each_tile_pair(const Squares &a, Work work) {
  __shared__ Value upper[TILE][TILE + 1], lower[TILE][TILE + 1];
  const int64 tiles = (a.n + TILE - 1) / TILE, pairs = tiles * (tiles + 1) / 2;
  for (int64 job = blockIdx.x; job < a.count * pairs; job += gridDim.x) {
    const int64 matrix = job / pairs, pair = job - matrix * pairs;
    const int64 column = (int64)((sqrt(8.0 * pair + 1.5) - 1) / 2);
    const int64 top = (pair - column * (column + 1) / 2) * TILE,
                left = column * TILE;
    for_each_place(a, [&](int i, int j) {
      upper[i][j] = top + i < a.n && left + j < a.n
                        ? a.at(matrix, top + i, left + j)
                        : number(0);
      lower[i][j] = left + i < a.n && top + j < a.n
                        ? a.at(matrix, left + i, top + j)
                        : number(0);
    });
    __syncthreads();
    work(TilePair{matrix, top, left, upper, lower});
    __syncthreads();
  }
}
