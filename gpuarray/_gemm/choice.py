"""What a route answers when it takes a problem."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

from gpuarray._core.array import ndarray
from gpuarray._gemm.terms import Terms
from gpuarray._runtime.capabilities import Capabilities, Feature, Shortcut
from gpuarray._runtime.context import Context
from gpuarray._runtime.prepared import Product


class Launcher(NamedTuple):
    call: str  # for people: the library function or the kernel that does the work
    run: Callable[[Any, Any, ndarray, Terms | None], None]  # a, b, the C-contiguous result
    only_product: Product | None = None  # set if `run` is nothing but this one GEMM
    b_first: bool = False


class Choice(NamedTuple):
    compute: str  # the type in which the operands are multiplied
    bind: Callable[[Context, Any], Launcher]  # given a variant; may raise DeclinedError
    # Its performance keys, with the heuristic's pick first. Each is known by its `str`.
    variants: tuple[object, ...] = (None,)
    needs: Feature | Shortcut | None = None  # what to plan without, if the library declines
    fallback: str | None = None
    slower: str | None = None  # why the heuristic passes over it. Tuning tries it all the same.
    scratch: int = 0  # the most bytes that it holds besides the result, if it can do without them


def scratch_limit(capabilities: Capabilities) -> int:
    """What a route may hold for speed's sake. Larger work goes in panels."""
    return capabilities.memory // 16


# What each route of one row of the table says to one problem on a device, in order of preference.
Answers: TypeAlias = Callable[[Capabilities], Iterable[tuple[str, Choice | str]]]
