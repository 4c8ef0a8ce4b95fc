// The products of the pieces, on matrix units: see SplitMultiplySpec.
//
// One thread keeps a ring of stages full by bulk copies. Two groups of four warps each take 64 rows
// of the tile, and take turns at the matrix units.

constexpr int GROUP = 128;
constexpr int STAGE_BYTES = (1 + HALVES) * UNIT_BYTES;
constexpr int STEPS = CHUNK / 16;

struct Ring {
  char* memory;
  int stage = 0, parity = 0;

  INLINE char* unit(int index) const { return memory + stage * STAGE_BYTES + index * UNIT_BYTES; }
  INLINE uint64* filled() const { return (uint64*)(memory + STAGES * STAGE_BYTES) + 2 * stage; }
  INLINE uint64* emptied() const { return filled() + 1; }
  INLINE Staging& staging() const {
    return ((Staging*)(memory + STAGES * (STAGE_BYTES + 16)))[threadIdx.x / 32];
  }
  INLINE void advance() {
    if (++stage == STAGES) stage = 0, parity ^= 1;
  }
};

// A bit for each half that is this kernel's to compute.
INLINE int halves_of(const Arguments& args, const Job& job) {
  int halves = 0;
#pragma unroll
  for (int half = 0; half < HALVES; half++) {
    if (is_wanted(args, job, half) && !stays_whole(args, job, half)) halves |= 1 << half;
  }
  return halves;
}

INLINE const char* first_unit(const Arguments& args, const Factor& factor, const Job& job,
                              int panel) {
  const int64 index = panel_index(factor, job.matrix, panel);
  return factor.pieces + (index * args.factors.chunks + job.first_chunk) * UNIT_BYTES;
}

INLINE void fetch(const Arguments& args, const Job& job, int halves, Ring& ring) {
  const char* a = first_unit(args, args.factors.a, job, job.row);
  const char* b = first_unit(args, args.factors.b, job, job.column);
  const int64 panel_bytes = args.factors.chunks * UNIT_BYTES;
#pragma unroll 1
  for (int chunk = 0; chunk < job.chunks; chunk++, a += UNIT_BYTES, b += UNIT_BYTES) {
    hardware_barrier_wait(ring.emptied(), ring.parity ^ 1);
    hardware_barrier_expect(ring.filled(), (1 + __popc(halves)) * UNIT_BYTES);
    hardware_copy_bulk(ring.unit(0), a, UNIT_BYTES, ring.filled());
    if (halves & 1) hardware_copy_bulk(ring.unit(1), b, UNIT_BYTES, ring.filled());
    if (halves & 2) hardware_copy_bulk(ring.unit(2), b + panel_bytes, UNIT_BYTES, ring.filled());
    ring.advance();
  }
}

using Fragments = uint32[PIECES][STEPS][4];  // a warp's 16 rows of a, for one chunk

INLINE void await_stage(Fragments& a, const Ring& ring) {
  const int lane = threadIdx.x % 32;
  const char* row = ring.unit(0) + place_in_piece(threadIdx.x / 32 * 16 + lane % 16, lane / 16);
  hardware_barrier_wait(ring.filled(), ring.parity);
#pragma unroll
  for (int i = 0; i < PIECES * STEPS; i++) {
    const int offset = i / STEPS * PIECE_BYTES + place_in_piece(0, i % STEPS * 2);
    hardware_load_fragment(a[i / STEPS][i % STEPS], row + offset);
  }
}

// Matrix units truncate as they add, so they sum only one chunk, and its smallest terms first.
// Products of later pieces than these are below float32's last bit.
INLINE void issue_chunk(float (&sums)[SUMS], const Fragments& a, const char* b) {
  const uint64 lines = hardware_describe(b, BLOCK_BYTES, RUNS * BLOCK_BYTES);
  hardware_group_begin();
#pragma unroll
  for (int order = PIECES - 1; order >= 0; order--) {
#pragma unroll
    for (int piece = 0; piece <= order; piece++) {
#pragma unroll
      for (int step = 0; step < STEPS; step++) {
        const int offset = (order - piece) * PIECE_BYTES + place_in_piece(0, 2 * step);
        const bool add = order < PIECES - 1 || piece > 0 || step > 0;
        if constexpr (PIECES == 3) {
          hardware_group_multiply_bfloat16(sums, a[piece][step], lines + offset / 16, add);
        } else {
          hardware_group_multiply_float16(sums, a[piece][step], lines + offset / 16, add);
        }
      }
    }
  }
  hardware_group_commit();
}

// The plain GEMM often sums k in parts, which rounds less than one long sum. To stay ahead of it,
// a thread adds each total to memory of its own once in a segment of chunks, and starts it afresh.
// That is four totals after each chunk: all at once, they would hold up the matrix units.
constexpr int SEGMENT = SUMS / 4;

