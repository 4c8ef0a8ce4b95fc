// Functions that are neither in the compiler's library nor ufuncs.

// sin(x) / x
template <class T>
INLINE T op_sine_ratio(T x) {
  return widen(cast<boolean>(x)) ? op_divide(op_sin(x), x) : cast<T>(1);
}

template <int K> constexpr double factorial_of = K * factorial_of<K - 1>;
template <> constexpr double factorial_of<0> = 1;

// The sum of q^(k - K) / k!^2, for k from K to LAST.
template <int K, int LAST, class R>
INLINE R bessel_series(R q) {
  constexpr R COEFFICIENT = 1 / (factorial_of<K> * factorial_of<K>);
  if constexpr (K == LAST) return COEFFICIENT;
  else return maths::multiply_add(bessel_series<K + 1, LAST>(q), q, COEFFICIENT);
}

// The modified Bessel function of the first kind and order 0: a power series, and from where
// that would need too many terms, the asymptotic one. All terms of both are positive.
template <class R>
INLINE R op_i0(R x) {
  constexpr bool SINGLE = is_same<R, float>;
  x = magnitude(x);
  if (x <= (SINGLE ? 9 : 20)) {
    const R square = x * x, sum = bessel_series<0, SINGLE ? 18 : 36>(square / 4);
    // High powers magnify the square's rounding error; this is its effect, roughly.
    const float drift = (float)maths::multiply_add(x, x, -square) / (2 * (float)x + 1);
    return maths::multiply_add(sum, (R)drift, sum);
  }
  R sum = 1;
  const R inverse = 1 / x;
  if (inverse == 0) return x;
#pragma unroll
  for (int k = SINGLE ? 13 : 26; k > 0; k--) {
    sum = maths::multiply_add(sum, inverse * ((R)((2 * k - 1) * (2 * k - 1)) / (8 * k)), (R)1);
  }
  return op_exp(x) * sum / op_sqrt(2 * (R)maths::PI * x);
}
