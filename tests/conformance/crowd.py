"""Threads on streams of their own, which run the mix on the same inputs at the same time."""

import random
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import gpuarray as ga
from gpuarray._core.chains import forget_chains
from gpuarray._core.product import forget_plans

from . import mixed

THREADS = 8


def run_crowd(rounds, side, names=tuple(mixed.OPERATIONS), seed=0):
    """Every result is held against NumPy's. Threads pair off, to plan the same things at once."""
    inputs, host_inputs = mixed.Inputs(ga, side), mixed.Inputs(np, side)
    numbers = iter(range(seed, seed + rounds))

    def begin_round():
        """The last thread to arrive leaves work pending on its stream, for all to use."""
        number = next(numbers)
        inputs.renew(number)
        host_inputs.renew(number)
        forget_plans()
        forget_chains()

    start = threading.Barrier(THREADS, begin_round)

    def work(thread):
        with ga.Stream():
            for number in range(seed, seed + rounds):
                draw = f"{number}.{thread // 2}"
                order = random.Random(draw).sample(names, len(names))
                if number % 2:
                    order.sort(key=lambda name: not name.startswith("shared"))
                start.wait()
                results = {name: mixed.carry_out(name, inputs, draw) for name in order}
                for name, result in results.items():
                    mixed.assert_right(name, result, host_inputs, draw)

    def work_or_stop_all(thread):
        try:
            work(thread)
        except threading.BrokenBarrierError:
            pass  # the thread that broke it has the error
        except BaseException:
            start.abort()
            raise

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    warnings.filterwarnings("ignore", mixed.EXPECTED_WARNING)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(work_or_stop_all, range(THREADS)))
    finally:
        sys.setswitchinterval(interval)
