"""The libraries' plans, which take milliseconds to make, and running them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.launch import address_to_read, address_to_write, perform
from gpuarray._runtime.context import Context, Queue
from gpuarray._runtime.dtypes import UINT8
from gpuarray._runtime.errors import OutOfMemoryError
from gpuarray._runtime.transforms import Transform, TransformPlan
from gpuarray.fft._schedule import Call

MOST_PLANS = 64


@lru_cache(maxsize=MOST_PLANS)
def plan_for(context: Context, stream: int, transform: Transform) -> TransformPlan:
    """Evicting a plan is safe while another thread runs it: it ends with its last reference."""
    library = context.backend.transforms()
    try:
        return library.plan(transform, stream)
    except OutOfMemoryError:
        plan_for.cache_clear()  # their tables lie outside the pool
    plan: TransformPlan = context.with_room(lambda wanted: library.plan(wanted, stream), transform)
    return plan


class _Run(NamedTuple):
    """An Action, whose words are the source, the target and the workspace."""

    transform: Transform
    inverse: bool
    stream: int
    plan: TransformPlan

    def run(self, queue: Queue, words: Sequence[int]) -> None:
        source, target, workspace = words
        self.prepared(queue).plan.run(source, target, workspace, self.inverse)

    def prepared(self, queue: Queue) -> "_Run":
        if queue.stream == self.stream:
            return self
        plan = plan_for(queue.context, queue.stream, self.transform)
        return self._replace(stream=queue.stream, plan=plan)


def run_calls(calls: Iterable[Call], source: ndarray, target: ndarray, inverse: bool) -> None:
    """`source` is either left alone or is scratch of this stream's."""
    context = source._context
    stream = context.queue().stream
    origin, to = address_to_read(source), address_to_write(target)
    for transform, source_offset, target_offset in calls:
        plan = plan_for(context, stream, transform)
        workspace = None
        if plan.workspace_bytes:
            workspace = new_array(context, (plan.workspace_bytes,), UINT8)
        room = 0 if workspace is None else address_to_write(workspace)
        words = origin + source_offset, to + target_offset, room
        perform(context, _Run(transform, inverse, stream, plan), words)
