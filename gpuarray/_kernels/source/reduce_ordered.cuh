// Fold.ORDERED: see reduce_terms.cuh. One thread takes all of an output's terms, so none merge.

struct State {
  Total value;
  bool started;
};

INLINE State empty(const Folding& folding) {
  return {initial_of(folding), folding.start != NO_START};
}

template <int N>
INLINE State absorb(State state, const Terms<N>& terms, const Folding&) {
#pragma unroll
  for (int i = 0; i < N; i++) {
    if (!terms.wanted[i]) continue;
    const RESULT_TYPE term = terms.value[i];
    state = {state.started ? as_total(COMBINE(state.value, widen(term))) : as_total(term), true};
  }
  return state;
}

INLINE Total finish(State state, const Folding&) { return state.value; }
