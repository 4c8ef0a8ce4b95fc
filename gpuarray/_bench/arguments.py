"""Readers of the options' values. Each error shows the right form."""

import argparse
import os
from collections.abc import Callable, Collection
from pathlib import Path

import gpuarray as ga
from gpuarray._bench.suites.quantized import projections

Sides = tuple[int, int, int]  # m, n, k

_MOST_DIGITS = 18  # so that a number fits a machine word


def split(text: str) -> tuple[str, ...]:
    """The distinct items of a list with commas."""
    return tuple(dict.fromkeys(part.strip() for part in text.split(",")))


def one_of(valid: Collection[str], what: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text not in valid:
            raise argparse.ArgumentTypeError(
                f"unknown {what} {text!r}; choose from {', '.join(valid)}"
            )
        return text

    return read


def some_of(valid: Collection[str], what: str) -> Callable[[str], tuple[str, ...]]:
    return lambda text: tuple(map(one_of(valid, what), split(text)))


def seed(text: str) -> int:
    if not _is_number(text):
        raise argparse.ArgumentTypeError(f"expected a whole number such as 7, not {text!r}")
    return int(text)


def count(text: str) -> int:
    if not _is_positive(text):
        raise argparse.ArgumentTypeError(f"expected a positive number such as 4, not {text!r}")
    return int(text)


def numbers(example: str) -> Callable[[str], tuple[int, ...]]:
    def read(text: str) -> tuple[int, ...]:
        if not all(map(_is_positive, split(text))):
            raise argparse.ArgumentTypeError(
                f"expected positive whole numbers such as {example}, not {text!r}"
            )
        return tuple(dict.fromkeys(map(int, split(text))))

    return read


def shapes(text: str) -> tuple[Sides, ...]:
    found: list[Sides] = []
    for part in split(text):
        sides = part.lower().split("x")
        if part == "llama":
            found += [(m, p.n, p.k) for p in projections.PROJECTIONS for m in projections.ROWS]
        elif len(sides) == 3 and all(map(_is_positive, sides)):
            m, n, k = map(int, sides)
            found.append((m, n, k))
        else:
            raise argparse.ArgumentTypeError(
                f"expected MxNxK such as 16x4096x4096,512x512x512, or llama, not {part!r}"
            )
    return tuple(dict.fromkeys(found))


def precisions(text: str) -> tuple[str, ...]:
    for mode in split(text):
        try:
            ga.precision(mode)
        except ValueError as error:  # which lists the modes
            raise argparse.ArgumentTypeError(str(error)) from None
    return split(text)


def file_to_write(text: str) -> Path:
    """Checked now, so that a slip does not show only when the run is over."""
    path = os.path.realpath(os.path.expanduser(text))
    folder = os.path.dirname(path)
    is_free = not os.path.exists(path) or (os.path.isfile(path) and os.access(path, os.W_OK))
    if not (is_free and os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise argparse.ArgumentTypeError(f"expected a file that can be written, not {text!r}")
    return Path(os.path.expanduser(text))


def _is_number(text: str) -> bool:
    return text.isdecimal() and len(text) <= _MOST_DIGITS


def _is_positive(text: str) -> bool:
    return _is_number(text) and int(text) > 0
