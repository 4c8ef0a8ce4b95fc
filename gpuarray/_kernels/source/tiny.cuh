// What the kernels of tiny products share: see tiny_specs.py.

// Bools are counted, which the short k allows, so that every sum is at least a word.
using Sum = Either<is_same<OUTPUT_TYPE, boolean>, uint32, Accumulator<OUTPUT_TYPE>>;

struct Space {
  Extents extents;
  int64 a_strides[NDIM], b_strides[NDIM], output_strides[NDIM];
};

// The first `count` elements that lie every `step` bytes from `offset`, and then zeros. Offsets are
// unsigned, since those past the end may wrap.
template <class T, int N>
INLINE void load_run(T (&run)[N], const char* base, Index offset, Index step, int count) {
  const char* first = base + (Offset)offset;
#pragma unroll
  for (int i = 0; i < N; i++) {
    run[i] = {};
    if (i < count) run[i] = *(const T*)(first + i * (int64)(Offset)step);
  }
}

template <class T>
INLINE Sum factor(T element) {
  return to_factor<OUTPUT_TYPE>(element);
}
