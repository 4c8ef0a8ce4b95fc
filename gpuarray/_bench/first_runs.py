"""Each example's first run, in a new process whose kernel caches are empty."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpuarray as ga
from gpuarray._bench.examples import Example
from gpuarray._bench.libraries import Library
from gpuarray._bench.results import Outcome, Result
from gpuarray._bench.startup import last_line_of

_TIMEOUT_SECONDS = 600
_MOST_PROCESSES = 8  # each may take some gigabytes of the device
# The libraries' own caches, and those that the vendors' drivers and compilers keep.
_CACHES = ("GPUARRAY_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "AMD_COMGR_CACHE_DIR")

_PROGRAM = """\
import json, sys, time
sys.path.insert(0, {root!r})
names = dict(__name__="example")
exec(sys.stdin.read(), names)
np = names["np"]

def download(x):
    if isinstance(x, (tuple, list)):
        return [download(part) for part in x]
    return x.get() if hasattr(x, "get") else x

start = time.time()
{choose_device}
download(names["main"](**{sizes!r}))
print(json.dumps([start, time.time()]))
"""


def default_processes() -> int:
    """Half the cores, so that no compiler waits for one."""
    return max(1, min(len(os.sched_getaffinity(0)) // 2, _MOST_PROCESSES))


def measure_first_runs(
    examples: Sequence[Example], libraries: Sequence[Library], processes: int
) -> Iterator[Result]:
    """A result for each example. Its processes start one after the other, so meet the same load."""
    pool = ThreadPoolExecutor(processes)
    try:
        started = []
        for number, example in enumerate(examples):
            order = libraries[::-1] if number % 2 else libraries
            started.append({x: pool.submit(_first_run, example, x) for x in order})
        for futures in started:
            ours, *peers = (futures[library].result() for library in libraries)
            yield Result(None, ours, peers)
    finally:
        pool.shutdown(cancel_futures=True)


def _first_run(example: Example, library: Library) -> Outcome:
    outcome = Outcome(library.name, library.on_host)
    program = _PROGRAM.format(
        root=str(Path(ga.__file__).parents[1]),
        choose_device=library.device_script(),
        sizes=dict(example.sizes),
    )
    with outcome.recording(), tempfile.TemporaryDirectory() as folder:
        launched = time.time()
        process = subprocess.run(
            [sys.executable, "-P", "-c", program],
            input=example.source(library.name),
            env=os.environ | {name: str(Path(folder, name)) for name in _CACHES},
            capture_output=True,
            text=True,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
        start, end = json.loads(last_line_of(process))
        outcome.samples.append(end - start)
        outcome.import_seconds = start - launched
    return outcome
