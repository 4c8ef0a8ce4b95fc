"""What a function can reach without being given it: globals, cells, attributes and their items.

A recording has their values built in, so it serves only while they stay the same. The search
follows the names that the function's code uses, and that of the functions which it reaches.
"""

import dis
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from gpuarray._core.array import ndarray
from gpuarray._graph.arguments import is_value
from gpuarray._graph.recorder import REBINDS
from gpuarray._graph.replay import are_unchanged
from gpuarray._runtime.dtypes import HostArray

_MOST_WATCHES = 4096
_MOST_ITEMS = 1024
_SMALL_HOST_BYTES = 4096
_LIBRARIES = frozenset({"gpuarray", "numpy", "ml_dtypes"})
_IMPLICIT = frozenset({"__call__", "__getitem__", "__iter__", "__wrapped__"})
_ANY_ATTRIBUTE = frozenset({"__dict__", "vars", "getattr"})
_MISSING = object()


class Watch(NamedTuple):
    read: Callable[[], Any]
    value: Any
    name: object  # the variable's, the item's key, or `len`


class Names(NamedTuple):
    globals: frozenset[str]
    attributes: frozenset[str]
    loads: Counter[object]  # of each variable, attribute and string


class Surroundings:
    def __init__(self, *roots: Any) -> None:
        self.arrays: list[ndarray] = []
        self._roots = roots
        self._watches: list[Watch] = []
        self._hosts: list[HostArray] = []
        self._generators: list[Any] = []
        self._has_iterator = False
        self._loads: Counter[object] = Counter()
        self._attributes = set(_IMPLICIT)
        self._holders: list[tuple[Any, set[str]]] = []  # each with the attributes seen so far
        self._seen: dict[int, Any] = {}
        self._waiting = deque(roots)
        while self._waiting:
            while self._waiting:
                self._visit(self._waiting.popleft())
            for holder, done in self._holders:
                self._visit_attributes(holder, done)
        self._random_state = self._host_random_state()
        self._small = [_contents(x) for x in self._hosts if x.nbytes <= _SMALL_HOST_BYTES]

    @property
    def reaches_bases(self) -> bool:
        """Whether the function may go from a view to the rest of its memory."""
        return "base" in self._attributes or "as_strided" in self._loads

    def flaw(self) -> str | None:
        """After the call: a change on the host that a replay would have to make too."""
        after = Surroundings(*self._roots)
        if set(map(id, after.arrays)) != set(map(id, self.arrays)):
            return REBINDS
        if self._host_random_state() != self._random_state:
            return "draws random numbers on the host"
        if self._has_iterator and self._loads["next"]:
            return "takes items from an iterator"
        if not are_unchanged(self._small):
            return "writes to a NumPy array outside itself"
        for read, before, name in self._watches:
            if not are_unchanged([(read, before)]) and not self._is_tally(read, before, name):
                is_array = type(before) is ndarray
                return REBINDS if is_array else f"changes {_described(name)} outside itself"
        return None

    def watches(self, uploaded: int) -> list[tuple[Callable[[], Any], Any]]:
        """After the call. A large NumPy array is compared only if it may be what was uploaded."""
        pairs = [watch[:2] for watch in self._watches]
        large = [_contents(x) for x in self._hosts if _SMALL_HOST_BYTES < x.nbytes <= 8 * uploaded]
        return [pair for pair in pairs if are_unchanged([pair])] + self._small + large

    def _is_tally(self, read: Callable[[], Any], before: Any, name: object) -> bool:
        """A count or a log that the function adds to, and that its work does not depend on."""
        try:
            now = read()
        except LookupError:
            return False
        grew = type(before) is int and type(now) is int and now > before
        return grew and (not isinstance(name, str) or self._loads[name] <= 1)

    def _host_random_state(self) -> list[Any]:
        states = [_random_state(generator) for generator in self._generators]
        if "numpy.random" in sys.modules and "random" in self._loads:
            states.append(_plain(np.random.get_state(legacy=False)))
        if "random" in sys.modules:
            states.append(sys.modules["random"].getstate())
        return states

    def _watch(self, name: object, read: Callable[..., Any], *arguments: Any) -> None:
        if len(self._watches) < _MOST_WATCHES:
            read = partial(read, *arguments)
            self._watches.append(Watch(read, value := read(), name))
            self._waiting.append(value)

    def _visit(self, x: Any) -> None:
        if id(x) in self._seen or (is_value(x) and not isinstance(x, type)):
            return
        self._seen[id(x)] = x
        kind = type(x)
        if kind is ndarray:
            self.arrays.append(x)
        elif isinstance(x, np.ndarray):
            self._hosts.append(x)
        elif kind is FunctionType:
            self._visit_function(x)
        elif kind is MethodType:
            self._waiting += x.__func__, x.__self__
        elif kind is partial:
            self._waiting += x.func, x.args, x.keywords
        elif kind is property:
            self._waiting.append(x.fget)
        elif kind is staticmethod or kind is classmethod:
            self._waiting.append(x.__func__)
        elif kind.__module__.startswith("numpy.random") or kind.__module__ == "random":
            self._generators.append(x)
        elif kind is ModuleType or isinstance(x, type):
            if not _is_library(x.__name__ if kind is ModuleType else x.__module__):
                self._holders.append((x, set()))
                self._waiting += getattr(x, "__bases__", ())
        elif kind.__module__.partition(".")[0] in _LIBRARIES:
            self._waiting.append(getattr(x, "__dict__", {}).get("__wrapped__"))
        else:
            self._visit_items(x)
            self._has_iterator |= isinstance(x, Iterator)
            self._holders.append((x, set()))
            self._waiting.append(kind)

    def _visit_items(self, x: Any) -> None:
        if isinstance(x, tuple):
            self._waiting += x[:_MOST_ITEMS]
        elif isinstance(x, list | deque | dict):
            self._watch(len, len, x)
            if isinstance(x, dict):
                for key in list(x)[:_MOST_ITEMS]:
                    self._watch(key, dict.get, x, key, _MISSING)
            else:
                for position in range(min(len(x), _MOST_ITEMS)):
                    self._watch(position, x.__getitem__, position)

    def _visit_function(self, function: FunctionType) -> None:
        self._waiting.append(vars(function).get("__wrapped__"))
        if _is_library(function.__globals__.get("__name__")):
            return
        names = _names_in(function.__code__)
        self._attributes |= names.attributes
        self._loads += names.loads
        self._waiting += function.__defaults__, function.__kwdefaults__
        if vars(function):
            self._holders.append((function, set()))
        for name in names.globals & function.__globals__.keys():
            self._watch(name, function.__globals__.get, name, _MISSING)
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            self._watch(name, _contents_of_cell, cell)

    def _visit_attributes(self, holder: Any, done: set[str]) -> None:
        kind, own = type(holder), getattr(holder, "__dict__", {})
        is_instance = kind is not ModuleType and not isinstance(holder, type)
        wanted = self._attributes
        if is_instance and not _ANY_ATTRIBUTE.isdisjoint(self._loads):
            wanted = wanted | own.keys()
        for name in wanted - done:
            if name in own:
                self._watch(name, own.get, name, _MISSING)
            elif is_instance and type(getattr(kind, name, None)) is MemberDescriptorType:
                self._watch(name, getattr, holder, name, _MISSING)
        done |= wanted


