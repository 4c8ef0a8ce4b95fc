// Reading the user's operands as real lines.
//
// A complex product is a real one of twice the depth and width. A row of a is its parts in turn,
// and a column of b makes two lines: (real, -imag, ...) and (imag, real, ...).

template <class T, bool IS_B>
struct Line {
  static constexpr int COUNT = RUN / PARTS;  // elements in a run
  const char* start;
  int64 stride, length;
  bool loads_whole, gives_imag;

  // Past the last line, or the end of one, it reads zeros.
  INLINE Line(const Factors& factors, int64 matrix, int64 line) {
    const Factor& factor = IS_B ? factors.b : factors.a;
    start = factor.values + (IS_B ? line / PARTS : line) * factor.line_stride +
            batch_offset(factors.first_matrix + matrix, factor.batch_shape, factor.batch_strides);
    stride = factor.k_stride;
    length = line < factor.lines ? factors.depth / PARTS : 0;
    loads_whole = factor.loads_whole;
    gives_imag = line % 2;
  }

  INLINE Pack<T, COUNT> load(int64 run) const {
    constexpr int AT_ONCE = COUNT * sizeof(T) < 16 ? COUNT : 16 / sizeof(T);
    const char* address = start + run * COUNT * stride;
    const int64 left = length - run * COUNT;
    Pack<T, COUNT> elements;
    if (loads_whole && left >= COUNT) {
#pragma unroll
      for (int i = 0; i < COUNT; i += AT_ONCE) {
        const auto some = load_pack<T, AT_ONCE>(address + i * sizeof(T));
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++) elements.at[i + j] = some.at[j];
      }
    } else {
#pragma unroll
      for (int i = 0; i < COUNT; i++) {
        elements.at[i] = i < left ? *(const T*)(address + i * stride) : T{};
      }
    }
    return elements;
  }

  INLINE Pack<Real, RUN> as_reals(const Pack<T, COUNT>& elements) const {
    Pack<Real, RUN> values;
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
      if constexpr (IS_COMPLEX) {
        const auto z = cast<Complex<Real>>(elements.at[i]);
        values.at[2 * i] = IS_B && gives_imag ? z.imag : z.real;
        values.at[2 * i + 1] = !IS_B ? z.imag : gives_imag ? z.real : -z.imag;
      } else {
        values.at[i] = cast<Real>(elements.at[i]);
      }
    }
    return values;
  }
};
