"""The parts of a GPU backend that are put together in the same way for every vendor."""

from typing import NamedTuple

from gpuarray._gpu.blas import BlasLibrary, GemmEx, Session
from gpuarray._gpu.blaslt import LtLibrary, LtProduct
from gpuarray._gpu.compiler import Compiler
from gpuarray._gpu.device import GpuDevice
from gpuarray._kernels.cache import compile_cached
from gpuarray._kernels.recipe import Spec
from gpuarray._kernels.render import render
from gpuarray._kernels.user import UserSpec
from gpuarray._runtime.backend import Blas, Gemm, RankUpdate
from gpuarray._runtime.dtypes import FP8
from gpuarray._runtime.prepared import BlasSession, Product

_DEEP = 8  # times the longer side of the result: a k that is worth splitting at any cost in room


class Toolchain(NamedTuple):
    """What turns a specification into code for one device."""

    compiler: Compiler
    options: tuple[str, ...]
    prelude: str
    warp_size: int

    def build(self, spec: Spec | UserSpec) -> tuple[bytes, str]:
        """The code, and the kernel's name in it."""
        source = spec if isinstance(spec, UserSpec) else render(spec, self.prelude, self.warp_size)
        identity = repr((self.compiler.build, self.options))
        return compile_cached(source.text, identity, self._compile), source.entry

    def _compile(self, text: str) -> bytes:
        return self.compiler.compile(text, self.options)


class GpuBlas(Blas):
    def __init__(
        self,
        device: GpuDevice,
        blas: BlasLibrary,
        lt: LtLibrary | None,
        workspace_bytes: int,
        shallow_workspace: int | None = None,
    ) -> None:
        """`lt` may be missing only where the FP8 gate is closed and no options are taken.

        `shallow_workspace` is all that the heuristic is offered for FP8, unless k is deep.
        """
        self._device, self._blas, self._lt = device, blas, lt
        self._workspace_bytes = workspace_bytes
        self._shallow_workspace = shallow_workspace or workspace_bytes

    def open_session(self, stream: int) -> BlasSession:
        return Session(self._blas, self._device, stream, self._workspace_bytes)

    def prepare(self, gemm: Gemm) -> Product:
        if gemm.a.dtype not in FP8 and gemm.options is None:
            return GemmEx(self._blas, gemm)
        assert self._lt is not None
        workspace = self._workspace_bytes
        first_guess = gemm.options is None or gemm.options.algorithm == 0
        if gemm.a.dtype in FP8 and first_guess and gemm.k <= _DEEP * max(gemm.m, gemm.n):
            workspace = self._shallow_workspace
        return LtProduct(self._lt, self._device, gemm, workspace)

    def prepare_rank_update(self, update: RankUpdate) -> Product:
        return self._blas.rank_update(update)
