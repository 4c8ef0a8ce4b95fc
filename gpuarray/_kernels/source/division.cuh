// Floor division, remainders and divisors, with NumPy's answers where C's differ.

// The remainder takes the sign of the divisor. An integer divided by 0 gives 0.
template <class T>
INLINE T op_remainder(T x, T y) {
  if constexpr (is_float<T>) {
    const T rest = op_fmod(x, y);
    if (rest == 0) return op_copysign((T)0, y);
    return (rest < 0) != (y < 0) ? rest + y : rest;
  } else if constexpr (is_signed<T>) {
    if (y == 0 || y == -1) return 0;
    const T rest = x % y;
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
  } else {
    return y == 0 ? 0 : x % y;
  }
}

template <class T>
INLINE T op_floor_divide(T x, T y) {
  if constexpr (is_float<T>) {
    if (y == 0) return x / y;
    // floor(x / y) is wrong where the quotient rounds up to a whole number, as in 1 // 0.1.
    const T rest = op_fmod(x, y);
    const T quotient = (x - rest) / y - (rest != 0 && (rest < 0) != (y < 0) ? 1 : 0);
    if (quotient == 0) return op_copysign((T)0, x / y);
    const T whole = op_floor(quotient);
    return quotient - whole > (T)0.5 ? whole + 1 : whole;
  } else if constexpr (is_signed<T>) {
    if (y == 0) return 0;
    if (y == -1) return op_negative(x);
    return x / y - (x % y != 0 && (x < 0) != (y < 0));
  } else {
    return y == 0 ? 0 : x / y;
  }
}

template <class T>
INLINE T op_fmod(T x, T y) { return y == 0 || (is_signed<T> && y == (T)-1) ? 0 : x % y; }

template <class T>
INLINE T op_reciprocal(T x) {
  if constexpr (is_complex<T>) {
    if (x.real == 0 && x.imag == 0) return {1 / magnitude(x.real), x.imag / x.real};  // as 1 / x
    if (magnitude(x.real) >= magnitude(x.imag)) {
      const auto ratio = x.imag / x.real, divisor = x.real + x.imag * ratio;
      return {1 / divisor, -ratio / divisor};
    }
    const auto ratio = x.real / x.imag, divisor = x.imag + x.real * ratio;
    return {ratio / divisor, -1 / divisor};
  } else if constexpr (is_integer<T>) {
    // For 0, NumPy converts an infinity, and this is what common processors make of that.
    if (x == 0) return is_signed<T> && sizeof(T) >= 4 ? (T)(1ull << (8 * sizeof(T) - 1)) : 0;
    return x == 1 || (is_signed<T> && x == (T)-1) ? x : 0;
  } else {
    return 1 / x;
  }
}

// Right for the most negative integer too.
template <class T>
INLINE Wrapping<T> distance_from_zero(T x) {
  return is_signed<T> && (int64)x < 0 ? 0 - (Wrapping<T>)x : (Wrapping<T>)x;
}

template <class T>
INLINE T op_gcd(T x, T y) {
  Wrapping<T> divisor = distance_from_zero(x), rest = distance_from_zero(y);
  while (rest != 0) {
    const Wrapping<T> next = divisor % rest;
    divisor = rest;
    rest = next;
  }
  return (T)divisor;
}

template <class T>
INLINE T op_lcm(T x, T y) {
  const Wrapping<T> a = distance_from_zero(x), b = distance_from_zero(y), divisor = op_gcd(a, b);
  return divisor == 0 ? 0 : (T)(a / divisor * b);
}
