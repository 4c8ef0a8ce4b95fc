// One thread's share of a reduction's terms: see ReduceSpec.

constexpr int WIDTH = ACROSS ? VECTOR : ROWS;  // outputs that a thread works on
constexpr int DEPTH = ACROSS ? 1 : VECTOR;     // terms that a pack gives to each
using States = Pack<State, WIDTH>;

struct Arguments {
  Slot inputs[INPUTS];
  char* output;
  State* states;
  uint32* arrivals;
  Folding folding;
  int64 outputs, length, chunk, splits, lane_bits;
  int64 steps[INPUTS + 1];
  Space<KEPT_NDIM> kept;
  Space<REDUCED_NDIM> reduced;
};

// A thread takes the packs that are `lanes` apart, up to `end`. Pack 0 starts at term `head`.
struct Share {
  Offsets base;
  Index head, lanes, end;
};

// Where each term of a pack lies.
INLINE Pack<Offsets, DEPTH> locate_terms(const Arguments& args, const Offsets& base, Index first) {
  Pack<Offsets, DEPTH> terms;
#pragma unroll
  for (int term = 0; term < DEPTH; term++) {
    terms.at[term] = locate(args.reduced, STRADDLES ? first + term : first, base);
#pragma unroll
    for (int i = 0; !STRADDLES && i <= INPUTS; i++) {
      terms.at[term].of[i] += term * (Offset)args.reduced.strides[i][REDUCED_NDIM - 1];
    }
  }
  return terms;
}

// The compiler loads an input that the rows share only once, and so computes from it only once.
template <int I, class T, Access ACCESS>
INLINE auto load_for_row(const Arguments& args, const Pack<Offsets, DEPTH>& terms, int row) {
  const Offset step = (uint64)SHARED >> I & 1 ? 0 : row * (Offset)args.steps[I];
  if constexpr ((uint64)SINGLY >> I & 1) {
    Pack<T, DEPTH> pack;
#pragma unroll
    for (int term = 0; term < DEPTH; term++) {
      pack.at[term] = *(const T*)(args.inputs[I].address + (terms.at[term].of[I] + step));
    }
    return pack;
  } else {
    return load_input<T, ACCESS>(args.inputs[I], terms.at[0].of[I] + step);
  }
}

