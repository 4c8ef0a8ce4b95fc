from collections.abc import Callable

from gpuarray._gpu.device import GpuDevice
from gpuarray._runtime.graphs import Executable

class GraphLibrary: ...

class GpuGraphs:
    def __init__(self, device: GpuDevice, library: GraphLibrary) -> None: ...
    def capture(
        self, stream: int, enqueue: Callable[[], None], kept: object
    ) -> Executable | None: ...
