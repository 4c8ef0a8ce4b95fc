// Lane 4g + t holds parts of rows g and g + 8 of A and of the sums, and of column g of B. Of the
// eight words along k it has t and t + 4, and of the sums' columns 2t and 2t + 1.
#include "tiles.h"

#include <cstdint>
#include <cstring>

#include "numbers.h"

namespace emulator {
namespace {

constexpr int ROWS = 16, COLUMNS = 8, WORDS = 8;

// `decode` takes a word whose lowest bits are an element. `add` updates a sum's bits.
template <class Number, int PER_WORD, class Decode, class Add>
void multiply(Fragments* lanes, Decode decode, Add add) {
  constexpr int DEPTH = WORDS * PER_WORD;
  Number a[ROWS][DEPTH], b[DEPTH][COLUMNS], product[ROWS][COLUMNS] = {};
  for (int lane = 0; lane < TILE_LANES; ++lane) {
    const Fragments& own = lanes[lane];
    for (int half = 0; half < 2; ++half) {
      for (int part = 0; part < PER_WORD; ++part) {
        int inner = (lane % 4 + 4 * half) * PER_WORD + part, shift = part * 32 / PER_WORD;
        a[lane / 4][inner] = decode(own.a[2 * half] >> shift);
        a[lane / 4 + 8][inner] = decode(own.a[2 * half + 1] >> shift);
        b[inner][lane / 4] = decode(own.b[half] >> shift);
      }
    }
  }
  for (int row = 0; row < ROWS; ++row) {
    for (int inner = 0; inner < DEPTH; ++inner) {
      for (int column = 0; column < COLUMNS; ++column)
        product[row][column] += a[row][inner] * b[inner][column];
    }
  }
  for (int lane = 0; lane < TILE_LANES; ++lane) {
    for (int index = 0; index < 4; ++index) {
      add(lanes[lane].sums[index], product[lane / 4 + index / 2 * 8][lane % 4 * 2 + index % 2]);
    }
  }
}

}  // namespace

void multiply_tiles(TileType type, Fragments* lanes) {
  if (type == TileType::int8) {
    auto decode = [](unsigned bits) { return std::int8_t(bits); };
    multiply<int, 4>(lanes, decode, [](unsigned& sum, int term) { sum += term; });
    return;
  }
  const float* values = values_of(type == TileType::float16 ? Type::f16 : Type::bf16);
  auto decode = [values](unsigned bits) { return values[bits & 0xFFFF]; };
  multiply<double, 2>(lanes, decode, [](unsigned& bits, double term) {
    float sum;
    std::memcpy(&sum, &bits, sizeof sum);
    sum += term;
    std::memcpy(&bits, &sum, sizeof sum);
  });
}

}  // namespace emulator
