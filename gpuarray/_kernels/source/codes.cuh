// What the kernels for quantized matrices share: see quantized_specs.py.

enum Code { BYTE, NF4, FP4 };

#ifdef NIBBLE_VALUES
__device__ const float nibble_values[16] = {NIBBLE_VALUES};
#endif

struct Grid {
  char* scales;
  int64 matrix_stride, row_stride, column_stride, row_shift, column_shift;

  INLINE float& at(int64 matrix, int64 row, int64 column) const {
    return *(float*)(scales + matrix * matrix_stride + (row >> row_shift) * row_stride +
                     (column >> column_shift) * column_stride);
  }
};

template <class T> INLINE T smaller(T x, T y) { return x < y ? x : y; }
template <class T> INLINE T larger(T x, T y) { return x < y ? y : x; }

template <class T>
INLINE uint32 encode_half_pair(float low, float high) {
#ifdef HARDWARE_HALF_PAIRS
  if constexpr (is_same<T, bfloat16>) return hardware_encode_bfloat16_pair(low, high);
  if constexpr (is_same<T, float16>) return hardware_encode_float16_pair(low, high);
#endif
  return encode<T>(low).bits | (uint32)encode<T>(high).bits << 16;
}
