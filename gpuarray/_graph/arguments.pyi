from collections.abc import Hashable
from typing import Any

from gpuarray._core.array import ndarray
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import HostArray

DEEPEST: int

def is_value(x: object) -> bool: ...
def is_sequence(x: object) -> bool: ...
def watch_for_writes(array: ndarray) -> None: ...
def was_written(array: ndarray) -> bool: ...

class Call:
    arrays: list[ndarray]
    hosts: list[HostArray]
    objects: list[Any]
    context: Context | None
    key: Hashable
    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None: ...
    def is_like(self, other: Call) -> bool: ...
