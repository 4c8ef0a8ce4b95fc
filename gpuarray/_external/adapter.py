"""Our whole interface, over one that has only memory and GEMM."""

import dataclasses
import operator
from typing import TYPE_CHECKING

import numpy as np

from gpuarray import backend
from gpuarray._cpu.backend import CpuBackend
from gpuarray._cpu.blas import CpuProduct
from gpuarray._cpu.kernels import CpuKernel
from gpuarray._cpu.memory import array_at
from gpuarray._external.device import Memory
from gpuarray._kernels.recipe import Spec
from gpuarray._kernels.user import UserSpec
from gpuarray._runtime.backend import NO_DLPACK, Backend, Blas, Gemm, Matrix, Paging
from gpuarray._runtime.capabilities import FEATURE_TITLES
from gpuarray._runtime.dtypes import FLOAT32, NAMES, supported
from gpuarray._runtime.errors import DeviceError
from gpuarray._runtime.fallback import report_fallback
from gpuarray._runtime.prepared import BlasSession, Kernel, Product

if TYPE_CHECKING:
    from gpuarray._runtime.transforms import Transforms

_GEMM_TYPES = ("float16", "bfloat16", "float32", "float64", "complex64", "complex128")
_MOST_ZEROS = 1 << 24
_LARGEST_SIZE = 2**31 - 1  # so that a BLAS with 32-bit sizes will do


class ExternalBackend(CpuBackend):
    """It has one order of work, so its streams have nothing to order either."""

    is_host = False

    def __init__(self, theirs: backend.Backend, kind: str, index: int) -> None:
        super().__init__()
        label, types = f"{kind}:{index}", {NAMES[supported(x)] for x in theirs.gemm_types}
        if unknown := types.difference(_GEMM_TYPES):
            raise DeviceError(f"gemm_types has {min(unknown)}; valid: {', '.join(_GEMM_TYPES)}")
        self.capabilities = dataclasses.replace(
            self.capabilities,
            label=label,
            name=str(theirs.name),
            architecture=type(theirs).__name__,
            libraries={},
            memory=operator.index(theirs.memory),
            closed_gates={
                feature: f"The backend of {label} has no {title} product."
                for feature, title in FEATURE_TITLES.items()
                if feature not in types
            },
            shortcuts=frozenset(),
            max_gemm_size=_LARGEST_SIZE,
            max_gemm_batch=_LARGEST_SIZE,
            dlpack_device=(NO_DLPACK, index),
        )
        self.why_no_kernels = f"The backend of {label} has only memory and GEMM."
        self._memory = Memory(theirs, label)
        self.blas = _Blas(self._memory, types, label)

    def kernel(self, spec: Spec | UserSpec) -> Kernel:
        if isinstance(spec, UserSpec):
            raise DeviceError(f"a Kernel needs a compiler, and {self.capabilities.label} has none")
        return _Kernel(CpuKernel(spec), self._memory, self.why_no_kernels or "")

    def paging(self) -> Paging:
        return Backend.paging(self)

    def open_transforms(self) -> "Transforms":
        return Backend.open_transforms(self)

    def allocate(self, nbytes: int) -> int:
        return self._memory.allocate(nbytes)

    def free(self, address: int) -> None:
        self._memory.free(address)

    def upload(self, address: int, host: int, nbytes: int, stream: int) -> None:
        self._memory.upload(address, host, nbytes)

    def download(self, host: int, address: int, nbytes: int, stream: int) -> None:
        self._memory.download(host, address, nbytes)

    def clear(self, address: int, nbytes: int, stream: int) -> None:
        zeros = memoryview(bytes(min(nbytes, _MOST_ZEROS)))
        for start in range(0, nbytes, _MOST_ZEROS):
            self._memory.copy("upload", address + start, zeros[: nbytes - start])

    def synchronize(self) -> None:
        self._memory.call("synchronize")

    def synchronize_stream(self, stream: int) -> None:
        self.synchronize()

    def stream_done(self, stream: int) -> bool:
        self.synchronize()
        return True

    def record_event(self, event: int, stream: int) -> None:
        self.synchronize()
        super().record_event(event, stream)


class _Kernel(Kernel):
    def __init__(self, on_host: Kernel, memory: Memory, reason: str) -> None:
        self._on_host, self._memory, self._reason = on_host, memory, reason

    def run(self, words: list[int]) -> None:
        report_fallback(self._reason, "Computed on the host.")
        with self._memory.seen_from_host():
            self._on_host.run(words)


class _Blas(Blas):
    def __init__(self, memory: Memory, types: set[str], label: str) -> None:
        self._memory, self._types, self._label = memory, types, label

    def open_session(self, stream: int) -> BlasSession:
        return BlasSession()

    def prepare(self, gemm: Gemm) -> Product:
        if NAMES[gemm.a.dtype] in self._types:
            return _TheirProduct(gemm, self._memory, self._label)
        reason = f"The backend of {self._label} has no {gemm.a.dtype} product."
        return _HostProduct(gemm, self._memory, reason)


class _HostProduct(CpuProduct):
    def __init__(self, gemm: Gemm, memory: Memory, reason: str) -> None:
        super().__init__(gemm)
        self._memory, self._reason = memory, reason

    def run(self, session: BlasSession, a: int, b: int, c: int, scale: int) -> int:
        report_fallback(self._reason, "Computed on the host.")
        with self._memory.seen_from_host():
            return super().run(session, a, b, c, scale)


class _TheirProduct(CpuProduct):
    def __init__(self, gemm: Gemm, memory: Memory, label: str) -> None:
        super().__init__(gemm)
        self.call, self._memory = f"gemm of {label}", memory

    def run(self, session: BlasSession, a: int, b: int, c: int, scale: int) -> int:
        gemm = self._gemm
        theirs = backend.Gemm(
            m=gemm.m,
            n=gemm.n,
            k=gemm.k,
            batch=gemm.batch,
            a=self._matrix(a, gemm.a),
            b=self._matrix(b, gemm.b),
            c=self._matrix(c, gemm.c),
        )
        self._memory.call("gemm", theirs)
        if gemm.scaled:  # by a kernel's result, which has already said that the host helps
            with self._memory.seen_from_host(), np.errstate(all="ignore"):
                result = self._transpose_of(c, gemm.c, gemm.m, gemm.n)
                result *= array_at(scale, FLOAT32)
        return 0

    def _matrix(self, address: int, matrix: Matrix) -> backend.Matrix:
        start, _, buffer = self._memory.holding(address, matrix.dtype.itemsize)
        return backend.Matrix(buffer=buffer, offset=address - start, **matrix._asdict())
