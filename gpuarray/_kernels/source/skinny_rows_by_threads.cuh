// Multiplying a tile by the small matrix, each thread taking a part of a group's columns at a time.

using Tall = Panel<TALL_PANEL>;
using Output = Panel<OUTPUT_PANEL>;

constexpr int PARTS = Output::REACH / OUTPUT_COUNT, STEPS = (TALL_WIDTH + DEPTH - 1) / DEPTH;
constexpr int FACTOR_UNIT = OUTPUT_COUNT > 2 ? 16 : unit_of<OUTPUT_COUNT * sizeof(Term)>;
constexpr int EACH = FACTOR_UNIT / sizeof(Term);
constexpr int FACTORS = (OUTPUT_COUNT + EACH - 1) / EACH * EACH;  // of one part, for one step
using Factors = Term[PARTS][STEPS][FACTORS];

INLINE Term& factor_at(Factors& factors, int step, int column) {
  return factors[column / OUTPUT_COUNT][step][column % OUTPUT_COUNT];
}

INLINE void multiply_group(char* output, const char* tall, const Factors& factors, int group,
                           int part) {
  static_assert(TALL_COUNT % DEPTH == 0 || TALL_COUNT == TALL_WIDTH);
  // Unrolled whole, a long sum would be slow to compile.
  constexpr int UNROLLED = TALL_WIDTH <= 32 ? 32 : (8 + TALL_COUNT - 1) / TALL_COUNT;
  Term sums[GROUP][OUTPUT_COUNT] = {};
#pragma unroll UNROLLED
  for (int first = 0; first < TALL_WIDTH; first += TALL_COUNT) {
    TALL_TYPE values[GROUP][TALL_COUNT];
    Tall::read(values, tall, group, first);
#pragma unroll
    for (int column = 0; column < TALL_COUNT; column += DEPTH) {
      const int left = TALL_WIDTH - first - column;
      if (left <= 0) break;
      Term row[FACTORS];
      load_run<FACTOR_UNIT>(row, (const char*)factors[part][(first + column) / DEPTH]);
#pragma unroll
      for (int g = 0; g < GROUP; g++) {
        const Term x = term_of([&](int i) { return values[g][column + i]; }, left);
#pragma unroll
        for (int j = 0; j < OUTPUT_COUNT; j++) sums[g][j] = add_product(x, row[j], sums[g][j]);
      }
    }
  }
  OUTPUT_TYPE results[GROUP][OUTPUT_COUNT];
#pragma unroll
  for (int g = 0; g < GROUP; g++) {
#pragma unroll
    for (int j = 0; j < OUTPUT_COUNT; j++) results[g][j] = cast<OUTPUT_TYPE>(sums[g][j]);
  }
  Output::write(output, group, part * OUTPUT_COUNT, results);
}

INLINE void multiply_tile(char* output, const char* tall, const Factors& factors) {
  if (threadIdx.x >= PARTS * SEATS) return;
#pragma unroll 1
  for (int turn = 0; turn < ROWS / GROUP / SEATS; turn++) {
    const int group = turn * SEATS + threadIdx.x % SEATS;
    multiply_group(output, tall, factors, group, PARTS > 1 ? threadIdx.x / SEATS : 0);
  }
}
