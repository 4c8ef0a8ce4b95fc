// The steps that follow a product's sums.

// x s t, without overflowing on the way if one scale is huge and the other tiny.
template <class T>
INLINE T op_scale_twice(T x, T s, T t) {
  const T both = s * t;
  return magnitude(both) >= 0x1p-126f && is_finite(both) ? x * both : x * s * t;
}

// x (1 + tanh(u)) / 2, in a form that does not cancel where x is negative.
template <class T>
INLINE T op_gelu(T x) {
  const T twice_u = (T)1.5957691216057308 * (x + (T)0.044715 * x * x * x);
  return x / (1 + exp(-twice_u));
}
