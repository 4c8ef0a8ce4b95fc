"""Each example gives what it gives on NumPy with only its import changed."""

from pathlib import Path

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._bench.suites.programs.examples import find_examples

from .compare import assert_equal, assert_within
from .data import is_inexact
from .tables import leaves

pytestmark = pytest.mark.composed

FOLDER = Path(__file__).parents[2] / "examples"
EXAMPLES = {example.name: example for example in find_examples(FOLDER, "small")}


class DownloadedGenerator:
    """Stands in for NumPy's generator, whose streams differ from ours."""

    def __init__(self, seed):
        self._generator = ga.random.default_rng(seed)

    def __getattr__(self, name):
        draw = getattr(self._generator, name)
        return lambda *args, **kwargs: ga.asnumpy(draw(*args, **kwargs))[()]


def test_every_program_has_sizes():
    assert sorted(EXAMPLES) == sorted(path.stem for path in FOLDER.glob("*.py"))


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, monkeypatch, strict):
    example = EXAMPLES[name]
    assert example.source("numpy").count("import ") == 1
    results = example.bind("gpuarray")()
    monkeypatch.setattr(np.random, "default_rng", DownloadedGenerator)
    for actual, expected in leaves(results, example.bind("numpy")()):
        assert np.isfinite(expected).all()
        if is_inexact(expected.dtype):
            # Rounding differs in sums and solvers, and the steps of a program compound it.
            tolerance = 1e-5 if expected.dtype == np.float32 else 1e-10
            assert_within(actual, expected, tolerance * np.abs(expected).max(), expected.dtype)
        else:
            assert_equal(actual, expected)
