// Multiplying a tile by the small matrix on matrix units. Four lanes share a group, and a warp's
// eight groups are the instruction's 16 rows. Rows and columns may be given to it in any order, so
// each lane takes adjacent ones.

using Tall = Panel<TALL_PANEL>;
using Output = Panel<OUTPUT_PANEL>;

static_assert(GROUP == 2 && TALL_COUNT == 2 * DEPTH && OUTPUT_COUNT % 2 == 0);
constexpr int PART_COLUMNS = 4 * OUTPUT_COUNT, PAIRS = OUTPUT_COUNT / 2;
constexpr int PARTS = (OUTPUT_WIDTH + PART_COLUMNS - 1) / PART_COLUMNS;
constexpr int LEAPS = (TALL_WIDTH + 8 * DEPTH - 1) / (8 * DEPTH), STEPS = 8 * LEAPS;
using Factors = Term[PARTS][LEAPS][PAIRS][32][2];  // as each lane gives them to the instruction

INLINE Term& factor_at(Factors& factors, int step, int column) {
  const int place = column % OUTPUT_COUNT, owner = column / OUTPUT_COUNT % 4;
  const int lane = (2 * owner + place % 2) * 4 + step / 2 % 4;
  return factors[column / PART_COLUMNS][step / 8][place / 2][lane][step % 2];
}

INLINE void multiply_groups(char* output, const char* tall, const Factors& factors, int group,
                            int part) {
  const int lane = threadIdx.x % 32;
  UnitSum sums[PAIRS][4] = {};
#pragma unroll
  for (int leap = 0; leap < LEAPS; leap++) {
    const int first = (4 * leap + lane % 4) * TALL_COUNT;
    TALL_TYPE values[GROUP][TALL_COUNT];
    Tall::read(values, tall, group, first < TALL_WIDTH ? first : 0);
    uint32 a[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int column = i / 2 * DEPTH;
      a[i] = first_steps(term_of([&](int step) { return values[i % 2][column + step]; }),
                         TALL_WIDTH - first - column);
    }
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++) {
      uint32 b[2];
      load_run<8>(b, (const char*)factors[part][leap][pair][lane]);
      multiply_on_units(sums[pair], a, b);
    }
  }
  OUTPUT_TYPE results[GROUP][OUTPUT_COUNT];
#pragma unroll
  for (int i = 0; i < 4 * PAIRS; i++) {
    results[i / 2 % 2][i / 4 * 2 + i % 2] = cast<OUTPUT_TYPE>(sums[i / 4][i % 4]);
  }
  const int first = part * PART_COLUMNS + lane % 4 * OUTPUT_COUNT;
  if (first < OUTPUT_WIDTH) Output::write(output, group, first, results);
}

INLINE void multiply_tile(char* output, const char* tall, const Factors& factors) {
  if (threadIdx.x >= PARTS * SEATS) return;
#pragma unroll 2
  for (int group = threadIdx.x % SEATS / 4; group < ROWS / GROUP; group += SEATS / 4) {
    multiply_groups(output, tall, factors, group, PARTS > 1 ? threadIdx.x / SEATS : 0);
  }
}
