"""The host as a device. Work is done at the call, so streams and events have nothing to order."""

import ctypes
import itertools
import platform
import sys
import time
from typing import TYPE_CHECKING

import numpy as np

from gpuarray._cpu.blas import CpuBlas
from gpuarray._cpu.kernels import CpuKernel
from gpuarray._kernels.recipe import Spec
from gpuarray._runtime.backend import Backend, Paging
from gpuarray._runtime.capabilities import FEATURE_TITLES, Capabilities
from gpuarray._runtime.cores import host_memory
from gpuarray._runtime.dtypes import E4M3, HostArray
from gpuarray._runtime.errors import OutOfMemoryError
from gpuarray._runtime.prepared import Kernel

if TYPE_CHECKING:
    from gpuarray._runtime.transforms import Transforms

_ALIGNMENT = 256
_DLPACK_CPU = 1


def describe_host() -> Capabilities:
    numpy_version = np.lib.NumpyVersion(np.__version__)
    return Capabilities(
        label="cpu",
        name="host processor",
        architecture=platform.machine(),
        libraries={"NumPy": (numpy_version.major, numpy_version.minor, numpy_version.bugfix)},
        memory=host_memory(),
        warp_size=1,
        multiprocessors=1,
        vector_bytes=1,
        max_blocks=sys.maxsize,
        closed_gates={
            feature: f"{title} needs a GPU's matrix units; the device is cpu."
            for feature, title in FEATURE_TITLES.items()
        },
        shortcuts=frozenset({"own_triangle"}),
        fp8_type=E4M3,
        fp8_pairs=frozenset(),
        fp8_rows=1,
        max_gemm_size=sys.maxsize,
        max_gemm_batch=sys.maxsize,
        max_gemv_span=sys.maxsize,
        gemm_workspace=0,
        dlpack_device=(_DLPACK_CPU, 0),
        dlpack_default_stream=None,
    )


class CpuBackend(Backend):
    compiles = False
    is_host = True

    def __init__(self) -> None:
        self.capabilities = describe_host()
        self.blas = CpuBlas()
        self._allocations: dict[int, HostArray] = {}
        self._event_times: dict[int, float] = {}
        self._handles = itertools.count(1)

    def kernel(self, spec: Spec) -> Kernel:
        return CpuKernel(spec)

    def paging(self) -> Paging:
        return Paging(False, None)  # it has only the host's memory, which the system pages

    def open_transforms(self) -> "Transforms":
        from gpuarray._cpu.transforms import CpuTransforms

        return CpuTransforms()

    def allocate(self, nbytes: int) -> int:
        try:
            buffer = np.empty(nbytes + _ALIGNMENT, np.uint8)
        except (MemoryError, ValueError):
            raise OutOfMemoryError(f"the host cannot provide {nbytes:,} bytes") from None
        address = -(-buffer.ctypes.data // _ALIGNMENT) * _ALIGNMENT
        self._allocations[address] = buffer
        return address

    def free(self, address: int) -> None:
        del self._allocations[address]

    def upload(self, address: int, host: int, nbytes: int, stream: int) -> None:
        ctypes.memmove(address, host, nbytes)

    def download(self, host: int, address: int, nbytes: int, stream: int) -> None:
        ctypes.memmove(host, address, nbytes)

    def clear(self, address: int, nbytes: int, stream: int) -> None:
        ctypes.memset(address, 0, nbytes)

    def synchronize(self) -> None:
        pass

    def create_stream(self) -> int:
        return next(self._handles)

    def synchronize_stream(self, stream: int) -> None:
        pass

    def stream_done(self, stream: int) -> bool:
        return True

    def wait_event(self, stream: int, event: int) -> None:
        pass

    def create_event(self, timed: bool) -> int:
        return next(self._handles)

    def destroy_event(self, event: int) -> None:
        self._event_times.pop(event, None)

    def record_event(self, event: int, stream: int) -> None:
        self._event_times[event] = time.perf_counter()

    def synchronize_event(self, event: int) -> None:
        pass

    def event_done(self, event: int) -> bool:
        return True

    def elapsed_milliseconds(self, start: int, end: int) -> float:
        return 1e3 * (self._event_times[end] - self._event_times[start])
