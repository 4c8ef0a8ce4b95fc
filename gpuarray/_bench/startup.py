"""The time from starting a process to having a first result on the host."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import partial

import numpy as np

from gpuarray._bench.accuracy import Expected, rounding, widen_for_sums
from gpuarray._bench.data import HostArray, HostData, widen
from gpuarray._bench.libraries import Library
from gpuarray._bench.results import Outcome, Result
from gpuarray._bench.timing import take_turns

_ROUNDS = 7
_SIDE = 16
_TIMEOUT_SECONDS = 120

# The process reads the clock itself, so that the time it takes to exit is not counted.
_PROGRAM = """\
import json, time, numpy
host = numpy.array(json.loads(input()), dtype="float32")
{script}
print(json.dumps([time.time(), result.tolist()]))
"""


def measure_startup(ours: Library, peers: Sequence[Library]) -> Result:
    (host,) = HostData().sources([(_SIDE, _SIDE)], "float32")
    values = widen(host) @ widen(host) + host
    expected = Expected((), values, widen_for_sums(rounding("float32"), values, _SIDE, "float32"))

    entrants = []
    for library in (ours, *peers):
        outcome = Outcome(library.name, library.on_host)
        with outcome.recording():
            # Doing the work here first fills the library's kernel cache on disk.
            a = library.upload(host)
            product = library.bind_product(a, a, "auto")
            outcome.error = expected.check(library.download(product() + a))
        entrants.append((outcome, partial(_time_process, library, host, expected)))
    take_turns(entrants, _ROUNDS)
    first, *others = (outcome for outcome, _ in entrants)
    return Result(None, first, others)


def last_line_of(process: subprocess.CompletedProcess[str]) -> str:
    """What it printed last. If it failed, raise with the last line of its errors."""
    if process.returncode != 0:
        last_line = process.stderr.strip().rpartition("\n")[2]
        raise RuntimeError(f"the process ended with status {process.returncode}: {last_line}")
    return process.stdout.splitlines()[-1]


def _time_process(library: Library, host: HostArray, expected: Expected) -> float:
    command = [sys.executable, "-P", "-c", _PROGRAM.format(script=library.startup_script())]
    text = json.dumps(host.tolist())
    start = time.time()
    process = subprocess.run(
        command, input=text, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS, check=False
    )
    end, found = json.loads(last_line_of(process))
    expected.check(np.array(found))
    return float(end) - start
