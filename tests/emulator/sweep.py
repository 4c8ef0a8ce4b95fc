"""Fails each vendor call of the workload in turn, and says what came of it.

A cold trial is a fork of a process that has imported gpuarray and not yet used it, which is as
cold as a new process and much quicker. So this must run in a process of its own. Warm trials share
one process, which has its kernels, streams and handles, and makes its plans and memory anew.
"""

import contextlib
import gc
import importlib
import json
import os
import pkgutil
import re
import traceback
from collections import Counter

import cuda.pathfinder  # noqa: F401 (slow to import, so done once before forking)

import emulator
import gpuarray as ga
from gpuarray._core.chains import forget_chains
from gpuarray._core.product import forget_plans
from gpuarray._devices import opened_contexts
from gpuarray.fft._plans import plan_for

from .support import in_new_thread
from .workload import PARTS, A

# These are tried early and again on opening the device, so only a lasting failure is raised.
TRIED_TWICE = {
    "cuInit",
    "cuDriverGetVersion",
    "cuDeviceGet",
    "cuDeviceGetCount",
    "cuDevicePrimaryCtxRetain",
    "nvrtcVersion",
    "cublasGetProperty",
}
DEVICE_QUERIES = {"cuCtxGetCurrent", "hipGetDevice"}
MADE_IN_STEPS = ("managed_memory", "solver qr float32")  # with a query between the steps
PREPARING = re.compile("Ctx.etCurrent|hip.etDevice$|StreamSynchronize")
PINNED_BUFFER = 2 << 20


def tidy():
    gc.collect()
    forget_plans()
    forget_chains()
    plan_for.cache_clear()
    for context in opened_contexts():
        context.pool.release()
        context.managed_pool.release()


def holdings():
    """The vendor's objects, and the bytes of every pool."""
    held = emulator.live()
    # Kernels and pinned buffers, which have two events each, are kept for good once they are made.
    held["events"] -= 2 * held.pop("pinned", 0) // PINNED_BUFFER
    del held["modules"], held["functions"]
    for context in opened_contexts():
        for pool in (context.pool, context.managed_pool):
            held["pool bytes"] += sum(pool.statistics()[:2])
    return held


def run(part, failure):
    """The errors that the part meets. The first of them ends the failure."""
    errors = []
    with contextlib.ExitStack() as failing:
        noted = failing.enter_context(failure)

        def attempt(function, /, *arguments, **keywords):
            try:
                return function(*arguments, **keywords)
            except (ga.DeviceError, ga.OutOfMemoryError) as error:
                errors.append(f"{type(error).__name__}: {error}")
            failing.close()
            gc.collect()
            return function(*arguments, **keywords)

        PARTS[part](attempt)
        attempt(tidy)
    return errors, noted


def observed(part, failure):
    """The errors, what `failure` gives its block, and what is left after one more product."""
    left = Counter()
    left.subtract(holdings())
    errors, noted = run(part, failure)
    # An error that nobody has cleared would show in the next call of BLAS.
    a = ga.asarray(A)
    assert (ga.matmul(a, a, precision="native").get() == A @ A).all()
    del a
    tidy()
    left.update(holdings())
    emulator.check()
    return {"errors": errors, "left": {kind: n for kind, n in left.items() if n}}, noted


def clean_run(part):
    outcome, calls = observed(part, emulator.recording())
    return {**outcome, "calls": [call.name for call in calls]}


def calls_to_open():
    with emulator.recording() as calls:
        ga.default_device()
    return [call.name for call in calls]


def trial(part, failure):
    outcome, noted = observed(part, failure)
    return {**outcome, "fired": noted.count}


def in_thread(function, *arguments):
    """A runtime keeps a device and an error for each thread, which no trial is to inherit."""
    try:
        return in_new_thread(lambda: function(*arguments))
    except Exception:
        return {"crash": traceback.format_exc()}


def in_child(function, *arguments):
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with open(writer, "w") as pipe:
                json.dump(in_thread(function, *arguments), pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        text = pipe.read()
    _, status = os.waitpid(child, 0)
    return json.loads(text) if status == 0 else {"crash": f"wait status {status}"}


def trials_of(part, statuses, lasting, carry_out, skipped):
    """`skipped` counts the first calls of each function, which are left out."""
    clean = carry_out(clean_run, part)
    assert "crash" not in clean, clean["crash"]
    assert not clean["errors"], clean["errors"]
    seen = Counter()
    for place, name in enumerate(clean["calls"]):
        seen[name] += 1
        status = next((code for start, code in statuses.items() if name.startswith(start)), None)
        if status and seen[name] > skipped[name] and is_tried(part, name, seen[name]):
            times = None if lasting or name in TRIED_TWICE else 1
            outcome = carry_out(
                trial, part, emulator.failing(name, status, nth=seen[name], times=times)
            )
            outcome["leaked"] = Counter(outcome.pop("left", {})) - Counter(clean["left"])
            cleans_up = is_clean_up(clean["calls"][place:])
            yield {"part": part, "name": name, "nth": seen[name], "cleans up": cleans_up, **outcome}


def is_tried(part, name, nth):
    if name in DEVICE_QUERIES:
        # They come before nearly every other call, and mostly fail in the same places. Among
        # threads it is not known which call that is.
        return part in MADE_IN_STEPS or (nth % 10 == 1 and part != "out_of_core")
    return name != "cusolverDnX"  # the emulator logs a check of its own under this name


def is_clean_up(calls):
    """Whether the first destroys something, or only prepares for that."""
    return "Destroy" in next((name for name in calls if not PREPARING.search(name)), "")


def import_everything():
    for module in pkgutil.walk_packages(ga.__path__, "gpuarray."):
        if not module.name.startswith(("gpuarray._bench", "gpuarray.__main__", "gpuarray.dask")):
            importlib.import_module(module.name)
    for name in ("safetensors", "opt_einsum"):
        importlib.import_module(name)


def sweep(statuses, parts, cold, lasting=False, unpooled=False):
    """Prints JSON. `statuses` maps the start of function names to a status; the first wins.

    With `unpooled`, each array of a warm trial is an allocation of the driver's.
    """
    if cold:
        import_everything()
    else:
        ga.default_device()._context.pool.exact = unpooled
        for part in [*parts, *parts]:
            clean_run(part)
    gc.freeze()  # makes each trial's collections quick
    carry_out, opening = in_thread, []
    if cold:
        carry_out, opening = in_child, in_child(calls_to_open)
    trials = []
    for part in parts:
        skipped = Counter(opening if trials else [])  # they are the same in every part
        trials += trials_of(part, statuses, lasting, carry_out, skipped)
    print(json.dumps(trials))
