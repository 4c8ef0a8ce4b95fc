// Finds where values belong in a sorted row, by bisection: see SearchSpec.

struct Arguments {
  const char* sorted;
  const VALUE_TYPE* sought;
  int64* positions;
  int64 stride, length, count, right, gap;
};

// NumPy's order: NaN is last, and complex numbers with a NaN go by which parts have one.
template <class T>
INLINE bool precedes(T a, T b) {
  if constexpr (is_complex<T>) {
    const int a_kind = 2 * (a.real != a.real) + (a.imag != a.imag);
    const int b_kind = 2 * (b.real != b.real) + (b.imag != b.imag);
    if (a_kind != b_kind) return a_kind < b_kind;
    return a.real < b.real || (!(b.real < a.real) && a.imag < b.imag);
  } else if constexpr (is_float<T>) {
    return !(a >= b) && a == a;
  } else {
    return a < b;
  }
}

using Value = decltype(widen(VALUE_TYPE{}));

INLINE bool goes_after(const Arguments& args, Value sought, Value found) {
  return args.right ? !precedes(sought, found) : precedes(found, sought);
}

INLINE Value entry(const Arguments& args, int64 position) {
  return widen(*(const VALUE_TYPE*)(args.sorted + position * args.stride));
}

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  // The first steps are taken among the last entries of each stretch of `gap`, in shared memory,
  // where a warp's scattered reads cost less.
  __shared__ Value posts[POST_BYTES / sizeof(Value)];
  const int count = args.length / args.gap;
#pragma unroll 2
  for (int i = threadIdx.x; i < count; i += THREADS) posts[i] = entry(args, (i + 1) * args.gap - 1);
  __syncthreads();

#pragma unroll 1
  for (int64 first = (int64)blockIdx.x * (THREADS * UNROLL) + threadIdx.x; first < args.count;
       first += (int64)gridDim.x * (THREADS * UNROLL)) {
    Value sought[UNROLL];
    int passed[UNROLL] = {};
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
      sought[i] = widen(args.sought[first + i * THREADS < args.count ? first + i * THREADS : first]);
    }
    // Every thread takes the same number of steps. The answer stays within `span` of where it is.
#pragma unroll 1
    for (int span = count; span; span >>= 1) {
      const int step = (span + 1) >> 1;
#pragma unroll
      for (int i = 0; i < UNROLL; i++) {
        if (goes_after(args, sought[i], posts[passed[i] + step - 1])) passed[i] += step;
      }
    }
    // A last, short stretch is searched together with the end of the one before.
    int64 positions[UNROLL];
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
      positions[i] = passed[i] < count ? passed[i] * args.gap : args.length - (args.gap - 1);
    }
#pragma unroll 1
    for (int64 span = args.gap - 1; span; span >>= 1) {
      const int64 step = (span + 1) >> 1;
      Value found[UNROLL];
#pragma unroll
      for (int i = 0; i < UNROLL; i++) found[i] = entry(args, positions[i] + step - 1);
#pragma unroll
      for (int i = 0; i < UNROLL; i++) {
        if (goes_after(args, sought[i], found[i])) positions[i] += step;
      }
    }
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
      if (first + i * THREADS < args.count) args.positions[first + i * THREADS] = positions[i];
    }
  }
}
