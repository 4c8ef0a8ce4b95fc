"""Compiling and launching a kernel that the user wrote."""

import contextvars
import operator
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.fusion import flush
from gpuarray._core.launch import address_to_read, address_to_write, common_context, perform
from gpuarray._core.symmetry import forget_conjugates
from gpuarray._core.transfer import download
from gpuarray._devices import context_of
from gpuarray._kernels.user import MOST_PARAMETERS, Parameter, UserSpec, describing
from gpuarray._runtime.context import Context, Queue
from gpuarray._runtime.dtypes import INT32, NARROW_FLOATS
from gpuarray._runtime.errors import DeviceError

_ONE = (1, 1, 1)
_MOST_THREADS = 1024  # in a block, for every vendor


class _Built(NamedTuple):
    kernel: Any
    parameters: list[Parameter]


class _Launch(NamedTuple):
    """An Action, whose words are the parameters at the places `pointers`."""

    kernel: Any
    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared_bytes: int
    packed: list[bytes]
    pointers: list[int]

    def run(self, queue: Queue, words: Sequence[int]) -> None:
        packed = self.packed.copy()
        for place, address in zip(self.pointers, words, strict=True):
            packed[place] = address.to_bytes(8, "little")
        self.kernel.launch_grid(queue.stream, self.grid, self.block, self.shared_bytes, packed)

    def prepared(self, queue: Queue) -> "_Launch":
        return self


class Kernel:
    """A GPU kernel in C++, compiled for each device when it is first called there.

    `name` is that of an `extern "C" __global__` function in `source`.
    """

    __module__ = "gpuarray"

    def __init__(self, source: str, name: str) -> None:
        if not isinstance(source, str) or not isinstance(name, str):
            raise TypeError("a Kernel takes its source and its name, both as str")
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError(f"a kernel's name is a C identifier, not {name!r}")
        if "\0" in source:
            raise ValueError("the source has a NUL character")
        self._spec = UserSpec(source, name)
        self._built: dict[Context, _Built] = {}

    def __repr__(self) -> str:
        return f"<gpuarray.Kernel {self._spec.entry}>"

    def __reduce__(self) -> tuple[type["Kernel"], tuple[str, str]]:
        return Kernel, (self._spec.text, self._spec.entry)

    def __call__(self, grid: Any, block: Any, args: Sequence[Any], shared_mem: int = 0) -> None:
        """Launch on the current stream of the arrays' device, without waiting.

        Arrays go to pointers. Numbers are converted to the types that the kernel declares.
        """
        grid, block = _extent(grid, "grid"), _extent(block, "block")
        if not 0 < block[0] * block[1] * block[2] <= _MOST_THREADS:
            raise ValueError(f"a block has 1 to {_MOST_THREADS} threads, not {block}")
        if not 0 <= operator.index(shared_mem) < 2**31:
            raise ValueError(f"shared_mem is a number of bytes, not {shared_mem}")
        if not isinstance(args, tuple | list):
            raise TypeError(f"args must be a tuple, not {type(args).__name__}")
        context = common_context(*args) or context_of(None)
        kernel, parameters = self._built.get(context) or self._build(context)
        name = self._spec.entry
        if len(args) != len(parameters):
            raise TypeError(f"{name} takes {len(parameters)} arguments, but {len(args)} were given")
        flush()  # it may use any address that it was ever given
        packed = []
        for number, (value, parameter) in enumerate(zip(args, parameters, strict=True)):
            try:
                packed.append((_pointer if parameter.is_pointer else _value)(value, parameter))
            except (TypeError, ValueError, OverflowError) as error:
                raise type(error)(f"argument {number} of {name}: {error}") from None
        if 0 not in grid:
            forget_conjugates()
            if (recorder := context.queue().recorder) is not None:
                recorder.runs_user_code = True
            pointers = [place for place, each in enumerate(parameters) if each.is_pointer]
            words = [int.from_bytes(packed[place], "little") for place in pointers]
            perform(context, _Launch(kernel, grid, block, shared_mem, packed, pointers), words)

    def _build(self, context: Context) -> _Built:
        if context.queue().recorder is not None:
            return contextvars.Context().run(self._build, context)  # no part of the graph
        try:
            kernel: Any = context.kernel(self._spec)
        except DeviceError as error:
            if not re.search("ModuleGetFunction.*(NOT_FOUND|NotFound)", str(error)):
                raise
            raise DeviceError(
                f'the source has no extern "C" __global__ function named {self._spec.entry}'
            ) from error
        describer: Any = context.kernel(describing(self._spec))
        width = len(Parameter._fields)
        rows = new_array(context, 1 + width * MOST_PARAMETERS, INT32)
        address = address_to_write(rows).to_bytes(8, "little")
        describer.launch_grid(context.queue().stream, _ONE, _ONE, 0, [address])
        count = int(rows[0])
        table = download(rows[1 : 1 + width * count]).reshape(count, width)
        built = self._built[context] = _Built(kernel, [Parameter(*row) for row in table.tolist()])
        return built


def _extent(sizes: Any, what: str) -> tuple[int, ...]:
    given = [operator.index(size) for size in (sizes if np.iterable(sizes) else [sizes])]
    if not 1 <= len(given) <= 3 or not all(0 <= size < 2**31 for size in given):
        raise ValueError(f"{what} must be one to three sizes from 0 to 2**31 - 1, not {sizes!r}")
    return (*given, 1, 1)[:3]


def _pointer(value: Any, parameter: Parameter) -> bytes:
    if value is None:
        return bytes(8)
    if type(value) is not ndarray:
        raise TypeError(f"a pointer takes a gpuarray.ndarray or None, not {type(value).__name__}")
    if not _may_point_to(value, parameter):
        raise TypeError(f"it points to {_dtype(parameter)}, but the array is {value.dtype}")
    flags = value.flags
    if not (flags.c_contiguous or flags.f_contiguous):
        raise ValueError("the array is not contiguous; pass ascontiguousarray() of it")
    if not (parameter.is_const or flags.writeable):
        raise ValueError("the array is read-only, so the pointer must be to const")
    return (address_to_read if parameter.is_const else address_to_write)(value).to_bytes(
        8, "little"
    )


def _may_point_to(array: ndarray, parameter: Parameter) -> bool:
    """Bytes and structs stand for anything, a float for complex parts, an integer for bits."""
    kind, size = chr(parameter.kind), parameter.size
    if kind == "V" or size == 1:
        return True
    if kind == "f":
        return array.dtype in (np.dtype(f"f{size}"), np.dtype(f"c{2 * size}"))
    return array.itemsize == size and (array.dtype.kind in "iu" or array.dtype in NARROW_FLOATS)


def _value(value: Any, parameter: Parameter) -> bytes:
    if type(value) is ndarray:
        if value.ndim:
            raise TypeError("it is no pointer, but an array was given")
        value = download(value)[()]
    kind = chr(parameter.kind)
    if kind == "V":
        if not isinstance(value, np.generic | np.ndarray) or value.nbytes != parameter.size:
            raise TypeError(f"a struct of {parameter.size} bytes takes a NumPy value of that size")
        return value.tobytes()
    if not isinstance(value, int | float | np.generic):
        raise TypeError(f"{_dtype(parameter)} takes a number, not {type(value).__name__}")
    number: Any = value
    return np.array(operator.index(number) if kind in "iu" else number, _dtype(parameter)).tobytes()


def _dtype(parameter: Parameter) -> np.dtype[Any]:
    return np.dtype(f"{chr(parameter.kind)}{parameter.size}")
