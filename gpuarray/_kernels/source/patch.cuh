// A thread's patch of a matrix of SOURCE_TYPE: ROWS rows by PACK_RUN columns. It is held in
// registers, so it can be loaded along either axis and stored along rows with no shared memory.
// If it is DOWN and not ALIGNED, ROWS is 1.

struct Patch {
  using T = SOURCE_TYPE;
  // If so, each line of 16 bytes is a column of the patch, and ROWS is as many values as fit.
  static constexpr bool BY_COLUMNS = DOWN && ROWS > 1;
  // If so, a contiguous row at any address is loaded as the aligned lines that it overlaps.
  static constexpr bool SHIFTS = !ALIGNED && !DOWN && ROWS == 1;
  static constexpr int LINE = 16 / sizeof(T), LINES = ROWS * PACK_RUN / LINE;
  static constexpr int LINES_A_ROW = PACK_RUN / LINE;
  union Line {
    Words<16> words;
    T values[LINE];
  };
  Words<16> lines[LINES + SHIFTS];
  int shift;  // bytes

  // `rows` and `columns` are how many the matrix has from here on; beyond them it reads as zero.
  // Call settle() once all loads are on their way.
  INLINE void load(const char* corner, int64 row_stride, int64 column_stride, int64 rows,
                   int64 columns) {
    // The line that a row starts in is within the allocation, but the one after its end may not be.
    const bool can_shift = column_stride == sizeof(T) && columns >= PACK_RUN + LINE;
    if (rows >= ROWS && (ALIGNED ? columns >= PACK_RUN : SHIFTS && can_shift)) {
      shift = SHIFTS ? (int)((uint64)corner % 16) : 0;
#pragma unroll
      for (int i = 0; i < LINES + SHIFTS; i++) {
        const int64 offset = BY_COLUMNS  ? i * column_stride
                             : ROWS == 1 ? i * 16 - shift
                                         : i / LINES_A_ROW * row_stride + i % LINES_A_ROW * 16;
        lines[i] = *(const Words<16>*)(corner + offset);
      }
      return;
    }
    const int height = rows < 0 ? 0 : rows < ROWS ? (int)rows : ROWS;
    const int width = columns < 0 ? 0 : columns < PACK_RUN ? (int)columns : PACK_RUN;
    shift = 0, lines[LINES + SHIFTS - 1] = {};
#pragma unroll
    for (int i = 0; i < LINES; i++) {
      const int row = BY_COLUMNS ? 0 : i / LINES_A_ROW;
      const int column = BY_COLUMNS ? i : i % LINES_A_ROW * LINE;
      const int count = row >= height || column >= width ? 0 : BY_COLUMNS ? height : width - column;
      const char* address = corner + row * row_stride + column * column_stride;
      if (!ALIGNED) lines[i] = gather(address, column_stride, count);
      else lines[i] = count == 0 ? Words<16>{} : gather_at_edge(address, count);
    }
  }

  // Undoes the shift by selection, since registers have no addresses.
  INLINE void settle() {
    if constexpr (SHIFTS) {
#pragma unroll
      for (int i = 0; i < 4 * LINES + 2; i++) word(i) = shift & 8 ? +word(i + 2) : +word(i);
#pragma unroll
      for (int i = 0; i < 4 * LINES + 1; i++) word(i) = shift & 4 ? +word(i + 1) : +word(i);
#pragma unroll
      for (int i = 0; i < 4 * LINES * (sizeof(T) < 4); i++) {
        word(i) = (uint32)(((uint64)word(i + 1) << 32 | word(i)) >> (shift & 3) * 8);
      }
    }
  }

  INLINE T at(int row, int column) const {
    const Line line = {lines[BY_COLUMNS ? column : row * LINES_A_ROW + column / LINE]};
    return line.values[BY_COLUMNS ? row : column % LINE];
  }

 private:
  INLINE uint32& word(int i) { return lines[i / 4].at[i % 4]; }

  static INLINE Words<16> gather(const char* address, int64 stride, int count) {
    Line line = {};
#pragma unroll
    for (int i = 0; i < LINE; i++) {
      if (i < count) line.values[i] = *(const T*)(address + i * stride);
    }
    return line.words;
  }

  // Rare, and written out for each line it would take most of the kernel's code and registers.
  static __device__ __noinline__ Words<16> gather_at_edge(const char* address, int count) {
    return gather(address, sizeof(T), count);
  }
};

// Two values within an FP8 type's range, or not finite, rounded to it. `x` goes to the low byte.
template <class T>
INLINE uint16 encode_fp8_pair(float x, float y) {
#ifdef HARDWARE_FP8
  // The instructions saturate an infinity. x * 0 + x makes it NaN first; or the next code is it.
  if constexpr (is_same<T, float8_e4m3fn>) {
    return hardware_encode_e4m3_pair(fmaf(x, 0, x), fmaf(y, 0, y));
  } else if constexpr (is_same<T, float8_e5m2>) {
    const int infinite = (fabsf(x) == infinity()) | (fabsf(y) == infinity()) << 8;
    return hardware_encode_e5m2_pair(x, y) + infinite;
  }
#endif
  return encode<T>(x).bits | encode<T>(y).bits << 8;
}
