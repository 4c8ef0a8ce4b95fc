// Finds the value of a rank in each row: see SelectSpec.
//
// A sweep counts the keys below a range, and makes a histogram of those in it, which gives the next
// range. The first range comes from a sample. Once the keys in range fit in shared memory, the
// sweeps go on there, so most rows are read once. The way taken has no effect on the result.

constexpr int BINS = 1 << BIN_BITS, OWN_BINS = BINS / THREADS;
constexpr int UNROLL = VALUE_BYTES == 8 ? 8 : 12;

struct Range {
  Key low, high;
};

struct Summary {
  uint32 below = 0, inside = 0, nan = 0;
  Key least = LAST_KEY, greatest = 0;  // inside
  Key next = LAST_KEY;                 // the least above
};

// Where the blocks of a long row pool their sweeps. It starts as zeros, so minima are inverted.
struct Progress {
  uint64 low, high, not_least, greatest, not_next;
  uint32 below, inside, nan, arrived, begun, done;
  uint32 counts[BINS];
  Key kept[CAPACITY];
};

struct Target {
  uint32 rank, step;
};

struct Arguments {
  const Bits* source;
  Bits* values;
  Cut* cuts;
  Progress* progress;
  uint64 flip;
  int64 rows, length, chunk, chunks, count;
  Target targets[MOST_TARGETS];
};

struct Shared {
  alignas(16) uint32 counts[BINS];
  Key kept[CAPACITY];
  Key least[WARPS], greatest[WARPS], next[WARPS];
  uint32 below[WARPS], inside[WARPS], nan[WARPS], totals[WARPS];
  uint32 taken, bins[2], ends[2], base, last;
};

INLINE int shift_for(Range range) {
  return greater(64 - BIN_BITS - __clzll((uint64)(range.high - range.low)), 0);
}

INLINE void begin_sweep(Shared& shared) {
  __syncthreads();
#pragma unroll
  for (int i = 0; i < OWN_BINS; i++) shared.counts[i * THREADS + threadIdx.x] = 0;
  if (threadIdx.x == 0) shared.taken = 0;
  __syncthreads();
}

template <bool KEEP>
INLINE void visit(Shared& shared, Summary& own, Range range, int shift, Key key) {
  own.below += key < range.low;
  if (QUANTILES) {
    own.nan |= !is_integer<VALUE_TYPE> && key == LAST_KEY;
    if (key > range.high) own.next = lesser(own.next, key);
  }
  if (key < range.low || key > range.high) return;
  own.inside++;
  own.least = lesser(own.least, key);
  own.greatest = greater(own.greatest, key);
  atomicAdd(&shared.counts[(key - range.low) >> shift], 1u);
  if (!KEEP) return;
  const uint32 slot = atomicAdd(&shared.taken, 1u);
  if (slot < CAPACITY) shared.kept[slot] = key;
}

// Every thread gets the block's summary.
INLINE Summary end_sweep(Shared& shared, Summary own) {
#pragma unroll 1
  for (int bit = WARP_SIZE / 2; bit > 0; bit /= 2) {
    own.below += across(own.below, bit);
    own.inside += across(own.inside, bit);
    own.least = lesser(own.least, across(own.least, bit));
    own.greatest = greater(own.greatest, across(own.greatest, bit));
    if (QUANTILES) own.next = lesser(own.next, across(own.next, bit));
  }
  if (QUANTILES) own.nan = warp_ballot(own.nan) != 0;
  if (threadIdx.x % WARP_SIZE == 0) {
    const int warp = threadIdx.x / WARP_SIZE;
    shared.below[warp] = own.below, shared.inside[warp] = own.inside;
    shared.least[warp] = own.least, shared.greatest[warp] = own.greatest;
    shared.next[warp] = own.next, shared.nan[warp] = own.nan;
  }
  __syncthreads();
  Summary all;
#pragma unroll
  for (int warp = 0; warp < WARPS; warp++) {
    all.below += shared.below[warp];
    all.inside += shared.inside[warp];
    all.least = lesser(all.least, shared.least[warp]);
    all.greatest = greater(all.greatest, shared.greatest[warp]);
    if (QUANTILES) all.next = lesser(all.next, shared.next[warp]), all.nan |= shared.nan[warp];
  }
  return all;
}

INLINE Summary sweep_kept(Shared& shared, Range range, uint32 count) {
  const int shift = shift_for(range);
  Summary own;
  begin_sweep(shared);
#pragma unroll 1
  for (uint32 i = threadIdx.x; i < count; i += THREADS) {
    visit<false>(shared, own, range, shift, shared.kept[i]);
  }
  return end_sweep(shared, own);
}

