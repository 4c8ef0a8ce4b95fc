// How the thin kernel's threads find their operands: see ThinSpec.
//
// A matrix instruction wants, of each of 8 rows, a quarter of k from each of 4 lanes. Any order of
// k will do if both operands keep it, so a lane simply takes 16 consecutive bytes of each 64-byte
// piece of a row, straight from memory to its registers.

constexpr int WARPS = THREADS / 32, BANDS = WARPS / SPLIT;
constexpr int WARP_ROWS = 16 * WEIGHT_TILES, X_ROWS = 8 * X_TILES;
constexpr int OWN_ROWS = 2 * WEIGHT_TILES;  // of W, for each lane
constexpr int PIECE_BYTES = 64, STEP_BYTES = PIECES * PIECE_BYTES;
using Line = Words<16>;

struct Arguments {
  const char *weights, *x;
  char* output;
  Grid weight_grid, x_grid;
  int64 weight_rows, x_rows, batches;
  int64 weight_matrix, pitch, x_matrix, x_row;
  int64 output_matrix, output_weight_row, output_x_row;
};

// A lane's place in its block's work. Rows past the last are read as the last, and never stored.
struct Place {
  uint32 matrix;
  int first_row, first_x;  // of its warp
  int last_row;            // of W, counted from the first
  int group, part;         // its row among 8, and its quarter of a piece

  INLINE int row(int own) const {
    return WHOLE ? 8 * own + group : smaller(8 * own + group, last_row);
  }
  INLINE const char* x_row(const Arguments& args, int tile) const {
    const int row = smaller(first_x + 8 * tile + group, (int)args.x_rows - 1);
    return args.x + matrix * args.x_matrix + row * args.x_row;
  }
};

INLINE Line load_once(const char* address) {
#ifdef HARDWARE_LOAD_ONCE
  Line line;
  hardware_load_once(line.at, address);
  return line;
#else
  return *(const Line*)address;
#endif
}

// Walks along a lane's rows of W, taking its warp's share of the steps.
struct WeightCursor {
  const char* address;  // in its warp's first row
  int byte;

  INLINE WeightCursor(const Arguments& args, const Place& place, int step)
      : byte(step * STEP_BYTES + place.part * 16) {
    const char* matrix = args.weights + place.matrix * args.weight_matrix;
    address = matrix + place.first_row * args.pitch + byte;
  }

  INLINE void advance() { address += SPLIT * STEP_BYTES, byte += SPLIT * STEP_BYTES; }

  // The last step may be cut short, and 4-bit rows are aligned only to 8 bytes.
  INLINE Line load(const Arguments& args, const Place& place, int own, int piece) const {
    const char* line = address + place.row(own) * (uint32)args.pitch + piece * PIECE_BYTES;
    if (WHOLE) return load_once(line);
    const int rest = (int)args.pitch - byte - piece * PIECE_BYTES;
    if (CODE == BYTE) return rest > 0 ? load_once(line) : Line{};
    const Words<8> low = rest > 0 ? *(const Words<8>*)line : Words<8>{};
    const Words<8> high = rest > 8 ? *(const Words<8>*)(line + 8) : Words<8>{};
    return {{low.at[0], low.at[1], high.at[0], high.at[1]}};
  }
};

// The same for its rows of x, in which a piece and a part take these many bytes.
template <int PIECE, int PART>
struct RowCursor {
  const char* addresses[X_TILES];

  INLINE RowCursor(const Arguments& args, const Place& place, int step) {
#pragma unroll
    for (int tile = 0; tile < X_TILES; tile++) {
      addresses[tile] = place.x_row(args, tile) + step * PIECES * PIECE + place.part * PART;
    }
  }

  INLINE void advance() {
#pragma unroll
    for (int tile = 0; tile < X_TILES; tile++) addresses[tile] += SPLIT * PIECES * PIECE;
  }

  INLINE Line load(int tile, int piece, int offset = 0) const {
    return *(const Line*)(addresses[tile] + piece * PIECE + offset);
  }
};
