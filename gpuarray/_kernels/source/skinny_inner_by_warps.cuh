// Summing a tile's outer products on matrix units, each warp holding a whole part of the result.
// Eight lanes share a group, and a warp's four groups are the instruction's depth. Rows and columns
// may be given to it in any order, so each lane takes adjacent ones.

using X = Panel<X_PANEL>;
using Y = Panel<Y_PANEL>;

static_assert(GROUP == 2 * DEPTH && X_COUNT % 2 == 0);
constexpr int PART_ROWS = 8 * X_COUNT, PART_COLUMNS = 8 * Y_COUNT, LANES = 32;
using Sums = Sum[X_COUNT][Y_COUNT][2];

// The two words of each of this lane's columns. `rows` are left, from the group's first on.
template <class Side, class T, int COUNT>
INLINE void read_words(uint32 (&words)[COUNT][2], const char* tile, int group, int first,
                       int rows) {
  T values[GROUP][COUNT];
  first += threadIdx.x % 32 / 4 * COUNT;
  Side::read(values, tile, group, first < Side::REACH ? first : 0);
#pragma unroll
  for (int i = 0; i < 2 * COUNT; i++) {
    const int row = i % 2 * DEPTH;
    const auto element = [&](int step) { return values[row + step][i / 2]; };
    words[i / 2][i % 2] = first_steps(term_of(element), rows - row);
  }
}

// To the part whose first entry is at `top`, `left`.
INLINE void add_tile(Sums& sums, const char* x_tile, const char* y_tile, int top, int left,
                     int rows) {
#pragma unroll 2
  for (int first = threadIdx.x % SEATS / 32 * 4; first * GROUP < rows; first += SEATS / 8) {
    const int group = first + threadIdx.x % 4;
    uint32 x[X_COUNT][2], y[Y_COUNT][2];
    read_words<X, X_TYPE>(x, x_tile, group, top, rows - group * GROUP);
    read_words<Y, Y_TYPE>(y, y_tile, group, left, rows - group * GROUP);
#pragma unroll
    for (int i = 0; i < X_COUNT; i += 2) {
#pragma unroll
      for (int j = 0; j < Y_COUNT; j++) {
        // The units truncate as they accumulate, which would bias a long sum.
        UnitSum products[4] = {};
        multiply_on_units(products, {x[i][0], x[i + 1][0], x[i][1], x[i + 1][1]}, y[j]);
#pragma unroll
        for (int each = 0; each < 4; each++) {
          Sum& sum = sums[i + each / 2][j][each % 2];
          sum = add(sum, (Sum)products[each]);
        }
      }
    }
  }
}

INLINE void write_part(Sum* totals, const Sums& sums, bool has_part) {
  if (!has_part) return;
  const int top = threadIdx.x % 32 / 4 * X_COUNT, left = threadIdx.x % 4 * 2 * Y_COUNT;
#pragma unroll
  for (int i = 0; i < X_COUNT; i++) {
#pragma unroll
    for (int j = 0; j < 2 * Y_COUNT; j++) {
      totals[(top + i) * PART_COLUMNS + left + j] = sums[i][j % Y_COUNT][j / Y_COUNT];
    }
  }
}
