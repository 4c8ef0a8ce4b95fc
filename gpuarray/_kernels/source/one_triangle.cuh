// Keeping the upper triangle's values alone, in place: see OneTriangleSpec.

struct Arguments {
  Squares a;
  int64 transposed;
};

extern "C" __global__ void __launch_bounds__(THREADS)
    KERNEL_NAME(const Arguments args) {
  const Squares &a = args.a;
  for_each_tile_pair(a, [&](const TilePair &pair) {
    for_each_place(a, [&](int i, int j) {
      if (pair.top + j < pair.left + i && pair.left + i < a.n) {
        a.at(pair.matrix, pair.left + i, pair.top + j) =
            args.transposed ? pair.upper[j][i] : number(0);
      }
      if (args.transposed && pair.top + i < pair.left + j &&
          pair.left + j < a.n) {
        a.at(pair.matrix, pair.top + i, pair.left + j) = number(0);
      }
    });
  });
}
