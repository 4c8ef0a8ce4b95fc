// Each entry summed by a few threads, straight from the operands: see TinySumsSpec.

constexpr int RUN = sizeof(Sum) > 8 ? 4 : 8;  // terms that a thread has in flight

struct Arguments {
  const char *a, *b;
  char* output;
  int64 k, a_step, b_step;
  int64 entries, first_way_bit, way_bits, conjugates;
  Space space;
};

// x and y may change places, or be conjugated too, and the rounding is the same. So a product with
// its own transpose is exactly symmetric or Hermitian.
template <class T>
INLINE T add_term(T x, T y, T sum, bool conjugates) {
  if constexpr (is_complex<T>) {
    if (conjugates) x.imag = -x.imag;
    return {multiply_add(x, y, sum).real, sum.imag + (x.real * y.imag + x.imag * y.real)};
  } else {
    return multiply_add(x, y, sum);
  }
}

// Gives the first of each entry's threads their total. `mask` has the bits in which they differ.
INLINE Sum add_ways(Sum sum, uint32 mask) {
#pragma unroll
  for (int bit = 1; bit < WARP_SIZE; bit *= 2) {
    if (mask & bit) sum = add(sum, from_other_lane(sum, bit));
  }
  const uint32 across_warps = mask & -WARP_SIZE, apart = across_warps & -across_warps;
  if (across_warps) {
    __shared__ Sum partial[MOST_THREADS];
    partial[threadIdx.x] = sum;
    __syncthreads();
    if (!(threadIdx.x & mask)) {
      for (uint32 i = apart; i <= across_warps; i += apart) {
        sum = add(sum, partial[threadIdx.x + i]);
      }
    }
  }
  return sum;
}

extern "C" __global__ void __launch_bounds__(MOST_THREADS, 1) KERNEL_NAME(const Arguments args) {
  const int first_bit = args.first_way_bit, bits = args.way_bits, ways = 1 << bits;
  const int way = threadIdx.x >> first_bit & (ways - 1);
  const uint32 thread = blockIdx.x * blockDim.x + threadIdx.x;
  const uint32 entry = (thread >> (first_bit + bits) << first_bit) + thread % (1u << first_bit);
  const bool exists = entry < (uint32)args.entries;
  const auto place = unravel(args.space.extents, exists ? entry : 0);
  Index a = offset_of(place, args.space.a_strides) + way * (Index)args.a_step;
  Index b = offset_of(place, args.space.b_strides) + way * (Index)args.b_step;
  char* output = args.output + offset_of(place, args.space.output_strides);
  const Index a_step = (Index)args.a_step << bits, b_step = (Index)args.b_step << bits;
  int terms = exists ? ((int)args.k - way + ways - 1) >> bits : 0;

  follow_earlier_kernel();
  Sum sum = {};
#pragma unroll 1
  for (; terms > 0; terms -= RUN, a += RUN * a_step, b += RUN * b_step) {
    A_TYPE x[RUN];
    B_TYPE y[RUN];
    load_run(x, args.a, a, a_step, terms);
    load_run(y, args.b, b, b_step, terms);
    Sum part = {};
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      part = add_term(factor(x[i]), factor(y[i]), part, args.conjugates);
    }
    sum = add(sum, part);
  }
  sum = add_ways(sum, (ways - 1) << first_bit);
  if (exists && way == 0) *(OUTPUT_TYPE*)output = cast<OUTPUT_TYPE>(sum);
}
