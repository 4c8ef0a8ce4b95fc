// The skinny kernels' arithmetic. For a result of one byte, or on matrix units, a term is a word
// that holds DEPTH steps of a sum.

using Sum = Accumulator<RESULT_TYPE>;
using Packed = Either<UNITS && sizeof(RESULT_TYPE) != 1, OPERAND_TYPE, RESULT_TYPE>;
constexpr int DEPTH = UNITS || sizeof(Packed) == 1 ? 4 / sizeof(Packed) : 1;
using Term = Either<DEPTH == 1, Sum, uint32>;

// Of `element(0)` and on, with zeros from `count` on.
template <class Element>
INLINE auto term_of(Element element, int count = DEPTH) {
  if constexpr (DEPTH == 1) {
    return to_factor<RESULT_TYPE>(element(0));
  } else {
    uint32 word = 0;
#pragma unroll
    for (int step = 0; step < DEPTH; step++) {
      if (step >= count) break;
      const union { Packed value; Either<DEPTH == 4, uint8, uint16> bits; } both = {
          cast<Packed>(element(step))};
      word |= (uint32)both.bits << 32 / DEPTH * step;
    }
    const uint32 nonzero_bytes = (((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word) & 0x80808080;
    return is_bool<Sum> ? nonzero_bytes : word;
  }
}

// With zeros from step `count` on. A term of one step is left as it is.
template <class T>
INLINE T first_steps(T term, int count) {
  if constexpr (DEPTH > 1) {
    term &= count >= DEPTH ? ~0u : count <= 0 ? 0 : (1u << 32 / DEPTH * count) - 1;
  }
  return term;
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

template <class T>
INLINE T conjugate_if(bool asked, T x) {
  if constexpr (is_complex<T>) x.imag = asked ? -x.imag : x.imag;
  return x;
}

#if UNITS
using UnitSum = Either<DEPTH == 4, int, float>;

template <class T>
INLINE void multiply_on_units(T (&sums)[4], const uint32 (&a)[4], const uint32 (&b)[2]) {
  if constexpr (DEPTH == 4) hardware_multiply_int8(sums, a, b);
  else if constexpr (is_same<Packed, float16>) hardware_multiply_float16(sums, a, b);
  else hardware_multiply_bfloat16(sums, a, b);
}
#endif
