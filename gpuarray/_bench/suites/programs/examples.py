"""The programs in `examples/`: finding them, and loading one on any library like NumPy."""

import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import gpuarray as ga
from gpuarray._bench.libraries.base import Array
from gpuarray._bench.measuring.results import Label

# The examples are for reading, so they come with the source and not with a wheel.
CHECKOUT_FOLDER = Path(ga.__file__).parents[1] / "examples"
_IMPORT = "\nimport gpuarray as np\n"
_BOUND = 1e-8


class NoExamplesError(Exception):
    """The examples that were asked for cannot be had."""


@dataclass(frozen=True)
class Example:
    path: Path
    sizes: Mapping[str, int]  # the arguments of its `main`
    bound: float  # on the difference in norm between two libraries' results

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def label(self) -> Label:
        return Label(self.name, ", ".join(f"{name}={size}" for name, size in self.sizes.items()))

    def source(self, library: str) -> str:
        """The program with only its import changed."""
        source = self.path.read_text()
        if source.count(_IMPORT) != 1:
            raise ValueError(f"{self.path} must have the line `{_IMPORT.strip()}`, once")
        return source.replace(_IMPORT, f"\nimport {library} as np\n")

    def bind(self, library: str, *, our_draws: bool = False) -> Callable[[], Any]:
        """The call of `main`. With `our_draws`, it gets gpuarray's random numbers."""
        names: dict[str, Any] = {"__name__": self.name}
        exec(compile(self.source(library), self.path, "exec"), names)
        if our_draws:
            names["np"] = _WithOurDraws(names["np"])
        return partial(names["main"], **self.sizes)


def find_examples(folder: Path, scale: str, names: Sequence[str] = ()) -> list[Example]:
    """Those named, or all. `scale` is "large" or "small"; any other leaves the default sizes."""
    path = folder / "sizes.toml"
    try:
        table = tomllib.loads(path.read_text())
    except OSError:
        raise NoExamplesError(
            f"cannot read {path}. The examples come with gpuarray's source, not with a wheel: "
            "name their folder with --examples, or leave them out with "
            "--parts expressions,steps,transfers"
        ) from None
    except ValueError as error:
        raise NoExamplesError(f"{path}: {error}") from None
    examples = []
    for name in names or table:
        if not isinstance(entry := table.get(name), dict):
            raise NoExamplesError(f"unknown program {name!r}; choose from {', '.join(table)}")
        source = folder / f"{name}.py"
        examples.append(Example(source, entry.get(scale, {}), entry.get("bound", _BOUND)))
    return examples


def leaves(results: Any) -> Iterator[Array]:
    """The arrays in a program's nested tuples and lists."""
    if isinstance(results, tuple | list):
        for result in results:
            yield from leaves(result)
    else:
        yield results


class _WithOurDraws:
    """A library but for `random.default_rng`: each library's generator has streams of its own."""

    def __init__(self, namespace: Any) -> None:
        self._namespace = namespace
        self.random = SimpleNamespace(default_rng=partial(_LentGenerator, namespace))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._namespace, name)


class _LentGenerator:
    def __init__(self, namespace: Any, seed: int) -> None:
        self._namespace, self._generator = namespace, ga.random.default_rng(seed)

    def __getattr__(self, name: str) -> Callable[..., Array]:
        def draw(*arguments: Any, **keywords: Any) -> Array:
            values = getattr(self._generator, name)(*arguments, **keywords)
            if not isinstance(values, ga.ndarray):
                return values
            return self._namespace.from_dlpack(values).copy()

        return draw
