// One operation, chosen at the launch, on two inputs of one type: see MapSpec.

using Value = RESULT_TYPE;

// All of a thread's values of one input.
struct Operand {
  bool is_packed;
  Pack<Value, VECTOR> packs[UNROLL];
  Value singles[UNROLL];
};

// Each load is into registers of its own, so that nothing waits for it before the next is made.
INLINE Operand fetch(const Arguments& args, int input, const Place& place) {
  const Slot& slot = args.inputs[input];
  const bool is_array = !((uint32)args.scalars >> input & 1);
  Operand operand;
  operand.is_packed = VECTOR > 1 && (Offset)args.strides[input + 1][NDIM - 1] != 0;
#pragma unroll
  for (int turn = 0; turn < UNROLL; turn++) {
    const bool loads = is_array && has_turn(args, place, turn);
    const Offset offset = offset_of<-1>(args, input + 1, 0, place, turn);
    operand.packs[turn] = {};
    operand.singles[turn] = scalar_in<Value>(slot);
    if (loads && operand.is_packed) {
      operand.packs[turn] = load_pack<Value, VECTOR>(slot.address + offset);
    }
    if (loads && !operand.is_packed) operand.singles[turn] = *(const Value*)(slot.address + offset);
  }
  return operand;
}

INLINE Value element(const Operand& operand, int turn, int i) {
  const Value packed = operand.packs[turn].at[i], single = operand.singles[turn];
  return operand.is_packed ? packed : single;
}

#define FOR_EACH_ELEMENT                                      \
  _Pragma("unroll") for (int turn = 0; turn < UNROLL; turn++) \
  _Pragma("unroll") for (int i = 0; i < VECTOR; i++)

INLINE void work_at(const Arguments& args, const Place& place) {
  const Operand first = fetch(args, 0, place), second = fetch(args, 1, place);
  Value xs[UNROLL][VECTOR], ys[UNROLL][VECTOR];
  FOR_EACH_ELEMENT xs[turn][i] = element(first, turn, i), ys[turn][i] = element(second, turn, i);

  Pack<OUTPUT_TYPE, VECTOR> results[UNROLL] = {};
#define CASE(number, is_long, value)                                          \
  case number:                                                                \
    FOR_EACH_ELEMENT if (!is_long || has_turn(args, place, turn)) {           \
      [[maybe_unused]] const Value x = xs[turn][i], y = ys[turn][i];          \
      results[turn].at[i] = cast<OUTPUT_TYPE>(value);                         \
    }                                                                         \
    break;
  switch ((uint32)args.choice) { FOR_EACH_CHOICE(CASE) }

#pragma unroll
  for (int turn = 0; turn < UNROLL; turn++) {
    if (has_turn(args, place, turn)) store(args, args.output, 0, place, turn, results[turn]);
  }
}
