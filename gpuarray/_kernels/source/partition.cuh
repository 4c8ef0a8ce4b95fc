// Moves each row's values to either side of its cut, keeping their order: see PartitionSpec.

struct Arguments {
  const Bits* source;
  Bits* values;
  int64* indices;
  const Cut* cuts;
  uint64* tallies;
  uint64 flip;
  int64 rows, length, chunk, chunks;
};

constexpr int ITEMS = 8, TILE = THREADS * ITEMS;
using Lanes = Either<WARP_SIZE == 64, uint64, uint32>;

INLINE uint32 count_lanes(Lanes lanes) { return WARP_SIZE == 64 ? __popcll(lanes) : __popc(lanes); }

// How many are less than the cut, and in the high half, how many are equal to it.
INLINE uint64 tally_of(uint32 less, uint32 equal) { return (uint64)equal << 32 | less; }

// Returns the block's total, and adds the earlier warps' to `before`. Calls take turns with two
// sets of `totals`, so that one barrier is enough.
INLINE uint64 add_up(uint64 own, uint64 (&totals)[WARPS], uint64& before) {
  const int own_warp = threadIdx.x / WARP_SIZE;
  if (threadIdx.x % WARP_SIZE == 0) totals[own_warp] = own;
  __syncthreads();
  uint64 total = 0;
#pragma unroll
  for (int warp = 0; warp < WARPS; warp++) {
    if (warp == own_warp) before += total;
    total += totals[warp];
  }
  return total;
}

extern "C" __global__ void __launch_bounds__(THREADS, 4) KERNEL_NAME(const Arguments args) {
  __shared__ uint64 totals[2][WARPS];
  const int lane = threadIdx.x % WARP_SIZE;
  const Lanes earlier_lanes = ((Lanes)1 << lane) - 1;
  const bool moving = args.values || args.indices;
  int turn = 0;
  for (int64 work = blockIdx.x; work < args.rows * args.chunks; work += gridDim.x) {
    const int64 row = work / args.chunks, chunk = work - row * args.chunks;
    const int64 offset = row * args.length;
    const uint32 start = chunk * args.chunk, end = lesser(start + args.chunk, args.length);
    const Key cut = args.cuts[row].key;
    const uint32 all_less = args.cuts[row].less, not_greater = all_less + args.cuts[row].equal;
    uint64 passed = 0;
    if (moving && chunk) {
      uint64 own = 0, unused = 0;
#pragma unroll 1
      for (int i = threadIdx.x; i < chunk; i += THREADS) own += args.tallies[work - chunk + i];
      passed = add_up(warp_sum(own), totals[turn ^= 1], unused);
    }

    for (uint32 tile = start; tile < end; tile += TILE) {
      const uint32 first = tile + (threadIdx.x - lane) * ITEMS + lane;
      const Bits* source = args.source + offset + first;
      const int left = end - first;
      Key bits[ITEMS];
#pragma unroll
      for (int i = 0; i < ITEMS; i++) bits[i] = i * WARP_SIZE < left ? source[i * WARP_SIZE] : 0;
      uint32 less = 0, equal = 0;  // a bit for each item
#pragma unroll
      for (int i = 0; i < ITEMS; i++) {
        const Key key = rank_key(bits[i], (Key)args.flip);
        less |= (i * WARP_SIZE < left && key < cut) << i;
        equal |= (i * WARP_SIZE < left && key == cut) << i;
      }
      const uint32 both = warp_sum((uint32)(__popc(equal) << 16 | __popc(less)));
      uint64 before = passed;
      passed += add_up(tally_of(both & 0xffff, both >> 16), totals[turn ^= 1], before);
      if (!moving) continue;

      uint32 less_before = before, equal_before = before >> 32;
#pragma unroll
      for (int i = 0; i < ITEMS; i++) {
        const uint32 column = first + i * WARP_SIZE;
        uint32 place = not_greater + column - less_before - equal_before;
        if (both) {
          const bool is_less = less >> i & 1, is_equal = equal >> i & 1;
          const Lanes less_lanes = warp_ballot(is_less), equal_lanes = warp_ballot(is_equal);
          const uint32 lower = count_lanes(less_lanes & earlier_lanes);
          const uint32 level = count_lanes(equal_lanes & earlier_lanes);
          place -= lower + level;
          if (is_less) place = less_before + lower;
          if (is_equal) place = all_less + equal_before + level;
          less_before += count_lanes(less_lanes);
          equal_before += count_lanes(equal_lanes);
        }
        if (i * WARP_SIZE >= left) continue;
        if (args.values) args.values[offset + place] = bits[i];
        else args.indices[offset + place] = column;
      }
    }
    if (!moving && threadIdx.x == 0) args.tallies[work] = passed;
  }
}
