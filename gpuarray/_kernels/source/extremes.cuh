// The least and the greatest of some integers: see ExtremesSpec.

struct Arguments {
  const char* values;
  uint64* extremes;
  int64 stride, count;
};

constexpr uint64 BIAS = is_signed<VALUE_TYPE> ? 1ull << 63 : 0;

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  __shared__ uint64 found[2][THREADS];
  uint64 greatest = 0, not_least = 0;
  for (int64 first = (int64)blockIdx.x * (THREADS * UNROLL) + threadIdx.x; first < args.count;
       first += (int64)gridDim.x * (THREADS * UNROLL)) {
#pragma unroll
    for (int turn = 0; turn < UNROLL; turn++) {
      const int64 i = first + turn * THREADS < args.count ? first + turn * THREADS : first;
      const uint64 key = cast<uint64>(*(const VALUE_TYPE*)(args.values + i * args.stride)) ^ BIAS;
      greatest = key > greatest ? key : greatest;
      not_least = ~key > not_least ? ~key : not_least;
    }
  }
  found[0][threadIdx.x] = not_least, found[1][threadIdx.x] = greatest;
  for (int half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x >= 2 * half) continue;
    uint64* own = &found[threadIdx.x >= half][threadIdx.x & (half - 1)];
    if (own[half] > own[0]) own[0] = own[half];
  }
  if (threadIdx.x < 2) atomicMax(args.extremes + threadIdx.x, found[threadIdx.x][0]);
}
