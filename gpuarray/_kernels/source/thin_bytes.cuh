// One step of the thin kernel for FP8 and int8. FP8 is widened to float16 in registers, which is
// exact and leaves the sums all of float32's digits.

using Sum = Either<is_same<CODES_TYPE, int8>, int32, float>;
using Sums = Sum[WEIGHT_TILES][X_TILES][4];
using XCursor = RowCursor<PIECE_BYTES, 16>;
constexpr bool X_AHEAD = false;  // whether x too is loaded a step before it is needed
constexpr int PREFETCH_BYTES = 32 * 1024;

struct Weights {
  Line lines[PIECES][OWN_ROWS];

  INLINE void load(const Arguments& args, const Place& place, const WeightCursor& cursor) {
#pragma unroll
    for (int i = 0; i < PIECES * OWN_ROWS; i++) {
      const int piece = i % PIECES, row = i / PIECES;
      lines[piece][row] = cursor.load(args, place, row, piece);
    }
  }
};

struct Activations {
  Line lines[PIECES][X_TILES];
  float weight_scales[OWN_ROWS], x_scales[X_TILES][2];  // if BLOCKWISE, when a step is one block

  INLINE void load(const Arguments& args, const Place& place, const XCursor& cursor, int byte) {
#pragma unroll
    for (int i = 0; i < PIECES * X_TILES; i++) {
      const int piece = i % PIECES, tile = i / PIECES;
      const bool present = WHOLE || byte + piece * PIECE_BYTES < (int)args.pitch;
      lines[piece][tile] = present ? cursor.load(tile, piece) : Line{};
    }
    if constexpr (BLOCKWISE) {
#pragma unroll
      for (int row = 0; row < OWN_ROWS; row++) {
        weight_scales[row] =
            args.weight_grid.at(place.matrix, place.first_row + place.row(row), byte);
      }
#pragma unroll
      for (int i = 0; i < 2 * X_TILES; i++) {
        const int64 row = place.first_x + i / 2 * 8 + 2 * place.part + i % 2;
        x_scales[i / 2][i % 2] = args.x_grid.at(place.matrix, smaller(row, args.x_rows - 1), byte);
      }
    }
  }
};

// Four FP8 values as two pairs of float16, exactly.
template <class T>
INLINE void widen_word(uint32 word, uint32& low, uint32& high) {
#ifdef HARDWARE_FP8
  if constexpr (is_same<T, float8_e4m3fn>) return hardware_widen_e4m3(word, low, high);
#endif
  if constexpr (is_same<T, float8_e5m2>) {
    low = __byte_perm(word, 0, 0x1404), high = __byte_perm(word, 0, 0x3424);  // float16's top half
  } else {
    const auto value = [word](int byte) { return decode(T{(uint8)(word >> 8 * byte)}); };
    low = encode_half_pair<float16>(value(0), value(1));
    high = encode_half_pair<float16>(value(2), value(3));
  }
}

// Word `i` of each line of a piece; for int8, the next too.
template <class W, class X, class S>
INLINE void multiply_words(S (&sums)[WEIGHT_TILES][X_TILES][4], const Line (&weights)[OWN_ROWS],
                           const Line (&x)[X_TILES], int i) {
#pragma unroll
  for (int both = 0; both < WEIGHT_TILES * X_TILES; both++) {
    const int tile = both / X_TILES, x_tile = both % X_TILES;
    const Line &upper = weights[2 * tile], &lower = weights[2 * tile + 1], &row = x[x_tile];
    if constexpr (is_same<W, int8>) {
      const uint32 a[4] = {upper.at[i], lower.at[i], upper.at[i + 1], lower.at[i + 1]};
      const uint32 b[2] = {row.at[i], row.at[i + 1]};
      hardware_multiply_int8(sums[tile][x_tile], a, b);
    } else {
      uint32 a[4], b[2];
      widen_word<W>(upper.at[i], a[0], a[2]);
      widen_word<W>(lower.at[i], a[1], a[3]);
      widen_word<X>(row.at[i], b[0], b[1]);
      hardware_multiply_float16(sums[tile][x_tile], a, b);
    }
  }
}

INLINE void prepare_block() {}

INLINE void multiply_step(Sums& sums, const Weights& weights, const Activations& x) {
  Sums block = {};
#pragma unroll
  for (int i = 0; i < 4 * PIECES; i += is_same<CODES_TYPE, int8> ? 2 : 1) {
    multiply_words<CODES_TYPE, X_TYPE>(BLOCKWISE ? block : sums, weights.lines[i / 4],
                                       x.lines[i / 4], i % 4);
  }
  if constexpr (BLOCKWISE) {
#pragma unroll
    for (int i = 0; i < WEIGHT_TILES * X_TILES * 4; i++) {
      const int tile = i / 4 / X_TILES, x_tile = i / 4 % X_TILES, j = i % 4;
      sums[tile][x_tile][j] += op_scale_twice((float)block[tile][x_tile][j],
                                              x.weight_scales[2 * tile + j / 2],
                                              x.x_scales[x_tile][j % 2]);
    }
  }
}
