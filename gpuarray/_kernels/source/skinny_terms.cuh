// The skinny kernels' arithmetic. For a result of one byte, a word holds four steps of a sum.

using Sum = Accumulator<RESULT_TYPE>;
constexpr int DEPTH = sizeof(RESULT_TYPE) == 1 ? 4 : 1;
using Term = Either<is_bool<Sum>, uint32, Sum>;

// Of `element(0)` and on. Those from `count` on are left out, and add nothing to a sum.
template <class Element>
INLINE auto term_of(Element element, int count) {
  if constexpr (DEPTH == 1) {
    return to_factor<RESULT_TYPE>(element(0));
  } else {
    uint32 word = 0;
#pragma unroll
    for (int step = 0; step < DEPTH; step++) {
      if (step >= count) break;
      const union { RESULT_TYPE value; uint8 bits; } byte = {cast<RESULT_TYPE>(element(step))};
      word |= (uint32)byte.bits << 8 * step;
    }
    const uint32 nonzero = (((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word) & 0x80808080;
    return is_bool<Sum> ? nonzero : word;
  }
}

template <class T>
INLINE T add_product(T x, T y, T sum) {
  if constexpr (DEPTH == 1) {
    return multiply_add(x, y, sum);
  } else if constexpr (is_bool<Sum>) {
    return sum | (x & y);
  } else {
#ifdef HARDWARE_BYTE_DOT
    return hardware_dot_bytes(x, y, sum);
#else
    // Only the lowest byte of the sum matters.
    return sum + x * y + (x >> 8) * (y >> 8) + (x >> 16) * (y >> 16) + (x >> 24) * (y >> 24);
#endif
  }
}
