"""Finding what lies at an address, among the many arrays that a recording may hold."""

from bisect import bisect_left, bisect_right
from itertools import count
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Intervals(Generic[Item]):
    """Items that each take up the addresses from `low` to just before `high`.

    Only memory from other libraries overlaps, so what does is simply kept in a list.
    """

    def __init__(self) -> None:
        self._lows: list[int] = []
        self._highs: list[int] = []
        self._entries: list[tuple[int, Item]] = []  # each with its number in the order of adding
        self._overlapping: list[tuple[int, int, tuple[int, Item]]] = []
        self._numbers = count()

    def add(self, low: int, high: int, item: Item) -> None:
        entry = next(self._numbers), item
        first, end = bisect_right(self._highs, low), bisect_left(self._lows, high)
        if low < high and first < end:
            self._overlapping.append((low, high, entry))
        elif low < high:
            self._lows.insert(first, low)
            self._highs.insert(first, high)
            self._entries.insert(first, entry)

    def remove(self, low: int, item: Item) -> None:
        place = bisect_left(self._lows, low)
        if place < len(self._lows) and self._entries[place][1] is item:
            del self._lows[place], self._highs[place], self._entries[place]
        else:
            self._overlapping = [each for each in self._overlapping if each[2][1] is not item]

    def meeting(self, low: int, high: int) -> list[Item]:
        """Those with an address in the range, in the order in which they were added."""
        found = self._entries[bisect_right(self._highs, low) : bisect_left(self._lows, high)]
        found += [entry for start, end, entry in self._overlapping if start < high and low < end]
        return [item for _, item in sorted(found)]
