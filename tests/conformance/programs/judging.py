"""Running a program in each mode, and cutting one that fails down to the lines that matter."""

import contextlib

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._core import chains, fusion

from .world import World

MODES = ("off", "policy", "insisted")


@contextlib.contextmanager
def fusing(mode):
    """Under the policy even cpu counts the cost of a new kernel, and so runs some chains by steps.

    What earlier runs found hot is ignored, so that each run meets the same kernels.
    """
    insisted = fusion.insist(mode == "insisted")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUARRAY_FUSE", "0" if mode == "off" else "1")
        patch.setattr(type(ga.default_device()._context.backend), "compiles", True)
        patch.setattr(chains, "is_remembered", lambda *_: False)
        patch.setattr(chains, "remember", lambda *_: None)
        try:
            yield
        finally:
            fusion.insist(insisted)


def run(lines, xp=ga):
    with World(xp) as world:
        for line in lines:
            world.run(line)
        return world.seen


def bits(values):
    """All NaNs count as one: a compiler may swap the operands whose payloads they take."""
    if values.dtype.kind in "fc":
        values = np.stack([values.real, values.imag])
        values[np.isnan(values)] = np.nan
    return values.tobytes()


def same_bits(found, expected):
    return found.tobytes() == expected.tobytes() or bits(found) == bits(expected)


def same_values(found, expected):
    return found.tobytes() == expected.tobytes() or np.array_equal(found, expected, equal_nan=True)


def difference(seen, reference, same):
    for number, (found, expected) in enumerate(zip(seen, reference, strict=True)):
        if (found.dtype, found.shape) != (expected.dtype, expected.shape):
            kinds = [f"{each.dtype}{each.shape}" for each in (found, expected)]
            return f"sight {number} is {kinds[0]} and not {kinds[1]}"
        if not same(found, expected):
            return f"sight {number} is\n{found}\nand not\n{expected}"
    return None


def fault_in(program, modes):
    """The first mode that goes wrong and how, or None. NumPy's own errors are raised."""
    reference = run(program.lines, np)
    same = same_values if program.rounds_as_numpy else lambda *_: True
    for mode in modes:
        try:
            with fusing(mode):
                seen = run(program.lines)
        except (Exception, pytest.fail.Exception) as error:
            return mode, f"it raises {error!r}"
        if found := difference(seen, reference, same):
            return mode, found
        if mode == "off":
            reference, same = seen, same_bits
    return None


def shortened(program, modes, fault):
    def attempt(lines):
        nonlocal program, fault
        with contextlib.suppress(Exception, pytest.fail.Exception):  # such as a name now undefined
            found = fault_in(program._replace(lines=lines), modes)
            if found and found[0] == fault[0]:
                program, fault = program._replace(lines=lines), found
                return True
        return False

    *body, last = program.lines
    any(attempt([*body, f"see({name})"]) for name in last[4:-1].split(", "))
    for _ in range(2):
        for number in reversed(range(len(program.lines))):
            attempt(program.lines[:number] + program.lines[number + 1 :])
    return program, fault


def check(program, modes=MODES):
    """With fusion off a program gives NumPy's values, and with it on the same bits as off."""
    if fault := fault_in(program, modes):
        program, (mode, how) = shortened(program, modes, fault)
        lines = "".join(f"    {line!r},\n" for line in program.lines)
        again = f"check(Program([\n{lines}], {program.rounds_as_numpy}))"
        pytest.fail(f"With fusion {mode}, {how}\n\n{again}", pytrace=False)
