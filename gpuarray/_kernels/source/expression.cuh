// Finding, loading and evaluating an expression's inputs, for the map and reduce kernels.

using Index = Either<WIDE, uint64, uint32>;
using Offset = Either<WIDE, int64, int32>;

enum Access { PACKED, REPEATED, SCALAR };

union Slot {
  const char* address;
  uint64 words[2];
};

// In both structs the output comes after the inputs.
template <int N>
struct Space {
  int64 shape[N];
  int64 strides[INPUTS + 1][N];
};
struct Offsets {
  Offset of[INPUTS + 1];
};

template <int N>
INLINE Offsets locate(const Space<N>& space, Index index, Offsets offsets = {}) {
#pragma unroll
  for (int axis = N - 1; axis >= 0; axis--) {
    const Index outer = axis == 0 ? 0 : index / (Index)space.shape[axis];
    const Offset position = (Offset)(index - outer * (Index)space.shape[axis]);
#pragma unroll
    for (int i = 0; i <= INPUTS; i++) offsets.of[i] += position * (Offset)space.strides[i][axis];
    index = outer;
  }
  return offsets;
}

template <class T>
INLINE T scalar_in(const Slot& slot) {
  union { uint64 words[2]; T value; } both = {{slot.words[0], slot.words[1]}};
  return both.value;
}

template <class T, Access ACCESS>
INLINE auto load_input(const Slot& slot, Offset offset) {
  if constexpr (ACCESS == SCALAR) return Pack<T, 1>{{scalar_in<T>(slot)}};
  else return load_pack<T, ACCESS == PACKED ? VECTOR : 1>(slot.address + offset);
}

struct Inputs {
#define DECLARE(i, T, ACCESS) Pack<T, ACCESS == PACKED ? VECTOR : 1> pack##i;
  FOR_EACH_INPUT(DECLARE)
};

INLINE Inputs load_inputs(const Slot (&slots)[INPUTS], const Offsets& offsets) {
#define LOAD(i, T, ACCESS) load_input<T, ACCESS>(slots[i], offsets.of[i]),
  return {FOR_EACH_INPUT(LOAD)};
}

INLINE RESULT_TYPE evaluate(const Inputs& inputs, int element) {
#define PICK(i, T, ACCESS) const T value##i = inputs.pack##i.at[ACCESS == PACKED ? element : 0];
  FOR_EACH_INPUT(PICK)
  STEPS
  return RESULT;
}

#ifdef FOR_EACH_SAVE
// A map's last SAVES inputs are destinations. Their packs receive values, for it to store.
#define IS_DESTINATION(i) (i >= INPUTS - SAVES)
INLINE RESULT_TYPE evaluate_and_save(Inputs& inputs, int element) {
  FOR_EACH_INPUT(PICK)
  STEPS
#define KEEP(i, T, number) inputs.pack##i.at[element] = value##number;
  FOR_EACH_SAVE(KEEP)
  return RESULT;
}
#endif
