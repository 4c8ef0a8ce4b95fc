// Measuring both operands' lines, and writing them as pieces: see SplitPackSpec.

struct Arguments {
  Factors factors;
  int64 a_blocks, blocks;
};

constexpr int LINES = THREADS / RUNS;  // that one block takes
constexpr int AHEAD = 2;               // runs that a thread loads before it uses the first

// Takes the nearest piece off two values, exactly, and returns it.
INLINE uint32 take_piece(float& low, float& high) {
#ifdef HARDWARE_HALF_PAIRS
  const uint32 pair = PIECES == 3 ? hardware_encode_bfloat16_pair(low, high)
                                  : hardware_encode_float16_pair(low, high);
#else
  const uint32 pair = encode<Piece>(low).bits | (uint32)encode<Piece>(high).bits << 16;
#endif
  low -= decode(Piece{(uint16)pair});
  high -= decode(Piece{(uint16)(pair >> 16)});
  return pair;
}

INLINE void store_pieces(char* address, const Pack<Real, RUN>& values, int shift) {
  float rest[RUN];
#pragma unroll
  for (int i = 0; i < RUN; i++) rest[i] = (float)shifted(values.at[i], shift);
#pragma unroll
  for (int piece = 0; piece < PIECES; piece++) {
    Pack<uint32, RUN / 2> pairs;
#pragma unroll
    for (int i = 0; i < RUN / 2; i++) pairs.at[i] = take_piece(rest[2 * i], rest[2 * i + 1]);
    store_pack(address + piece * PIECE_BYTES, pairs);
  }
}

INLINE uint32 size_of(Real largest) {
  return largest == 0 ? 0 : is_finite(largest) ? SIZE_OF_ONE + ilogb(largest) : UNSPLITTABLE;
}

template <class T, bool IS_B>
INLINE void pack_block(const Arguments& args, int64 block) {
  const Factors& factors = args.factors;
  const Factor& factor = IS_B ? factors.b : factors.a;
  const int64 spans = (factors.chunks + PACK_CHUNKS - 1) / PACK_CHUNKS;
  const int64 groups = factor.panels * (PANEL / LINES);
  // Neighbouring threads, and blocks, read neighbouring memory.
  const bool along_k = factor.k_stride == sizeof(T) || factor.k_stride == -(int64)sizeof(T);
  const int64 matrix = block / (spans * groups);
  const int64 first = (along_k ? block % spans : block / groups % spans) * PACK_CHUNKS;
  const int64 group = along_k ? block / spans % groups : block % groups;
  const int64 line = group * LINES + (along_k ? threadIdx.x / RUNS : threadIdx.x % LINES);
  const int run = along_k ? threadIdx.x % RUNS : threadIdx.x / LINES;

  const int64 panel = panel_index(factor, matrix, line / PANEL);
  Survey& survey = factor.surveys[panel];
  uint32& size = factor.sizes[panel * PANEL + line % PANEL];
  const uint32 size_so_far = *(volatile uint32*)&size;
  int shift = USUAL_SHIFT;
  if constexpr (!MEASURES) {
    shift = shift_of(size_so_far, factors);
    const bool too_large = PIECES == 3 ? shift < LEAST_SHIFT : size_so_far == UNSPLITTABLE;
    if (first == 0 && run == 0) {
      atomicMax(&survey.size, too_large ? UNSPLITTABLE : size_so_far);
    }
    if (too_large || (PIECES == 3 && shift == USUAL_SHIFT)) return;
  }

  const Line<T, IS_B> source(factors, matrix, line);
  char* pieces =
      factor.pieces + panel * factors.chunks * UNIT_BYTES + place_in_piece(line % PANEL, run);
  const int64 end = first + PACK_CHUNKS < factors.chunks ? first + PACK_CHUNKS : factors.chunks;
  Real largest = 0;
  bool loses_bits = false, has_nan = false;
  const bool may_be_narrow = MEASURES && is_narrow_panel(survey, factors);
  for (int64 chunk = first; chunk < end; chunk += AHEAD) {
    decltype(source.load(0)) loaded[AHEAD];
#pragma unroll
    for (int i = 0; i < AHEAD; i++) loaded[i] = source.load((chunk + i) * RUNS + run);
#pragma unroll
    for (int i = 0; i < AHEAD; i++) {
      if (chunk + i >= end) break;
      const Pack<Real, RUN> values = source.as_reals(loaded[i]);
#pragma unroll
      for (const Real value : values.at) {
        largest = fmax(largest, magnitude(value));
        has_nan |= value != value;
        loses_bits |= value != 0 && magnitude(value) < power_of_two(-102 - LEAST_SHIFT);
      }
      if (PIECES == 3 || !MEASURES) store_pieces(pieces + (chunk + i) * UNIT_BYTES, values, shift);
    }
  }
  // Long lines have thousands of threads each, whose atomics would queue up.
  if (MEASURES && size_of(largest) > size_so_far) atomicMax(&size, size_of(largest));
  if constexpr (MEASURES && PIECES == 3) {
    if (has_nan && !survey.has_nan) atomicMax(&survey.has_nan, 1u);
    if (warp_ballot(largest != 0) && threadIdx.x % WARP_SIZE == 0 && may_be_narrow) {
      atomicMax(&survey.not_first, ~(uint32)first);
      atomicMax(&survey.end, (uint32)end);
    }
  }
  if (!MEASURES && PIECES == 3 && loses_bits) atomicMax(&survey.size, UNSPLITTABLE);
}

extern "C" __global__ void __launch_bounds__(THREADS, 4) KERNEL_NAME(const Arguments args) {
  follow_earlier_kernel();
  for (int64 block = blockIdx.x; block < args.blocks; block += gridDim.x) {
    // Going backwards, the second pass starts on what the cache still holds.
    const int64 turn = MEASURES ? block : args.blocks - 1 - block;
    if (turn < args.a_blocks) pack_block<A_TYPE, false>(args, turn);
    else pack_block<B_TYPE, true>(args, turn - args.a_blocks);
  }
}
