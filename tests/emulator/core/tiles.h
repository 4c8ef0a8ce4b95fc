// NVIDIA's warp matrix instruction, mma.sync with row.col operands: m16n8k16 for 16-bit floats and
// m16n8k32 for int8.
#pragma once

#include "../shim/interface.h"

namespace emulator {

constexpr int TILE_LANES = 32;

// One lane's registers.
struct Fragments {
  unsigned a[4], b[2];
  unsigned sums[4];  // the bits of floats or of ints
};

// sums += a b, across TILE_LANES lanes.
void multiply_tiles(TileType type, Fragments* lanes);

}  // namespace emulator
