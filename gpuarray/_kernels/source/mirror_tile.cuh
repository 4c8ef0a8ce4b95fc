// A square tile of a symmetric result in shared memory, and its way out to both triangles.

constexpr int RUN = 16 / sizeof(OUTPUT_TYPE);
constexpr int ROW_PACKS = TILE / WIDTH, PACK_TURNS = TILE * ROW_PACKS / BLOCK;
using OutputPack = Pack<OUTPUT_TYPE, WIDTH>;

// Knowing the range lets the compiler fold most of the arithmetic on places in a tile.
INLINE uint32 thread() { return threadIdx.x % BLOCK; }

struct Place {
  int64 matrix;
  int top, left;
};

// The tiles on and under the diagonal are numbered row by row, one matrix after another.
template <class Index>
INLINE Place place_of(Index tile, uint32 tiles_each) {
  const Index matrix = tile < tiles_each ? 0 : tile / tiles_each;
  const uint32 own = tile - matrix * tiles_each;
  uint32 row = (uint32)sqrtf(2.0f * own) + 1;
  while (row * (row + 1) / 2 > own) row--;
  return {(int64)matrix, (int)row * TILE, (int)(own - row * (row + 1) / 2) * TILE};
}

// The 16-byte runs of a row are shuffled, so that going down a column meets different banks.
INLINE uint32 spot(uint32 row, uint32 column) {
  constexpr int RUNS = TILE / RUN < 8 ? TILE / RUN : 8;
  return row * TILE + (column ^ ((RUN > 1 ? row ^ row / RUN : row) & (RUNS - 1)) * RUN);
}

template <class T>
INLINE T reflected(T x, bool crosses, bool on_diagonal) {
  if constexpr (HERMITIAN) x.imag = on_diagonal ? 0 : crosses ? -x.imag : x.imag;
  return x;
}

// Calls `visit(row, column)` for this thread's packs among the first rows and columns.
template <class Visit>
INLINE void for_each_pack(int rows, int columns, Visit visit) {
#pragma unroll 8
  for (int turn = 0; turn < PACK_TURNS; turn++) {
    const int row = turn * (BLOCK / ROW_PACKS) + thread() / ROW_PACKS;
    const int column = thread() % ROW_PACKS * WIDTH;
    if (row < rows && column < columns) visit(row, column);
  }
}

INLINE void store_under(const OUTPUT_TYPE* tile, OUTPUT_TYPE* matrix, int n, Place place) {
  OUTPUT_TYPE* corner = matrix + (int64)place.top * n + place.left;
  for_each_pack(n - place.top, TILE, [&](int row, int column) {
    const OutputPack pack = load_pack<OUTPUT_TYPE, WIDTH>((const char*)&tile[spot(row, column)]);
    store_pack((char*)(corner + row * n + column), pack);
  });
}

// A tile on the diagonal is stored whole, from its lower half alone.
template <bool DIAGONAL>
INLINE void store_over(const OUTPUT_TYPE* tile, OUTPUT_TYPE* matrix, int n, Place place) {
  OUTPUT_TYPE* corner = matrix + (int64)place.left * n + place.top;
  for_each_pack(n - place.left, n - place.top, [&](int row, int first) {
    OutputPack pack;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      const int column = first + i;
      const bool crosses = !DIAGONAL || column > row;
      const int from = crosses ? spot(column, row) : spot(row, column);
      pack.at[i] = reflected(tile[from], crosses, DIAGONAL && column == row);
    }
    store_pack((char*)(corner + row * n + first), pack);
  });
}
