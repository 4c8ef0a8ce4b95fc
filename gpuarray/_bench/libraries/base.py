"""What the benchmark asks of an array library."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import gpuarray as ga
from gpuarray._bench.measuring.accuracy import Expected, WrongResultError
from gpuarray._bench.measuring.data import FILL, FILLED_DTYPES, HostArray, Shape, dtype_named
from gpuarray._bench.measuring.results import Label, Peak

Array = Any  # an array of whichever library
Call = Callable[[], Array]

# The type in which a peer multiplies, to match a `precision=` that has no scales.
CARRIERS = {"fp16x3": "float32", "tf32": "float32", "fp16": "float16", "bf16": "bfloat16"}


class UnusablePeerError(Exception):
    """The peer cannot run on the device being measured."""


class Library(ABC):
    """A library on one device. The defaults suit any whose arrays behave as NumPy's do."""

    name: str
    on_host: bool
    namespace: Any  # the module with its functions
    version: str
    remark = ""  # on a setting that bears on its figures
    has_views = True  # that share memory and can be written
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

    def refusal(self, label: Label) -> str | None:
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

    def copy(self, array: Array) -> Array:
        """The same values and layout in other memory."""
        return self.namespace.copy(array)

    def compiled(self, function: Callable[..., Array]) -> Callable[..., Array]:
        """The function as this library is to run it."""
        return function

    def bind_product(self, a: Array, b: Array, precision: str) -> Call:
        """The call to time. Where it can be, a `partial`, so that it costs no Python frame."""
        self.allow_tf32(precision == "tf32")
        carrier = CARRIERS.get(precision)
        if carrier is None or carrier == self.dtype_name(a):
            return partial(operator.matmul, a, b)
        return self.bind_rounded_product(a, b, carrier)

    def bind_rounded_product(self, a: Array, b: Array, carrier: str) -> Call:
        """Both operands rounded to a narrower type, with a result of their own type."""
        narrow = dtype_named(carrier)
        return lambda: (a.astype(narrow) @ b.astype(narrow)).astype(a.dtype)

    def bind_cast(self, a: Array, dtype: str) -> Call:
        return partial(a.astype, dtype_named(dtype))


def multiplied_as(label: Label) -> str:
    """The name of the type in which a peer does this work."""
    return (
        "float8_e4m3fn" if label.precision == "fp8" else CARRIERS.get(label.precision, label.dtype)
    )


def is_fp8(dtype: str) -> bool:
    return dtype.startswith("float8")
