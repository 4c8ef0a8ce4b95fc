// What the kernels for the QR of a tall matrix share. Column j is lane j %
// LANES's, in chunk j / LANES. Loops over chunks are unrolled, which keeps a
// thread's values in registers.

constexpr int SIDE = CHUNKS * LANES;

struct Strided {
  char *start;
  int64 down, across;

  INLINE Value &operator()(int64 row, int column) const {
    return *(Value *)(start + row * down + column * across);
  }
};

struct Divisor {
  Value rows[SIDE][SIDE], inverses[SIDE], spare[SIDE][SIDE];
};