INLINE Summary sweep_row(Shared& shared, Range range, const Bits* values, uint32 size, Key flip) {
  const int shift = shift_for(range);
  Summary own;
  begin_sweep(shared);
  for (uint32 at = threadIdx.x; at < size; at += UNROLL * THREADS) {
    const Bits* first = values + at;
    const int left = size - at;
    Key bits[UNROLL];
#pragma unroll
    for (int i = 0; i < UNROLL; i++) bits[i] = i * THREADS < left ? first[i * THREADS] : 0;
#pragma unroll
    for (int i = 0; i < UNROLL; i++) {
      if (i * THREADS < left) visit<true>(shared, own, range, shift, rank_key(bits[i], flip));
    }
  }
  return end_sweep(shared, own);
}

// Shrinks the range to the bins that hold two ranks, and returns how many keys are left in it.
INLINE uint32 narrow(Shared& shared, Range& range, const Summary& found, uint32 from, uint32 to) {
  const int lane = threadIdx.x % WARP_SIZE, own_warp = threadIdx.x / WARP_SIZE;
  const uint32* counts = shared.counts + threadIdx.x * OWN_BINS;
  uint32 total = 0;
#pragma unroll
  for (int i = 0; i < OWN_BINS; i += 4) {
    const auto four = load_pack<uint32, 4>((const char*)(counts + i));
    total += four.at[0] + four.at[1] + four.at[2] + four.at[3];
  }
  uint32 through = total;
#pragma unroll
  for (int distance = 1; distance < WARP_SIZE; distance *= 2) {
    const uint32 earlier = warp_shuffle_up(through, distance);
    if (lane >= distance) through += earlier;
  }
  if (lane == WARP_SIZE - 1) shared.totals[own_warp] = through;
  __syncthreads();
  uint32 before = found.below + through - total;
#pragma unroll
  for (int warp = 0; warp < WARPS; warp++) before += warp < own_warp ? shared.totals[warp] : 0;
  if (from - before < total || to - before < total) {
#pragma unroll
    for (int i = 0; i < OWN_BINS; i++) {
      const uint32 count = counts[i], bin = threadIdx.x * OWN_BINS + i;
      if (from - before < count) shared.bins[0] = bin, shared.ends[0] = before;
      if (to - before < count) shared.bins[1] = bin, shared.ends[1] = before + count;
      before += count;
    }
  }
  __syncthreads();
  const int shift = shift_for(range);
  const Key top = ((Key)shared.bins[1] << shift) + (((Key)1 << shift) - 1);
  range.high = range.low + lesser(top, found.greatest - range.low);
  range.low = greater(range.low + ((Key)shared.bins[0] << shift), found.least);
  return shared.ends[1] - shared.ends[0];
}

// Keeps one key from each stretch of `gap` values.
INLINE void keep_sample(Shared& shared, const Bits* row, uint32 count, uint32 gap, Key flip) {
  __syncthreads();
#pragma unroll 4
  for (uint32 i = threadIdx.x; i < count; i += THREADS) {
    shared.kept[i] = rank_key(row[i * gap + __umulhi(i * 0x9e3779b9u, gap)], flip);
  }
}

// A range that misses the rank about once in 500 times.
INLINE Range likely_range(Shared& shared, const Bits* row, uint32 length, uint32 rank, Key flip) {
  const uint32 gap = greater((length + CAPACITY - 1) / CAPACITY, 16u), count = length / gap;
  keep_sample(shared, row, count, gap, flip);
  const float share = (float)rank / length, expected = share * count;
  const float margin = 3 * sqrtf(expected * (1 - share)) + 2;
  const uint32 from = fmaxf(expected - margin, 0), to = fminf(expected + margin, count - 1);
  Range range = {0, LAST_KEY};
#pragma unroll 1
  for (int round = 0; round < 3; round++) {
    const Summary found = sweep_kept(shared, range, count);
    if (2 * narrow(shared, range, found, from, to) <= 3 * (to - from + 1)) break;
  }
  return {from ? range.low : 0, to < count - 1 ? range.high : LAST_KEY};
}

