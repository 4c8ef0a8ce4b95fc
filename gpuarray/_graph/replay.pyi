from collections.abc import Callable
from typing import Any, TypeAlias

from gpuarray._graph.arguments import Call
from gpuarray._graph.recorder import Recorder
from gpuarray._graph.results import Results
from gpuarray._runtime.context import Queue

_Watches: TypeAlias = list[tuple[Callable[[], Any], Any]]
OUTDATED: object
UNSUITED: object

def are_unchanged(watches: _Watches) -> bool: ...

class Recording:
    nbytes: int
    def __init__(self, recorder: Recorder, results: Results, watches: _Watches) -> None: ...
    def is_outdated(self) -> bool: ...
    def prepare(self, queue: Queue) -> None: ...
    def replay(self, call: Call) -> Any: ...
