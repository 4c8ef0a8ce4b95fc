"""Joining a chain of expressions into one, and noting on disk which chains were worth it."""

import contextlib
import hashlib
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gpuarray._kernels.cache import cache_directory, private_directory
from gpuarray._kernels.eviction import mark_used, note_written
from gpuarray._kernels.specs import Expression, Step
from gpuarray._runtime.dtypes import DType


class Source(NamedTuple):
    is_link: bool
    number: int  # among the links, or else among the chain's inputs


class Link(NamedTuple):
    """What one kernel would do without fusion."""

    expression: Expression
    output: DType
    sources: tuple[Source, ...]  # of its inputs
    is_saved: bool  # its result is stored, although it is not the chain's


def compose(links: tuple[Link, ...]) -> tuple[Expression, tuple[int, ...]]:
    """The expression, with a further input for each saved link to go to, and those links' values.

    Each link but the last rounds to its output's type, as storing it would.
    """
    read = {
        source.number: dtype
        for link in links
        for source, dtype in zip(link.sources, link.expression.inputs, strict=True)
        if not source.is_link
    }
    inputs = [read[number] for number in range(len(read))]
    inputs += [link.output for link in links if link.is_saved]
    steps: list[Step] = []
    results: list[int] = []
    for link in links:
        expression = link.expression
        if link is not links[-1] and expression.result != link.output:
            expression = expression.then("cast", link.output)
        values = [results[number] if is_link else number for is_link, number in link.sources]
        for step in expression.steps:
            values.append(len(inputs) + len(steps))
            steps.append(step._replace(arguments=tuple(values[i] for i in step.arguments)))
        results.append(values[-1 if expression.steps else 0])
    saves = [value for value, link in zip(results, links, strict=True) if link.is_saved]
    return Expression(tuple(inputs), tuple(steps)), tuple(saves)


def is_remembered(links: tuple[Link, ...], is_consumed: bool) -> bool:
    """Whether an earlier process fused the chain, so that its kernel should be in the cache."""
    note = _note(links, is_consumed)
    mark_used(note)
    return os.path.exists(note)


def remember(links: tuple[Link, ...], is_consumed: bool) -> None:
    note = _note(links, is_consumed)
    if private_directory(note.parent) is not None:
        with contextlib.suppress(OSError):
            note.touch()
        note_written(note, 0, lambda other: other.stat().st_size == 0)


def _note(links: tuple[Link, ...], is_consumed: bool) -> Path:
    parts = [(_text(link.expression, link.output), link.sources, link.is_saved) for link in links]
    name = hashlib.sha256(repr((parts, is_consumed)).encode()).hexdigest()
    return cache_directory("fused") / name


@cache
def _text(expression: Expression, output: DType) -> str:
    return repr((expression, output))