// Adds a block's sweep to the others'. Only the last to arrive gets true, with the whole sweep.
INLINE bool pool(Shared& shared, Progress& progress, Summary& found, uint32 blocks) {
  if (threadIdx.x == 0) {
    shared.base = atomicAdd(&progress.inside, found.inside);
    atomicAdd(&progress.below, found.below);
    atomicMax(&progress.not_least, ~(uint64)found.least);
    atomicMax(&progress.greatest, (uint64)found.greatest);
    if (QUANTILES) atomicMax(&progress.not_next, ~(uint64)found.next);
    if (found.nan) atomicOr(&progress.nan, 1u);
  }
#pragma unroll 1
  for (int bin = threadIdx.x; bin < BINS; bin += THREADS) {
    if (shared.counts[bin]) atomicAdd(&progress.counts[bin], shared.counts[bin]);
  }
  __syncthreads();
  if (shared.base + found.inside <= CAPACITY) {
#pragma unroll 1
    for (uint32 i = threadIdx.x; i < found.inside; i += THREADS) {
      progress.kept[shared.base + i] = shared.kept[i];
    }
  }
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) shared.last = atomicAdd(&progress.arrived, 1u) == blocks - 1;
  __syncthreads();
  if (!shared.last) return false;

  __threadfence();
  volatile Progress& all = progress;
  found.below = all.below, found.inside = all.inside, found.nan = all.nan;
  found.least = ~all.not_least, found.greatest = all.greatest, found.next = ~all.not_next;
#pragma unroll
  for (int i = 0; i < BINS; i += THREADS) {
    shared.counts[i + threadIdx.x] = all.counts[i + threadIdx.x];
    progress.counts[i + threadIdx.x] = 0;
  }
  if (found.inside <= CAPACITY) {
#pragma unroll 2
    for (uint32 i = threadIdx.x; i < found.inside; i += THREADS) shared.kept[i] = all.kept[i];
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    progress.not_least = progress.greatest = progress.not_next = 0;
    progress.below = progress.inside = progress.arrived = 0;
  }
  return true;
}

INLINE void deliver(const Arguments& args, int64 job, Target target, const Summary& found) {
  if (QUANTILES) {
    const bool same = target.rank + target.step < found.below + found.inside;
    const Key lower = found.nan ? LAST_KEY : found.least;
    args.values[job] = bits_of(lower, args.flip);
    args.values[args.rows * args.count + job] =
        bits_of(same || found.nan ? lower : found.next, args.flip);
  } else {
    args.cuts[job] = {found.least, found.below, found.inside};
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 4) KERNEL_NAME(const Arguments args) {
  __shared__ Shared shared;
  const uint32 length = args.length;
  // A row's targets are taken side by side, so that all but one find it in the cache.
  for (int64 work = blockIdx.x; work < args.rows * args.chunks * args.count; work += gridDim.x) {
    const int64 row = work / (args.chunks * args.count);
    const uint32 within = work - row * args.chunks * args.count, count = args.count;
    const uint32 which = within % count, start = within / count * args.chunk;
    const int64 job = row * count + which;
    const uint32 size = lesser(length - start, (uint32)args.chunk);
    const Bits* values = args.source + row * length;
    Target target = args.targets[0];
#pragma unroll
    for (int i = 1; i < MOST_TARGETS; i++) target = which == i ? args.targets[i] : target;
    Progress* progress = args.chunks > 1 ? args.progress + job : nullptr;
    if (progress && progress->done) continue;

    Range range = {0, LAST_KEY};
    Summary outside;  // what the last sweep of the row saw beside the kept keys
    uint32 kept = 0;
    if (length <= CAPACITY) keep_sample(shared, values, kept = length, 1, args.flip);
    else if (progress && progress->begun) range = {(Key)progress->low, (Key)progress->high};
    else range = likely_range(shared, values, length, target.rank, args.flip);

    while (true) {
      Summary found = kept ? sweep_kept(shared, range, kept)
                           : sweep_row(shared, range, values + start, size, args.flip);
      if (!kept && progress && !pool(shared, *progress, found, args.chunks)) break;
      found.below += outside.below;
      found.nan |= outside.nan;
      found.next = lesser(found.next, outside.next);
      if (target.rank < found.below) {
        range = {0, range.low - 1};
      } else if (target.rank - found.below >= found.inside) {
        range = {range.high + 1, LAST_KEY};
      } else if (found.least == found.greatest) {
        if (threadIdx.x == 0) deliver(args, job, target, found);
        if (threadIdx.x == 0 && progress) progress->done = 1;
        break;
      } else {
        narrow(shared, range, found, target.rank, target.rank);
        if (!kept && found.inside <= CAPACITY) kept = found.inside, outside = found;
      }
      if (!kept && progress) {
        if (threadIdx.x == 0) {
          progress->low = range.low, progress->high = range.high, progress->begun = 1;
        }
        break;
      }
    }
  }
}
