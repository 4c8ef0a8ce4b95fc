"""Random functions under `ga.graph`, called on arguments that overlap in ever other ways."""

import random

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal

pytestmark = [pytest.mark.pooled, pytest.mark.composed]

VIEWS = ["{}", "{}", "{}", "{}.T", "{}[::-1]"]
TERMS = ["{} + {}", "{} - 2 * {}", "({} @ {}) % 7", "{} + {}.sum(0) % 5", "xp.roll({}, 1, 0) + {}"]
TERMS += ["{}[[2, 0, 3, 1]] - {}", "{} + {} * host", "{}.copy()", "{}", "xp.maximum({}, {}[1])"]
WRITES = ["{} += {} % 3", "{}[1:] = {}[:-1]", "{}[...] = {} % 9", "{}[[0, 3]] = {}[:2] + 0"]
# `pool` is 12 x 4, and `state` is what the function closes over.
ARGUMENTS = ["pool[:4]", "pool[4:8]", "pool[2:6]", "pool[::3]", "state", "kept[-1]", "pool[8:] % 5"]


def write_function(chance):
    names, lines = ["a", "b", "state"], []

    def operand():
        return chance.choice(VIEWS).format(chance.choice(names))

    for number in range(chance.randint(1, 7)):
        if chance.random() < 0.35:
            target = f"{operand()}[...]"
            lines.append(chance.choice(WRITES).format(target, operand()))
        else:
            lines.append(f"v{number} = " + chance.choice(TERMS).format(operand(), operand()))
            names.append(f"v{number}")
    return "\n    ".join(["def fn(a, b):", *lines, f"return {operand()}, {operand()}"])


def play(xp, wrap, source, calls):
    values = np.arange(64.0).reshape(16, 4) % 11
    names = {"xp": xp, "host": values[0], "pool": xp.array(values[:12])}
    names |= {"state": xp.array(values[12:]), "kept": [xp.ones((4, 4))]}
    exec(source, names)
    step = wrap(names["fn"])
    for call in calls:
        names["kept"] += step(*eval(call, names))
        for array in (names["pool"], names["state"], *names["kept"][-2:]):
            array %= 11  # which keeps every sum exact
    return [names["pool"], names["state"], *names["kept"]]


@pytest.mark.may_fall_back
@pytest.mark.filterwarnings("ignore:ga.graph cannot replay")
@pytest.mark.parametrize("part", range(4))
def test_random_functions(part, request):
    for seed in range(part, round(24 * request.config.getoption("--programs")), 4):
        chance = random.Random(seed)
        source = write_function(chance)
        usual = [", ".join(chance.choices(ARGUMENTS, k=2)) for _ in range(3)]
        calls = chance.choices(usual, k=12)
        found, expected = play(ga, ga.graph, source, calls), play(np, lambda fn: fn, source, calls)
        try:
            for actual, wanted in zip(found, expected, strict=True):
                assert_equal(actual, wanted)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}, with {calls}:\n{source}") from error
