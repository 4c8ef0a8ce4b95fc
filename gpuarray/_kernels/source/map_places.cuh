// Where each thread of a map reads and writes: see MapSpec. The next file has its work.

// Unless WIDE, the upper half of its word holds what turns a division into a multiplication.
struct Extent {
  Index size;
#if !WIDE
  uint32 inverse;
#endif
};

struct Arguments {
  Slot inputs[INPUTS];
  char* output;
  int64 threads, spread, weave, rows, rest, choice, scalars;
  Extent shape[NDIM];
  int64 strides[LAYOUTS][NDIM];
};

// Where a thread works. Its turns differ along the first axis alone.
struct Place {
  Index at[NDIM];
  Index turns[UNROLL];
};

INLINE Index quotient(Index index, const Extent& extent) {
#if WIDE
  return index / extent.size;
#else
  return (__umulhi(index, extent.inverse) + index) >> (32 - __clz(extent.size - 1));
#endif
}

INLINE Index size_of(const Arguments& args, int axis) {
  return NDIM > 2 && axis == NDIM - 2 ? (Index)args.rows : args.shape[axis].size;
}

INLINE Index low_bits(Index index, uint32 bits) { return index - (index >> bits << bits); }

INLINE Place place_of(const Arguments& args, Index index) {
  const uint32 spread = (uint32)args.spread, weave = NDIM > 2 ? (uint32)args.weave : 0;
  const Index strand = low_bits(index / STRAND, weave);
  if (NDIM > 2) index = (index / STRAND >> weave) * STRAND + index % STRAND;
  Place place;
#pragma unroll
  for (int axis = NDIM - 1; axis > 0; axis--) {
    const Index outer = quotient(index, args.shape[axis]);
    place.at[axis] = index - outer * args.shape[axis].size;
    if (axis == NDIM - 2) place.at[axis] = (place.at[axis] << weave) + strand;
    index = outer;
  }
  place.at[0] = index + (index >> spread << spread) * (UNROLL - 1);
#pragma unroll
  for (int turn = 0; turn < UNROLL; turn++) place.turns[turn] = place.at[0] + ((Index)turn << spread);
  return place;
}

INLINE bool has_turn(const Arguments& args, const Place& place, int turn) {
  return turn == 0 || place.turns[turn] < args.shape[0].size;
}

INLINE Index wrapped(Index position, Index cut, Index size) {
  const Index ahead = position + cut, around = ahead - size;
  return around < ahead ? around : ahead;
}

// The compiler finds what turns have in common, and what operands of one layout have.
template <int WRAP>
INLINE Offset offset_of(const Arguments& args, int layout, Index cut, const Place& place, int turn) {
  Offset offset = 0;
#pragma unroll
  for (int axis = NDIM - 1; axis >= 0; axis--) {
    Index position = axis == 0 ? place.turns[turn] : place.at[axis];
    if (axis == WRAP) position = wrapped(position, cut, size_of(args, axis));
    offset += (Offset)position * (Offset)args.strides[layout][axis];
  }
  return offset;
}

// A row's last pack may be short. Loading all of it is safe, since it is aligned.
template <class T>
INLINE void store(const Arguments& args, const char* array, int layout, const Place& place, int turn,
                  const Pack<T, VECTOR>& results) {
  char* const target = (char*)array + offset_of<-1>(args, layout, 0, place, turn);
  const Index column = NDIM == 1 ? place.turns[turn] : place.at[NDIM - 1];
  if (VECTOR == 1 || (uint32)args.rest == 0 || column + 1 < args.shape[NDIM - 1].size) {
    store_pack(target, results);
  } else {
#pragma unroll
    for (uint32 i = 0; i + 1 < VECTOR; i++) {
      if (i < (uint32)args.rest) ((T*)target)[i] = results.at[i];
    }
  }
}

INLINE void work_at(const Arguments& args, const Place& place);

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
  Index index = (Index)blockIdx.x * THREADS + threadIdx.x;
  do {
    const Place place = place_of(args, index);
    bool inside = place.at[0] < args.shape[0].size;
    if constexpr (NDIM > 2) inside = inside && place.at[NDIM - 2] < (Index)args.rows;
    if (inside) work_at(args, place);
    index += (Index)gridDim.x * THREADS;
  } while (WIDE && index < (Index)args.threads);
}
