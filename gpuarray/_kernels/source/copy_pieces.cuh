// Several ranges of bytes in one launch: see CopySpec.

struct Piece {
  const char* source;
  char* target;
  int64 size, end_block;
};

struct Arguments {
  Piece pieces[PIECES];
};

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  int number = 0, block = blockIdx.x;
  while (args.pieces[number].end_block <= block) number++;
  if (number) block -= (int)args.pieces[number - 1].end_block;
  const Piece piece = args.pieces[number];

  const int size = (int)piece.size, thread = threadIdx.x;
  const int to_boundary = (int)(-(uint64)piece.source & 15);
  const int head = to_boundary < size ? to_boundary : size, packs = (size - head) / 16;
  const Words<16>* source = (const Words<16>*)(piece.source + head);
  Words<16>* target = (Words<16>*)(piece.target + head);
  const int first = block * THREADS * UNROLL + thread;
  Words<16> values[UNROLL];
#pragma unroll
  for (int turn = 0; turn < UNROLL; turn++) {
    if (first + turn * THREADS < packs) values[turn] = source[first + turn * THREADS];
  }
  const int loose = thread < head ? thread : thread + 16 * packs;
  if (block == 0 && loose < size) piece.target[loose] = piece.source[loose];
#pragma unroll
  for (int turn = 0; turn < UNROLL; turn++) {
    if (first + turn * THREADS < packs) target[first + turn * THREADS] = values[turn];
  }
}
