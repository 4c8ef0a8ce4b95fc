"""Where a run's figures come from: the device, the libraries and gpuarray's own commit."""

import platform
import re
import subprocess
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

import gpuarray as ga
from gpuarray._bench.libraries.base import Library
from gpuarray._bench.libraries.ours import Ours
from gpuarray._runtime.capabilities import dotted
from gpuarray._runtime.cores import usable_cores

_PACKAGE = Path(ga.__file__).parent
_STAMP = "COMMIT"  # which a build writes into the package


def describe(ours: Ours, peers: Sequence[Library], missing: Mapping[str, str]) -> dict[str, Any]:
    device = ours.capabilities
    return {
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": commit(),
        "device": {
            "label": device.label,
            "name": device.name,
            "architecture": device.architecture,
            "memory_bytes": device.memory,
        },
        "host": {"platform": platform.platform(), "cpu": _processor(), "cores": usable_cores()},
        "versions": {
            "gpuarray": ours.version,
            "python": platform.python_version(),
            "numpy": np.__version__,
            "ml_dtypes": ml_dtypes.__version__,
            **{name.lower(): dotted(number) for name, number in device.libraries.items()},
            **{peer.name: peer.version for peer in peers},
        },
        "missing_peers": dict(missing),
    }


def commit(package: Path = _PACKAGE) -> str | None:
    """Ends in "-dirty" if tracked files differ from it. None if the source is not from git."""
    if (package / _STAMP).is_file():
        return (package / _STAMP).read_text().strip()
    # Not any folder above: an environment often lies inside some other project's checkout.
    if not (package.parent / ".git").exists():
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        found = subprocess.run(command, cwd=package, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return found.stdout.strip()


def _processor() -> str:
    try:
        found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    except OSError:
        found = None
    return found[1] if found else platform.machine()
