"""What a specification says about its own source."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

import numpy as np

from gpuarray._runtime.dtypes import NAMES, DType


class Recipe(NamedTuple):
    files: str  # in source/, separated by spaces; the kernel's own comes last and names it
    definitions: Mapping[str, str] = MappingProxyType({})  # beyond the specification's fields
    operations: tuple[str, ...] = ()  # whose `op_<name>` functions it calls
    # Dynamic shared memory. Only a kernel of warp groups has any, and it gets their instructions.
    group_memory: int = 0
    starts_early: bool = False  # it calls follow_earlier_kernel() before it touches memory


class Spec(Protocol):
    """A named tuple. Each of its numbers and dtypes becomes a macro named after the field."""

    def _asdict(self) -> dict[str, Any]: ...

    def recipe(self) -> Recipe: ...


def type_name(dtype: DType) -> str:
    return "boolean" if dtype.kind == "b" else NAMES[dtype]


def float_literals(values: Iterable[float]) -> str:
    return ", ".join(f"{float(np.float32(value)).hex()}f" for value in values)
