from gpuarray._gpu.device import GpuDevice
from gpuarray._runtime.backend import Gemm, RankUpdate
from gpuarray._runtime.prepared import BlasSession, Product

class BlasLibrary:
    def rank_update(self, update: RankUpdate) -> Product: ...  # only some have it

class Session(BlasSession):
    def __init__(
        self, library: BlasLibrary, device: GpuDevice, stream: int, workspace_bytes: int
    ) -> None: ...

class GemmEx(Product):
    def __init__(self, library: BlasLibrary, gemm: Gemm) -> None: ...
