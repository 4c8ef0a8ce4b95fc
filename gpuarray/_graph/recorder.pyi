from gpuarray._core.array import ndarray
from gpuarray._graph.arguments import Call
from gpuarray._runtime.context import Queue

REBINDS: str

class Recorder:
    queue: Queue
    twin: Queue
    flaw: str | None
    uploaded: int
    def __init__(self, call: Call, reachable: list[ndarray]) -> None: ...
    def close(self) -> None: ...
    def spoil(self, flaw: str, allow_reads: bool = False) -> None: ...
