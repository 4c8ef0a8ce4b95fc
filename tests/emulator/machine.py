"""Describes a machine and puts its libraries where gpuarray will find them."""

import ctypes
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import build, control

_NVIDIA_LIBRARIES = ("cuda", "nvrtc", "cublasLt", "cublas", "cusolver", "cufft")
_AMD_LIBRARIES = ("amdhip64", "hiprtc", "hipblas", "hipblaslt", "hipsolver", "hipfft")


@dataclass(frozen=True)
class Machine:
    memory: int = 8 << 30  # bytes on each device; the host pays only for what is written
    missing: tuple[str, ...] = ()  # of _NVIDIA_LIBRARIES and _AMD_LIBRARIES
    unloaded: tuple[str, ...] = ()  # of the same: neither loaded ahead nor hidden
    paging: bool = True  # of managed memory; of AMD's devices, only gfx9 can
    peers: bool = True  # one vendor's devices reach each other's memory

    cuda: bool = True
    devices: int = 2
    architecture: tuple[int, int] = (9, 0)
    warp_size: int = 32
    cublas: tuple[int, int, int] = (13, 1, 0)
    nvrtc: tuple[int, int] = (13, 0)
    driver: int = 13000

    rocm: tuple[int, int] | None = None
    amd_devices: tuple[str, ...] = ()  # each one's processor, such as "gfx942"
    preloaded: bool = True  # if not, ROCm lies on disk, to be found through ROCM_PATH

    def library_files(self) -> dict[str, Path]:
        """Within the build, each after those that it needs."""
        files = {}
        if self.cuda:
            cuda = self.cublas[0]
            majors = [1, self.nvrtc[0], cuda, cuda, cuda - 1, cuda - 1]
            for name, major in zip(_NVIDIA_LIBRARIES, majors, strict=True):
                files[name] = Path(f"lib{name}.so.{major}")
        return files | (build.rocm_files(self.rocm) if self.rocm else {})

    def all_devices(self) -> list[control.Device]:
        """NVIDIA's come first, which the driver's stand-in relies on."""
        nvidia = control.Device(control.NVIDIA, self.warp_size, "{}{}".format(*self.architecture))
        others = [_amd_device(processor, self.paging) for processor in self.amd_devices]
        return [nvidia] * (self.devices * self.cuda) + others

    def facts(self) -> dict[str, int]:
        major, minor = self.rocm or (0, 0)
        return {
            "paging": self.paging,
            "peers": self.peers,
            "driver": self.driver,
            "nvrtc": 1000 * self.nvrtc[0] + 10 * self.nvrtc[1],
            "cublas_major": self.cublas[0],
            "cublas_minor": self.cublas[1],
            "cublas_patch": self.cublas[2],
            "rocm": 10_000_000 * major + 100_000 * minor + 43482,  # the last part is a build number
        }


def _amd_device(processor: str, paging: bool) -> control.Device:
    if processor.startswith("gfx9"):
        return control.Device(
            control.AMD, 64, f"{processor}:sramecc+:xnack{'+' if paging else '-'}"
        )
    return control.Device(control.AMD, 32, processor)


def amd(rocm: tuple[int, int], *processors: str) -> dict[str, Any]:
    """Describes a machine with this ROCm release, these devices, and nothing of NVIDIA's."""
    return {"cuda": False, "rocm": rocm, "amd_devices": processors}


# What `pytest --device` can name.
SETUPS: dict[str, dict[str, Any]] = {
    "emulator": {},
    "emulator-wave64": amd((6, 4), "gfx942", "gfx942"),
    "emulator-wave32": amd((7, 2), "gfx1201", "gfx1201"),
}

_installed: Machine | None = None


def installed() -> Machine | None:
    """The machine that this process emulates, if any."""
    return _installed


def install(**description: Any) -> Machine:
    """Makes this process see a `Machine`. Call it before gpuarray touches a device.

    The stand-ins carry the real libraries' SONAMEs, and the loader prefers a library that is
    already loaded to any on disk, so gpuarray needs no hook.
    """
    global _installed
    machine = Machine(**description)
    if _installed is not None:
        if machine != _installed:
            raise RuntimeError(f"{_installed} is installed; use emulator.run for another machine.")
        return machine

    known = (*_NVIDIA_LIBRARIES, *_AMD_LIBRARIES)
    missing = set(machine.missing)
    if unknown := missing - set(known):
        raise ValueError(f"Unknown libraries {sorted(unknown)}; choose from {list(known)}.")
    files = machine.library_files()
    for file in files.values():
        if _is_loaded(file.name):
            raise RuntimeError(f"The real {file.name} is loaded; install the emulator first.")

    folder = build.libraries()
    control.describe(machine.all_devices(), machine.memory, machine.facts())
    # Some libraries link against what is missing.
    if missing & {"cuda", "cublasLt"}:
        missing |= {"cublas", "cublasLt", "cusolver", "cufft"}
    if "amdhip64" in missing:
        missing |= set(_AMD_LIBRARIES)
    for name, file in files.items():
        ahead = name not in machine.unloaded and (machine.preloaded or name in _NVIDIA_LIBRARIES)
        if ahead and name not in missing:
            ctypes.CDLL(str(folder / file))
    if missing:
        _hide(missing)
    # A real GPU of the vendor that is not emulated stays out of sight.
    if not machine.cuda:
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    if not machine.rocm:
        os.environ["HIP_VISIBLE_DEVICES"] = "-1"

    # Emulated images are of no use to a real GPU, so they stay out of the user's cache.
    os.environ.setdefault("GPUARRAY_CACHE_DIR", str(folder / "gpuarray"))
    # A child process finds this build even if it is given another home.
    os.environ[build.CACHE_VARIABLE] = str(folder.parent)
    _installed = machine
    return machine


def _is_loaded(file: str) -> bool:
    try:
        ctypes.CDLL(file, mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def _hide(names: set[str]) -> None:
    """Keeps real copies of these libraries, which may well be installed, from being found."""
    from cuda import pathfinder

    find = pathfinder.load_nvidia_dynamic_lib
    prefixes = tuple(f"lib{name}.so" for name in names)

    def find_unless_hidden(name: str) -> Any:
        if name in names:
            raise pathfinder.DynamicLibNotFoundError(f'Failure finding "lib{name}.so"')
        return find(name)

    def refuse_hidden(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "ctypes.dlopen" and os.path.basename(arguments[0] or "").startswith(prefixes):
            raise OSError(f"{arguments[0]}: cannot open shared object file")

    pathfinder.load_nvidia_dynamic_lib = find_unless_hidden
    sys.addaudithook(refuse_hidden)
