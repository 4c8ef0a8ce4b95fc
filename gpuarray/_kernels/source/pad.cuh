// Padding with copies of values, in one launch: see PadSpec.

using Unit = Words<UNIT>;
constexpr int CONSTANT = 0, EDGE = 1, WRAP = 2, REFLECT = 3;

struct Extension {
  int64 length, before, inside, stride;
};

struct Arguments {
  uint32 constant[4];
  const char* input;
  Unit* output;
  int64 mode, runs, runs_in_row, lane_bits, ndim;
  Extension axes[AXES];
};

// Where along the input's axis an element of a margin comes from.
static __device__ __noinline__ int fold(int i, int n, int mode) {
  if (mode == EDGE || n == 1) return i < 0 ? 0 : n - 1;
  const int period = mode == WRAP ? n : mode == REFLECT ? 2 * n - 2 : 2 * n;
  const int phase = i % period + (i % period < 0 ? period : 0);
  return phase < n ? phase : period - phase - (mode != REFLECT);
}

// It is -1 for the constant.
INLINE int origin(int place, const Extension& axis, int mode) {
  const int n = axis.inside, i = place - (int)axis.before;
  return i >= 0 && i < n ? i : mode == CONSTANT ? -1 : fold(i, n, mode);
}

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  const int mode = args.mode, bits = args.lane_bits, lanes = 1 << bits;
  const Extension last = args.axes[0];
  const int length = last.length;
  Unit constant;
#pragma unroll
  for (int word = 0; word < (UNIT + 3) / 4; word++) constant.at[word] = args.constant[word];

  for (int64 run = ((int64)blockIdx.x * THREADS + threadIdx.x) >> bits; run < args.runs;
       run += (int64)gridDim.x * THREADS >> bits) {
    const uint32 row = (uint32)run / (uint32)args.runs_in_row;
    const int first = (run - row * args.runs_in_row) * lanes * UNROLL + (threadIdx.x & (lanes - 1));
    const char* line = args.input;
    bool beyond = false;
    uint32 rest = row;
#pragma unroll
    for (int axis = 1; axis < AXES; axis++) {
      if (axis >= args.ndim) break;
      const uint32 size = args.axes[axis].length;
      const int i = origin(rest % size, args.axes[axis], mode);
      rest /= size, beyond |= i < 0, line += i * args.axes[axis].stride;
    }
    int origins[UNROLL];
#pragma unroll
    for (int turn = 0; turn < UNROLL; turn++) {
      const int place = first + turn * lanes;
      origins[turn] = beyond || place >= length ? -1 : origin(place, last, mode);
    }
    Unit values[UNROLL];
#pragma unroll
    for (int turn = 0; turn < UNROLL; turn++) {
      values[turn] = constant;
      if (origins[turn] >= 0) values[turn] = *(const Unit*)(line + origins[turn] * last.stride);
    }
#pragma unroll
    for (int turn = 0; turn < UNROLL; turn++) {
      const int place = first + turn * lanes;
      if (place < length) args.output[row * last.length + place] = values[turn];
    }
  }
}
