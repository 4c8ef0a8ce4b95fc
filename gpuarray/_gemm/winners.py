"""The winners of tuning, on disk: a folder for each device and its libraries, a file a product.

Like the kernel cache it is disposable, so any trouble with it means the heuristic's plan.
"""

import contextlib
import hashlib
import json
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from gpuarray._gemm.problem import Problem
from gpuarray._kernels.cache import cache_directory, private_directory, write_atomically
from gpuarray._runtime.capabilities import Capabilities
from gpuarray._runtime.version import __version__

_LONGEST_FILE = 1 << 16
_MOST_WINNERS = 4096  # over all devices and releases: 16 MB of disk blocks
_OUR_FILE = re.compile(r"[0-9a-f]{32}\.\w+")  # an entry, or the draft of one


class Winner(NamedTuple):
    route: str
    variant: str
    microseconds: float
    untimed_microseconds: float  # of the heuristic's plan
    candidates: int

    def __str__(self) -> str:
        return (
            f"the fastest of {self.candidates}, at {self.microseconds:.1f} us; "
            f"the heuristic's choice took {self.untimed_microseconds:.1f} us"
        )


class _Shelf:
    """One device's winners. Its folder is listed once, so that most products never touch disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.winners: dict[str, Winner | None] = {}  # None until the file is read
        with contextlib.suppress(OSError):
            if names := os.listdir(folder):
                self.winners = dict.fromkeys(names if private_directory(folder) else ())


def look_up(capabilities: Capabilities, problem: Problem) -> Winner | None:
    shelf = _shelf_of(capabilities)
    if not shelf.winners or (name := _file_name(problem)) not in shelf.winners:
        return None
    winner = shelf.winners[name] = shelf.winners.get(name) or _read(shelf.folder / name)
    return winner


def store(capabilities: Capabilities, problem: Problem, winner: Winner) -> None:
    shelf, name = _shelf_of(capabilities), _file_name(problem)
    shelf.winners.pop(name, None)  # so that it counts as the newest
    shelf.winners[name] = winner
    for oldest in list(shelf.winners)[:-_MOST_WINNERS]:
        shelf.winners.pop(oldest, None)
    if private_directory(shelf.folder):
        path, entry = shelf.folder / name, {"product": str(problem), **winner._asdict()}
        entry["checksum"] = _checksum(path, entry)
        write_atomically(path, json.dumps(entry, indent=1).encode())
        with contextlib.suppress(OSError):  # another process may be at it too
            _drop_oldest(shelf.folder.parent)


def _drop_oldest(root: Path) -> None:
    """Each upgrade of a library orphans a folder, so the limit is on them all together."""
    files = [path for path in root.glob("*/*") if _OUR_FILE.fullmatch(path.name)]
    if len(files) <= _MOST_WINNERS:
        return
    for path in sorted(files, key=lambda path: path.lstat().st_mtime_ns)[:-_MOST_WINNERS]:
        with contextlib.suppress(OSError):
            path.unlink()
            path.parent.rmdir()  # if that was its last


def _shelf_of(device: Capabilities) -> _Shelf:
    identity = (device.name, device.architecture, device.multiprocessors, *device.libraries.items())
    return _shelf(os.environ.get("GPUARRAY_CACHE_DIR"), identity)


@lru_cache(maxsize=64)
def _shelf(setting: str | None, identity: tuple[object, ...]) -> _Shelf:
    """`setting` decides the cache directory, and is here to tell the shelves apart."""
    return _Shelf(cache_directory("tuning") / _digest(repr((__version__, identity))))


def _file_name(problem: Problem) -> str:
    # A product keeps the name that it had before there were fields that it makes no use of.
    text = repr(problem).replace(", symmetry=''", "").replace(", conjugates=False", "")
    return f"{_digest(text)}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _checksum(path: Path, entry: dict[str, object]) -> str:
    """One changed digit could name a candidate that tuning found wrong, as could a moved file."""
    return _digest(json.dumps([path.parent.name, path.name, entry], sort_keys=True))


def _read(path: Path) -> Winner | None:
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            return None
        with path.open("rb") as file:
            entry = {**json.loads(file.read(_LONGEST_FILE))}
        is_from_before_checksums = entry.keys() == {"product", *Winner._fields}
        if not is_from_before_checksums and entry.pop("checksum") != _checksum(path, entry):
            return None
        route, variant, microseconds, untimed, candidates = (entry[key] for key in Winner._fields)
        return Winner(
            str(route), str(variant), float(microseconds), float(untimed), int(candidates)
        )
    except (OSError, ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return None
