"""einsum's arguments, sound or not, give NumPy's value or NumPy's class of exception."""

import re
from collections import Counter

import numpy as np
import pytest

import gpuarray as ga
from conformance.compare import assert_equal

from .damage import ODD_TEXT, ODD_VALUES, about, damaged_text, damaged_value

SIZES = {"i": 2, "j": 3, "k": 2, "A": 3, "z": 1}
PIECES = [*ODD_TEXT, *SIZES, *",,.. ->", "...", "...", "->", "->", "..", "- >"]
ITEMS = [..., ..., 0, 1, 26, 51, 52, np.int8(1), np.True_, np.float32(1), np.array(1), b"\1", "ij"]


def sound_case(rng):
    """Each term is a list of letters and ellipses. The output's is None if it is left out."""
    terms, hosts = [], []
    for _ in range(rng.choice([1, 1, 2, 2, 3, 4])):
        term = rng.choices(list(SIZES), k=rng.randint(0, 3))
        shape = [SIZES[letter] for letter in term]
        if rng.random() < 0.3:
            place = rng.randint(0, len(term))
            term.insert(place, "...")
            shape[place:place] = rng.choice([[], [2], [1], [3, 2]])
        if shape and rng.random() < 0.1:
            shape[rng.randrange(len(shape))] = rng.choice([0, 1, 4])
        terms.append(term)
        hosts.append(np.arange(1.0, 1 + np.prod(shape)).reshape(shape))
    labels = sorted({label for term in terms for label in term})
    output = [label for label in labels if rng.random() < (0.9 if label == "..." else 0.5)]
    rng.shuffle(output)
    return terms, output if rng.random() < 0.7 else None, hosts


def spelled(terms, output):
    return ",".join(map("".join, terms)) + ("" if output is None else "->" + "".join(output))


def compare(*arguments, **options):
    """Whether NumPy gave a value."""
    with about((arguments, options)):
        try:
            expected = np.einsum(*arguments, **options)
        except (TypeError, ValueError) as error:
            with pytest.raises(TypeError if isinstance(error, TypeError) else ValueError) as ours:
                ga.einsum(*arguments, **options)
            assert type(ours.value) in (TypeError, ValueError)
            assert re.search("subscript|operand|shapes|output", str(ours.value))
            return False
        try:
            assert_equal(ga.einsum(*arguments, **options), expected)
        except ValueError as error:  # NumPy overlooks a diagonal whose first side is 0
            assert re.search(r"has sizes \d+ and", str(error))
            assert any(x.size == 0 for x in arguments if isinstance(x, np.ndarray))
        return True


def test_subscripts(rounds):
    outcomes = Counter()
    for rng in rounds(1000):
        terms, output, hosts = sound_case(rng)
        text = damaged_text(rng, spelled(terms, output), PIECES)
        given = text.encode(errors="surrogateescape") if rng.random() < 0.1 else text
        # NumPy stops reading at a NUL, and may overflow as it words its refusal of a high byte.
        if "\0" in text or not text.isascii():
            with pytest.raises(ValueError):
                ga.einsum(given, *hosts)
        else:
            outcomes[compare(given, *hosts)] += 1
    assert min(outcomes[True], outcomes[False]) > 150


def test_sublists(rounds):
    numbers = {"...": ..., "A": 0, "i": 34, "j": 35, "k": 36, "z": 51}
    outcomes = Counter()
    for rng in rounds(1000):
        terms, output, hosts = sound_case(rng)
        lists = [[numbers[x] for x in term] for term in [*terms, output] if term is not None]
        lists = damaged_value(rng, lists, ITEMS) if rng.random() < 0.8 else lists
        arguments = [x for pair in zip(hosts, lists, strict=False) for x in pair]
        outcomes[compare(*arguments, *lists[len(hosts) :][:1])] += 1
    assert min(outcomes[True], outcomes[False]) > 150


def test_any_optimize_gives_the_same_value_or_a_clear_error(rounds):
    """NumPy is no guide here: it lets out KeyError and IndexError, and misreads some paths."""
    hosts = [np.arange(4.0).reshape(2, 2) + number for number in range(4)]
    expected = np.einsum("ij,jk,kl,lm", *hosts)
    forms = [["einsum_path", [0, 3], [1], [0, 1], [0, 1]], ["einsum_path", [0, 1, 2], [1, 0]]]
    outcomes = Counter()
    for rng in rounds(300):
        optimize = damaged_value(rng, rng.choice([*forms, ["greedy", 100]]), [np.arange(2)])
        optimize = rng.choice(ODD_VALUES) if rng.random() < 0.1 else optimize
        with about(optimize):
            try:
                assert_equal(ga.einsum("ij,jk,kl,lm", *hosts, optimize=optimize), expected)
                outcomes[True] += 1
            except (TypeError, ValueError, RuntimeError) as error:
                assert "path" in str(error)
                outcomes[False] += 1
    assert min(outcomes[True], outcomes[False]) > 30
