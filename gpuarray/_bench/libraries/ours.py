"""gpuarray itself, as one of the libraries."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import gpuarray as ga
from gpuarray._bench.libraries.base import Array, Call, Library
from gpuarray._bench.measuring.data import HostArray
from gpuarray._bench.measuring.results import Peak
from gpuarray._bench.measuring.schemes import Scheme
from gpuarray._devices import context_of


class Ours(Library):
    name = "gpuarray"
    namespace = ga
    version = ga.__version__

    def __init__(self, device: ga.Device) -> None:
        self.on_host = device.kind == "cpu"
        self.capabilities = context_of(device).capabilities
        self._device = device

    def require_room(self, nbytes: int) -> None:
        """Refuse at once what cannot fit, before minutes go into making its data."""
        if nbytes > (memory := self.capabilities.memory):
            needed, present = (f"{count / 2**30:.1f} GiB" for count in (nbytes, memory))
            raise MemoryError(f"its arrays take {needed}, and {self._device} has {present}")

    def upload(self, host: HostArray) -> Array:
        return ga.asarray(host)

    def download(self, array: Array) -> HostArray:
        return ga.asnumpy(array)

    def synchronize(self) -> None:
        ga.synchronize()

    def release(self) -> None:
        ga.memory.release()

    def startup_script(self) -> str:
        # The new process must find this copy of the package, which need not be installed.
        return (
            f"import sys; sys.path.insert(0, {str(Path(ga.__file__).parents[1])!r})\n"
            "import gpuarray\n"
            f"a = gpuarray.asarray(host, device={str(self._device)!r})\n"
            "result = (a @ a + a).get()"
        )

    def device_script(self) -> str:
        return f"np.Device({str(self._device)!r}).__enter__()"

    def evaluating(self, call: Call) -> Call:
        evaluate = ga.evaluate
        return lambda: evaluate(call())

    def peak_memory(self, run: Call) -> Peak:
        context_of(self._device).pool.restart_peak()
        before = ga.memory.stats()
        run()
        after = ga.memory.stats()
        held = after.used + after.cached - before.used - before.cached
        return Peak(after.peak - before.used, held)

    def bind_product(self, a: Array, b: Array, precision: str) -> Call:
        if precision == "auto":
            return super().bind_product(a, b, precision)
        return partial(ga.matmul, a, b, precision=precision)

    def quantize(self, array: Array, scheme: Scheme) -> Array:
        return ga.quantize(
            array, scheme.format, scaling=scheme.scaling, block_size=scheme.block_size
        )

    def bind_linear(self, x: Array, w: Array) -> Call:
        """As a user writes it, so with the `.T`. Peers pay for theirs, and for a frame, too."""
        return lambda: x @ w.T

    def bind_gelu_layer(self, x: Array, w: Array, bias: Array) -> Call:
        return lambda: ga.gemm(x, w.T, bias=bias, activation="gelu")

    def route(self, factors: Sequence[Array], precision: str) -> tuple[str, str | None]:
        """The route that the product takes and, if that is a fallback, why."""
        plan = ga.explain(*factors, precision=precision)
        return plan.route, plan.fallback
