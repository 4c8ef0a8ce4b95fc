"""What a backend provides for running many calls as one, and what such a call looks like."""

from collections.abc import Callable, Sequence
from typing import Protocol

from gpuarray._runtime.context import Queue


class Action(Protocol):
    """A device call, less its addresses."""

    def run(self, queue: Queue, words: Sequence[int]) -> None:
        """Enqueue it, without waiting or allocating."""

    def prepared(self, queue: Queue) -> "Action":
        """The same call, with whatever a first run on `queue` would make. A graph keeps it."""


class Executable(Protocol):
    """A graph. Dropping it waits for the stream on which it was last launched."""

    def launch(self, stream: int) -> None: ...


class Graphs(Protocol):
    def capture(self, stream: int, enqueue: Callable[[], None], kept: object) -> Executable | None:
        """A graph of the work that `enqueue` gives to `stream`, which is not the default one.

        None if another thread is capturing, or waiting for the device, which may take long.
        """
