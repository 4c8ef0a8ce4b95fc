"""What the host has: its memory, and how many threads can work at once."""

import math
import os
from functools import cache
from pathlib import Path

_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def host_memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def usable_cores() -> int:
    """The cores that this thread may run on, or fewer if a container rations their time."""
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    return max(1, int(min(len(os.sched_getaffinity(0)), _ration())))


@cache
def _ration() -> float:
    lines = _text(_MEMBERSHIP).splitlines()
    own = next((Path(line[4:]) for line in lines if line.startswith("0::/")), Path())
    limits = [_text(_GROUPS / group / "cpu.max").split() for group in (own, *own.parents)]
    # The first version of control groups keeps the two numbers apart.
    limits.append([_text(_GROUPS / f"cpu/cpu.cfs_{name}_us") for name in ("quota", "period")])
    rations = [int(x[0]) / int(x[1]) for x in limits if len(x) == 2 and all(map(str.isdigit, x))]
    return min(rations, default=math.inf)


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
