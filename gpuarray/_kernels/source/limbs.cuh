// Integers as limbs: x = d0 + 256 d1 + 256^2 d2 ..., up to the wrap, with each d in -128..127.

using Word = Wrapping<OUTPUT_TYPE>;
constexpr bool LOGICAL = is_same<OUTPUT_TYPE, boolean>;

struct Lines {
  int64 count, stride, k_stride;
};

INLINE int at_most(int64 x, int most) { return x < most ? (int)x : most; }

// Four consecutive steps of k, as one word for each limb.
template <int COUNT, class T>
INLINE Pack<uint32, COUNT> limbs_of(const Pack<T, 4>& quad) {
  // Adding 128 to a byte makes the carry that reading it as signed calls for. The top needs none.
  constexpr Word BIAS = (Word)(0x0080808080808080ull >> 8 * (8 - COUNT));
  Word digits[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    digits[i] = ((Word)widen(cast<OUTPUT_TYPE>(quad.at[i])) + BIAS) ^ BIAS;
  }

  Pack<uint32, COUNT> words = {};
  if constexpr (COUNT == 1) {
#pragma unroll
    for (int i = 0; i < 4; i++) words.at[0] |= (uint32)(uint8)digits[i] << 8 * i;
  } else {
#pragma unroll
    for (int limb = 0; limb < COUNT; limb += 2) {
      const int shift = limb / 4 * 32, bytes = limb % 4 ? 0x7362 : 0x5140;
      const uint32 early = __byte_perm(digits[0] >> shift, digits[1] >> shift, bytes);
      const uint32 late = __byte_perm(digits[2] >> shift, digits[3] >> shift, bytes);
      words.at[limb] = __byte_perm(early, late, 0x5410);
      if (limb + 1 < COUNT) words.at[limb + 1] = __byte_perm(early, late, 0x7632);
    }
  }
  return words;
}

// Carries LINES lines by STEPS of k into shared memory. The block covers 32 by 32 at a time, with
// neighbouring threads along whichever axis is the closer in memory.
template <class T, bool WHOLE_QUADS, int LINES, int STEPS>
struct Cutter {
  static_assert(THREADS == 32 * 8);
  static constexpr int DOWN = LINES / 32, ALONG = STEPS / 32;
  const char* starts[DOWN];
  int64 k_stride;
  int line, quad;
  Pack<T, 4> held[DOWN][ALONG];

  static INLINE bool is_along_k(const Lines& lines) {
    const auto size = [](int64 stride) { return (uint64)(stride < 0 ? -stride : stride) - 1; };
    return WHOLE_QUADS || size(lines.k_stride) < size(lines.stride);
  }

  // Lines past the last repeat it. What they give is never stored.
  INLINE Cutter(const char* matrix, const Lines& lines, int64 first_line, int64 first_step)
      : k_stride(WHOLE_QUADS ? sizeof(T) : lines.k_stride) {
    const bool along_k = is_along_k(lines);
    line = along_k ? threadIdx.x / 8 : threadIdx.x % 32;
    quad = along_k ? threadIdx.x % 8 : threadIdx.x / 32;
    const int last = at_most(lines.count - first_line, LINES) - 1;
    matrix += first_line * lines.stride + (first_step + 4 * quad) * k_stride;
#pragma unroll
    for (int i = 0; i < DOWN; i++) {
      starts[i] = matrix + (32 * i + line < last ? 32 * i + line : last) * lines.stride;
    }
  }

  // Reads the next STEPS, with zeros after the first `steps`.
  INLINE void load(int steps) {
    const int left = steps - 4 * quad;
#pragma unroll
    for (int i = 0; i < DOWN; i++) {
#pragma unroll
      for (int j = 0; j < ALONG; j++) {
        held[i][j] = load_quad(starts[i] + 32 * j * k_stride, left - 32 * j);
      }
      starts[i] += STEPS * k_stride;
    }
  }

  INLINE Pack<T, 4> load_quad(const char* address, int steps) const {
    if constexpr (WHOLE_QUADS) {
      struct Aligned {
        Words<sizeof(T) < 4 ? 4 * sizeof(T) : 16> at[(sizeof(T) + 3) / 4];
      };
      union { Aligned words; Pack<T, 4> pack; } both = {};
      if (steps > 0) both.words = *(const Aligned*)address;
      return both.pack;
    } else {
      Pack<T, 4> pack = {};
#pragma unroll
      for (int i = 0; i < 4; i++) {
        if (i < steps) pack.at[i] = *(const T*)(address + i * k_stride);
      }
      return pack;
    }
  }

  template <int COUNT, int PITCH>
  INLINE void store(uint32 (&tile)[COUNT][STEPS / 4][PITCH]) const {
#pragma unroll
    for (int turn = 0; turn < DOWN * ALONG; turn++) {
      const int i = turn / ALONG, j = turn % ALONG;
      const auto words = limbs_of<COUNT>(held[i][j]);
#pragma unroll
      for (int limb = 0; limb < COUNT; limb++) {
        tile[limb][8 * j + quad][32 * i + line] = words.at[limb];
      }
    }
  }
};

// The sum of products of one weight, in its place. Bools have one weight, and count true terms.
INLINE Word weighted(int32 sum, int weight) { return (Word)(int64)sum << 8 * weight; }
