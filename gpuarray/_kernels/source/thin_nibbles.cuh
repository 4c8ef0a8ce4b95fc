// One step of the thin kernel for 4-bit weights. Each is decoded to just the 16-bit value that
// dequantizing gives.

using Sum = float;
using Sums = Sum[WEIGHT_TILES][X_TILES][4];
// x lies as it was given, or in the order in which a warp loads it.
using XCursor = Either<X_LOAD == 16, RowCursor<256, 64>, RowCursor<4 * X_LOAD, 16>>;
// x too is loaded a step before it is needed, if there are registers to hold it.
constexpr bool X_AHEAD = WEIGHT_TILES * X_TILES * RESIDENT < 8 || RESIDENT == 1;
constexpr int PREFETCH_BYTES = 0;  // decoding sets the pace, not memory

// The two values in each byte. Half a warp reads at once, each lane from a copy in its own banks.
struct alignas(8) Pair {
  float low, high;
};
constexpr int COPIES = 16;
__shared__ Pair pairs[256 * COPIES];

INLINE void prepare_block() {
#pragma unroll
  for (int first = 0; first < 256 * COPIES; first += THREADS) {
    const int byte = (first + threadIdx.x) / COPIES;
    pairs[first + threadIdx.x] = {nibble_values[byte & 15], nibble_values[byte >> 4]};
  }
  __syncthreads();
}

struct Weights {
  Line lines[PIECES][OWN_ROWS];
  float scales[PIECES][OWN_ROWS];  // a line's 32 values are always within one block

  INLINE void load(const Arguments& args, const Place& place, const WeightCursor& cursor) {
    const Grid& grid = args.weight_grid;
    const char* first = grid.scales + place.matrix * grid.matrix_stride + 4 * place.first_row;
#pragma unroll
    for (int piece = 0; piece < PIECES; piece++) {
      const int byte = cursor.byte + piece * PIECE_BYTES;
      const uint32 block = 2 * byte >> (int)grid.column_shift;
      const float* column = (const float*)(first + (uint64)block * (uint32)grid.column_stride);
#pragma unroll
      for (int row = 0; row < OWN_ROWS; row++) {
        lines[piece][row] = cursor.load(args, place, row, piece);
        scales[piece][row] = WHOLE || byte < (int)args.pitch ? column[place.row(row)] : 0;
      }
    }
  }
};

struct Activations {
  Line lines[PIECES][4][X_TILES];  // the 8 values that meet each word of a line

  INLINE void load(const Arguments&, const Place&, const XCursor& cursor, int) {
#pragma unroll
    for (int i = 0; i < PIECES * 4 * X_TILES; i++) {
      const int piece = i / X_TILES / 4, word = i / X_TILES % 4, tile = i % X_TILES;
      lines[piece][word][tile] = cursor.load(tile, piece, word * X_LOAD);
    }
  }
};

INLINE uint32 decode_byte(uint32 word, int byte, float scale) {
  const uint32 own = threadIdx.x % COPIES * sizeof(Pair), spacing = COPIES * sizeof(Pair);
#ifdef HARDWARE_BYTE_DOT
  const uint32 offset = hardware_dot_bytes(word, spacing << 8 * byte, own);  // in one instruction
#else
  const uint32 offset = (word >> 8 * byte & 255) * spacing + own;
#endif
  const Pair pair = *(const Pair*)((const char*)pairs + offset);
  return encode_half_pair<X_TYPE>(pair.low * scale, pair.high * scale);
}

INLINE void multiply_step(Sums& sums, const Weights& weights, const Activations& x) {
#pragma unroll
  for (int i = 0; i < PIECES * 8 * WEIGHT_TILES; i++) {
    const int piece = i / WEIGHT_TILES / 8, tile = i % WEIGHT_TILES;
    const int word = i / WEIGHT_TILES % 8 / 2, byte = i / WEIGHT_TILES % 2 * 2;
    uint32 a[4];
#pragma unroll
    for (int j = 0; j < 4; j++) {
      const int row = 2 * tile + j % 2;
      const uint32 codes = weights.lines[piece][row].at[word];
      a[j] = decode_byte(codes, byte + j / 2, weights.scales[piece][row]);
    }
#pragma unroll
    for (int x_tile = 0; x_tile < X_TILES; x_tile++) {
      const Line& line = x.lines[piece][word][x_tile];
      const uint32 b[2] = {line.at[byte], line.at[byte + 1]};
      if constexpr (is_same<X_TYPE, bfloat16>) hardware_multiply_bfloat16(sums[tile][x_tile], a, b);
      else hardware_multiply_float16(sums[tile][x_tile], a, b);
    }
  }
}
