// Adding up the parts of split sums, in a fixed order: see MergeSpec.

using Sum = Accumulator<SUM_TYPE>;
constexpr int UNROLL = 8;

struct Arguments {
  const Sum* parts;
  OUTPUT_TYPE* output;
  int64 outputs, splits, seat_bits;
};

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  follow_earlier_kernel();
  __shared__ Sum shared[THREADS];
  const int seats = 1 << args.seat_bits, lanes = THREADS >> args.seat_bits;
  const int lane = threadIdx.x >> args.seat_bits;
  for (int64 first = (int64)blockIdx.x * seats; first < args.outputs;
       first += (int64)gridDim.x * seats) {
    const int64 place = first + (threadIdx.x & (seats - 1));
    Sum total = {};
    for (int64 split = lane; place < args.outputs && split < args.splits; split += UNROLL * lanes) {
      Sum parts[UNROLL] = {};
#pragma unroll
      for (int turn = 0; turn < UNROLL; turn++) {
        const int64 at = split + turn * lanes;
        if (at < args.splits) parts[turn] = args.parts[at * args.outputs + place];
      }
#pragma unroll
      for (int i = UNROLL - 1; i > 0; i--) parts[i & (i - 1)] = add(parts[i & (i - 1)], parts[i]);
      total = add(total, parts[0]);
    }
    // Each slot is written once, by the thread that then drops out.
    for (int half = lanes / 2; half > 0; half /= 2) {
      if (lane >= half && lane < 2 * half) shared[threadIdx.x] = total;
      __syncthreads();
      if (lane < half) total = add(total, shared[threadIdx.x + half * seats]);
    }
    if (lane == 0 && place < args.outputs) args.output[place] = cast<OUTPUT_TYPE>(total);
    __syncthreads();
  }
}
