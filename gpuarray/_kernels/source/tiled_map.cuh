// Elementwise work on inputs that lie across the output: see TiledMapSpec.

constexpr uint32 ROWS = 1 << ROW_BITS, COLUMNS = 1 << COLUMN_BITS;
constexpr uint32 TURNS = ROWS * COLUMNS / THREADS;
// Threads that go down a column then meet different banks of shared memory.
constexpr uint32 PITCH = COLUMNS + (ROWS < 32 ? 32 / ROWS : 1);

#define IS_CROSSED(i) (((uint64)CROSSED >> i & 1) != 0)

struct Arguments {
  Slot inputs[INPUTS];
  char* output;
  int64 tiles;
  Space<NDIM> space;
  int64 rows, columns;
};

INLINE Offset offset_in_tile(const Arguments& args, int operand, uint32 row, uint32 column) {
  const int64(&strides)[NDIM] = args.space.strides[operand];
  return (Offset)row * (Offset)(strides[NDIM - 2] >> ROW_BITS) +
         (Offset)column * (Offset)(strides[NDIM - 1] >> COLUMN_BITS);
}

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
#define DECLARE_TILE(i, T, ACCESS) __shared__ T tile##i[IS_CROSSED(i) ? ROWS * PITCH : 1];
  FOR_EACH_INPUT(DECLARE_TILE)

  const Index across = (Index)args.space.shape[NDIM - 1], down = (Index)args.space.shape[NDIM - 2];
  for (Index tile = blockIdx.x; tile < (Index)args.tiles; tile += gridDim.x) {
    const Offsets corner = locate(args.space, tile);
    const Index rows = (Index)args.rows - tile / across % down * ROWS;
    const Index columns = (Index)args.columns - tile % across * COLUMNS;

#pragma unroll
    for (uint32 turn = 0; turn < TURNS; turn++) {
      const uint32 place = turn * THREADS + threadIdx.x, row = place % ROWS, column = place / ROWS;
#define STAGE(i, T, ACCESS)                                                                      \
  if constexpr (IS_CROSSED(i)) {                                                                 \
    tile##i[row * PITCH + column] =                                                              \
        *(const T*)(args.inputs[i].address + (corner.of[i] + offset_in_tile(args, i, row, column))); \
  }
      if (row < rows && column < columns) {
        FOR_EACH_INPUT(STAGE)
      }
    }
    __syncthreads();

    // As in the plain map, all loads come before the stores that they might alias.
    Inputs inputs[TURNS];
#pragma unroll
    for (uint32 turn = 0; turn < TURNS; turn++) {
      const uint32 place = turn * THREADS + threadIdx.x;
      const uint32 row = place / COLUMNS, column = place % COLUMNS;
#define FETCH(i, T, ACCESS)                                                                    \
  IS_DESTINATION(i) ? Pack<T, 1>{}                                                             \
  : IS_CROSSED(i)                                                                              \
  ? Pack<T, 1>{{tile##i[IS_CROSSED(i) ? row * PITCH + column : 0]}}                            \
  : load_input<T, ACCESS>(args.inputs[i], corner.of[i] + offset_in_tile(args, i, row, column)),
      if (row < rows && column < columns) inputs[turn] = {FOR_EACH_INPUT(FETCH)};
    }
#pragma unroll
    for (uint32 turn = 0; turn < TURNS; turn++) {
      const uint32 place = turn * THREADS + threadIdx.x;
      const uint32 row = place / COLUMNS, column = place % COLUMNS;
      if (row < rows && column < columns) {
        const Offset target = corner.of[INPUTS] + offset_in_tile(args, INPUTS, row, column);
        *(OUTPUT_TYPE*)(args.output + target) = cast<OUTPUT_TYPE>(evaluate_and_save(inputs[turn], 0));
#define SAVE(i, T, number)                                                               \
  *(T*)(args.inputs[i].address + (corner.of[i] + offset_in_tile(args, i, row, column))) = \
      inputs[turn].pack##i.at[0];
        FOR_EACH_SAVE(SAVE)
      }
    }
    __syncthreads();
  }
}
