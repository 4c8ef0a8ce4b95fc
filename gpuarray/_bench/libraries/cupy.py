"""CuPy as a peer."""

from importlib import import_module
from typing import Any

import numpy as np

import gpuarray as ga
from gpuarray._bench.libraries.base import (
    Array,
    Call,
    Library,
    UnusablePeerError,
    is_fp8,
    multiplied_as,
)
from gpuarray._bench.measuring.data import HostArray
from gpuarray._bench.measuring.results import Label, Peak


class CuPy(Library):
    name = "cupy"
    on_host = False

    def __init__(self, device: ga.Device) -> None:
        if device.kind == "cpu":
            raise UnusablePeerError("it does not run on cpu")
        self.namespace = self._cupy = cupy = import_module("cupy")
        if cupy.cuda.runtime.is_hip != (device.kind == "hip"):
            raise UnusablePeerError(f"this build does not run on {device}")
        self._device = cupy.cuda.Device(device.index)
        self._device.use()
        self.version = cupy.__version__

    def upload(self, host: HostArray) -> Array:
        return self._cupy.asarray(host)

    def download(self, array: Array) -> HostArray:
        return np.asarray(array.get())

    def synchronize(self) -> None:
        self._device.synchronize()

    def release(self) -> None:
        self._cupy.get_default_memory_pool().free_all_blocks()

    def startup_script(self) -> str:
        return (
            "import cupy\n"
            f"cupy.cuda.Device({self._device.id}).use()\n"
            "a = cupy.asarray(host)\n"
            "result = (a @ a + a).get()"
        )

    def device_script(self) -> str:
        return f"np.cuda.Device({self._device.id}).use()"

    def peak_memory(self, run: Call) -> Peak:
        pool, hook = self._cupy.get_default_memory_pool(), self._cupy.cuda.MemoryHook
        before, held, used = pool.used_bytes(), pool.total_bytes(), []

        def note(_: object, **details: Any) -> None:
            used.append(pool.used_bytes())

        with type("Watcher", (hook,), {"name": "Watcher", "malloc_postprocess": note})():
            run()
        return Peak(max(used, default=before) - before, pool.total_bytes() - held)

    def refusal(self, label: Label) -> str | None:
        dtype = multiplied_as(label)
        if is_fp8(dtype):
            return "it has no FP8 products"
        if "bfloat16" in (dtype, label.dtype) and int(self.version.split(".")[0]) < 14:
            return "it has no bfloat16 before version 14"
        return None

    def allow_tf32(self, allowed: bool) -> None:
        # The public switch, CUPY_TF32, is read only once; this is the setting behind it.
        linalg = import_module("cupy._core._routines_linalg")
        mode = linalg.COMPUTE_TYPE_TF32 if allowed else linalg.COMPUTE_TYPE_DEFAULT
        linalg.set_compute_type(np.float32, mode)
