// What selecting and partitioning share.

constexpr int WARPS = THREADS / WARP_SIZE;

// A row's value of some rank, and how many are less than it and equal to it.
struct Cut {
  uint64 key, less, equal;
};

// Unlike a sort's key, this puts -0 before 0, so that it gives back any value but a NaN's payload.
template <class T = VALUE_TYPE>
INLINE Key rank_key(Key bits, Key flip) {
  if constexpr (is_integer<T>) return bits ^ flip;
  else return bits_are_nan<T>(bits) ? LAST_KEY : bits ^ (bits & SIGN_BIT ? LAST_KEY : SIGN_BIT);
}

INLINE Bits bits_of(Key key, Key flip) {
  if (is_integer<VALUE_TYPE>) return key ^ flip;
  return key ^ (key & SIGN_BIT ? SIGN_BIT : LAST_KEY);
}

template <class T> INLINE T lesser(T a, T b) { return a < b ? a : b; }
template <class T> INLINE T greater(T a, T b) { return a < b ? b : a; }

INLINE uint32 across(uint32 value, int bit) { return warp_shuffle_xor(value, bit); }
INLINE uint64 across(uint64 value, int bit) {
  return (uint64)across((uint32)(value >> 32), bit) << 32 | across((uint32)value, bit);
}

template <class T>
INLINE T warp_sum(T value) {
#pragma unroll
  for (int bit = WARP_SIZE / 2; bit > 0; bit /= 2) value += across(value, bit);
  return value;
}
