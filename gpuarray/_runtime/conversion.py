"""Dense copies of large NumPy arrays, by several threads: one is far slower than an upload."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, TypeAlias

import numpy as np

from gpuarray._runtime.cores import usable_cores

_Array: TypeAlias = np.ndarray[Any, Any]

_BLOCK = 1 << 18  # elements
_MOST_THREADS = 12


def copy_in_parallel(
    values: _Array,
    dtype: np.dtype[Any],
    order: Literal["C", "F", "K"],
    store: Callable[[_Array, _Array], None],
) -> _Array:
    """A new array, filled by `store(target, source)` for each block."""
    result = np.empty_like(values, dtype, order)
    blocks = _blocks(result)
    count = min(usable_cores(), _MOST_THREADS, len(blocks) // 2)
    strict: Any = {name: "raise" for name, way in np.geterr().items() if way != "ignore"}
    done: list[None] = []
    expected = len(blocks)

    def work() -> None:
        # An empty list ends it too.
        with suppress(Exception), np.errstate(all="ignore", **strict):
            while True:
                block = blocks.pop()
                store(result[block], values[block])
                done.append(None)

    threads = []
    try:
        with suppress(RuntimeError):  # no thread can start
            for _ in range(count - 1):
                thread = threading.Thread(target=work)
                thread.start()
                threads.append(thread)
        work()
    finally:
        blocks.clear()
        for thread in threads:
            thread.join()
    if len(done) < expected:
        store(result, values)  # so that NumPy warns or raises once, and in the caller's thread
    return result


def _blocks(dense: _Array) -> list[tuple[slice, ...]]:
    """Slices of the slowest axis that is long enough."""
    count = max(1, dense.size // _BLOCK)
    axis = max(range(dense.ndim), key=lambda i: (min(dense.shape[i], count), dense.strides[i]))
    length = dense.shape[axis]
    step = -(-length // count)
    return [(*[slice(None)] * axis, slice(i, i + step)) for i in range(0, length, step)]
