"""Deferral never changes an answer: random programs, against NumPy and against GPUARRAY_FUSE=0.

A failure prints the few lines that cause it, as a call to paste into a test here. `--programs 50`
runs fifty times as many.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpuarray as ga

from .compare import is_external
from .programs.judging import check, difference, fusing, run, same_values
from .programs.writing import STATEMENTS, Vocabulary, write_program

pytestmark = [pytest.mark.pooled, pytest.mark.filterwarnings("ignore:Setting the shape")]

PARTS = 8
ANYTHING = Vocabulary()
# Large enough for the vector and tiled kernels.
LARGE = Vocabulary(sizes=(66, 68, 80), ranks=(2,), length=6)
# From a megabyte on, what is stored goes by its bytes, and what is kept alive is counted.
HUGE = Vocabulary(sizes=(520,), ranks=(2,), dtypes=("float32", "float64"), inexact=False)
INDEXING = Vocabulary(
    ranks=(1, 1, 2),
    dtypes=("int64", "int64", "int32"),
    terms=("viewed", "copied", "roll"),
    statements=(*STATEMENTS, *("positions", "pick_by_index") * 8),
    operators=("+", "-"),
    length=14,
)
# Unfused, these need only a handful of kernels, so their order and their streams come cheap.
PLAIN = Vocabulary(
    sizes=(6,),
    ranks=(1,),
    dtypes=("float32",),
    terms=("twice", "viewed"),
    operators=("+",),
    broadcasting=False,
).without("masked", "scatter", "positions", "pick_by_index")


def write(seed, vocabulary):
    if is_external(ga.default_device()):  # whose memory is its own
        vocabulary = vocabulary.without("export", "lend", "outside")
    return write_program(seed, vocabulary)


@pytest.fixture
def seeds(request, device):
    def share(part=0, parts=1, *, cpu, gpu):
        count = (cpu if device.kind == "cpu" else gpu) * request.config.getoption("--programs")
        return range(part, round(count), parts)

    return share


@pytest.mark.composed
@pytest.mark.parametrize("part", range(PARTS))
def test_programs_of_every_kind(part, seeds):
    for seed in seeds(part, PARTS, cpu=400, gpu=24):
        check(write(seed, ANYTHING))


@pytest.mark.composed
@pytest.mark.parametrize("part", range(2))
def test_programs_on_larger_arrays(part, seeds):
    for seed in seeds(part, 2, cpu=100, gpu=16):
        check(write(seed, LARGE))


@pytest.mark.composed
def test_programs_on_arrays_of_megabytes(seeds):
    for seed in seeds(cpu=10, gpu=6):
        check(write(seed, HUGE))


@pytest.mark.composed
def test_programs_that_change_their_indices(seeds):
    for seed in seeds(cpu=200, gpu=12):
        check(write(seed, INDEXING), ("off", "policy"))


def test_many_plain_programs_under_the_policy(seeds):
    for seed in seeds(cpu=60, gpu=60):
        check(write(seed, PLAIN), ("off", "policy"))


@pytest.mark.composed
@pytest.mark.parametrize("mode", ["policy", "insisted"])
def test_programs_running_at_once(mode, seeds):
    vocabulary = PLAIN.without("unfused", "starve")  # which would change things for all of them
    programs = [write(seed, vocabulary).lines for seed in seeds(cpu=100, gpu=16)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with fusing(mode), ThreadPoolExecutor(4) as pool:
            results = list(pool.map(run, programs))
    finally:
        sys.setswitchinterval(interval)
    for lines, seen in zip(programs, results, strict=True):
        assert difference(seen, run(lines, np), same_values) is None, "\n".join(lines)
