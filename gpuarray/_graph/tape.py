"""What a recording consists of: device calls, whose addresses are places in slots of memory."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from gpuarray._runtime.graphs import Action


@dataclass(eq=False, slots=True)
class Slot:
    """Memory that may lie elsewhere at a replay: `offset` bytes from the address `base` numbers."""

    kind: Literal["argument", "result", "temporary", "constant"]
    nbytes: int
    skew: int = 0  # the address modulo 16
    is_dense: bool = True
    is_used: bool = False
    writes: int = 0
    data: bytes = b""  # of a constant
    base: int = 0
    offset: int = 0


Places: TypeAlias = tuple[tuple[int, Slot], ...]


class Step(NamedTuple):
    action: Action
    words: list[int]
    places: Places  # the positions of the words that are offsets into slots
    uses_outside: bool = False  # memory that stays where it is, such as a closed-over array
    # For random numbers: the position of the generator's words, the draw, and the blocks skipped.
    draw: tuple[int, int, int] | None = None

    def run(self, queue: Any, bases: list[int], drawn: list[tuple[int, int, int]]) -> None:
        words = self.words.copy()
        for position, slot in self.places:
            words[position] += bases[slot.base] + slot.offset
        if self.draw:
            position, number, skipped = self.draw
            key, stream, first = drawn[number]
            words[position : position + 3] = key, stream, (first + skipped + 2**63) % 2**64 - 2**63
        self.action.run(queue, words)


class Check(NamedTuple):
    """Flags that the host must see to be 0."""

    slot: Slot
    offset: int
    length: int
    error: type[Exception]
    message: str


class Upload(NamedTuple):
    slot: Slot | None  # None if `offset` is an address outside
    offset: int
    data: bytes


class Effect:
    """What follows writes to an argument or to memory outside."""


Entry: TypeAlias = Step | Check | Upload | Effect
