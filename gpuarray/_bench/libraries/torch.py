"""PyTorch as a peer, eager and compiled."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import NamedTuple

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
from gpuarray._bench.measuring.results import Label
from gpuarray._bench.measuring.schemes import TENSOR, Scheme

_FP8_MULTIPLE = 16


class _Scaled(NamedTuple):
    """An FP8 matrix as PyTorch's users keep it. The scales are 0-d, or a column."""

    codes: Array
    scales: Array


class Torch(Library):
    name = "torch"
    has_negative_strides = False

    def __init__(self, device: ga.Device) -> None:
        self.namespace = self._torch = torch = import_module("torch")
        self._our_device = device
        self.on_host = device.kind == "cpu"
        self.version = str(torch.__version__)
        if self.on_host:
            self._device = "cpu"
            return
        if not torch.cuda.is_available() or bool(torch.version.hip) != (device.kind == "hip"):
            raise UnusablePeerError(f"this build does not run on {device}")
        self._device = f"cuda:{device.index}"  # its name for every make of GPU
        torch.cuda.set_device(self._device)
        if torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction:
            self.remark = (
                "left at its default of allowing reduced-precision reductions in 16-bit "
                "products; gpuarray keeps those sums in float32"
            )

    def upload(self, host: HostArray) -> Array:
        return self._torch.from_numpy(host).to(self._device, copy=True)

    def download(self, array: Array) -> HostArray:
        if array.dtype == self._torch.bfloat16:  # which it cannot hand to NumPy
            array = array.float()
        return np.asarray(array.cpu().resolve_conj().numpy())

    def synchronize(self) -> None:
        if not self.on_host:
            self._torch.cuda.synchronize()

    def release(self) -> None:
        if not self.on_host:
            self._torch.cuda.empty_cache()

    def startup_script(self) -> str:
        return (
            "import torch\n"
            f"a = torch.from_numpy(host).to({self._device!r})\n"
            "result = (a @ a + a).cpu().numpy()"
        )

    def dtype_name(self, array: Array) -> str:
        return str(array.dtype).removeprefix("torch.")

    def borrow(self, raw: ga.ndarray, dtype: str) -> Array:
        return self._torch.from_dlpack(raw).view(getattr(self._torch, dtype))

    def allow_tf32(self, allowed: bool) -> None:
        if not self.on_host:
            self._torch.backends.cuda.matmul.allow_tf32 = allowed

    def refusal(self, label: Label) -> str | None:
        is_ragged = any(side % _FP8_MULTIPLE for side in label.sides[1:])
        if is_fp8(multiplied_as(label)) and is_ragged:
            return f"its FP8 products need n and k in multiples of {_FP8_MULTIPLE}"
        return None

    def copy(self, array: Array) -> Array:
        return array.clone()

    def bind_product(self, a: Array, b: Array, precision: str) -> Call:
        torch = self._torch
        if is_fp8(self.dtype_name(a)):
            one = torch.ones((), device=self._device)
            return partial(self._scaled_product, _Scaled(a, one), _Scaled(b, one), torch.float32)
        if precision != "fp8":
            return super().bind_product(a, b, precision)
        direct = torch.float32 if a.dtype == torch.float64 else a.dtype
        return lambda: self._scaled_product(
            self.quantize(a, TENSOR), self.quantize(b, TENSOR), direct
        ).to(a.dtype)

    def bind_rounded_product(self, a: Array, b: Array, carrier: str) -> Call:
        torch, narrow = self._torch, getattr(self._torch, carrier)
        # From 2.8, on NVIDIA's GPUs, it can hand back float32 sums, which spares a pass.
        has_wide_sums = not self.on_host and not torch.version.hip and torch.__version__ >= "2.8"
        if carrier != "float32" and has_wide_sums:
            return lambda: torch.mm(a.to(narrow), b.to(narrow), torch.float32).to(a.dtype)
        return lambda: (a.to(narrow) @ b.to(narrow)).to(a.dtype)

    def bind_cast(self, a: Array, dtype: str) -> Call:
        return partial(a.to, getattr(self._torch, dtype))

    def quantize(self, array: Array, scheme: Scheme) -> _Scaled:
        """Only to e4m3, with tensor or row scales."""
        torch = self._torch
        fp8 = torch.float8_e4m3fnuz if self._has_fnuz() else torch.float8_e4m3fn
        magnitudes = array.abs()
        largest = magnitudes.amax(-1, keepdim=True) if scheme.scaling == "row" else magnitudes.max()
        scales = largest.float() / torch.finfo(fp8).max
        return _Scaled((array.float() / scales).to(fp8), scales)

    def bind_linear(self, x: Array, w: Array) -> Call:
        if not isinstance(w, _Scaled):
            return lambda: x @ w.T
        (a, scale_a), (b, scale_b) = x, w
        if scale_b.ndim:
            scale_b = scale_b.reshape(1, -1)
        scaled_mm, bfloat16 = self._torch._scaled_mm, self._torch.bfloat16
        return lambda: scaled_mm(a, b.T, scale_a, scale_b, out_dtype=bfloat16, use_fast_accum=False)

    def bind_gelu_layer(self, x: Array, w: Array, bias: Array) -> Call:
        addmm, gelu = self._torch.addmm, self._torch.nn.functional.gelu
        return lambda: gelu(addmm(bias, x, w.T), approximate="tanh")

    def with_compiler(self) -> "CompiledTorch":
        return CompiledTorch(self._our_device)

    def _scaled_product(self, a: _Scaled, b: _Scaled, dtype: object) -> Array:
        by_columns = b.codes.T.contiguous().T  # the only layout that it takes
        return self._torch._scaled_mm(a.codes, by_columns, a.scales, b.scales, out_dtype=dtype)

    def _has_fnuz(self) -> bool:
        if self.on_host or not self._torch.version.hip:
            return False
        return "gfx94" in self._torch.cuda.get_device_properties(self._device).gcnArchName


class CompiledTorch(Torch):
    name = "torch.compile"

    def compiled(self, function: Callable[..., Array]) -> Callable[..., Array]:
        compiled: Callable[..., Array] = self._torch.compile(function, dynamic=False)
        return compiled
