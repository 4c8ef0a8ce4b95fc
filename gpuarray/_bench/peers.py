"""The libraries we compare with. Each is imported only when it is asked for."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

import gpuarray as ga
from gpuarray._bench.cases import Case, Product
from gpuarray._bench.data import HostArray
from gpuarray._bench.libraries import Array, Call, Library
from gpuarray._bench.results import Peak, describe
from gpuarray._bench.schemes import Scheme
from gpuarray._bench.snippets import COMPILED


class UnusablePeerError(Exception):
    """The peer cannot run on the device being measured."""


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
        self.description = f"cupy {cupy.__version__}"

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

    def refusal(self, case: Case) -> str | None:
        if case.dtype == "bfloat16" and int(self._cupy.__version__.split(".")[0]) < 14:
            return "it has no bfloat16 before version 14"
        return None

    def allow_tf32(self, allowed: bool) -> None:
        # The public switch, CUPY_TF32, is read only once; this is the setting behind it.
        linalg = import_module("cupy._core._routines_linalg")
        mode = linalg.COMPUTE_TYPE_TF32 if allowed else linalg.COMPUTE_TYPE_DEFAULT
        linalg.set_compute_type(np.float32, mode)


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
        self.description = f"torch {torch.__version__}"
        if self.on_host:
            self._device = "cpu"
            return
        if not torch.cuda.is_available() or bool(torch.version.hip) != (device.kind == "hip"):
            raise UnusablePeerError(f"this build does not run on {device}")
        self._device = f"cuda:{device.index}"  # its name for every make of GPU
        torch.cuda.set_device(self._device)
        if torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction:
            self.description += (
                ", left at its default of allowing reduced-precision reductions in 16-bit "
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

    def bind_cast(self, a: Array, dtype: str) -> Call:
        return partial(a.to, getattr(self._torch, dtype))

    def quantize(self, array: Array, scheme: Scheme) -> _Scaled:
        """Only to e4m3, with tensor or row scales. It is never timed."""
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

    def compiled(self) -> "CompiledTorch":
        return CompiledTorch(self._our_device)

    def _has_fnuz(self) -> bool:
        if self.on_host or not self._torch.version.hip:
            return False
        return "gfx94" in self._torch.cuda.get_device_properties(self._device).gcnArchName


class CompiledTorch(Torch):
    name = COMPILED

    def bind_function(self, function: Callable[..., Array], hosts: Sequence[HostArray]) -> Call:
        return super().bind_function(self._torch.compile(function, dynamic=False), hosts)


class NumPy(Library):
    name = "numpy"
    namespace = np
    on_host = True
    description = f"numpy {np.__version__}, on the host"

    # Each is what a modest host does in some tens of milliseconds.
    _MOST_FLOPS = 5e9
    _MOST_FLOAT16_FLOPS = 1e7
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

    def refusal(self, case: Case) -> str | None:
        flops = case.flops if isinstance(case, Product) else 0
        if case.dtype == "bfloat16":
            return "it has no bfloat16"
        if self._beside_gpu and (flops > self._MOST_FLOPS or case.nbytes > self._MOST_BYTES):
            return "too slow at this size to take turns with a GPU"
        if case.dtype == "float16" and flops > self._MOST_FLOAT16_FLOPS:
            return "its float16 products do not use BLAS, and are too slow at this size"
        return None


PEERS: dict[str, Callable[[ga.Device], Library]] = {"cupy": CuPy, "torch": Torch, "numpy": NumPy}


def load_peers(names: Sequence[str], device: ga.Device) -> tuple[list[Library], dict[str, str]]:
    """The peers that can run on this device, and the reason for each that cannot."""
    peers: list[Library] = []
    missing: dict[str, str] = {}
    for name in names:
        try:
            peers.append(PEERS[name](device))
        except UnusablePeerError as error:
            missing[name] = str(error)
        except Exception as error:  # a broken install can raise anything
            absent = isinstance(error, ModuleNotFoundError) and error.name == name
            missing[name] = "it is not installed" if absent else describe(error)
    return peers, missing
