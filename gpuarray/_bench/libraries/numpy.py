"""NumPy as a peer, always on the host."""

import numpy as np

import gpuarray as ga
from gpuarray._bench.libraries.base import Array, Library, is_fp8, multiplied_as
from gpuarray._bench.measuring.data import HostArray, dtype_named
from gpuarray._bench.measuring.results import Label


class NumPy(Library):
    name = "numpy"
    namespace = np
    on_host = True
    version = np.__version__
    remark = "on the host"

    # Each is what a modest host does in some tens of milliseconds.
    _MOST_FLOPS = 5e9
    _MOST_FLOAT16_FLOPS = 1e7
    _MOST_INTEGER_FLOPS = 3e8
    _MOST_BYTES = 1e8

    def __init__(self, device: ga.Device) -> None:
        self._beside_gpu = device.kind != "cpu"

    def upload(self, host: HostArray) -> Array:
        return host.copy()

    def download(self, array: Array) -> HostArray:
        return np.asarray(array)

    def synchronize(self) -> None:
        """NumPy has finished when it returns."""

    def release(self) -> None:
        """NumPy keeps no pool."""

    def startup_script(self) -> str:
        return "result = host @ host + host"

    def refusal(self, label: Label) -> str | None:
        dtype, flops = multiplied_as(label), label.flops
        if is_fp8(dtype):
            return "it has no FP8"
        if "bfloat16" in (dtype, label.dtype):
            return "it has no bfloat16"
        if self._beside_gpu and (flops > self._MOST_FLOPS or label.nbytes > self._MOST_BYTES):
            return "too slow at this size to take turns with a GPU"
        if dtype == "float16" and flops > self._MOST_FLOAT16_FLOPS:
            return "its float16 products do not use BLAS, and are too slow at this size"
        if dtype_named(dtype).kind in "iu" and flops > self._MOST_INTEGER_FLOPS:
            return "its integer products do not use BLAS, and are too slow at this size"
        return None
