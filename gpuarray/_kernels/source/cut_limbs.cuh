// Laying out an operand's limbs for BLAS: see CutLimbsSpec.

using Reader = Cutter<SOURCE_TYPE, WHOLE, BLOCK_LINES, DEPTH>;
static_assert(DEPTH == 8 * 16, "eight threads write a line, 16 bytes each");

struct Arguments {
  const char* source;
  char* target;
  int64 source_offset, target_offset;
  Lines lines;
  int64 k, padded_lines, highest_first, first_matrix, matrices;
  int64 batch_shape[BATCH_NDIM], batch_strides[BATCH_NDIM];
};

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  __shared__ uint32 tile[LIMBS][DEPTH / 4][BLOCK_LINES + 1];
  const uint32 down = (args.padded_lines + BLOCK_LINES - 1) / BLOCK_LINES;
  const uint32 along = (args.k + DEPTH - 1) / DEPTH;
  const int64 padded_k = (int64)along * DEPTH;
  const bool along_k = Reader::is_along_k(args.lines);
  follow_earlier_kernel();

  // A panel is far smaller than 2^32 blocks.
  for (uint32 block = blockIdx.x; block < args.matrices * down * along; block += gridDim.x) {
    const uint32 matrix = block / (down * along), place = block % (down * along);
    const int64 top = (int64)(along_k ? place / along : place % down) * BLOCK_LINES;
    const int64 step = (int64)(along_k ? place % along : place / down) * DEPTH;
    const int64 offset =
        batch_offset(args.first_matrix + matrix, args.batch_shape, args.batch_strides);
    Reader reader(args.source + args.source_offset + offset, args.lines, top, step);
    reader.load(at_most(args.k - step, DEPTH));
    reader.store(tile);
    __syncthreads();

    const int piece = threadIdx.x % 8;
#pragma unroll
    for (int i = 0; i < BLOCK_LINES / 32; i++) {
      const int line = 32 * i + threadIdx.x / 8;
      if (top + line >= args.padded_lines) break;
      char* target = args.target + args.target_offset + step + 16 * piece +
                     (matrix * args.padded_lines + top + line) * LIMBS * padded_k;
#pragma unroll
      for (int limb = 0; limb < LIMBS; limb++) {
        Pack<uint32, 4> words;
#pragma unroll
        for (int j = 0; j < 4; j++) words.at[j] = tile[limb][4 * piece + j][line];
        store_pack(target + (args.highest_first ? LIMBS - 1 - limb : limb) * padded_k, words);
      }
    }
    __syncthreads();
  }
}
