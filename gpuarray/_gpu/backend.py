"""The parts of a GPU backend that are put together in the same way for every vendor."""

from typing import NamedTuple

from gpuarray._gpu.blas import BlasLibrary, GemmEx, Session
from gpuarray._gpu.blaslt import LtLibrary, LtProduct
from gpuarray._gpu.compiler import Compiler
from gpuarray._gpu.device import GpuDevice
from gpuarray._kernels.cache import compile_cached
from gpuarray._kernels.render import render
from gpuarray._kernels.specs import Spec
from gpuarray._runtime.backend import Blas, Gemm
from gpuarray._runtime.dtypes import FP8
from gpuarray._runtime.prepared import BlasSession, Product


class Toolchain(NamedTuple):
    """What turns a specification into code for one device."""

    compiler: Compiler
    options: tuple[str, ...]
    prelude: str
    warp_size: int

    def build(self, spec: Spec) -> tuple[bytes, str]:
        """The code, and the kernel's name in it."""
        source = render(spec, self.prelude, self.warp_size)
        identity = repr((self.compiler.build, self.options))
        return compile_cached(source.text, identity, self._compile), source.entry

    def _compile(self, text: str) -> bytes:
        return self.compiler.compile(text, self.options)


class GpuBlas(Blas):
    def __init__(
        self, device: GpuDevice, blas: BlasLibrary, lt: LtLibrary | None, workspace_bytes: int
    ) -> None:
        """`lt` may be missing only where the FP8 gate is closed and no options are taken."""
        self._device, self._blas, self._lt = device, blas, lt
        self._workspace_bytes = workspace_bytes

    def open_session(self, stream: int) -> BlasSession:
        return Session(self._blas, self._device, stream, self._workspace_bytes)

    def prepare(self, gemm: Gemm) -> Product:
        if gemm.a.dtype not in FP8 and gemm.options is None:
            return GemmEx(self._blas, gemm)
        assert self._lt is not None
        return LtProduct(self._lt, self._device, gemm, self._workspace_bytes)
