// The arithmetic of a product, for every result type.

// What a result of type T is summed in: bool, a wrapping unsigned word, float for the narrow
// floats, or T itself. `= {}` is its zero, and `cast<T>(sum)` the result.
template <class T>
using Accumulator =
    Either<is_same<T, boolean>, bool,
           Either<is_integer<T>, Wrapping<T>, Either<is_narrow<T>, float, T>>>;

// As in NumPy, an operand's element is cast to the result's type before it is multiplied.
template <class Result, class T>
INLINE Accumulator<Result> to_factor(T element) {
  return (Accumulator<Result>)widen(cast<Result>(element));
}

template <class Result, class T>
INLINE Accumulator<Result> load_factor(const char* address) {
  return to_factor<Result>(*(const T*)address);
}

// x y + sum. A complex one rounds differently if x and y change places.
template <class T>
INLINE T multiply_add(T x, T y, T sum) {
  if constexpr (is_bool<T>) {
    return sum | (x & y);
  } else if constexpr (is_complex<T>) {
    return {multiply_add(-x.imag, y.imag, multiply_add(x.real, y.real, sum.real)),
            multiply_add(x.imag, y.real, multiply_add(x.real, y.imag, sum.imag))};
  } else if constexpr (is_same<T, float>) {
    return fmaf(x, y, sum);
  } else if constexpr (is_same<T, double>) {
    return fma(x, y, sum);
  } else {
    return x * y + sum;
  }
}

template <class T>
INLINE T add(T x, T y) {
  if constexpr (is_bool<T>) return x | y;
  else if constexpr (is_complex<T>) return {x.real + y.real, x.imag + y.imag};
  else return x + y;
}

// The value of the lane whose number differs from this one's in `bits`. The whole warp calls it.
template <class T>
INLINE T from_other_lane(T x, int bits) {
  if constexpr (is_bool<T>) {
    return warp_shuffle_xor(x, bits);
  } else if constexpr (is_complex<T>) {
    return {from_other_lane(x.real, bits), from_other_lane(x.imag, bits)};
  } else {
    constexpr int WORDS = sizeof(T) / 4;
    union { T value; uint32 words[WORDS]; } both = {x};
#pragma unroll
    for (int i = 0; i < WORDS; i++) both.words[i] = warp_shuffle_xor(both.words[i], bits);
    return both.value;
  }
}

// Each aligned run of `lanes` lanes, a power of two, gets its total. The whole warp calls it.
template <class T>
INLINE T add_across_lanes(T sum, int lanes = WARP_SIZE) {
  for (int bits = lanes / 2; bits > 0; bits /= 2) sum = add(sum, from_other_lane(sum, bits));
  return sum;
}
