// One array's share of a group of matrices, in shared memory: see Staging in batched_specs.py.

// Element `i`, counting along the three axes, and then so many planes further.
struct Place {
  uint32 i, planes;
};

// Bools are multiplied as bytes, which is quicker. A sum of a few such products cannot wrap to 0.
constexpr bool LOGICAL = is_same<OUTPUT_TYPE, boolean>;
using Sum = Either<LOGICAL, uint32, Accumulator<OUTPUT_TYPE>>;

template <class T>
INLINE Sum factor_of(T element) {
  if constexpr (LOGICAL) return cast<boolean>(element).bits;
  else return to_factor<OUTPUT_TYPE>(element);
}

// Which of a matrix's lines a tile has. Its runs of WEAVE lines take turns with other tiles'.
template <int LINES, int TILE, int WEAVE>
struct Share {
  static constexpr int LENGTH = TILE, COUNT = (LINES + TILE - 1) / TILE;
  static INLINE int first(int tile) { return tile * WEAVE; }
  static INLINE int further(int i) { return i / WEAVE * COUNT * WEAVE + i % WEAVE; }
  static INLINE bool exists(int line) { return LINES % TILE == 0 || line < LINES; }
};
using Rows = Share<ROWS, TILE_ROWS, ROW_WEAVE>;
using Columns = Share<COLUMNS, TILE_COLUMNS, COLUMN_WEAVE>;
using Tile = Sum[TILE_ROWS][TILE_COLUMNS];

template <class T, int FAST, int MIDDLE, int SLOW, int STACK_AXIS, int JOINED, int PIECE,
          bool SHIFTED, bool LISTED, bool REUSED, bool DIRECT, int LINE_PAD, int PLANE_PAD,
          int MATRIX_STEP, int SIDE_STEP, int DEPTH_STEP, int SIDE_RUN, int DEPTH_RUN, int ROOM>
struct StagedGroup {
  static constexpr int PLANE = FAST * MIDDLE, SIZE = PLANE * SLOW, RUN = SIDE_RUN * DEPTH_RUN;
  static constexpr bool DENSE = JOINED == 3, NEEDS_LIST = LISTED;
  using Piece = Words<PIECE * sizeof(T)>;
  struct alignas(16) Memory {
    T at[ROOM];
    int64 offsets[LISTED ? GROUP : 1];  // of each matrix
  };

  Memory& memory;
  char* start;
  const int64* strides;
  uint32 count;  // of matrices

  // Where the first element goes, so that pieces are aligned in both memories.
  INLINE uint32 shift() const { return SHIFTED ? (uint64)start / sizeof(T) % PIECE : 0; }
  INLINE uint32 end() const { return STACK_AXIS == 2 && SLOW > 1 ? count * PLANE : SIZE; }

  INLINE T* in_shared(Place place) const {
    const uint32 i = place.i, ahead = place.planes * (PLANE + MIDDLE * LINE_PAD + PLANE_PAD);
    return memory.at + (shift() + i + i / FAST * LINE_PAD + i / PLANE * PLANE_PAD + ahead);
  }

  INLINE char* in_global(Place place) const {
    const uint32 i = place.i, along[3] = {i % FAST, i / FAST % MIDDLE, i / PLANE + place.planes};
    char* address = start + (DENSE ? i : i % (JOINED == 2 ? PLANE : JOINED ? FAST : 1)) * sizeof(T);
#pragma unroll
    for (int axis = JOINED; axis < 3; axis++) {
      const bool listed = LISTED && axis == STACK_AXIS;
      address += listed ? memory.offsets[along[axis]] : along[axis] * strides[axis];
    }
    return address;
  }

  // Where the block covers whole planes in a turn, a thread keeps its place in them.
  static constexpr int PLANES = DENSE ? 0 : BLOCK * PIECE / PLANE;
  static constexpr int LEAP = PLANES ? PLANES * PLANE : BLOCK * PIECE;
  static constexpr int TURNS = (SIZE + LEAP - 1) / LEAP;

  INLINE Place piece(uint32 turn) const {
    const uint32 i = head() + threadIdx.x * PIECE;
    return PLANES ? Place{i, turn * PLANES} : Place{i + turn * LEAP, 0};
  }

  INLINE bool has(Place place) const {
    const uint32 i = place.i;
    const uint32 matrix = STACK_AXIS == 0 ? i % FAST : STACK_AXIS == 1 ? i / FAST % MIDDLE : 0;
    return (!PLANES || i < LEAP) && i + place.planes * PLANE + PIECE <= end() && matrix < count;
  }

