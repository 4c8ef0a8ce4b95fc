"""Where a run's figures come from: the device, the libraries and gpuarray's own commit."""

import platform
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from gpuarray._bench.libraries.base import Library
from gpuarray._bench.libraries.ours import Ours
from gpuarray._runtime.capabilities import dotted
from gpuarray._runtime.commit import commit
from gpuarray._runtime.cores import usable_cores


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


def _processor() -> str:
    try:
        found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    except OSError:
        found = None
    return found[1] if found else platform.machine()
