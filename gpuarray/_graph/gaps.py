"""Sharing out a recording's memory among temporaries that come and go."""

from bisect import bisect_left


class Gaps:
    """The free parts of an endless range of bytes. `total` is the furthest ever taken."""

    def __init__(self) -> None:
        self.total = 0
        self._top = 0  # from which all is free
        self._gaps: list[tuple[int, int]] = []  # below that, in order

    def take(self, size: int) -> int:
        """The start of the first place with room."""
        for place, (low, high) in enumerate(self._gaps):
            if high - low >= size:
                self._gaps[place : place + 1] = [(low + size, high)] if low + size < high else []
                return low
        self._top += size
        self.total = max(self.total, self._top)
        return self._top - size

    def give_back(self, low: int, size: int) -> None:
        if not size:
            return
        high, place = low + size, bisect_left(self._gaps, (low, 0))
        if place < len(self._gaps) and self._gaps[place][0] == high:
            _, high = self._gaps.pop(place)
        if place and self._gaps[place - 1][1] == low:
            place -= 1
            low, _ = self._gaps.pop(place)
        if high == self._top:
            self._top = low
        else:
            self._gaps.insert(place, (low, high))
