"""Calls go round copies of their operands, so that a time is not that of the cache."""

import math
import operator
from collections.abc import Callable, Sequence
from itertools import cycle

from gpuarray._bench.libraries.base import Array, Call, Library

# Five times an H100's cache. The host's is smaller, and its copies slower to make.
_BYTES_IN_TURN = 2**28
_BYTES_IN_TURN_ON_HOST = 2**25
# Operands that are small enough to meet this limit take no longer than a launch.
_MOST_COPIES = 256

Binder = Callable[[int], Call]  # gives the call on that copy of the operands; 0 is the first


def copies_needed(operand_bytes: int, *, on_host: bool) -> int:
    """With no bytes given, there is nothing to go round."""
    wanted = _BYTES_IN_TURN_ON_HOST if on_host else _BYTES_IN_TURN
    return min(math.ceil(wanted / operand_bytes), _MOST_COPIES) if operand_bytes else 1


def in_turn(calls: Sequence[Call]) -> Call:
    """Makes the next of the calls each time, and adds no Python frame to it."""
    return calls[0] if len(calls) == 1 else map(operator.call, cycle(calls)).__next__


def on_copies(library: Library, operands: Sequence[Array], bind: Callable[..., Call]) -> Binder:
    return lambda copy: bind(*(map(library.copy, operands) if copy else operands))
