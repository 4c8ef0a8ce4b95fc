"""The tables that keep recording a graph linear, against plain searches."""

import random

from gpuarray._graph.gaps import Gaps
from gpuarray._graph.intervals import Intervals


def test_intervals_find_what_a_search_of_all_finds():
    draw, intervals, spans = random.Random(0), Intervals(), {}
    for _ in range(2000):
        low = draw.randrange(300)
        high = low + draw.randrange(12)
        if len(spans) > 40:
            item = draw.choice(list(spans))
            intervals.remove(spans.pop(item)[0], item)
        if low < high:
            expected = [
                item for item, (start, end) in spans.items() if max(start, low) < min(end, high)
            ]
            assert intervals.meeting(low, high) == expected
        spans[item := object()] = low, high
        intervals.add(low, high, item)


def test_gaps_give_the_first_place_with_room():
    draw, gaps, taken, total = random.Random(0), Gaps(), [], 0
    for _ in range(2000):
        while taken and draw.random() < len(taken) / 40:
            gaps.give_back(*taken.pop(draw.randrange(len(taken))))
        size, start = draw.randint(1, 9), 0
        for low, length in sorted(taken):
            if low - start < size:
                start = low + length
        assert gaps.take(size) == start
        taken.append((start, size))
        total = max(total, start + size)
    assert gaps.total == total
