"""Running the mix for a long time in a new process, and finding whatever goes on growing.

No cache is named to the search: it compares the length of every container that the collector can
reach, and counts all objects for the rest. Some caches would take far more than 100,000 operations
to fill, so first each bound is lowered to suit the run. Those of `lru_cache` are found as they are
made, and the others are in BOUNDS.
"""

import functools
import gc
import importlib
import os
import sys
import warnings
from collections import deque

BOUNDS = {
    "_core.chains": ["MOST_CHAINS"],
    "_core.fused_reduction": ["_MOST_PLANS"],
    "_core.product": ["MOST_PLANS"],
    "_graph.function": ["MOST_RECORDINGS", "_MOST_KEYS"],
    "_routines.reductions.calls": ["_MOST_CALLS"],
}
_MIB = 1 << 20


def lower_bounds(most):
    """Imports gpuarray, which nothing may have done yet."""
    assert "gpuarray" not in sys.modules
    lru_cache = functools.lru_cache

    def smaller(maxsize=128, typed=False):
        is_ours = sys._getframe(1).f_globals["__name__"].startswith("gpuarray.")
        return lru_cache(min(maxsize, most) if is_ours and maxsize else maxsize, typed)

    functools.lru_cache = smaller
    for name, bounds in BOUNDS.items():
        module = importlib.import_module(f"gpuarray.{name}")
        for bound in bounds:
            setattr(module, bound, min(getattr(module, bound), most))


def containers():
    """The collector does not track one of plain values, but it tracks what holds that."""
    gc.collect()
    tracked = gc.get_objects()
    kinds = (dict, list, set, deque, bytearray)
    return {
        id(each): each
        for each in (*tracked, *gc.get_referents(*tracked))
        if issubclass(type(each), kinds) and each is not tracked
    }.values()


def figures():
    import gpuarray as ga
    from gpuarray._runtime.prepared import Kernel

    ga.synchronize()
    gc.collect()
    stats, backend = ga.memory.stats(), ga.default_device()._context.backend
    with open("/proc/self/statm") as file:
        resident = int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    found = {
        "kernels": sum(issubclass(type(each), Kernel) for each in gc.get_objects()),
        "host objects": sys.getallocatedblocks(),
        "host bytes": resident,
        "pool bytes in use": stats.used,
        "pool bytes": stats.used + stats.cached,
    }
    if "ASAN_OPTIONS" in os.environ:
        del found["host bytes"]  # the sanitizer holds freed memory back, to catch its use
    if emulator := sys.modules.get("emulator"):
        found |= {f"device {kind}": count for kind, count in emulator.live().items()}
    elif not backend.is_host and "PYTEST_XDIST_WORKER" not in os.environ:  # or others use it too
        found["device bytes"] = backend.capabilities.memory - backend.free_bytes()
    return found


def soak(rounds, side, checked, names=(), between=lambda number: None):
    """Each round has every operation once, and one round in `checked` is held against NumPy.

    Returns a line for each thing that grew in the second half by about one for each round.
    """
    lower_bounds(max(rounds // 10, 2))
    import numpy as np

    import gpuarray as ga

    from . import mixed

    warnings.filterwarnings("ignore", mixed.EXPECTED_WARNING)
    inputs, host_inputs = mixed.Inputs(ga, side), mixed.Inputs(np, side)

    def run(numbers):
        for number in numbers:
            inputs.renew(number)
            host_inputs.renew(number)
            between(number)
            for name in names or mixed.OPERATIONS:
                result = mixed.carry_out(name, inputs, number)
                ga.evaluate(result)
                if number % checked == 0:
                    mixed.assert_right(name, result, host_inputs, number)

    half = rounds // 2
    run(range(half))
    before = figures()
    lengths = [(each, len(each)) for each in containers()]
    run(range(half, rounds))
    growing = [
        f"a {type(each).__name__} went from {length} to {len(each)}: {_last(each)!r:.200}"
        for each, length in lengths
        if len(each) - length > half * 0.7 and not _is_kernels(each)
    ]
    del lengths  # which keeps alive what the caches have dropped since
    return growing + _beyond_slack(before, figures(), half)


def _last(container):
    return deque(container, 1)[0]


def _is_kernels(container):
    """Rare variants keep turning up for long. The bound of that table has a test of its own."""
    from gpuarray._runtime.prepared import Kernel

    return isinstance(container, dict) and isinstance(container[_last(container)], Kernel)


def _beyond_slack(before, after, rounds):
    """Caches that are full still turn over, and hold more at one time than at another."""
    kernels = max(after["kernels"] - before["kernels"], 0)
    slack = {
        "kernels": 10 + before["kernels"] // 4,
        "device modules": kernels,
        "device functions": kernels,
        "host objects": 1000 + 200 * kernels + 2 * rounds,
        "host bytes": (32 + kernels) * _MIB,
        "pool bytes in use": 2 * _MIB + before["pool bytes in use"] // 8,
    }
    for name in ("pool bytes", "device bytes"):
        slack[name] = (4 + kernels) * _MIB + before["pool bytes"] // 2
    return [
        f"{name} went from {before.get(name, 0):,} to {value:,}"
        for name, value in after.items()
        if value - before.get(name, 0) > slack.get(name, rounds // 2)
    ]
