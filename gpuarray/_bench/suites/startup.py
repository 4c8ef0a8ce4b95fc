"""The time from starting a process to having a first result on the host."""

import json
import time
from collections.abc import Sequence
from functools import partial

import numpy as np

from gpuarray._bench.libraries.base import Library
from gpuarray._bench.measuring.accuracy import Expected, rounding, widen_for_sums
from gpuarray._bench.measuring.data import HostArray, HostData, widen
from gpuarray._bench.measuring.processes import reply_of
from gpuarray._bench.measuring.results import Label, Outcome, Result
from gpuarray._bench.measuring.timing import take_turns
from gpuarray._bench.runs import Run
from gpuarray._bench.suites.tables import CaseTable

_LABEL = Label("first result")
_WORK = "A new process, with warm caches, imports, uploads, does `a @ a + a` and downloads"
_ROUNDS = 7
_SIDE = 16

# The process reads the clock itself, so that the time it takes to exit is not counted.
_PROGRAM = """\
import json, time, numpy
host = numpy.array(json.loads(input()), dtype="float32")
{script}
print(json.dumps([time.time(), result.tolist()]))
"""


def run_startup(run: Run) -> None:
    run.begin("startup", 1)
    table = CaseTable("## Startup", ("Work", "Time"), run.peers)
    with run.progress.step(_LABEL):
        result = run.keep(_measure(run.ours, run.peers))
    table.add(result, Work=_WORK)
    table.close()


def _measure(ours: Library, peers: Sequence[Library]) -> Result:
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
    return Result(_LABEL, first, others)


def _time_process(library: Library, host: HostArray, expected: Expected) -> float:
    program, text = _PROGRAM.format(script=library.startup_script()), json.dumps(host.tolist())
    start = time.time()
    end, found = reply_of(program, text)
    expected.check(np.array(found))
    return float(end) - start
