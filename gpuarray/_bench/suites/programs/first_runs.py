"""Each example's first run, in a new process whose kernel caches are empty."""

import tempfile
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpuarray as ga
from gpuarray._bench.libraries.base import Library
from gpuarray._bench.measuring.processes import reply_of
from gpuarray._bench.measuring.results import Outcome, Result
from gpuarray._bench.suites.programs.examples import Example
from gpuarray._runtime.cores import usable_cores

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
    return max(1, min(usable_cores() // 2, _MOST_PROCESSES))


def measure_first_runs(
    examples: Sequence[Example], libraries: Sequence[Library], processes: int
) -> Generator[Result, None, None]:
    """A result for each example. Its processes start one after the other, so meet the same load."""
    pool = ThreadPoolExecutor(processes)
    try:
        started = []
        for number, example in enumerate(examples):
            order = libraries[::-1] if number % 2 else libraries
            started.append({x: pool.submit(_first_run, example, x) for x in order})
        for example, futures in zip(examples, started, strict=True):
            ours, *peers = (futures[library].result() for library in libraries)
            yield Result(example.label, ours, peers)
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
        caches = {name: str(Path(folder, name)) for name in _CACHES}
        launched = time.time()
        start, end = reply_of(program, example.source(library.name), caches)
        outcome.samples.append(end - start)
        outcome.import_seconds = start - launched
    return outcome
