// Completing matrices from their lower triangles: see MirrorSpec.

struct Arguments {
  const OUTPUT_TYPE *source, *unused;
  OUTPUT_TYPE* output;
  int64 n, side, parts, tiles_each, tiles;
};

INLINE OutputPack load_sum(const Arguments& args, const OUTPUT_TYPE* first) {
  OutputPack sum = load_pack<OUTPUT_TYPE, WIDTH>((const char*)first);
#if ADDS
#pragma unroll 8
  for (int part = 1; part < args.parts; part++) {
    const char* address = (const char*)(first + part * args.side * args.side);
    const OutputPack term = load_pack<OUTPUT_TYPE, WIDTH>(address);
#pragma unroll
    for (int i = 0; i < WIDTH; i++) sum.at[i] = add(sum.at[i], term.at[i]);
  }
#endif
  return sum;
}

extern "C" __global__ void __launch_bounds__(BLOCK) KERNEL_NAME(const Arguments args) {
  alignas(16) __shared__ OUTPUT_TYPE tile[TILE * TILE];
  const int n = args.n, side = args.side;
  follow_earlier_kernel();
  for (int64 index = blockIdx.x; index < args.tiles; index += gridDim.x) {
    const Place place = place_of(index, args.tiles_each);
    const OUTPUT_TYPE* corner =
        args.source + (place.matrix * side + place.top) * side + place.left;
    for_each_pack(n - place.top, n - place.left, [&](int row, int column) {
      store_pack((char*)&tile[spot(row, column)], load_sum(args, corner + row * side + column));
    });
    __syncthreads();

    OUTPUT_TYPE* matrix = args.output + place.matrix * n * n;
    if (place.top == place.left) {
      store_over<true>(tile, matrix, n, place);
    } else {
      store_over<false>(tile, matrix, n, place);
      if (args.source != args.output) store_under(tile, matrix, n, place);
    }
    __syncthreads();
  }
}
