// A tile of ROWS rows of a tall matrix, on its way through shared memory: see Panel.
// The block moves it in coalesced pieces, and a thread works on a group of GROUP adjacent rows.

enum Form { JOINED, APART, COLUMNS };

// The widest access that divides BYTES.
template <int BYTES> constexpr int unit_of = BYTES % 16 ? BYTES & -BYTES : 16;

template <int UNIT, class T, int N>
INLINE void load_run(T (&run)[N], const char* from) {
  constexpr int EACH = UNIT / sizeof(T);
#pragma unroll
  for (int first = 0; first < N; first += EACH) {
    const auto pack = load_pack<T, EACH>(from + first * sizeof(T));
#pragma unroll
    for (int i = 0; i < EACH; i++) run[first + i] = pack.at[i];
  }
}

// Only the first `count`, which must make whole units.
template <int UNIT, class T, int N>
INLINE void store_run(char* to, const T (&run)[N], int count = N) {
  constexpr int EACH = UNIT / sizeof(T);
#pragma unroll
  for (int first = 0; first < N; first += EACH) {
    Pack<T, EACH> pack;
#pragma unroll
    for (int i = 0; i < EACH; i++) pack.at[i] = run[first + i];
    if (first < count) store_pack(to + first * sizeof(T), pack);
  }
}

// The aligned pairs of words that 16 bytes at any address touch.
struct Window {
  Words<8> pairs[3];

  INLINE void load(const char* address) {
    const int shift = (int)((uint64)address % 8);
#pragma unroll
    for (int i = 0; i < 3; i++) {
      if (i < 2 || shift) pairs[i] = ((const Words<8>*)(address - shift))[i];
    }
  }

  INLINE Words<16> piece_at(const char* address) const {
    const auto word = [&](int i) {
      const uint32 here = pairs[i / 2].at[i % 2], next = pairs[(i + 1) / 2].at[(i + 1) % 2];
      return (uint64)address & 4 ? next : here;
    };
    const uint32 bytes = 0x3210 + 0x1111 * (uint32)((uint64)address % 4);
    Words<16> piece;
#pragma unroll
    for (int i = 0; i < 4; i++) piece.at[i] = __byte_perm(word(i), word(i + 1), bytes);
    return piece;
  }
};

struct Strides {
  int64 along, across;  // from row to row, and from column to column
};

// Threads take COUNT columns at a time, so one may read past the edge. It ignores what it gets.
template <class T, Form FORM, int WIDTH, int PITCH, int PIECE, bool SHIFTED, int COUNT>
struct Panel {
  static constexpr int SIZE = sizeof(T);
  using Piece = Words<PIECE * SIZE>;
  static constexpr int REACH = (WIDTH + COUNT - 1) / COUNT * COUNT;

  // In shared memory. Gaps between groups, or between threads' columns, put the lanes of a warp in
  // different banks.
  static constexpr int GROUP_BYTES = GROUP * PITCH * SIZE, GAP = GROUP_BYTES % 32 ? 0 : 16;
  static constexpr int SIDE_BY_SIDE = UNITS ? 32 : SEATS * GROUP * SIZE;
  static constexpr int COLUMNS_GAP = SIDE_BY_SIDE < 16 ? 16 : SIDE_BY_SIDE % 128;
  static constexpr int BYTES = FORM == COLUMNS
                                   ? REACH * ROWS * SIZE + REACH / COUNT * COLUMNS_GAP
                                   : ROWS / GROUP * (GROUP_BYTES + GAP) + (REACH - WIDTH) * SIZE;

  // In global memory it is LINES lines of PIECES pieces, which the threads cover as a rectangle.
  static constexpr int LINES = FORM == COLUMNS ? WIDTH : FORM == APART ? ROWS : 1;
  static constexpr int PIECES =
      (FORM == COLUMNS ? ROWS : FORM == APART ? PITCH : ROWS * PITCH) / PIECE;
  static constexpr int ACROSS = PIECES < THREADS ? PIECES : THREADS, DOWN = THREADS / ACROSS;
  static constexpr int PASSES = (PIECES + ACROSS - 1) / ACROSS;
  static constexpr int TURNS = (LINES + DOWN - 1) / DOWN * PASSES;

  static constexpr int MARGIN = SHIFTED ? 8 / SIZE : 0;  // by which a window may pass its piece
  Either<SHIFTED, Window, Piece> held[TURNS];

