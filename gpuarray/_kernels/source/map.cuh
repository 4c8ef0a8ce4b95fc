// Elementwise work: see MapSpec.

constexpr int WRAP_AXIS[INPUTS] = {WRAP_AXES};
constexpr int LAYOUT[INPUTS] = {INPUT_LAYOUTS};

template <int I, class T, Access ACCESS>
INLINE auto fetch(const Arguments& args, const Place& place, int turn) {
  constexpr int WRAP = WRAP_AXIS[I], OWN = LAYOUT[I];
  const Slot& slot = args.inputs[I];
  if constexpr (IS_DESTINATION(I)) return Pack<T, ACCESS == PACKED ? VECTOR : 1>{};
  else if constexpr (ACCESS == SCALAR) return load_input<T, SCALAR>(slot, 0);
  else return load_input<T, ACCESS>(slot, offset_of<WRAP>(args, OWN, slot.words[1], place, turn));
}

INLINE void work_at(const Arguments& args, const Place& place) {
  // The output may be one of the inputs, so the compiler cannot move a load above a store.
  // Loading first keeps UNROLL loads in flight.
  Inputs inputs[UNROLL];
#pragma unroll
  for (int turn = 0; turn < UNROLL; turn++) {
#define FETCH(i, T, ACCESS) fetch<i, T, ACCESS>(args, place, turn),
    if (has_turn(args, place, turn)) inputs[turn] = {FOR_EACH_INPUT(FETCH)};
  }
#pragma unroll
  for (int turn = 0; turn < UNROLL; turn++) {
    if (!has_turn(args, place, turn)) return;
    Pack<OUTPUT_TYPE, VECTOR> results;
#pragma unroll
    for (int i = 0; i < VECTOR; i++) {
      results.at[i] = cast<OUTPUT_TYPE>(evaluate_and_save(inputs[turn], i));
    }
    store(args, args.output, 0, place, turn, results);
#define SAVE(i, T, number)                                                    \
  constexpr int LAYOUT##i = LAYOUT[i];                                        \
  store(args, args.inputs[i].address, LAYOUT##i, place, turn, inputs[turn].pack##i);
    FOR_EACH_SAVE(SAVE)
  }
}
