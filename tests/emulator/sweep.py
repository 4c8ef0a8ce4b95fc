"""Fails each vendor call of a workload in turn, from a cold start.

Every trial is a fork of a process that has imported gpuarray and not yet used it, which is as
cold as a new process and much quicker. So this must run in a process of its own.
"""

import gc
import itertools
import json
import os
import traceback
from collections import Counter

import cuda.pathfinder  # noqa: F401 (slow to import, so done once before forking)
import numpy as np

import emulator
import gpuarray as ga
from gpuarray._core.product import forget_plans

from .support import whole_numbers

HOST = whole_numbers(2, 16, 16)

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


# These come before nearly every other call and fail in the same places, so one in ten is tried.
DEVICE_QUERIES = {"cuCtxGetCurrent", "hipGetDevice"}


def workload():
    """Reaches every function that the stubs call on a working machine."""
    start = ga.Event().record()
    a = ga.asarray(HOST) + ga.zeros(16, ga.float32)
    stream = ga.Stream()
    with stream:
        light = ga.matmul(a, a, precision="fp8")
        scaled = ga.matmul(a[0], a[1], precision="fp16")
    plain = ga.matmul(a, a, precision="native")
    del a  # the other stream may still be reading it, so the pool has to mark that stream
    np.testing.assert_array_equal((light + plain).get(), 2 * HOST @ HOST)
    np.testing.assert_array_equal(scaled.get(), HOST[0] @ HOST[1])
    assert start.elapsed_time(stream.record()) >= 0
    assert stream.done
    del light, scaled, plain
    ga.memory.release()


def what_is_left():
    """The vendor's objects that outlast all arrays, plans and caches."""
    gc.collect()
    forget_plans()
    ga.memory.release()
    left = emulator.live()
    # No call unloads a module, so one whose function could not be found is simply dropped.
    del left["modules"]
    return {**+left, "pool bytes": ga.memory.stats().used + ga.memory.stats().cached}


def in_child(function, *arguments):
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            answer = function(*arguments)
        except BaseException:
            answer = {"crash": traceback.format_exc()}
        with open(writer, "w") as pipe:
            json.dump(answer, pipe)
        os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        text = pipe.read()
    _, status = os.waitpid(child, 0)
    return json.loads(text) if status == 0 else {"crash": f"wait status {status}"}


def clean_run():
    with emulator.recording() as calls:
        workload()
    return {"calls": [call.name for call in calls], "left": what_is_left()}


def trial(name, status, nth):
    error = None
    times = None if name in TRIED_TWICE else 1
    with emulator.failing(name, status, nth=nth, times=times) as failure:
        try:
            workload()
        except (ga.DeviceError, ga.OutOfMemoryError) as raised:
            error = f"{type(raised).__name__}: {raised}"
    gc.collect()
    workload()
    left = what_is_left()
    emulator.check()
    return {"fired": failure.count, "error": error, "left": left}


def sweep(statuses):
    """Prints JSON. `statuses` maps the start of function names to a status; the first wins."""
    gc.freeze()  # makes each trial's collections quick
    clean = in_child(clean_run)
    assert "crash" not in clean, clean["crash"]
    trials, seen = [], Counter()
    for name, following in itertools.pairwise([*clean["calls"], ""]):
        seen[name] += 1
        status = next((code for part, code in statuses.items() if name.startswith(part)), None)
        if status and (name not in DEVICE_QUERIES or seen[name] % 10 == 1):
            cleans_up = "Destroy" in (following if name in DEVICE_QUERIES else name)
            outcome = in_child(trial, name, status, seen[name])
            trials.append({"name": name, "nth": seen[name], "cleans_up": cleans_up, **outcome})
    print(json.dumps({"left": clean["left"], "trials": trials}))
