// A complex product would carry a NaN from one part to the other.
template <class T> INLINE Complex<T> op_scale_parts(Complex<T> x, T s) {
  return {x.real * s, x.imag * s};
}
