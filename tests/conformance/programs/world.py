"""The names that a program runs among, for NumPy or for gpuarray."""

import contextlib
import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._core import bounds

from .outsiders import HostOutsider, Outsider


@functools.lru_cache(256)
def compiled(line):
    return compile(line, "<program>", "exec")


@functools.lru_cache(256)
def values(seed, shape, dtype):
    """Small and whole, so that sums of them are exact."""
    parts = np.random.default_rng(seed).integers(0 if dtype[0] in "ub" else -3, 4, (2, *shape))
    return np.asarray(parts[0] + 1j * parts[1] if dtype[0] == "c" else parts[0]).astype(dtype)


def require_true_notes(array, host):
    """A false one might go unseen until it let a kernel stray, or let two threads race."""
    if (known := bounds.known_range(array)) and host.size:
        assert known[0] <= host.min() <= host.max() <= known[1], f"{host} is noted as in {known}"
    if bounds.is_distinct(array):
        assert np.unique(host).size == host.size, f"{host} is noted as distinct"


class World:
    """`seen` gathers host copies of all that the program looks at."""

    def __init__(self, xp):
        self.xp, self.seen, self.streams, self.threads = xp, [], {}, {}
        verbs = (
            "data see evaluate starve synchronize record_event stream unfused in_thread together"
        )
        self.names = {verb: getattr(self, verb) for verb in verbs.split()}
        outsider = HostOutsider if xp is np else Outsider
        self.names.update(xp=xp, np=np, refused=pytest.raises, Outsider=outsider)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for number, thread in self.threads.items():
            if number:
                thread.submit(self.stream("thread").__exit__, None, None, None)
            thread.shutdown()
        self.names.clear()

    def run(self, line):
        with np.errstate(all="ignore"):
            exec(compiled(line), self.names)

    def data(self, seed, shape, dtype, order="C"):
        host = values(seed, shape, dtype).copy(order)
        return host if self.xp is np else ga.asarray(host)

    def see(self, *arrays):
        for array in arrays:
            if type(array) is ga.ndarray:
                self.seen.append(array.get())
                require_true_notes(array, self.seen[-1])
            else:
                self.seen.append(np.array(array))

    def evaluate(self, *arrays):
        if self.xp is ga:
            ga.evaluate(*arrays)
            assert not any(array._is_pending for array in arrays)

    def starve(self, room, *arrays):
        """Ask for what is pending when there may be no memory for it. That must spoil nothing."""
        if self.xp is ga:
            before = ga.memory.stats()
            ga.memory.set_limit(before.used + room)
            try:
                with contextlib.suppress(ga.OutOfMemoryError):
                    ga.evaluate(*arrays)
            finally:
                ga.memory.set_limit(before.limit)

    def synchronize(self):
        if self.xp is ga:
            ga.synchronize()
            self.require_none_pending()

    def record_event(self):
        if self.xp is ga:
            ga.Event().record()
            if not self.streams:  # an event covers only its own stream
                self.require_none_pending()

    def require_none_pending(self):
        pending = [name for name, x in self.names.items() if getattr(x, "_is_pending", False)]
        assert not pending, f"{pending} still pending"

    def stream(self, key):
        if key not in self.streams:
            self.streams[key] = contextlib.nullcontext() if self.xp is np else ga.Stream()
        return self.streams[key]

    @contextlib.contextmanager
    def unfused(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GPUARRAY_FUSE", "0")
            yield

    def thread(self, number):
        """Thread 0 works on the default stream, and thread 1 never leaves one of its own."""
        if number not in self.threads:
            self.threads[number] = ThreadPoolExecutor(1)
            if number:
                self.threads[number].submit(self.stream("thread").__enter__).result()
        return self.threads[number]

    def in_thread(self, number, line):
        if self.xp is np:
            self.run(line)
        else:
            self.thread(number).submit(self.run, line).result()

    def together(self, *expressions):
        if self.xp is np:
            self.see(*[eval(expression, self.names) for expression in expressions])
            return

        def download(expression):
            return eval(expression, self.names).get()

        started = [self.thread(i).submit(download, each) for i, each in enumerate(expressions)]
        self.see(*[future.result() for future in started])
