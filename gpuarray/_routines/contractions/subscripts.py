"""Reading einsum's subscripts, and matching them to the operands' shapes."""

import operator
from collections import Counter
from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple

import numpy as np

_LETTERS = ascii_uppercase + ascii_lowercase  # as sublists number them

# A label is a letter's code, or for an axis under an ellipsis, its place from the right: -1, -2...
Labels = tuple[int, ...]


class Equation(NamedTuple):
    inputs: tuple[Labels, ...]
    output: Labels
    sizes: dict[int, int]


def split_arguments(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts and the operands, from either form of call."""
    if len(arguments) < 2:
        raise ValueError("einsum needs subscripts and at least one operand")
    if isinstance(arguments[0], str):
        return arguments[0], arguments[1:]
    if isinstance(arguments[0], bytes):
        return arguments[0].decode("latin-1"), arguments[1:]
    subscripts = ",".join(map(_spelled, arguments[1::2]))
    if len(arguments) % 2:
        subscripts += f"->{_spelled(arguments[-1])}"
    return subscripts, arguments[:-1:2]


def _spelled(sublist: Any) -> str:
    if not np.iterable(sublist):
        raise TypeError(f"each operand's subscripts must be a sequence, not {sublist!r:.60}")
    letters: list[str] = []
    for item in sublist:
        if item is not Ellipsis:
            letters.append(_letter(item))
        elif "..." in letters:
            raise ValueError("each subscripts list may have only one ellipsis")
        else:
            letters.append("...")
    return "".join(letters)


def _letter(item: Any) -> str:
    try:
        number = None if isinstance(item, bool | np.bool) else operator.index(item)
    except TypeError:
        number = None
    # What overflows a C integer is none to NumPy.
    if number is None or not -(2**63) <= number < 2**63:
        raise TypeError("each subscript must be either an integer or an ellipsis")
    if not 0 <= number < len(_LETTERS):
        raise ValueError(f"subscript {number} is not within the valid range [0, 52)")
    return _LETTERS[number]


def parse(subscripts: str, shapes: Sequence[tuple[int, ...]], optimized: bool) -> Equation:
    """Only when it is asked to optimize does NumPy sum over an ellipsis."""
    left, arrow, right = subscripts.partition("->")
    parts = left.split(",")
    if len(parts) != len(shapes):
        raise ValueError(f"{subscripts!r} is for {len(parts)} operands; {len(shapes)} were given")
    inputs = tuple([_labels(part, len(shape)) for part, shape in zip(parts, shapes, strict=True)])
    sizes = _sizes(subscripts, inputs, shapes)
    unnamed = sorted(label for label in sizes if label < 0)
    if not arrow:
        counts = Counter(label for labels in inputs for label in labels if label > 0)
        once = sorted(label for label, count in counts.items() if count == 1)
        return Equation(inputs, (*unnamed, *once), sizes)

    before, ellipsis, after = _pieces(right)
    if unnamed and not ellipsis and not optimized:
        raise ValueError(f"the output of {subscripts!r} needs '...' for the operands' other axes")
    for label, count in Counter(before + after).items():
        if count > 1 or label not in sizes:
            fault = "is repeated" if count > 1 else "never appears in an input"
            raise ValueError(f"output subscript {chr(label)!r} of {subscripts!r} {fault}")
    return Equation(inputs, (*before, *(unnamed if ellipsis else ()), *after), sizes)


def _pieces(part: str) -> tuple[list[int], bool, list[int]]:
    """The labels before an ellipsis, whether there is one, and those after it."""
    before, ellipsis, after = (piece.replace(" ", "") for piece in part.partition("..."))
    for letter in before + after:
        if letter not in _LETTERS:
            raise ValueError(
                f"invalid subscript {letter!r} in {part!r}: use letters and at most one '...'"
            )
    return list(map(ord, before)), bool(ellipsis), list(map(ord, after))


def _labels(part: str, ndim: int) -> Labels:
    before, ellipsis, after = _pieces(part)
    others = ndim - len(before) - len(after)
    if others < 0 or (others and not ellipsis):
        raise ValueError(f"subscripts {part!r} do not fit an operand with {ndim} dimensions")
    return (*before, *range(-others, 0), *after)


def _sizes(
    subscripts: str, inputs: Sequence[Labels], shapes: Sequence[tuple[int, ...]]
) -> dict[int, int]:
    """A size of 1 is broadcast between operands, but not along a diagonal."""
    sizes: dict[int, int] = {}
    for labels, shape in zip(inputs, shapes, strict=True):
        own: dict[int, int] = {}
        for label, size in zip(labels, shape, strict=True):
            known = sizes.get(label, 1)
            if own.setdefault(label, size) != size or (known != 1 and size not in (1, known)):
                raise ValueError(
                    f"shapes {', '.join(map(str, shapes))} do not fit {subscripts!r}: "
                    f"{'...' if label < 0 else chr(label)!r} has sizes {known} and {size}"
                )
            sizes[label] = known if size == 1 else size
    return sizes
