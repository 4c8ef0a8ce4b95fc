"""The graphs of one recording on one stream, for each set of addresses that it keeps meeting."""

import threading
from functools import partial
from typing import NamedTuple

from gpuarray._graph.schedule import Segment
from gpuarray._graph.tape import Step
from gpuarray._runtime.context import Queue
from gpuarray._runtime.errors import DeviceError, OutOfMemoryError
from gpuarray._runtime.fallback import report_fallback
from gpuarray._runtime.graphs import Executable

_MOST_GRAPHS = 16
_MOST_MISSES = 1024  # after which the addresses are taken to have moved for good
_MOST_FAILURES = 3  # another library can break a capture, by waiting for the whole device


class Lane(NamedTuple):
    """The stream on which a queue's graphs are captured.

    Nothing else uses its BLAS workspace and FFT plans, so the queue's own order protects them.
    """

    queue: Queue
    lock: threading.Lock


_lanes: dict[Queue, Lane] = {}


class Captures:
    def __init__(self, queue: Queue, segments: list[Segment]) -> None:
        self.ready: dict[tuple[int, ...], list[Executable | None]] = {}
        self._queue, self._segments = queue, segments
        self._missed: set[tuple[int, ...]] = set()
        self._misses = 0
        self._failures: list[str] = []

    def on_miss(self, key: tuple[int, ...], bases: list[int]) -> list[Executable | None] | None:
        """A graph for each segment that has steps, or None to launch them singly this time."""
        if len(self._failures) >= _MOST_FAILURES:
            reason = f"A graph cannot be captured: {self._failures[-1]}."
            report_fallback(reason, "Its calls are launched one by one.")
            return None
        self._misses += 1
        if self._misses % _MOST_MISSES == 0:
            self.ready.clear()
            self._missed.clear()
        if self.ready and (key not in self._missed or len(self.ready) >= _MOST_GRAPHS):
            self._missed.add(key)
            return None
        try:
            graphs = self._capture(bases)
        except (DeviceError, OutOfMemoryError) as error:
            self._failures.append(str(error))
            return None
        if graphs is not None:
            self.ready[key] = graphs
            self._failures.clear()
        return graphs

    def prepare(self) -> list[list[Step]]:
        """Each segment's steps, with the handles and plans that may not be made while capturing."""
        lane = self._lane()
        with lane.lock:
            prepared = [
                [step._replace(action=step.action.prepared(lane.queue)) for step in segment.steps]
                for segment in self._segments
            ]
            lane.queue.context.backend.synchronize_stream(lane.queue.stream)
        return prepared

    def _capture(self, bases: list[int]) -> list[Executable | None] | None:
        (queue, lock), library = self._lane(), self._queue.context.backend.graphs()
        graphs: list[Executable | None] = []
        for steps in self.prepare():
            graph = None
            if steps:
                with lock:
                    graph = library.capture(queue.stream, partial(_run, steps, queue, bases), steps)
                if graph is None:
                    return None
            graphs.append(graph)
        return graphs

    def _lane(self) -> Lane:
        if self._queue not in _lanes:
            context = self._queue.context
            lane = Lane(Queue(context, context.backend.create_stream()), threading.Lock())
            _lanes.setdefault(self._queue, lane)
        return _lanes[self._queue]


def _run(steps: list[Step], queue: Queue, bases: list[int]) -> None:
    for step in steps:
        step.run(queue, bases, [])
