"""One AMD GPU: the stubs, put together behind the backend interface."""

from pathlib import Path
from typing import TYPE_CHECKING

from gpuarray._gpu.backend import GpuBlas, Toolchain
from gpuarray._gpu.compiler import Compiler
from gpuarray._hip import gates, runtime
from gpuarray._hip.libraries import load_libraries, load_optional, load_runtime
from gpuarray._kernels.recipe import Spec
from gpuarray._runtime.backend import Backend, Paging
from gpuarray._runtime.prepared import Kernel

if TYPE_CHECKING:
    from gpuarray._runtime.graphs import Graphs
    from gpuarray._runtime.solver import Solver
    from gpuarray._runtime.transforms import Transforms


class HipBackend(runtime.HipDevice, Backend):
    captures = True

    def __init__(self, index: int) -> None:
        super().__init__(index)
        libraries = load_libraries()
        properties = self.properties()
        self._pages = "xnack+" in properties["target"]
        self.capabilities = gates.describe(index, libraries=libraries.versions, **properties)
        self.blas = GpuBlas(self, libraries.blas, libraries.lt, self.capabilities.gemm_workspace)
        self._toolchain = toolchain(
            libraries.compiler, properties["target"], properties["warp_size"]
        )

    def kernel(self, spec: Spec) -> Kernel:
        return self.load_kernel(*self._toolchain.build(spec))

    def paging(self) -> Paging:
        obstacle = (
            f"{self.capabilities.label} cannot page managed memory: that needs a GPU with XNACK, "
            "and HSA_XNACK=1."
        )
        return Paging(True, None if self._pages else obstacle)

    def open_graphs(self) -> "Graphs":
        from gpuarray._gpu.graphs import GpuGraphs
        from gpuarray._hip.graphs import HipGraphs

        return GpuGraphs(self, HipGraphs(load_runtime().library))

    def open_solver(self) -> "Solver":
        from gpuarray._hip.solver import open_solver

        return open_solver(self, load_optional("hipSOLVER"))

    def open_transforms(self) -> "Transforms":
        from gpuarray._gpu.transforms import GpuTransforms
        from gpuarray._hip.fft import Hipfft

        # rocFFT's manual lets any transform overwrite its input.
        return GpuTransforms(self, Hipfft(load_optional("hipFFT")), takes_views=False)


def toolchain(compiler: Compiler, target: str, warp_size: int) -> Toolchain:
    # Without contraction each step rounds as NumPy's does.
    options = (f"--offload-arch={target}", "-std=c++17", "-ffp-contract=off", "-O3")
    prelude = Path(__file__).with_name("prelude.cuh").read_text()
    return Toolchain(compiler, options, prelude, warp_size)
