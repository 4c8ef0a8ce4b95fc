// What both kernels for a matrix times vectors share: see VectorSpec.

using Sum = Accumulator<FACTOR_TYPE>;
constexpr int COUNT = MOST_VECTORS;

using Index = Either<WIDE, int64, int32>;

template <class T>
struct Triple {
  T matrix, x, output;
};
using Offsets = Triple<Index>;

struct Arguments {
  const char* operands[2];
  char* output;
  int64 matrix_place, matrix_end;
  int64 rows, length, vectors;
  int64 groups, teams, tiles, spread, period;
  int64 chunk, splits, outputs;
  int64 matrix_step, x_step, x_next, output_next;
  Triple<int64> row;
  struct {
    int64 size;
    Triple<int64> strides;
  } batch[BATCH_NDIM];

  INLINE const char* matrix() const { return matrix_place ? operands[1] : operands[0]; }
  INLINE const char* limit() const { return matrix() + matrix_end; }
  INLINE const char* x() const { return matrix_place ? operands[0] : operands[1]; }
};

// Divides `whole` in place, and gives the remainder. Many calls need no division.
INLINE Index take_remainder(Index& whole, Index part) {
  const Index quotient = whole < part ? 0 : (Wrapping<Index>)whole / (Wrapping<Index>)part;
  const Index remainder = whole - quotient * part;
  whole = quotient;
  return remainder;
}

// An idle thread's offsets may wrap.
INLINE Index moved(Index from, int64 stride, Index times) {
  return (Index)((Wrapping<Index>)from + (Wrapping<Index>)stride * times);
}

INLINE Offsets moved(Offsets from, Triple<int64> by, Index times) {
  return {moved(from.matrix, by.matrix, times), moved(from.x, by.x, times),
          moved(from.output, by.output, times)};
}

INLINE Offsets start_of_row(const Arguments& args, Index batch, Index row) {
  Offsets start = moved({}, args.row, row);
#pragma unroll
  for (int axis = BATCH_NDIM - 1; axis > 0; axis--) {
    start = moved(start, args.batch[axis].strides, take_remainder(batch, args.batch[axis].size));
  }
  return moved(start, args.batch[0].strides, batch);
}

// How far into an aligned pack of the matrix this element is.
INLINE int phase_of(const char* element) {
  return RAGGED ? (int)((uint64)element / sizeof(MATRIX_TYPE) % WIDTH) : 0;
}

// Elements stay packed until they are used, so that a thread's loads are in flight together.
template <class T, int N, bool CONJUGATED>
struct Loaded {
  Words<N * sizeof(T)> words;

  INLINE void load(const char* address, bool inside) {
    words = {};
    if (inside) words = *(const Words<N * sizeof(T)>*)address;
  }

  INLINE Sum factor(int element) const {
    union { Words<N * sizeof(T)> words; Pack<T, N> pack; } both = {words};
    const Sum value = to_factor<FACTOR_TYPE>(both.pack.at[element]);
    return CONJUGATED ? op_conjugate(value) : value;
  }
};
template <int N> using MatrixPack = Loaded<MATRIX_TYPE, N, CONJUGATES_MATRIX>;
template <int N> using XPack = Loaded<X_TYPE, N, CONJUGATES_X>;

template <class T>
INLINE T with_term(T sum, T entry, T x) {
  T next = multiply_add(entry, x, sum);
  // Unfused, the halves cancel exactly, so that a vector times its own conjugate is real.
  if constexpr (PAIRED && is_complex<T>) {
    next.imag = sum.imag + (entry.real * x.imag + entry.imag * x.real);
  }
  return next;
}

// N neighbours. One split of many keeps them unrounded, in its own row of the output.
template <int N>
INLINE void store_sums(const Arguments& args, Index split, Index place, const Sum* sums) {
  if (args.splits > 1) {
    Sum* const parts = (Sum*)args.output + moved(place, args.outputs, split);
#pragma unroll
    for (int i = 0; i < N; i++) parts[i] = sums[i];
  } else {
    Pack<OUTPUT_TYPE, N> results;
#pragma unroll
    for (int i = 0; i < N; i++) results.at[i] = cast<OUTPUT_TYPE>(sums[i]);
    store_pack((char*)((OUTPUT_TYPE*)args.output + place), results);
  }
}