  // Of element `index` of a line.
  static INLINE uint32 shared_offset(uint32 line, uint32 index) {
    if (FORM == COLUMNS) return (line * ROWS + index) * SIZE + line / COUNT * COLUMNS_GAP;
    const uint32 byte = (line * PITCH + index) * SIZE;
    return byte + (FORM == APART ? line / GROUP : byte / GROUP_BYTES) * GAP;
  }

  static INLINE uint32 column_offset(int first, int j, int group) {
    return shared_offset(first, group * GROUP) + j * ROWS * SIZE;
  }

  static INLINE int64 global_offset(const Strides& strides, int line, int index) {
    const int64 between = FORM == COLUMNS ? strides.across : FORM == APART ? strides.along : 0;
    const int64 within = FORM == COLUMNS ? strides.along : strides.across;
    return line * between + index * (FORM == JOINED || PIECE > 1 ? SIZE : within);
  }

  // The elements in each line of a tile that starts `left` rows before the matrix's end, short of
  // the matrix's last `margin`.
  static INLINE int line_length(int64 left, int margin = 0) {
    if (FORM == APART || left > ROWS + margin) return PIECES * PIECE;
    const int length = (FORM == COLUMNS ? (int)left : ((int)left - 1) * PITCH + WIDTH) - margin;
    return length < 0 ? 0 : length < PIECES * PIECE ? length : PIECES * PIECE;
  }

  // The elements of a line before its first aligned piece.
  static INLINE int head_of(const char* line) { return (int)(-(uint64)line % 16 / SIZE); }