  // Calls `write(place, read(place))` for this thread's pieces, with several reads in flight.
  template <class Read, class Write>
  INLINE void for_each_piece(Read read, Write write) const {
    constexpr int MOST = sizeof(Piece) < 4 ? 16 : 8, HELD = TURNS < MOST ? TURNS : MOST;
#pragma unroll 1
    for (uint32 first = 0; first < TURNS; first += HELD) {
      Piece held[HELD];
#pragma unroll
      for (int i = 0; i < HELD; i++) {
        if (has(piece(first + i))) held[i] = read(piece(first + i));
      }
#pragma unroll
      for (int i = 0; i < HELD; i++) {
        if (has(piece(first + i))) write(piece(first + i), held[i]);
      }
    }
  }

  // A dense group may begin and end within a piece. Those elements go one to a thread.
  INLINE uint32 head() const { return (PIECE - shift()) % PIECE; }
  INLINE bool has_loose_element(Place& place) const {
    if (!DENSE || PIECE == 1 || (!SHIFTED && PLANE % PIECE == 0)) return false;
    const uint32 body = end() > head() ? (end() - head()) / PIECE * PIECE : 0;
    place = {threadIdx.x < head() ? threadIdx.x : threadIdx.x + body, 0};
    return place.i < end();
  }

  INLINE void fetch() const {
    if (DIRECT) return;
#ifdef HARDWARE_COPY_AHEAD
    // These copies may skip the first-level cache, which spares the second where many
    // blocks read the same few lines.
    if constexpr (sizeof(Piece) >= 4 && !REUSED) {
#pragma unroll 8
      for (uint32 turn = 0; turn < TURNS; turn++) {
        const Place place = piece(turn);
        if (has(place)) hardware_copy_ahead<sizeof(Piece)>(in_shared(place), in_global(place));
      }
    } else
#endif
    {
      for_each_piece([&](Place place) { return *(const Piece*)in_global(place); },
                     [&](Place place, Piece value) { *(Piece*)in_shared(place) = value; });
    }
  }

  INLINE void deliver() const {
    for_each_piece([&](Place place) { return *(const Piece*)in_shared(place); },
                   [&](Place place, Piece value) { *(Piece*)in_global(place) = value; });
    if (Place place; has_loose_element(place)) *(T*)in_global(place) = *in_shared(place);
  }

  // `side` is a row of a or of the result, or a column of b.
  INLINE T* element(int matrix, int side, int depth) const {
    return memory.at + (shift() + matrix * MATRIX_STEP + side * SIDE_STEP + depth * DEPTH_STEP);
  }

  template <class Lines, int STEPS>
  INLINE void read(Sum (&factors)[STEPS][Lines::LENGTH], int matrix, int side, int depth) const {
    const T* corner = element(matrix, side, depth);
#pragma unroll
    for (int step = 0; step < STEPS; step += DEPTH_RUN) {
#pragma unroll
      for (int line = 0; line < Lines::LENGTH; line += SIDE_RUN) {
        const uint32 inside = Lines::further(line) * SIDE_STEP + step * DEPTH_STEP;
        const auto run = load_pack<T, RUN>(
            DIRECT ? in_global({inside + depth * DEPTH_STEP, (uint32)matrix})
                   : (const char*)(corner + inside));
#pragma unroll
        for (int i = 0; i < RUN; i++) {
          factors[step + i % DEPTH_RUN][line + i % SIDE_RUN] = factor_of(run.at[i]);
        }
      }
    }
  }

  INLINE void write(const Tile& sums, int matrix, int top, int left) const {
    T* corner = element(matrix, top, left);
#pragma unroll
    for (int i = 0; i < TILE_ROWS; i += SIDE_RUN) {
#pragma unroll
      for (int j = 0; j < TILE_COLUMNS; j += DEPTH_RUN) {
        Pack<T, RUN> run;
#pragma unroll
        for (int next = 0; next < RUN; next++) {
          run.at[next] = cast<T>(sums[i + next % SIDE_RUN][j + next % DEPTH_RUN]);
        }
        const int down = Rows::further(i), across = Columns::further(j);
        if (Rows::exists(top + down) && Columns::exists(left + across)) {
          store_pack((char*)(corner + down * SIDE_STEP + across * DEPTH_STEP), run);
        }
      }
    }
  }
};

// Fills the shared memory of two operands, with all of their reads in flight together.
template <class A, class B>
INLINE void fetch_both(const A& a, const B& b) {
  Place i, j;
  const bool loose_a = a.has_loose_element(i), loose_b = b.has_loose_element(j);
  A_TYPE from_a;
  B_TYPE from_b;
  if (loose_a) from_a = *(const A_TYPE*)a.in_global(i);
  if (loose_b) from_b = *(const B_TYPE*)b.in_global(j);
  a.fetch();
  b.fetch();
  if (loose_a) *a.in_shared(i) = from_a;
  if (loose_b) *b.in_shared(j) = from_b;
#ifdef HARDWARE_COPY_AHEAD
  hardware_await_copies();
#endif
  __syncthreads();
}
