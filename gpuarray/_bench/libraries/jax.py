"""JAX as a peer, set to the precision of the others."""

import os
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

import gpuarray as ga
from gpuarray._bench.libraries.base import (
    CARRIERS,
    Array,
    Call,
    Library,
    UnusablePeerError,
    is_fp8,
)
from gpuarray._bench.measuring.data import HostArray

_PLATFORMS = {"cpu": "cpu", "cuda": "cuda", "hip": "rocm"}
_SETTINGS = {
    # Left alone it narrows float64, and multiplies float32 as TF32.
    "jax_enable_x64": True,
    "jax_default_matmul_precision": "highest",
    # It has no wait for a whole device, so its calls must end in the order they were made.
    "jax_cpu_enable_async_dispatch": False,
}


class Jax(Library):
    name = "jax"
    remark = "with 64-bit types on, TF32 off unless asked for, and products under `jit`"
    has_views = False

    def __init__(self, device: ga.Device) -> None:
        # Or it takes three quarters of the card from the other libraries.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self._jax = jax = import_module("jax")
        for name, value in _SETTINGS.items():
            jax.config.update(name, value)
        self.namespace, self.version = import_module("jax.numpy"), jax.__version__
        self.on_host, self._index = device.kind == "cpu", device.index or 0
        try:
            self._platform = _PLATFORMS[device.kind]
            self._device = jax.devices(self._platform)[self._index]
        except (LookupError, RuntimeError):
            raise UnusablePeerError(f"this build does not run on {device}") from None
        self._latest: Any = None

    def upload(self, host: HostArray) -> Array:
        return self._jax.device_put(np.array(host), self._device)  # which on the host may not copy

    def download(self, array: Array) -> HostArray:
        return np.asarray(array)

    def evaluating(self, call: Call) -> Call:
        def noting() -> None:
            self._latest = call()

        return noting

    def synchronize(self) -> None:
        latest, self._latest = self._latest, None
        self._jax.block_until_ready(latest)

    def release(self) -> None:
        """JAX cannot give its pool back."""

    def startup_script(self) -> str:
        return (
            "import jax\n"
            "jax.config.update('jax_default_matmul_precision', 'highest')\n"
            f"a = jax.device_put(host, jax.devices({self._platform!r})[{self._index}])\n"
            "result = numpy.asarray(a @ a + a)"
        )

    def bind_product(self, a: Array, b: Array, precision: str) -> Call:
        return partial(_compiled_product(self._jax, precision), a, b)


@cache
def _compiled_product(jax: Any, precision: str) -> Callable[[Array, Array], Array]:
    compiled: Callable[[Array, Array], Array] = jax.jit(partial(_product, jax.numpy, precision))
    return compiled


def _product(xp: Any, precision: str, a: Array, b: Array) -> Array:
    def summed_in_float32(x: Array, y: Array, passes: str = "default") -> Array:
        return xp.matmul(x, y, precision=passes, preferred_element_type=xp.float32)

    if is_fp8(a.dtype.name):
        return summed_in_float32(a, b)
    if precision == "fp8":
        (x, x_scale), (y, y_scale) = _quantized(xp, a), _quantized(xp, b)
        return (summed_in_float32(x, y) * (x_scale * y_scale)).astype(a.dtype)
    if carrier := CARRIERS.get(precision):
        passes = {"tf32": "tensorfloat32", "fp16x3": "highest"}.get(precision, "default")
        return summed_in_float32(a.astype(carrier), b.astype(carrier), passes).astype(a.dtype)
    return xp.matmul(a, b)


def _quantized(xp: Any, x: Array) -> tuple[Array, Array]:
    scale = xp.abs(x).max().astype(xp.float32) / float(xp.finfo(xp.float8_e4m3fn).max)
    return (x.astype(xp.float32) / scale).astype(xp.float8_e4m3fn), scale
