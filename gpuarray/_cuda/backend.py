"""One NVIDIA GPU: the stubs, put together behind the backend interface."""

from pathlib import Path
from typing import TYPE_CHECKING

from gpuarray._cuda import driver, gates, rtc
from gpuarray._cuda.libraries import install_command, load_libraries, load_optional
from gpuarray._gpu.backend import GpuBlas, Toolchain
from gpuarray._kernels.recipe import Spec
from gpuarray._kernels.user import UserSpec
from gpuarray._runtime.backend import Backend, Paging
from gpuarray._runtime.capabilities import Capabilities, dotted
from gpuarray._runtime.errors import DeviceError
from gpuarray._runtime.library import Library
from gpuarray._runtime.prepared import Kernel

if TYPE_CHECKING:
    from gpuarray._runtime.graphs import Graphs
    from gpuarray._runtime.solver import Solver
    from gpuarray._runtime.transforms import Transforms

# Offered more, cuBLASLt splits k for FP8 products that then run up to 15% slower.
_SHALLOW_WORKSPACE = 1 << 20


class CudaBackend(driver.CudaDevice, Backend):
    captures = True

    def __init__(self, index: int) -> None:
        super().__init__(index)
        libraries = load_libraries()
        self.capabilities = gates.describe(index, libraries=libraries.versions, **self.properties())
        workspaces = self.capabilities.gemm_workspace, _SHALLOW_WORKSPACE
        self.blas = GpuBlas(self, libraries.blas, libraries.lt, *workspaces)
        self._toolchain = toolchain(libraries.nvrtc, self.capabilities)

    def kernel(self, spec: Spec | UserSpec) -> Kernel:
        if isinstance(spec, UserSpec):
            return self.load_kernel(*self._toolchain.build(spec))
        recipe = spec.recipe()
        early = recipe.starts_early and "early_start" in self.capabilities.shortcuts
        tools = for_own_kernels(self._toolchain)
        if recipe.group_memory:
            tools = for_warp_groups(tools)
        return self.load_kernel(*tools.build(spec), early, recipe.group_memory)

    def paging(self) -> Paging:
        has_managed_memory, pages = self.managed_support()
        if not has_managed_memory:
            return super().paging()
        obstacle = f"{self.capabilities.label} cannot page managed memory on this system."
        return Paging(True, None if pages else obstacle)

    def open_graphs(self) -> "Graphs":
        from gpuarray._cuda.graphs import CudaGraphs
        from gpuarray._gpu.graphs import GpuGraphs

        return GpuGraphs(self, CudaGraphs())

    def open_solver(self) -> "Solver":
        from gpuarray._cuda.solver import open_solver

        return open_solver(self, load_optional("cuSOLVER"))

    def open_transforms(self) -> "Transforms":
        from gpuarray._cuda.fft import Cufft
        from gpuarray._gpu.transforms import GpuTransforms

        return GpuTransforms(self, Cufft(load_optional("cuFFT")), takes_views=True)


def toolchain(nvrtc: Library, device: Capabilities) -> Toolchain:
    """For the device's own architecture, or for one newer than NVRTC, PTX for the driver."""
    compiler, own = rtc.load(nvrtc), int(device.architecture.removeprefix("sm_"))
    older = [known for known in rtc.architectures(compiler) if known <= own]
    if not older:
        raise DeviceError(
            f"NVRTC {dotted(compiler.version)} cannot compile for {device.name} (sm_{own}). "
            f"Uninstall it and run: {install_command(12)}"
        )
    target = f"sm_{own}"
    if own not in older:
        compiler, target = rtc.load(nvrtc, ptx=True), f"compute_{max(older)}"
    # Without contraction each step rounds as NumPy's does.
    options = (f"--gpu-architecture={target}", "--std=c++17", "--fmad=false")
    prelude = Path(__file__).with_name("prelude.cuh").read_text()
    return Toolchain(compiler, options, prelude, device.warp_size)


def for_own_kernels(tools: Toolchain) -> Toolchain:
    """They use none of CUDA's runtime, whose declarations take a tenth of a short compilation."""
    if tools.compiler.version < (13, 0):
        return tools
    return tools._replace(options=(*tools.options, "--minimal"))


def for_warp_groups(tools: Toolchain) -> Toolchain:
    """Their instructions need a target that runs on compute capability 9.0 alone."""
    return tools._replace(
        options=("--gpu-architecture=sm_90a", *tools.options[1:]),
        prelude=tools.prelude + Path(__file__).with_name("warp_groups.cuh").read_text(),
    )
