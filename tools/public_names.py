"""Lists the public names and signatures in tests/unit/public_names.txt, which a test holds to.

Run it after adding to the API. A line that goes or changes breaks someone's program.
"""

import importlib
import inspect
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import gpuarray as ga

LISTING = Path(__file__).resolve().parents[1] / "tests" / "unit" / "public_names.txt"
NAMESPACES = ("memory", "linalg", "fft", "random", "lib", "lib.stride_tricks", "backend", "dask")
# Python and Cython add these, differently from one release to the next, or they are plumbing.
UNLISTED = """class_getitem delattr dict dir doc getnewargs getstate init new reduce reduce_cython
    replace setattr setstate setstate_cython subclasshook weakref""".split()  # noqa: SIM905

# Classes that give their instances public attributes.
SAMPLES = {"flatiter": lambda: ga.ones(1).flat, "random.Philox": lambda: ga.random.Philox(0)}


class Shown(str):
    __repr__ = str.__str__


def default_of(value: Any) -> Any:
    if isinstance(value, np.dtype | type) and value is not inspect.Parameter.empty:
        return Shown(np.dtype(value).name if isinstance(value, np.dtype) else value.__name__)
    is_plain = isinstance(value, int | float | str | tuple | type | None)
    return value if is_plain else Shown("...")


def signature_of(function: Any) -> str:
    """With no annotations, which are no part of how it is called."""
    parameters = [
        each.replace(annotation=each.empty, default=default_of(each.default))
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters))


def is_ours(thing: Any) -> bool:
    return (getattr(thing, "__module__", None) or "").startswith("gpuarray")


def members(title: str, kind: type, attributes: Iterable[str] = ()) -> Iterator[str]:
    own = [base for base in kind.__mro__ if is_ours(base)]
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    for name in sorted({*names, *attributes}):
        if not name.startswith("_"):
            member = getattr(kind, name, None)
            yield f"{title}.{name}{signature_of(member) if callable(member) else ''}"
        elif name.endswith("__") and name.strip("_") not in UNLISTED:
            member = getattr(kind, name)
            # Only a protocol's keywords matter. An operator's operands come by position.
            if name == "__call__" or (name.startswith(("__array", "__dl")) and callable(member)):
                yield f"{title}.{name}{signature_of(member) if has_code(member) else ''}"
            elif callable(member) or inspect.isdatadescriptor(member):
                yield f"{title}.{name}"


def has_code(function: Any) -> bool:
    return hasattr(function, "__code__")


def describe(title: str, thing: Any) -> Iterator[str]:
    if isinstance(thing, ModuleType):
        yield f"{title}: module"
    elif isinstance(thing, float | None):
        yield f"{title} = {thing}"
    elif not is_ours(thing) and not is_ours(type(thing)):
        yield f"{title}: from {thing.__module__.partition('.')[0]}"
    elif isinstance(thing, type):
        bases = [base.__name__ for base in thing.__bases__ if not is_ours(base)]
        is_made = has_code(thing.__init__) or has_code(thing.__new__)
        kind = "class" if bases in ([], ["object"]) else f"subclass of {', '.join(bases)}"
        yield f"{title}{signature_of(thing) if is_made else ''}: {kind}"
        made = SAMPLES[title]() if title in SAMPLES else None
        yield from members(title, thing, getattr(made, "__dict__", ()))
    elif isinstance(thing, ga.ufunc):
        yield f"{title}: ufunc of {thing.nin} to {thing.nout}"
    elif callable(thing):
        yield f"{title}{signature_of(thing)}"
    else:
        yield from members(title, type(thing))


def returned_objects() -> dict[str, Any]:
    """Those whose classes have no public name."""
    a = ga.ones((1, 1))
    ga.savez(stream := io.BytesIO())
    stream.seek(0)
    return {
        "__array_namespace_info__()": ga.__array_namespace_info__(),
        "explain()": ga.explain(a, a),
        "load()": ga.load(stream),
        "memory.stats()": ga.memory.stats(),
        "ndarray.flags": a.flags,
    }


def listing() -> list[str]:
    lines = [f"(any ufunc){signature_of(ga.add)}"]
    for prefix in ("", *(f"{name}." for name in NAMESPACES)):
        module = importlib.import_module(f"gpuarray.{prefix}".rstrip("."))
        for name in sorted(module.__all__):
            lines += describe(prefix + name, getattr(module, name))
    for title, thing in returned_objects().items():
        lines += members(title, type(thing), getattr(thing, "__dict__", ()))
    return lines


if __name__ == "__main__":
    LISTING.write_text("\n".join(listing()) + "\n")
