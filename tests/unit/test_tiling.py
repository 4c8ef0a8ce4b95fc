"""The tiles of an out-of-core product, on described devices."""

from collections import Counter
from math import prod

from hypothesis import given, strategies as st

from gpuarray._out_of_core.tiling import Sizes, Work, best_tiling, least_bytes, steps_of

SIDES = st.integers(1, 300)


def lengths(place, sizes):
    return [len(range(size)[part]) for part, size in zip(place, sizes, strict=True)]


@given(
    st.builds(Sizes, st.integers(1, 3), SIDES, SIDES, SIDES),
    st.sampled_from([(True, True), (True, False), (False, True)]),
    st.booleans(),
    st.floats(1, 60),
)
def test_the_steps_cover_the_product_within_their_slots(sizes, stacked, converts, plenty):
    work = Work(sizes, (8, 4, 8), stacked, 8, converts)
    assert best_tiling(work, 4096, 132) is None
    budget = int(least_bytes(work) * plenty)
    tiling = best_tiling(work, budget, 132)
    assert (
        sum(map(prod, zip(tiling.slots, tiling.slot_bytes, strict=True))) <= budget - tiling.scratch
    )
    batch, m, n, k = sizes
    shapes, present, terms = [(batch, m, k), (batch, k, n), (batch, m, n)], [[], [], []], Counter()
    for step in steps_of(work, tiling):
        for side, (place, is_first, is_last) in enumerate(step):
            assert (place in present[side]) != is_first
            present[side] += [place] * is_first
            assert len(present[side]) <= tiling.slots[side]
            nbytes = prod(lengths(place, shapes[side])) * work.itemsizes[side]
            assert 0 < nbytes <= tiling.slot_bytes[side]
            if is_last:
                present[side].remove(place)
        entries = prod(lengths(step.result.place, shapes[2]))
        terms[str(step.result.place)] += entries * lengths(step.a.place, shapes[0])[2]
    assert (present, terms.total()) == ([[], [], []], prod(sizes))


def test_a_large_cube_sends_its_first_operand_once_and_its_second_a_few_times():
    work = Work(Sizes(1, 32768, 32768, 32768), (8, 8, 8), (True, False), 8, converts=False)
    tiling = best_tiling(work, 7_900_000_000, 132)
    sent = [
        sum(step[side].is_first for step in steps_of(work, tiling)) * tiling.slot_bytes[side]
        for side in range(2)
    ]
    assert sent[0] == 8 * 32768**2 <= sent[1] <= 3 * sent[0]
