"""A report on the installation and its devices."""

import platform
from collections.abc import Callable

import ml_dtypes
import numpy as np

from gpuarray._devices import default_device, survey
from gpuarray._runtime.capabilities import FEATURE_TITLES, Capabilities, dotted
from gpuarray._runtime.errors import DeviceError
from gpuarray._runtime.version import __version__


def show_config() -> None:
    """Print the versions in use, each device, and which types it multiplies in hardware."""
    from gpuarray._kernels.cache import cache_directory  # spares every import its hashlib

    print(
        f"gpuarray {__version__} (Python {platform.python_version()}, NumPy {np.__version__}, "
        f"ml_dtypes {ml_dtypes.__version__})"
    )
    print(f"kernel cache: {cache_directory()}")
    try:
        print(f"default device: {default_device()}")
    except (DeviceError, ValueError) as error:
        print(f"default device: none, since {error}")
    found, missing = survey()
    for device in found:
        print(f"\n{_described(device._context.capabilities)}")
        if device._context.capabilities.label != "cpu":
            backend = device._context.backend
            for title, open_library in (("linalg", backend.solver), ("fft", backend.transforms)):
                print(f"  {title}: {_whereabouts(open_library)}")
    print()
    for reason in missing:
        print(reason)


def _whereabouts(open_library: Callable[[], object]) -> str:
    try:
        open_library()
    except DeviceError as error:
        return str(error)
    return "its library is installed"


def _described(device: Capabilities) -> str:
    libraries = ", ".join(f"{name} {dotted(number)}" for name, number in device.libraries.items())
    lines = [
        f"{device.label}: {device.name}, {device.architecture}, {device.memory / 2**30:.1f} GiB",
        *[f"  {libraries}"] * bool(libraries),
    ]
    for feature, title in FEATURE_TITLES.items():
        reason = device.closed_gates.get(feature)
        lines.append(f"  {title + ':':5} {f'in float32. {reason}' if reason else 'matrix units'}")
    return "\n".join(lines)
