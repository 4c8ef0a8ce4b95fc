"""Carrying a `with precision` block into the tasks of the Dask arrays that are built inside it.

Tasks run later and elsewhere, so the mode has to be part of them, and of their names too: a cluster
takes two tasks of one name for the same work. This is imported only once `dask.array` has been.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import dask
from dask.base import tokenize
from dask.blockwise import Blockwise
from dask.highlevelgraph import HighLevelGraph

from gpuarray._core.product import current_precision

_lock = threading.Lock()
_blocks = 0  # open in any thread
_building = ContextVar("gpuarray precision for Dask", default=False)


@dataclass(frozen=True)
class InPrecision:
    mode: str
    function: Callable[..., Any]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        token = current_precision.set(self.mode)
        try:
            return self.function(*args, **kwargs)
        finally:
            current_precision.reset(token)


@contextmanager
def reaching_tasks() -> Iterator[None]:
    """Dask's settings are the whole process's, and are copied to new workers, so ours is brief."""
    _count_block(1)
    token = _building.set(True)
    try:
        yield
    finally:
        _building.reset(token)
        _count_block(-1)


def _count_block(change: int) -> None:
    global _blocks
    with _lock:
        _blocks += change
        others = [each for each in dask.config.get("array_plugins", ()) if each is not _pin]
        dask.config.set(array_plugins=[*others, _pin] if _blocks else others)


def _pin(array: Any) -> Any:
    """Dask calls this with each new array. Products are blockwise, as `map_blocks` is."""
    graph, mode = array.dask, current_precision.get()
    layer = graph.layers.get(array.name)
    if not _building.get() or type(layer) is not Blockwise:
        return None
    task = layer.task
    is_new = layer.collection_annotations is None and not task.has_subgraph()
    if not is_new or isinstance(task.func, InPrecision):
        return None
    name = f"{array.name.rpartition('-')[0] or array.name}-{tokenize(array.name, mode)}"
    pinned = Blockwise(
        name,
        layer.output_indices,
        type(task)(name, InPrecision(mode, task.func), *task.args, **task.kwargs),
        layer.indices,
        layer.numblocks,
        concatenate=layer.concatenate,
        new_axes=layer.new_axes,
        annotations=layer.annotations,
        io_deps=layer.io_deps,
    )
    # The old layer stays, for any caller that goes on by the name that it chose.
    dependencies = {**graph.dependencies, name: graph.dependencies[array.name]}
    graph = HighLevelGraph({**graph.layers, name: pinned}, dependencies)
    return type(array)(graph, name, array.chunks, meta=array._meta)
