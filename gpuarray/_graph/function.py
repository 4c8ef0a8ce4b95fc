"""A function under `ga.graph`: its recordings, and when to make, use or drop one."""

import contextlib
import functools
import gc
import sys
import threading
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from types import MethodType
from typing import Any

from gpuarray._core import fusion
from gpuarray._core.symmetry import forget_conjugates
from gpuarray._graph.arguments import Call
from gpuarray._graph.hosts import Uploads
from gpuarray._graph.recorder import REBINDS, Recorder
from gpuarray._graph.replay import OUTDATED, UNSUITED, Recording
from gpuarray._graph.results import Results
from gpuarray._graph.surroundings import Surroundings
from gpuarray._runtime.context import enter_recording, leave_scope
from gpuarray._runtime.errors import DeviceError, OutOfMemoryError
from gpuarray._runtime.fallback import report_fallback

MOST_RECORDINGS = 64
MOST_HELD_BYTES = 256 << 20
_MOST_KEYS = 1024
_MOST_FLAWED = 3  # the first calls may only be setting things up
_MOST_WASTED = 16  # recordings with no replay between them, after which few are made


@dataclass(slots=True)
class _History:
    """Of the calls with one key."""

    recording: Recording | None = None
    misses: int = 0
    flaws: list[str] = field(default_factory=list)
    objects: list[Any] = field(default_factory=list)  # keeps their ids from being used again


class Graph:
    __module__ = "gpuarray"

    def __init__(self, fn: Callable[..., Any]) -> None:
        if not callable(fn):
            raise TypeError(f"graph takes a function, not {type(fn).__name__}")
        functools.update_wrapper(self, fn, updated=())
        self._fn = fn
        self._histories: dict[Hashable, _History] = {}
        self._recorded: dict[Hashable, _History] = {}  # those with a recording, oldest use first
        self._wasted = 0
        self._lock = threading.RLock()

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        """By name, if it has taken its function's place. Recordings are not kept."""
        name = getattr(self, "__qualname__", "")
        is_global = getattr(sys.modules.get(self.__module__), name, None) is self
        return name if is_global else (Graph, (self._fn,))

    def __repr__(self) -> str:
        return f"<graph of {self._fn!r}>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        call = Call(args, kwargs)
        if call.hosts and call.context is not None and call.context.backend.captures:
            uploads = Uploads(call.hosts, call.context)
            try:
                return self(*uploads.replace(args), **uploads.replace(kwargs))
            finally:
                uploads.write_back()
        key = call.key
        if key is None:
            return self._fn(*args, **kwargs)
        history = self._recorded.pop(key, None)
        if history is not None and (recording := history.recording) is not None:
            self._recorded[key] = history
            result = recording.replay(call)
            if result is UNSUITED:
                return self._fn(*args, **kwargs)
            if result is not OUTDATED:
                self._wasted = history.misses = 0
                return result
        return self._call_without_recording(call, args, kwargs)

    def _call_without_recording(self, call: Call, args: Any, kwargs: Any) -> Any:
        history = self._history(call)
        history.misses += 1
        if len(history.flaws) >= _MOST_FLAWED:
            name = getattr(self, "__qualname__", "the function")
            reason = f"ga.graph cannot replay {name}, which {history.flaws[-1]}."
            report_fallback(reason, "It is called each time.")
            return self._fn(*args, **kwargs)
        if self._wasted >= _MOST_WASTED and history.misses != 2 and history.misses % 64:
            return self._fn(*args, **kwargs)
        return self._record(history, call, args, kwargs)

    def _history(self, call: Call) -> _History:
        with self._lock:
            history = self._histories.get(call.key)
            if history is None:
                forget = functools.partial(_forget, weakref.ref(self), call.key)
                history = _History(objects=[_reference(x, forget) for x in call.objects])
                self._histories[call.key] = history
                if len(self._histories) > _MOST_KEYS:
                    idle = (key for key in list(self._histories) if key not in self._recorded)
                    self._histories.pop(next(idle), None)
            return history

    def _record(self, history: _History, call: Call, args: Any, kwargs: Any) -> Any:
        fusion.flush()
        forget_conjugates()  # a later call's arrays need not be related as these are
        surroundings = Surroundings(self._fn, *call.objects)
        reachable = surroundings.arrays + (call.arrays if surroundings.reaches_bases else [])
        recorder = Recorder(call, reachable)
        enter_recording(recorder.twin)
        try:
            result = self._fn(*args, **kwargs)
            fusion.flush(recorder.twin)
        except BaseException:
            with contextlib.suppress(DeviceError, OutOfMemoryError):
                fusion.flush(recorder.twin)  # no stream's wait would find this queue's work
            raise
        finally:
            leave_scope()
            recorder.close()

        self._wasted += 1
        results = Results(result, recorder)
        if flaw := surroundings.flaw():
            recorder.spoil(flaw)
        if not call.is_like(Call(args, kwargs)):
            recorder.spoil("changes a list or dict that it is given")
        if not recorder.flaw:
            del result
            if results.are_kept(recorder):
                gc.collect()
                if results.are_kept(recorder):
                    recorder.spoil(REBINDS)
            result = results.restore(call)

        if recorder.flaw:
            history.flaws.append(recorder.flaw)
            self._keep(call.key, history, None)
            return result
        # The function has had its effects, so a shortage now must wait for the next call.
        with contextlib.suppress(DeviceError, OutOfMemoryError):
            history.flaws.clear()
            recording = Recording(recorder, results, surroundings.watches(recorder.uploaded))
            self._keep(call.key, history, recording)
            if self._wasted == 1:
                recording.prepare(recorder.queue)
        return result

    def _keep(self, key: Hashable, history: _History, recording: Recording | None) -> None:
        with self._lock:
            self._recorded.pop(key, None)
            history.recording = recording
            if recording is not None:
                self._recorded[key] = history
            count = nbytes = 0
            for other_key, other in reversed(list(self._recorded.items())):
                kept = other.recording
                if kept is not None and not kept.is_outdated():
                    count, nbytes = count + 1, nbytes + kept.nbytes
                    if count == 1 or (count <= MOST_RECORDINGS and nbytes <= MOST_HELD_BYTES):
                        continue
                other.recording = None
                self._recorded.pop(other_key, None)


def _reference(value: object, on_death: Callable[[Any], None]) -> object:
    try:
        return weakref.ref(value, on_death)
    except TypeError:
        return value


def _forget(owner: "weakref.ref[Graph]", key: Hashable, _: object) -> None:
    if (graph := owner()) is not None:
        graph._recorded.pop(key, None)
        graph._histories.pop(key, None)
