// The halves of tiles that cannot be split, by plain multiply-adds in order of k: see SplitWholeSpec.

constexpr int DEPTH = THREADS / PANEL * RUN;  // one run for each thread
constexpr int SIDE = 16;                      // the block's threads form a square
constexpr int SHARE = PANEL / SIDE;
constexpr int QUAD = 16 / sizeof(Real);

// A thread's lines come in quads, SIDE quads apart, which spreads a warp's loads over the banks.
INLINE int line_at(int thread, int i) { return (i / QUAD * SIDE + thread) * QUAD + i % QUAD; }

INLINE void load_share(Real (&share)[SHARE], const Real (&values)[PANEL], int thread) {
#pragma unroll
  for (int i = 0; i < SHARE; i += QUAD) {
    const auto quad = load_pack<Real, QUAD>((const char*)&values[line_at(thread, i)]);
#pragma unroll
    for (int j = 0; j < QUAD; j++) share[i + j] = quad.at[j];
  }
}

// The job without the chunks in which a narrow panel has only zeros.
INLINE Job narrowed(const Factors& factors, Job job, int half) {
  const Survey& a = survey_of(factors.a, job.matrix, job.row);
  const Survey& b = survey_of(factors.b, job.matrix, job.column + half);
  if (!is_banded(a, b, factors)) return job;
  const Survey& narrow = is_narrow_panel(a, factors) ? a : b;
  const int first = ~narrow.not_first, end = narrow.end, own_end = job.first_chunk + job.chunks;
  if (first > job.first_chunk) job.first_chunk = first;
  job.chunks = (end < own_end ? end : own_end) - job.first_chunk;
  return job;
}

INLINE void multiply_half(const Arguments& args, const Job& job, int half) {
  alignas(16) __shared__ Real a_tile[DEPTH][PANEL];
  alignas(16) __shared__ Real b_tile[DEPTH][PANEL];
  const int line = threadIdx.x % PANEL, run = threadIdx.x / PANEL;
  const int y = threadIdx.x / SIDE, x = threadIdx.x % SIDE;
  const Line<A_TYPE, false> a(args.factors, job.matrix, (int64)job.row * PANEL + line);
  const Line<B_TYPE, true> b(args.factors, job.matrix, (int64)(job.column + half) * PANEL + line);
  const int first = job.first_chunk * RUNS, end = first + job.chunks * RUNS;

  Real sums[SHARE][SHARE] = {};
  auto a_next = a.load(first + run);
  auto b_next = b.load(first + run);
  for (int start = first; start < end; start += DEPTH / RUN) {
    const Pack<Real, RUN> a_run = a.as_reals(a_next), b_run = b.as_reals(b_next);
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      a_tile[run * RUN + i][line] = a_run.at[i];
      b_tile[run * RUN + i][line] = b_run.at[i];
    }
    __syncthreads();
    a_next = a.load(start + DEPTH / RUN + run);
    b_next = b.load(start + DEPTH / RUN + run);
#pragma unroll 4
    for (int step = 0; step < DEPTH; step++) {
      Real column[SHARE], row[SHARE];
      load_share(column, a_tile[step], y);
      load_share(row, b_tile[step], x);
#pragma unroll
      for (int i = 0; i < SHARE * SHARE; i++) {
        Real& sum = sums[i / SHARE][i % SHARE];
        sum = fma(column[i / SHARE], row[i % SHARE], sum);
      }
    }
    __syncthreads();
  }

  Pair copy[SHARE * SHARE / 2];
#pragma unroll
  for (int i = 0; i < SHARE * SHARE; i++) copy[i / 2].at[i % 2] = sums[i / SHARE][i % SHARE];
#pragma unroll 1
  for (int i = 0; i < SHARE * SHARE; i += 2) {
    store_sums(args, job, line_at(y, i / SHARE), half * PANEL + line_at(x, i % SHARE), copy[i / 2]);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 8 / sizeof(Real))
    KERNEL_NAME(const Arguments args) {
  follow_earlier_kernel();
  for (int64 index = blockIdx.x; index < args.jobs * HALVES; index += gridDim.x) {
    const Job job = find_job(args, index / HALVES);
    const int half = index % HALVES;
    if (is_wanted(args, job, half) && stays_whole(args, job, half)) {
      multiply_half(args, narrowed(args.factors, job, half), half);
    }
  }
}
