"""Giving each worker of a machine a GPU."""

import fcntl
import itertools
import os
import socket
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from distributed import WorkerPlugin

import gpuarray as ga
from gpuarray._devices import GPU_KINDS, adopt, adopted_device
from gpuarray._kernels.cache import cache_directory, private_directory


class AssignDevices(WorkerPlugin):
    """A worker plugin: `client.register_plugin(AssignDevices())`.

    Each worker process takes the one of `devices` that the fewest on its machine have. That becomes
    its default device, and where every array that it receives goes. By default they are the GPUs
    that it sees, within what GPUARRAY_DEVICE names, or else `cpu`.
    """

    __module__ = "gpuarray.dask"
    name = "gpuarray-devices"

    def __init__(self, devices: Iterable[ga.Device | str] | None = None) -> None:
        if isinstance(devices, str | ga.Device):
            devices = [devices]
        # By name, since the client need not have them.
        self._names = None if devices is None else [str(device) for device in devices]
        if self._names == []:
            raise ValueError("devices is empty; leave it out to use each worker's GPUs")

    def setup(self, worker: Any) -> None:
        devices = _visible() if self._names is None else list(map(ga.Device, self._names))
        if adopted_device() not in devices:  # workers that are threads of one process share one
            adopt(devices[0] if len(devices) == 1 else _claim(devices))


def _visible() -> list[ga.Device]:
    default = ga.default_device()
    if default.kind not in GPU_KINDS or ":" in os.environ.get("GPUARRAY_DEVICE", ""):
        return [default]
    return [device for device in ga.devices() if device.kind == default.kind]


def _claim(devices: list[ga.Device]) -> ga.Device:
    """A claim is a locked file. It ends with its process, so a worker's successor gets its GPU."""
    places = (
        Path(tempfile.gettempdir(), f"gpuarray-workers-{os.geteuid()}"),
        cache_directory("workers"),
    )
    folder = next(filter(None, map(private_directory, places)), None)
    if folder is None:
        raise ga.DeviceError(
            f"cannot share out the GPUs: {places[0]} is not ours alone to write to"
        )
    for turn, device in ((turn, device) for turn in itertools.count() for device in devices):
        claim = os.open(
            folder / f"{socket.gethostname()}.{device}.{turn}", os.O_RDWR | os.O_CREAT, 0o600
        )
        try:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(claim)
        else:
            return device
    raise AssertionError("the turns never end")