INLINE bool sets_aside(const Job& job) { return PIECES == 3 && job.chunks > SEGMENT; }

INLINE float* aside(const Arguments& args, int half) {
  return args.aside + (blockIdx.x * HALVES + half) * (PANEL * PANEL) + 4 * threadIdx.x;
}

INLINE void clear_aside(float* aside) {
#pragma unroll
  for (int i = 0; i < SUMS; i += 4) store_pack((char*)(aside + i * 2 * GROUP), Pack<float, 4>{});
}

// Registers cannot be indexed, so `turn` is found by halving.
template <int FIRST = 0, int COUNT = SEGMENT>
INLINE void set_aside(float (&totals)[SUMS], float* aside, int turn) {
  if constexpr (COUNT > 1) {
    if (turn & COUNT / 2) set_aside<FIRST + COUNT / 2, COUNT / 2>(totals, aside, turn);
    else set_aside<FIRST, COUNT / 2>(totals, aside, turn);
  } else {
    constexpr int i = 4 * FIRST;
    const float four[4] = {totals[i], totals[i + 1], totals[i + 2], totals[i + 3]};
    hardware_add_four<i * 2 * GROUP>(aside, four);
    totals[i] = totals[i + 1] = totals[i + 2] = totals[i + 3] = 0;
  }
}

INLINE void take_back(float (&totals)[SUMS], const float* aside) {
#pragma unroll
  for (int i = 0; i < SUMS; i += 4) {
    const auto four = load_pack<float, 4>((const char*)(aside + i * 2 * GROUP));
#pragma unroll
    for (int j = 0; j < 4; j++) totals[i + j] += four.at[j];
  }
}

INLINE void multiply(const Arguments& args, const Job& job, int halves, Ring& ring) {
  const int group = threadIdx.x / GROUP;
  float totals[HALVES][SUMS] = {};
  if (sets_aside(job)) clear_aside(aside(args, 0)), clear_aside(aside(args, 1));
  const int rests = job.chunks >= 16 * SEGMENT;  // a long sum is best cut into longer segments
  Fragments a;
  await_stage(a, ring);
#pragma unroll 1
  for (int left = job.chunks; left > 0; left--) {
#pragma unroll
    for (int half = 0; half < HALVES; half++) {
      if (!(halves >> half & 1)) continue;
      float sums[SUMS];
      hardware_meeting_wait(1 + group);
      issue_chunk(sums, a, ring.unit(1 + half));
      hardware_meeting_pass(2 - group);
      hardware_group_wait(sums);
      // The next fragments are on their way while these sums are added.
      if (halves >> half == 1) {
        hardware_barrier_arrive(ring.emptied());
        ring.advance();
        if (left > 1) await_stage(a, ring);
      }
#pragma unroll
      for (int i = 0; i < SUMS; i++) totals[half][i] += sums[i];
      if (sets_aside(job) && !(left & rests)) {
        set_aside(totals[half], aside(args, half), left >> rests);
      }
    }
  }
  // One copy of this long code serves both halves.
#pragma unroll 1
  for (int half = 0; half < HALVES; half++) {
    if (halves >> half & 1) {
      if (sets_aside(job)) take_back(totals[0], aside(args, half));
      store_half(args, job, half, totals[0], ring.staging());
    }
#pragma unroll
    for (int i = 0; i < SUMS; i++) totals[0][i] = totals[1][i];
  }
}

extern "C" __global__ void __launch_bounds__(3 * GROUP, 1) KERNEL_NAME(const Arguments args) {
  HARDWARE_DYNAMIC_SHARED(memory);
  if (threadIdx.x < STAGES) {
    const Ring mine = {memory, (int)threadIdx.x};
    hardware_barrier_start(mine.filled(), 1);
    hardware_barrier_start(mine.emptied(), 2 * GROUP);
  }
  __syncthreads();
  follow_earlier_kernel();

  Ring ring = {memory};
  const int group = threadIdx.x / GROUP;
  if (group == 2) {
    hardware_give_up_registers<24>();
    if (threadIdx.x % GROUP) return;
    for (int index = blockIdx.x; index < args.jobs; index += gridDim.x) {
      const Job job = find_job(args, index);
      if (const int halves = halves_of(args, job)) fetch(args, job, halves, ring);
    }
  } else {
    hardware_take_registers<240>();
    if (group == 1) hardware_meeting_pass(1);  // the first turn is the other's
    for (int index = blockIdx.x; index < args.jobs; index += gridDim.x) {
      const Job job = find_job(args, index);
      if (const int halves = halves_of(args, job)) multiply(args, job, halves, ring);
    }
    if (group == 0) hardware_meeting_wait(1);
  }
}
