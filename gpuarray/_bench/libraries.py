"""What the benchmark asks of an array library, and gpuarray's own answers."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gpuarray as ga
from gpuarray._bench.accuracy import Expected, WrongResultError
from gpuarray._bench.cases import Add, Case, Cast, Product, Sum
from gpuarray._bench.data import FILL, FILLED_DTYPES, HostArray, Shape, dtype_named
from gpuarray._bench.results import Peak
from gpuarray._bench.schemes import Scheme
from gpuarray._devices import context_of

Array = Any  # an array of whichever library
Call = Callable[[], Array]


class Library(ABC):
    """A library on one device. The defaults suit any whose arrays behave as NumPy's do."""

    name: str
    on_host: bool
    namespace: Any  # the module with its functions
    description = ""
    has_negative_strides = True

    @abstractmethod
    def upload(self, host: HostArray) -> Array:
        """A copy of the host array that this library owns."""

    @abstractmethod
    def download(self, array: Array) -> HostArray: ...

    @abstractmethod
    def synchronize(self) -> None: ...

    @abstractmethod
    def release(self) -> None:
        """Give cached memory back, so that the next case and the other libraries can have it."""

    @abstractmethod
    def startup_script(self) -> str:
        """Source that imports the library and sets `result` to `host @ host + host`, downloaded."""

    def device_script(self) -> str:
        """Source that makes the library, imported as `np`, use this device."""
        return ""

    def evaluating(self, call: Call) -> Call:
        """The same call, made to launch all its work even though nobody uses the result."""
        return call

    def peak_memory(self, run: Call) -> Peak | None:
        """Make the call, and say what it took from the library's pool, if that can be told."""
        run()
        return None

    def refusal(self, case: Case) -> str | None:
        """Why the library sits this case out, if it does."""
        return None

    def dtype_name(self, array: Array) -> str:
        return str(array.dtype)

    def check(self, answer: Array, dtype: str, shape: Shape, expected: Expected) -> float:
        """Return the answer's error in norm, or raise if it is wrong."""
        found = self.dtype_name(answer), tuple(answer.shape)
        if found != (dtype, shape):
            raise WrongResultError(f"got {found[0]} {found[1]}, not {dtype} {shape}")
        return expected.check(self.download(answer[expected.where]))

    def operand(self, source: HostArray, dtype: str) -> Array:
        array = self.upload(source)
        if source.dtype.name != dtype:
            array = self.bind_cast(array, dtype)()
        return array * FILL if dtype in FILLED_DTYPES else array

    def borrow(self, raw: ga.ndarray, dtype: str) -> Array:
        """An array over these bytes on the device. Not every type can travel by DLPack."""
        return self.namespace.from_dlpack(raw).view(dtype_named(dtype))

    def allow_tf32(self, allowed: bool) -> None:  # noqa: B027
        """Set the library's global switch, if it has one."""

    def bind(self, case: Case, operands: Sequence[Array]) -> Call:
        """The call to time. Always a `partial`, so that no library pays for a Python frame."""
        a = operands[0]
        match case:
            case Product():
                return self.bind_product(a, operands[1], case.precision)
            case Add():
                return partial(operator.add, a, operands[1])
            case Cast():
                return self.bind_cast(a, case.target)
            case Sum():
                return partial(a.sum) if case.axis is None else partial(a.sum, case.axis)
        raise TypeError(f"no call for {case}")

    def bind_function(self, function: Callable[..., Array], hosts: Sequence[HostArray]) -> Call:
        return partial(function, *map(self.upload, hosts))

    def bind_product(self, a: Array, b: Array, precision: str) -> Call:
        self.allow_tf32(precision == "tf32")
        return partial(operator.matmul, a, b)

    def bind_cast(self, a: Array, dtype: str) -> Call:
        return partial(a.astype, dtype_named(dtype))


class Ours(Library):
    name = "gpuarray"
    namespace = ga

    def __init__(self, device: ga.Device) -> None:
        self.on_host = device.kind == "cpu"
        self._device = device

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

    def route(self, a: Array, b: Array, precision: str = "auto") -> tuple[str, str | None]:
        """The route that the product takes and, if that is a fallback, why."""
        plan = ga.explain(a, b, precision=precision)
        return plan.route, plan.fallback
