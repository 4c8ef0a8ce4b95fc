// Dividing each row by an upper triangular matrix: see DivideRowsSpec.

struct Arguments {
  const Divisor* divisor;
  int64 m, n;
  Strided x, y;
};

INLINE Value from_lane(Value value, int lane) {
  union {
    Value value;
    unsigned words[sizeof(Value) / 4];
  } both = {value};
#pragma unroll
  for (int word = 0; word < sizeof(Value) / 4; word++) {
    both.words[word] = warp_shuffle(both.words[word], lane);
  }
  return both.value;
}

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  constexpr int GROUPS = THREADS / LANES;
  const int n = args.n, lane = threadIdx.x % LANES, leader = threadIdx.x % WARP_SIZE - lane;
  const Divisor& divisor = *args.divisor;
  for (int64 top = (int64)blockIdx.x * GROUPS * ROWS; top < args.m;
       top += (int64)gridDim.x * GROUPS * ROWS) {
    const int64 first = top + threadIdx.x / LANES * ROWS;
    Value x[ROWS][CHUNKS];
#pragma unroll
    for (int c = 0; c < CHUNKS; c++) {
#pragma unroll
      for (int i = 0; i < ROWS; i++) {
        const int j = c * LANES + lane;
        x[i][c] = first + i < args.m && j < n ? args.x(first + i, j) : number(0);
      }
    }
#pragma unroll
    for (int c = 0; c < CHUNKS; c++) {
      const int steps = n - c * LANES < LANES ? n - c * LANES : LANES;
#pragma unroll 2
      for (int k = 0; k < steps; k++) {
        Value known[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++) known[i] = -from_lane(x[i][c], leader + k);
#pragma unroll
        for (int later = c; later < CHUNKS; later++) {
          const Value factor = divisor.rows[c * LANES + k][later * LANES + lane];
#pragma unroll
          for (int i = 0; i < ROWS; i++) x[i][later] = fused(known[i], factor, x[i][later]);
        }
      }
    }
#pragma unroll
    for (int c = 0; c < CHUNKS; c++) {
      const int j = c * LANES + lane;
      if (j >= n) break;
      const Real inverse = real_part(divisor.inverses[j]);
#pragma unroll
      for (int i = 0; i < ROWS; i++) {
        if (first + i < args.m) args.y(first + i, j) = x[i][c] * inverse;
      }
    }
  }
}
