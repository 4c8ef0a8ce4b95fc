"""Bounding a dict that is a cache, at no cost to a lookup."""

from typing import Any


def drop_oldest(table: dict[Any, Any], most: int) -> None:
    """Leave the latest `most` entries. Other threads may be doing the same, or adding more."""
    while len(table) > most:
        try:
            del table[next(iter(table))]
        except (KeyError, RuntimeError, StopIteration):
            continue  # another thread changed the table between those steps