  // Calls `move(turn, address, line, index, whole)` for each of this thread's pieces.
  template <class Address, class Move>
  static INLINE void for_pieces(Address corner, const Strides& strides, int64 left, int length,
                                Move move) {
    const int top = threadIdx.x / ACROSS, start = threadIdx.x % ACROSS * PIECE;
    const bool busy = THREADS % ACROSS == 0 || top < DOWN;
    // The matrix's last row ends short of a piece that its others may fill from the gap.
    const bool short_end = FORM == APART && PITCH > WIDTH && start + PIECE > WIDTH;
    const int lines = FORM == APART && left <= ROWS ? (int)left - short_end : LINES;
    // Stepped along, or the compiler would keep each piece's offset in a pair of registers.
    Address address = corner + global_offset(strides, top, start);
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      const int down = turn / PASSES * DOWN, on = turn % PASSES * ACROSS * PIECE;
      const bool whole = busy && down < lines - top && on + PIECE <= length - start;
      move(turn, address, top + down, start + on, whole);
      const bool wraps = (turn + 1) % PASSES == 0;
      address += global_offset(strides, wraps ? DOWN : 0, wraps ? -on : ACROSS * PIECE);
    }
  }

  // Into registers, so that the loads are in flight while the tile before is worked on.
  INLINE void fetch(const char* from, const Strides& strides, int64 left) {
    // Behind a branch, each window's loads would be made to wait for those of the one before. So
    // one that is not wanted is loaded from here, which is inside a matrix of over 32 rows.
    const char* spare = from - (uint64)from % 16 - (left < 16 ? 16 : 0);
    const auto get = [&](int turn, const char* address, int, int, bool whole) {
      if constexpr (SHIFTED) held[turn].load(whole ? address : spare);
      else if (whole) held[turn] = *(const Piece*)address;
    };
    for_pieces(from, strides, left, line_length(left, MARGIN), get);
  }

  INLINE void deposit(char* tile, const char* from, const Strides& strides, int64 left) {
    const auto put = [&](int turn, const char* address, int line, int index, bool whole) {
      if (!whole) return;
      Piece& piece = *(Piece*)(tile + shared_offset(line, index));
      if constexpr (SHIFTED) piece = held[turn].piece_at(address);
      else piece = held[turn];
    };
    for_pieces(from, strides, left, line_length(left, MARGIN), put);
    if (PIECE > 1 && left <= ROWS + MARGIN) deposit_rest(tile, from, strides, left);
  }

  // The elements after the whole pieces, at the matrix's end.
  static INLINE void deposit_rest(char* tile, const char* from, const Strides& strides,
                                  int64 left) {
    const int first = (FORM == APART ? WIDTH : line_length(left, MARGIN)) / PIECE * PIECE;
    const int end = FORM == APART ? WIDTH : line_length(left);
    constexpr int MOST = PIECE + MARGIN;
#pragma unroll 1
    for (int i = threadIdx.x; i < (FORM == APART ? 1 : LINES) * MOST; i += THREADS) {
      const int line = FORM == APART ? (int)left - 1 : i / MOST, index = first + i % MOST;
      if (index >= end) continue;
      *(T*)(tile + shared_offset(line, index)) =
          *(const T*)(from + global_offset(strides, line, index));
    }
  }

  // Shifted pieces move along their line to where they are aligned in global memory.
  static INLINE void store(char* to, const char* tile, const Strides& strides, int64 left) {
    const int length = line_length(left);
    for_pieces(to, strides, left, length, [&](int, char* address, int line, int index, bool whole) {
      if (!whole) return;
      if constexpr (SHIFTED) {
        static_assert(FORM == COLUMNS || GAP == 0);
        const int head = head_of(address);
        if (index + head + PIECE > length) return;
        const char* from = tile + shared_offset(line, index + head);
        Window window = {};
        window.load(from);
        *(Piece*)(address + head * SIZE) = window.piece_at(from);
      } else {
        *(Piece*)address = *(const Piece*)(tile + shared_offset(line, index));
      }
    });
    if (!SHIFTED && (PIECE == 1 || left > ROWS)) return;
#pragma unroll 1
    for (int i = threadIdx.x; i < LINES * PIECE * 2; i += THREADS) {
      const int line = i / PIECE / 2, place = i % PIECE;
      char* start = to + global_offset(strides, line, 0);
      const int head = SHIFTED ? head_of(start) : 0;
      const int tail = head + (length > head ? length - head : 0) / PIECE * PIECE;
      const int index = i / PIECE % 2 ? tail + place : place < head ? place : length;
      if (index < length) ((T*)start)[index] = *(const T*)(tile + shared_offset(line, index));
    }
  }

  // `first` is a multiple of COUNT.
  static INLINE void read(T (&values)[GROUP][COUNT], const char* tile, int group, int first) {
    if constexpr (FORM == COLUMNS) {
#pragma unroll
      for (int j = 0; j < COUNT; j++) {
        T run[GROUP];
        load_run<unit_of<GROUP * SIZE>>(run, tile + column_offset(first, j, group));
#pragma unroll
        for (int g = 0; g < GROUP; g++) values[g][j] = run[g];
      }
    } else if constexpr (COUNT == WIDTH) {
      T run[GROUP * PITCH];
      load_run<unit_of<GROUP_BYTES>>(run, tile + group * (GROUP_BYTES + GAP));
#pragma unroll
      for (int i = 0; i < GROUP * COUNT; i++) {
        values[i / COUNT][i % COUNT] = run[i / COUNT * PITCH + i % COUNT];
      }
    } else {
#pragma unroll
      for (int g = 0; g < GROUP; g++) {
        load_run<unit_of<PITCH * SIZE | COUNT * SIZE>>(
            values[g], tile + group * (GROUP_BYTES + GAP) + (g * PITCH + first) * SIZE);
      }
    }
  }

  static INLINE void write(char* tile, int group, int first, const T (&values)[GROUP][COUNT]) {
    if constexpr (FORM == COLUMNS) {
#pragma unroll
      for (int j = 0; j < COUNT; j++) {
        T run[GROUP];
#pragma unroll
        for (int g = 0; g < GROUP; g++) run[g] = values[g][j];
        store_run<unit_of<GROUP * SIZE>>(tile + column_offset(first, j, group), run);
      }
    } else if constexpr (COUNT == PITCH) {
      T run[GROUP * PITCH];
#pragma unroll
      for (int i = 0; i < GROUP * COUNT; i++) run[i] = values[i / COUNT][i % COUNT];
      store_run<unit_of<GROUP_BYTES>>(tile + group * (GROUP_BYTES + GAP), run);
    } else {
#pragma unroll
      for (int g = 0; g < GROUP; g++) {
        store_run<unit_of<PITCH * SIZE | COUNT * SIZE>>(
            tile + group * (GROUP_BYTES + GAP) + (g * PITCH + first) * SIZE, values[g],
            REACH == WIDTH ? COUNT : WIDTH - first);
      }
    }
  }
};
