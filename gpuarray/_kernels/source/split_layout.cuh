// How the kernels of a split product hold an operand, and scale it: see split_specs.py.

using Real = REAL_TYPE;
using Piece = Either<PIECES == 3, bfloat16, float16>;

constexpr int PARTS = IS_COMPLEX ? 2 : 1;  // reals in a number
constexpr int RUN = 8;  // values of k in 16 bytes of a piece
constexpr int RUNS = CHUNK / RUN;
constexpr int PIECE_BYTES = PANEL * CHUNK * sizeof(Piece);
constexpr int UNIT_BYTES = PIECES * PIECE_BYTES;

// A piece lies in global memory just as matrix units read it from shared memory, so one bulk copy
// fetches a unit. That is in blocks of 8 lines by one run.
constexpr int BLOCK_BYTES = 8 * 16;
INLINE int place_in_piece(int line, int run) {
  return (line / 8 * RUNS + run) * BLOCK_BYTES + line % 8 * 16;
}

// What is known of a panel. All start at 0, and only rise.
struct Survey {
  uint32 size, has_nan;
  uint32 not_first, end;  // ~first and the end of the chunks with any value but 0, while it is narrow
};

struct Factor {
  const char* values;
  char* pieces;  // by matrix, panel, chunk and piece
  uint32* sizes;
  Survey* surveys;
  int64 lines, panels, matrices;  // one matrix may serve the whole stack
  int64 line_stride, k_stride;
  int64 loads_whole;  // whether every run can be read by 16-byte loads
  int64 batch_shape[BATCH_NDIM], batch_strides[BATCH_NDIM];
};

struct Factors {
  Factor a, b;
  int64 first_matrix;  // of the user's stack
  int64 depth, chunks;
  int64 headroom;  // no sum of products of values under 2^headroom overflows
};

INLINE int64 panel_index(const Factor& factor, int64 matrix, int64 panel) {
  return (factor.matrices > 1 ? matrix * factor.panels : 0) + panel;
}

INLINE Survey& survey_of(const Factor& factor, int64 matrix, int64 panel) {
  return factor.surveys[panel_index(factor, matrix, panel)];
}

// The size of a line or a panel is the exponent of its largest value, kept positive; 0 if it has
// none but zeros and NaN. NaN needs no care, as it spoils a whole line of the result either way.
constexpr int SIZE_OF_ONE = 1100;
constexpr uint32 UNSPLITTABLE = 4000;

// Enough for bfloat16 to hold the last bit of any float32 as a normal number.
constexpr int USUAL_SHIFT = 24;
// With less, matrix units would lose bits to underflow that a float32 result has room for.
constexpr int LEAST_SHIFT = 4;

// A line is multiplied by 2^shift before it is split. float16 has room for values under 2^15.
INLINE int shift_of(uint32 size, const Factors& factors) {
  const int exponent = (int)size - SIZE_OF_ONE;
  if constexpr (PIECES == 2) return size ? 14 - exponent : 0;
  const int most = (int)factors.headroom - 1 - exponent;
  return most < USUAL_SHIFT ? most : USUAL_SHIFT;
}

// A panel of a diagonal or narrowly banded matrix. Its sums have so few terms that the plain GEMM
// hardly rounds, and the truncation in matrix units would show. It is also quick to do whole.
INLINE bool is_narrow_panel(const Survey& survey, const Factors& factors) {
  // While the survey is being made, one bound may be seen before the other.
  const int chunks = survey.end && survey.not_first ? survey.end - ~survey.not_first : 0;
  return PIECES == 3 && chunks <= 3 * PANEL / CHUNK * PARTS && 2 * chunks <= factors.chunks;
}

// Whether all that two panels' product has outside one's narrow range is 0.
INLINE bool is_banded(const Survey& a, const Survey& b, const Factors& factors) {
  const bool is_finite = !a.has_nan && !b.has_nan && a.size < UNSPLITTABLE && b.size < UNSPLITTABLE;
  return is_finite && (is_narrow_panel(a, factors) || is_narrow_panel(b, factors));
}

// Whether two panels are multiplied as they are: for that, or for infinity, overflow or underflow.
INLINE bool stays_whole(const Survey& a, const Survey& b, const Factors& factors) {
  if (a.size >= UNSPLITTABLE || b.size >= UNSPLITTABLE || is_banded(a, b, factors)) return true;
  return PIECES == 3 && a.size && b.size && (int)(a.size + b.size) - 2 * SIZE_OF_ONE < -100;
}

// x 2^exponent, in two steps since that power may be out of range.
INLINE float shifted(float x, int exponent) {
  exponent = exponent < -252 ? -252 : exponent;
  return x * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
}
INLINE double shifted(double x, int exponent) { return ldexp(x, exponent); }