INLINE bool passes_mask(const Inputs& inputs, int element) {
#define READ_MASK(i, T, ACCESS) \
  if (MASKED && i == INPUTS - 1) \
    return widen(cast<boolean>(inputs.pack##i.at[ACCESS == PACKED ? element : 0]));
  FOR_EACH_INPUT(READ_MASK)
  return true;
}

template <int N>
INLINE void set_term(Terms<N>& terms, int i, const Inputs& inputs, int element, bool inside,
                     Offset place) {
  terms.value[i] = evaluate(inputs, element);
  terms.wanted[i] = inside && passes_mask(inputs, element) && !is_skipped(terms.value[i]);
  terms.place[i] = place;
}

using Group = Pack<Terms<GROUP * DEPTH>, WIDTH>;

// Evaluates TURNS packs as the last terms of `groups`. One past the end loads the first again,
// which needs no branch.
template <int TURNS, bool ALL_INSIDE, int GROUPS>
INLINE void take_turns(Group (&groups)[GROUPS], const Arguments& args, const Share& share,
                       Index position) {
  Inputs loaded[TURNS][ROWS];
  Pack<Offsets, DEPTH> terms[TURNS];
  bool inside[TURNS];
#pragma unroll
  for (int turn = 0; turn < TURNS; turn++) {
    const Index index = position + turn * share.lanes;
    inside[turn] = ALL_INSIDE || turn == 0 || index < share.end;
    const Index first = share.head + (inside[turn] ? index : position) * DEPTH;
    terms[turn] = locate_terms(args, share.base, first);
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
#define LOAD_FOR_ROW(i, T, ACCESS) load_for_row<i, T, ACCESS>(args, terms[turn], row),
      loaded[turn][row] = {FOR_EACH_INPUT(LOAD_FOR_ROW)};
    }
  }
#pragma unroll
  for (int column = 0; column < WIDTH; column++) {
#pragma unroll
    for (int i = 0; i < TURNS * DEPTH; i++) {
      const int turn = i / DEPTH, term = i % DEPTH, slot = (GROUPS * GROUP - TURNS) * DEPTH + i;
      set_term(groups[slot / (GROUP * DEPTH)].at[column], slot % (GROUP * DEPTH),
               loaded[turn][ACROSS ? 0 : column], ACROSS ? column : term, inside[turn],
               terms[turn].at[term].of[INPUTS]);
    }
  }
}

// Makes room for UNROLL more packs at the end. A loop cannot index registers, but it can do this.
INLINE void move_up(Group& group) {
#pragma unroll
  for (int column = 0; column < WIDTH; column++) {
    auto& terms = group.at[column];
#pragma unroll
    for (int i = 0, from = UNROLL * DEPTH; i < GROUP * DEPTH; i++, from++) {
      terms.wanted[i] = from < GROUP * DEPTH && terms.wanted[from];
      if (from >= GROUP * DEPTH) continue;
      terms.value[i] = terms.value[from], terms.place[i] = terms.place[from];
    }
  }
}

template <int GROUPS, bool ALL_INSIDE>
INLINE void take_groups(States& states, const Arguments& args, const Share& share, Index position) {
  Group groups[GROUPS] = {};
  if constexpr (UNROLL >= GROUP) {
    take_turns<GROUPS * GROUP, ALL_INSIDE>(groups, args, share, position);
  } else {
#pragma unroll 1
    for (int turn = 0; turn < GROUP; turn += UNROLL, position += UNROLL * share.lanes) {
      move_up(groups[0]);
      if (position < share.end) take_turns<UNROLL, ALL_INSIDE>(groups, args, share, position);
    }
  }
#pragma unroll
  for (int i = 0; i < GROUPS * WIDTH; i++) {
    State& state = states.at[i % WIDTH];
    state = absorb(state, groups[i / WIDTH].at[i % WIDTH], args.folding);
  }
}

#if RAGGED
// The terms before a row's first whole pack. Every input that is loaded in packs has as many. With
// no such input, they are those of gapless rows in the order of the outputs.
INLINE Index head_of_row(const Arguments& args, const Offsets& base) {
  Index element = (Index)base.of[INPUTS] / (Index)sizeof(OUTPUT_TYPE) * (Index)args.length;
#define FIND_ELEMENT(i, T, ACCESS) \
  if (ACCESS == PACKED && !((uint64)SINGLY >> i & 1)) \
    element = (Index)((uint64)(args.inputs[i].address + base.of[i]) / sizeof(T));
  FOR_EACH_INPUT(FIND_ELEMENT)
  return (0 - element) % VECTOR;
}

INLINE void take_edge(States& states, const Arguments& args, const Offsets& offsets) {
#pragma unroll
  for (int row = 0; row < ROWS; row++) {
    Offsets moved = offsets;
#pragma unroll
    for (int i = 0; i < INPUTS; i++) moved.of[i] += row * (Offset)args.steps[i];
    Terms<1> terms;
    set_term(terms, 0, load_element(args.inputs, moved), 0, true, offsets.of[INPUTS]);
    states.at[row] = absorb(states.at[row], terms, args.folding);
  }
}
#endif

INLINE void gather(States& states, const Arguments& args, const Offsets& base, Index split,
                   Index lane, Index lanes) {
  Share share = {base, 0, lanes};
  share.base.of[INPUTS] = 0;  // from here on it counts places
  Index begin = 0, length = (Index)args.length, chunk = (Index)args.chunk;
#if SEGMENTED
  const int64* const bounds = (const int64*)(args.inputs[INPUTS - 1].address + base.of[INPUTS - 1]);
  begin = (Index)bounds[0], length = (Index)bounds[1];
  chunk = (length - begin + (Index)args.splits - 1) / (Index)args.splits;
#elif RAGGED
  const Index head = head_of_row(args, base), edges = head + (length - head) % VECTOR;
#pragma unroll 1
  for (Index edge = lane; split == 0 && edge < edges; edge += share.lanes) {
    const Index term = edge < head ? edge : length - edges + edge;
    take_edge(states, args, locate(args.reduced, term, share.base));
  }
  share.head = head, length -= head;
#endif
  length /= DEPTH;
  begin += split * chunk;
  share.end = begin + chunk < length ? begin + chunk : length;
  Index position = begin + lane;
#if WHOLE
  take_groups<1, true>(states, args, share, 0);
  return;
#elif !GUARDED
  constexpr int TURNS = UNROLL > GROUP ? UNROLL : GROUP;
#pragma unroll 1
  for (; position + (TURNS - 1) * share.lanes < share.end; position += TURNS * share.lanes) {
    take_groups<TURNS / GROUP, true>(states, args, share, position);
  }
#endif
  // The rest, which is all of a short row. Loads are too little in flight one at a time.
#pragma unroll 1
  for (; position < share.end; position += GROUP * share.lanes) {
    take_groups<1, false>(states, args, share, position);
  }
}
