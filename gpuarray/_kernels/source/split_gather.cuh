// Adding up the parts of the tiles that were cut along k, in a fixed order: see SplitGatherSpec.

constexpr int TILE_BLOCKS = PANEL * TILE_WIDTH / 2 / THREADS;

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  follow_earlier_kernel();
  const int parts = args.jobs - args.uncut_tiles;
  for (int block = blockIdx.x; block < args.cut_tiles * TILE_BLOCKS; block += gridDim.x) {
    const Job job = find_job(args, args.uncut_tiles + block / TILE_BLOCKS);
    const int place = (block % TILE_BLOCKS * THREADS + threadIdx.x) * 2;
    const int row = place / TILE_WIDTH, column = place % TILE_WIDTH;
    const bool is_inside = (int64)job.row * PANEL + row < args.factors.a.lines &&
                           (int64)job.column * PANEL + column < args.factors.b.lines;
    if (!is_inside || !is_wanted(args, job, column / PANEL)) continue;
    Pair sums = {};
#pragma unroll 8
    for (int part = job.part; part < parts; part += args.cut_tiles) {
      const Pair term = load_pack<Real, 2>((const char*)part_at(args, part, row, column));
      sums.at[0] += term.at[0];
      sums.at[1] += term.at[1];
    }
    store_output(args, job, row, column, sums);
  }
}
