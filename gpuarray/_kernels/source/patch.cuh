// A thread's patch of a matrix: HEIGHT rows by PACK_RUN columns. It is held in registers, so it can
// be loaded along either axis and stored along rows with no shared memory.

// If DOWN, each line of 16 bytes is a column of the patch, and HEIGHT is as many values as fit.
template <class T, int HEIGHT, bool DOWN_>
struct Patch {
  static constexpr int LINE = 16 / sizeof(T), LINES = HEIGHT * PACK_RUN / LINE;
  static constexpr int LINES_A_ROW = PACK_RUN / LINE;
  union Line {
    Words<16> words;
    T values[LINE];
  };
  Words<16> lines[LINES];

  // `rows` and `columns` are how many the matrix has from here on; beyond them it reads as zero.
  // `is_first` says that it has no columns before.
  template <bool ALIGNED_>
  INLINE void load(const char* corner, int64 row_stride, int64 column_stride, int64 rows,
                   int64 columns, bool is_first) {
    if (ALIGNED_ && rows >= HEIGHT && columns >= PACK_RUN) {
#pragma unroll
      for (int i = 0; i < LINES; i++) {
        const int64 along_rows = i / LINES_A_ROW * row_stride + i % LINES_A_ROW * 16;
        lines[i] = *(const Words<16>*)(corner + (DOWN_ ? i * column_stride : along_rows));
      }
      return;
    }
    const bool inside = rows >= HEIGHT && columns >= PACK_RUN + LINE && !is_first;
    if (!ALIGNED_ && inside && column_stride == sizeof(T)) {
#pragma unroll
      for (int row = 0; row < HEIGHT; row++) load_shifted(corner + row * row_stride, row);
      return;
    }
    const int height = rows < 0 ? 0 : rows < HEIGHT ? (int)rows : HEIGHT;
    const int width = columns < 0 ? 0 : columns < PACK_RUN ? (int)columns : PACK_RUN;
#pragma unroll
    for (int i = 0; i < LINES; i++) {
      const int row = DOWN_ ? 0 : i / LINES_A_ROW, column = DOWN_ ? i : i % LINES_A_ROW * LINE;
      const int count = row >= height || column >= width ? 0 : DOWN_ ? height : width - column;
      const char* address = corner + row * row_stride + column * column_stride;
      if (!ALIGNED_) lines[i] = gather(address, DOWN_ ? row_stride : column_stride, count);
      else lines[i] = count == 0 ? Words<16>{} : gather_at_edge(address, count);
    }
  }

  // A contiguous run at any address, from the aligned lines that it overlaps.
  INLINE void load_shifted(const char* start, int row) {
    const int bytes = (int)((uint64)start % 16);
    constexpr int COUNT = 4 * LINES_A_ROW;
    uint32 words[COUNT + 4];
#pragma unroll
    for (int i = 0; i <= LINES_A_ROW; i++) {
      const Words<16> line = *(const Words<16>*)(start - bytes + 16 * i);
#pragma unroll
      for (int j = 0; j < 4; j++) words[4 * i + j] = line.at[j];
    }
    // By selection, since registers have no addresses.
#pragma unroll
    for (int i = 0; i < COUNT + 2; i++) words[i] = bytes & 8 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < COUNT + 1; i++) words[i] = bytes & 4 ? words[i + 1] : words[i];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
      const uint64 both = (uint64)words[i + 1] << 32 | words[i];
      lines[row * LINES_A_ROW + i / 4].at[i % 4] =
          sizeof(T) >= 4 ? words[i] : (uint32)(both >> (bytes & 3) * 8);
    }
  }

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

  INLINE T at(int row, int column) const {
    const Line line = {lines[DOWN_ ? column : row * LINES_A_ROW + column / LINE]};
    return line.values[DOWN_ ? row : column % LINE];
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
