"""Keeping a folder of the disk cache within its cap, with no lock and no index.

Entries are independent and disposable, so processes may sweep a folder while others use it: the
worst that comes of a race is compiling again.
"""

import contextlib
import os
import re
import time
from collections.abc import Callable
from pathlib import Path

MOST_BYTES = 1 << 30
_MOST_ENTRIES = 1 << 15  # each counts as at least its share of the cap
_SWEEPS = 64  # on average, while a whole cap is written. One leaves room for eight such turns
_DRAFT_SECONDS = 3600  # after which its writer is taken to be dead

_ENTRY = "[0-9a-f]{64}"
_DRAFT = _ENTRY + r"\.[0-9a-f]{16}"


def mark_used(path: Path) -> None:
    """The time of access is no guide, since many file systems do not keep it."""
    with contextlib.suppress(OSError):
        os.utime(path)


def note_written(path: Path, nbytes: int, is_ours: Callable[[Path], bool]) -> None:
    """Now and then, sweep the folder that `path` has just been added to.

    Its name is a hash, and serves as a lottery ticket. Sweeps thus keep pace with what all
    processes write, however short their lives, and none has to count.
    """
    if int(path.name[:8], 16) * MOST_BYTES < (_weight(nbytes) * _SWEEPS << 32):
        sweep(path.parent, is_ours)


def sweep(folder: Path, is_ours: Callable[[Path], bool]) -> None:
    """Remove stale drafts, and the least recently used entries for which there is no room."""
    entries = []
    stale = time.time() - _DRAFT_SECONDS
    with contextlib.suppress(OSError), os.scandir(folder) as listing:
        for file in listing:
            with contextlib.suppress(OSError):
                if not file.is_file(follow_symlinks=False):
                    continue
                status = file.stat()
                if re.fullmatch(_ENTRY, file.name):
                    entries.append((status.st_mtime_ns, status.st_size, file.name))
                elif re.fullmatch(_DRAFT, file.name) and status.st_mtime < stale:
                    os.unlink(file)

    room = MOST_BYTES - 8 * MOST_BYTES // _SWEEPS
    for _, nbytes, name in sorted(entries, reverse=True):
        room -= _weight(nbytes)
        with contextlib.suppress(OSError):
            if room < 0 and is_ours(folder / name):
                os.unlink(folder / name)


def _weight(nbytes: int) -> int:
    return max(nbytes, MOST_BYTES // _MOST_ENTRIES)