def _is_library(module: object) -> bool:
    top = str(module).partition(".")[0]
    return top in _LIBRARIES or (top in sys.stdlib_module_names and top != "__main__")


def _contents(array: HostArray) -> tuple[Callable[[], bytes], bytes]:
    return array.tobytes, array.tobytes()


def _contents_of_cell(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


def _described(name: object) -> str:
    return f"`{name}`" if isinstance(name, str) else "a container"


def _random_state(generator: Any) -> Any:
    bits = getattr(generator, "bit_generator", generator)
    for name in ("get_state", "getstate"):
        if hasattr(bits, name):
            return _plain(getattr(bits, name)())
    return _plain(getattr(bits, "state", None))


def _plain(state: Any) -> Any:
    """Without arrays, so that it can be compared."""
    if isinstance(state, dict | tuple):
        return [_plain(part) for part in (state.values() if isinstance(state, dict) else state)]
    return state.tobytes() if isinstance(state, np.ndarray) else state


@lru_cache(maxsize=1024)
def _names_in(code: CodeType) -> Names:
    variables: set[str] = set()
    attributes: set[str] = set()
    loads = Counter[object]()
    for instruction in dis.get_instructions(code):
        operation, name = instruction.opname, instruction.argval
        if isinstance(name, CodeType):
            inner = _names_in(name)
            variables |= inner.globals
            attributes |= inner.attributes
            loads += inner.loads
        elif isinstance(name, str):
            if operation.endswith(("_GLOBAL", "_NAME")):
                variables.add(name)
            elif operation.endswith(("_ATTR", "_METHOD")):
                attributes.add(name)
            if operation.startswith("LOAD_") and "FAST" not in operation:
                loads[name] += 1
    return Names(frozenset(variables), frozenset(attributes), loads)
