"""What a backend provides for running many calls as one, and what such a call looks like."""

from collections.abc import Callable, Sequence
from typing import Protocol

from gpuarray._runtime.context import Queue


class Action(Protocol):
    """A device call, less its addresses."""

    def run(self, queue: Queue, words: Sequence[int]) -> None:
        """Enqueue it, without waiting or allocating."""

    def prepare(self, queue: Queue) -> object:
        """Do whatever a first run on `queue` would. Returns what a graph must keep alive."""


class Executable(Protocol):
    """A graph. Dropping it waits for the stream on which it was last launched."""

    def launch(self, stream: int) -> None: ...


class Graphs(Protocol):
    def capture(self, stream: int, enqueue: Callable[[], None], kept: object) -> Executable:
        """A graph of the work that `enqueue` gives to `stream`, which is not the default one."""
