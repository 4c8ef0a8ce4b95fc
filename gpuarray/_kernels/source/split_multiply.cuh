// The products of the pieces, on matrix units: see SplitMultiplySpec.
//
// One thread keeps a ring of stages full by bulk copies. Two groups of four warps each take 64 rows
// of the tile, and take turns at the matrix units.

constexpr int GROUP = 128;
constexpr int STAGE_BYTES = (1 + HALVES) * UNIT_BYTES;
constexpr int STEPS = CHUNK / 16;
constexpr int SUMS = 64;  // that a thread holds of one half

struct Ring {
  char* memory;
  int stage = 0, parity = 0;

  INLINE char* unit(int index) const { return memory + stage * STAGE_BYTES + index * UNIT_BYTES; }
  INLINE uint64* filled() const { return (uint64*)(memory + STAGES * STAGE_BYTES) + 2 * stage; }
  INLINE uint64* emptied() const { return filled() + 1; }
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
#if CLUSTER == 2
    x_multicast(ring.unit(1 + blockIdx.x % 2), b + blockIdx.x % 2 * panel_bytes, UNIT_BYTES, ring.filled());
#else
    if (halves & 1) hardware_copy_bulk(ring.unit(1), b, UNIT_BYTES, ring.filled());
    if (halves & 2) hardware_copy_bulk(ring.unit(2), b + panel_bytes, UNIT_BYTES, ring.filled());
#endif
    ring.advance();
  }
}

// Matrix units truncate as they add, so they sum only one chunk, and its smallest terms first.
// Products of later pieces than these are below float32's last bit.
INLINE void issue_chunk(float (&sums)[SUMS], const uint32 (&a)[PIECES][STEPS][4], const char* b) {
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

INLINE void store_half(const Arguments& args, const Job& job, int half,
                       const float (&totals)[SUMS]) {
  const Factors& factors = args.factors;
  const int top = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4, left = threadIdx.x % 4 * 2;
  const uint32* a_sizes = factors.a.sizes + panel_index(factors.a, job.matrix, job.row) * PANEL;
  const uint32* b_sizes =
      factors.b.sizes + panel_index(factors.b, job.matrix, job.column + half) * PANEL + left;
  const int row_shifts[2] = {shift_of(a_sizes[top], factors), shift_of(a_sizes[top + 8], factors)};
  Pair sums[SUMS / 4][2];
#pragma unroll
  for (int i = 0; i < SUMS; i++) {
    const int shift = row_shifts[i / 2 % 2] + shift_of(b_sizes[i / 4 * 8 + i % 2], factors);
    sums[i / 4][i / 2 % 2].at[i % 2] = shifted((Real)totals[i], -shift);
  }

  const int64 row = (int64)job.row * PANEL, column = (int64)(job.column + half) * PANEL;
  Real* corner = args.output + job.matrix * args.matrix_stride + row * args.row_stride + column;
  int64 stride = args.row_stride;
  bool is_plain = args.symmetry == GENERAL && !args.adds && row + PANEL <= factors.a.lines &&
                  column + PANEL <= factors.b.lines &&
                  ((uint64)corner | stride * sizeof(Real)) % sizeof(Pair) == 0;
  if (job.part >= 0) {
    corner = (Real*)part_at(args, job.part, 0, half * PANEL), stride = TILE_WIDTH, is_plain = true;
  }
  if (is_plain) {
#pragma unroll
    for (int i = 0; i < SUMS / 2; i++) {
      store_pack((char*)(corner + (top + i % 2 * 8) * stride + left + i / 2 * 8), sums[i / 2][i % 2]);
    }
  } else {
    // A loop over a copy in local memory, which compiles many times sooner than one unrolled.
    Pair copy[SUMS / 2];
#pragma unroll
    for (int i = 0; i < SUMS / 2; i++) copy[i] = sums[i / 2][i % 2];
#pragma unroll 2
    for (int i = 0; i < SUMS / 2; i++) {
      store_output(args, job, top + i % 2 * 8, half * PANEL + left + i / 2 * 8, copy[i]);
    }
  }
}

INLINE void multiply(const Arguments& args, const Job& job, int halves, Ring& ring) {
  const int group = threadIdx.x / GROUP, lane = threadIdx.x % 32;
  const int line = threadIdx.x / 32 * 16 + lane % 16;
  float totals[HALVES][SUMS] = {};
#pragma unroll 1
  for (int chunk = 0; chunk < job.chunks; chunk++) {
    hardware_barrier_wait(ring.filled(), ring.parity);
    uint32 a[PIECES][STEPS][4];
#pragma unroll
    for (int i = 0; i < PIECES * STEPS; i++) {
      const int offset = i / STEPS * PIECE_BYTES + place_in_piece(line, i % STEPS * 2 + lane / 16);
      hardware_load_fragment(a[i / STEPS][i % STEPS], ring.unit(0) + offset);
    }
#pragma unroll
    for (int half = 0; half < HALVES; half++) {
      if (!(halves >> half & 1)) continue;
      float sums[SUMS];
      if (TURNS) hardware_meeting_wait(1 + group);
      issue_chunk(sums, a, ring.unit(1 + half));
      if (TURNS) hardware_meeting_pass(2 - group);
      hardware_group_wait(sums);
#if CLUSTER == 2
      if (halves >> half == 1 && lane < 2) x_arrive(ring.emptied(), lane);
#else
      if (halves >> half == 1 && lane == 0) hardware_barrier_arrive(ring.emptied());
#endif
#pragma unroll
      for (int i = 0; i < SUMS; i++) totals[half][i] += sums[i];
    }
    ring.advance();
  }
#pragma unroll
  for (int half = 0; half < HALVES; half++) {
    if (halves >> half & 1) store_half(args, job, half, totals[half]);
  }
}

extern "C" __global__ void
#if CLUSTER == 2
__cluster_dims__(2, 1, 1)
#endif
__launch_bounds__(3 * GROUP, 1) KERNEL_NAME(const Arguments args) {
  HARDWARE_DYNAMIC_SHARED(memory);
  if (threadIdx.x < STAGES) {
    const Ring mine = {memory, (int)threadIdx.x};
    hardware_barrier_start(mine.filled(), 1);
    hardware_barrier_start(mine.emptied(), 2 * GROUP / 32 * CLUSTER);
  }
  __syncthreads();
#if CLUSTER == 2
  x_cluster_sync();
#endif
  follow_earlier_kernel();

  Ring ring = {memory};
  const int group = threadIdx.x / GROUP;
  if (group == 2) {
    hardware_give_up_registers<24>();
    if (threadIdx.x % GROUP == 0) {
    for (int index = blockIdx.x / CLUSTER; index < args.jobs; index += gridDim.x / CLUSTER) {
      const Job job = find_job(args, index);
      if (const int halves = halves_of(args, job)) fetch(args, job, halves, ring);
    }
    if (CLUSTER == 2) for (int i = 0; i < STAGES; i++) { hardware_barrier_wait(ring.emptied(), ring.parity ^ 1); ring.advance(); }
    }
  } else {
    hardware_take_registers<240>();
    if (TURNS && group == 1) hardware_meeting_pass(1);
    for (int index = blockIdx.x / CLUSTER; index < args.jobs; index += gridDim.x / CLUSTER) {
      const Job job = find_job(args, index);
      if (const int halves = halves_of(args, job)) multiply(args, job, halves, ring);
    }
    if (TURNS && group == 0) hardware_meeting_wait(1);
  }
}
