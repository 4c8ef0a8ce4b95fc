// Reductions: see ReduceSpec. The order of combining is fixed, so results repeat.

#if !ALONE
// Leaves in lane 0 the states of all `lanes`, whose threads are `spacing` apart.
INLINE void join_lanes(States& states, int lane, int lanes, int spacing) {
  __shared__ State shared[WIDTH][THREADS];
  int distance = lanes / 2;
  for (; distance >= (ACROSS ? 1 : WARP_SIZE); distance /= 2) {
    if (lane >= distance && lane < 2 * distance) {
#pragma unroll
      for (int i = 0; i < WIDTH; i++) shared[i][threadIdx.x] = states.at[i];
    }
    __syncthreads();
    if (lane < distance) {
#pragma unroll
      for (int i = 0; i < WIDTH; i++) {
        states.at[i] = merge(states.at[i], shared[i][threadIdx.x + distance * spacing]);
      }
    }
  }
  if constexpr (!ACROSS) {
    for (; distance > 0; distance /= 2) {
#pragma unroll
      for (int i = 0; i < WIDTH; i++) {
        states.at[i] = merge(states.at[i], shuffled<From::ABOVE>(states.at[i], distance));
      }
    }
  }
}

// Whether this block is the last of `blocks` to get here. It then sees what the others wrote, and
// leaves their counter at zero for the next launch.
INLINE bool arrives_last(uint32* counter, uint32 blocks) {
  __shared__ bool last;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicAdd(counter, 1u) == blocks - 1;
    if (last) {
      *counter = 0;
      __threadfence();
    }
  }
  __syncthreads();
  return last;
}

// Leaves in lane 0 of one block the states of all splits, and says whether this block is that one.
// They merge in a fixed tree, of which each node is taken by the last block to arrive there.
INLINE bool join_splits(States& states, const Arguments& args, Index tile, Index output,
                        Index split, uint32 lane, uint32 spacing) {
  const uint32 lanes = 1 << args.lane_bits, branches = 8 * lanes;
  const uint64 splits = args.splits, outputs = args.outputs;
  const auto state_at = [&](uint64 part, int i) -> State& {
    return args.states[(part * WIDTH + i) * outputs + output];
  };
#pragma unroll 1
  for (uint64 apart = 1;; apart *= branches) {
    join_lanes(states, lane, lanes, spacing);
    if (apart >= splits) return true;
    const uint64 first = split & ~(apart * branches - 1);
    const uint64 end = first + apart * branches < splits ? first + apart * branches : splits;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      if (lane == 0 && output < outputs) state_at(split, i) = states.at[i];
      states.at[i] = empty(args.folding);
    }
    // A node has the counter of its second branch, which no other node has.
    const uint32 blocks = (uint32)(end - first - 1) / (uint32)apart + 1;
    if (blocks == 1) __syncthreads();
    else if (!arrives_last(args.arrivals + tile * splits + first + apart, blocks)) return false;
#pragma unroll 1
    for (uint64 at = first + lane * apart; at < end && output < outputs; at += lanes * apart) {
#pragma unroll
      for (int i = 0; i < WIDTH; i++) states.at[i] = merge(states.at[i], state_at(at, i));
    }
    split = (Index)first;
  }
}
#endif

INLINE void store_results(char* target, int64 step, const States& states, const Folding& folding) {
  constexpr int SIZE = sizeof(OUTPUT_TYPE), RUN = !ACROSS ? 1 : WIDTH * SIZE > 16 ? 16 / SIZE : WIDTH;
  const bool packed = RUN == 1 || (step == SIZE && (uint64)target % (RUN * SIZE) == 0);
#pragma unroll
  for (int first = 0; first < WIDTH; first += RUN) {
    Pack<OUTPUT_TYPE, RUN> results;
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      results.at[i] = cast<OUTPUT_TYPE>(finish(states.at[first + i], folding));
    }
    if (packed) {
      store_pack(target + first * step, results);
    } else {
#pragma unroll
      for (int i = 0; i < RUN; i++) *(OUTPUT_TYPE*)(target + (first + i) * step) = results.at[i];
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  // Neighbouring threads read neighbouring memory, be that along the kept axes or the reduced.
  // Shifts, because for short rows a few divisions would cost more than the memory does.
  static_assert(THREADS == 1 << 8);
  const uint32 lane_bits = ALONE ? 0 : (uint32)args.lane_bits, seat_bits = 8 - lane_bits;
  const uint32 lanes = 1 << lane_bits, seats = 1 << seat_bits;
  const uint32 lane = ACROSS ? threadIdx.x >> seat_bits : threadIdx.x & (lanes - 1);
  const uint32 seat = ACROSS ? threadIdx.x & (seats - 1) : threadIdx.x >> lane_bits;
  const Index outputs = (Index)args.outputs, tiles = (outputs + seats - 1) >> seat_bits;

#pragma unroll 1
  for (Index block = blockIdx.x; block < tiles * (Index)args.splits; block += gridDim.x) {
    const Index split = ALONE || block < tiles ? 0 : block / tiles, tile = block - split * tiles;
    const Index output = tile * seats + seat;
    States states;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) states.at[i] = empty(args.folding);
    Offsets base = {};
    if (output < outputs) {
      base = locate(args.kept, output);
      gather(states, args, base, split, lane, lanes);
    }
#if !ALONE
    // The last turn's join may still be reading.
    if (block != blockIdx.x && lanes > (ACROSS ? 1 : WARP_SIZE)) __syncthreads();
    if (!join_splits(states, args, tile, output, split, lane, ACROSS ? seats : 1)) continue;
#endif
    if (lane == 0 && output < outputs) {
      store_results(args.output + base.of[INPUTS], args.steps[INPUTS], states, args.folding);
    }
  }
}
