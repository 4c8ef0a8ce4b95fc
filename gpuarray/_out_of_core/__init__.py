"""Products of host arrays that are too large for a device, a tile at a time."""

from collections.abc import Iterable
from typing import Any

from gpuarray._devices import Device
from gpuarray._runtime.dtypes import HostArray


def matmul_out_of_core(
    a: Any,
    b: Any,
    out: HostArray | None = None,
    *,
    precision: str | None = None,
    devices: Iterable[Device | str] | Device | str | None = None,
    progress: bool = False,
) -> HostArray:
    """`a @ b` for NumPy arrays or memory-mapped files of any size, as a NumPy array.

    Tiles are cut to fit each device's pool, and their copies overlap the products. All `devices`
    share the work; by default the default device does it. `progress` draws a bar on standard error.
    """
    from gpuarray._out_of_core.running import multiply

    return multiply(a, b, out, precision, devices, progress)
