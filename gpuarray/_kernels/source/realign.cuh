// Rows copied between any even addresses with aligned 16-byte accesses: see RealignSpec.
// A thread makes a line of the target from the two lines of the source that it overlaps.

using Line = Words<16>;

// Exact for dividends under 2^31.
struct Divisor {
  int64 value, multiplier, shift;

  INLINE uint32 divide(uint32 x, uint32& remainder) const {
    const uint32 quotient = (uint32)((uint64)x * (uint32)multiplier >> (uint32)shift);
    remainder = x - quotient * (uint32)value;
    return quotient;
  }
};

// Distances are bytes.
struct Copy {
  int64 source_start, source_row, source_matrix, source_end;
  int64 target_start, target_row, target_matrix;
  int64 source_rows, source_length, target_length;  // what the source lacks is written as zeros
  int64 count;                                      // of lines in all
  Divisor lines, rows;                              // for each row; in each matrix of the target
};

struct Arguments {
  const char* sources[2];
  char* target;
  int64 first_blocks, blocks;
  Copy copies[2];
};

// The line that a row ends in may end after its allocation does.
static __device__ __noinline__ Line load_up_to(const char* line, const char* end) {
  Line loaded = {};
#pragma unroll
  for (int i = 0; i < 8; i++) {
    if (line + 2 * i < end) loaded.at[i / 2] |= (uint32)((const uint16*)line)[i] << i % 2 * 16;
  }
  return loaded;
}

// The 16 bytes from `shift` on. By selection, since registers have no addresses.
INLINE Line shifted(const Line& low, const Line& high, int shift) {
  uint32 words[8];
#pragma unroll
  for (int i = 0; i < 4; i++) words[i] = low.at[i], words[i + 4] = high.at[i];
#pragma unroll
  for (int i = 0; i < 6; i++) words[i] = shift & 8 ? +words[i + 2] : +words[i];
#pragma unroll
  for (int i = 0; i < 5; i++) words[i] = shift & 4 ? +words[i + 1] : +words[i];
  Line line;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    line.at[i] = (uint32)(((uint64)words[i + 1] << 32 | words[i]) >> (shift & 2) * 8);
  }
  return line;
}

INLINE void copy_lines(const Copy& copy, const char* source, char* target, uint32 block) {
  const char* end = source + copy.source_end;
  const int room = (int)copy.target_length;
  Line low[TURNS], high[TURNS];
  char* targets[TURNS];
  // Where in its row a line of the target starts, and how much of the source's row is left there.
  int places[TURNS], lefts[TURNS], shifts[TURNS];
#pragma unroll
  for (int turn = 0; turn < TURNS; turn++) {
    const uint32 index = (block * TURNS + turn) * THREADS + threadIdx.x;
    uint32 line, row;
    const uint32 matrix = copy.rows.divide(copy.lines.divide(index, line), row);
    char* to = target + copy.target_start + matrix * copy.target_matrix + row * copy.target_row;
    const int place = index < (uint32)copy.count ? (int)line * 16 - (int)((uint64)to % 16) : room;
    const char* from =
        source + copy.source_start + matrix * copy.source_matrix + row * copy.source_row + place;
    const int shift = (int)((uint64)from % 16);
    from -= shift;
    const int left = row < (uint32)copy.source_rows ? (int)copy.source_length - place : 0;
    const bool needs_low = left > 0 && place - shift > -16;
    const bool needs_high = shift != 0 && left > 16 - shift;
    low[turn] = high[turn] = {};
    if (from + 32 <= end) {
      if (needs_low) low[turn] = *(const Line*)from;
      if (needs_high) high[turn] = *(const Line*)(from + 16);
    } else {
      if (needs_low) low[turn] = load_up_to(from, end);
      if (needs_high) high[turn] = load_up_to(from + 16, end);
    }
    targets[turn] = to + place, places[turn] = place, lefts[turn] = left, shifts[turn] = shift;
  }
#pragma unroll
  for (int turn = 0; turn < TURNS; turn++) {
    Line line = shifted(low[turn], high[turn], shifts[turn]);
    if (lefts[turn] < 16) {
#pragma unroll
      for (int i = 0; i < 4; i++) {
        line.at[i] &= lefts[turn] > 4 * i + 2 ? ~0u : lefts[turn] > 4 * i ? 0xffffu : 0;
      }
    }
    const int place = places[turn];
    if (place >= 0 && place + 16 <= room) {
      *(Line*)targets[turn] = line;
    } else if (place < room) {
#pragma unroll
      for (int i = 0; i < 8; i++) {
        if ((uint32)(place + 2 * i) < (uint32)room) {
          ((uint16*)targets[turn])[i] = (uint16)(line.at[i / 2] >> i % 2 * 16);
        }
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  follow_earlier_kernel();
  const uint32 first_blocks = (uint32)args.first_blocks;
  for (uint32 block = blockIdx.x; block < (uint32)args.blocks; block += gridDim.x) {
    if (block < first_blocks) copy_lines(args.copies[0], args.sources[0], args.target, block);
    else copy_lines(args.copies[1], args.sources[1], args.target, block - first_blocks);
  }
}
