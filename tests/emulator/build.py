"""Builds the stand-in libraries, once for each state of their source."""

import fcntl
import functools
import hashlib
import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).resolve().parent
SHIM = SOURCE / "shim"
CORE = "libgpuarray_emulator.so"
CACHE_VARIABLE = "GPUARRAY_EMULATOR_CACHE"

_V2_GEMMS = ("hipblasGemmEx_v2", "hipblasGemmStridedBatchedEx_v2")
# The ROCm releases at which a file name or an export changes, and the symbols that each lacks.
_ROCM_RELEASES = {
    (4, 0): ("hipGetDevicePropertiesR0600", "hipblasSetMathMode", *_V2_GEMMS),
    (5, 0): ("hipGetDevicePropertiesR0600", "hipblasSetMathMode", *_V2_GEMMS),
    (6, 0): ("hipblasSetMathMode",),
    (6, 1): (),
    (7, 0): _V2_GEMMS,
}
_FLAGS = ["-std=c++17", "-fPIC", "-pthread", "-fno-semantic-interposition", "-ffp-contract=off"]
# Optimizing is most of the build time, so only the inner loops get it in full.
_HOT_FILES = {"gemm_reference.cpp", "numbers.cpp", "grid.cpp", "fibers.cpp", "tiles.cpp"}


class _Library(NamedTuple):
    file: Path  # within the build; its name is its SONAME
    sources: tuple[str, ...]
    needs: tuple[Path, ...] = ()
    hidden: tuple[str, ...] = ()


def rocm_folder(release: tuple[int, int]) -> Path:
    """Where in the build a release lies, laid out as an installation is."""
    return Path("rocm-{}.{}".format(*max(known for known in _ROCM_RELEASES if known <= release)))


def rocm_files(release: tuple[int, int]) -> dict[str, Path]:
    major = release[0]
    numbers = {"amdhip64": major, "hiprtc": major, "hipblas": major - 4}
    if major >= 6:
        numbers["hipblaslt"] = major - 6
    folder = rocm_folder(release) / "lib"
    return {name: folder / f"lib{name}.so.{number}" for name, number in numbers.items()}


def _plan() -> Iterator[_Library]:
    """Every library, after those that it needs."""
    core, driver = Path(CORE), Path("libcuda.so.1")
    yield _Library(core, ("core/*.cpp", "api/*.cpp"))
    yield _Library(driver, ("cuda/driver_*.cpp",), (core,))
    for major in (12, 13):
        yield _Library(Path(f"libnvrtc.so.{major}"), ("cuda/nvrtc.cpp",), (core,))
        for name in ("cublas", "cublasLt"):
            sources = (f"cuda/{name.lower()}.cpp",)
            yield _Library(Path(f"lib{name}.so.{major}"), sources, (core, driver))
    for release, hidden in _ROCM_RELEASES.items():
        files = rocm_files(release)
        runtime = files.pop("amdhip64")
        yield _Library(runtime, ("hip/runtime_*.cpp",), (core,), hidden)
        if release[0] == 5:  # as Debian ships it
            files["older hipblas"] = files["hipblas"].with_suffix(".0")
        for file in files.values():
            name = file.name.removeprefix("lib").partition(".")[0]
            yield _Library(file, (f"hip/{name}.cpp",), (core, runtime), hidden)


def compiler() -> str:
    path = shutil.which("g++")
    if path is None:
        raise RuntimeError("The emulator needs g++, which is not on PATH.")
    return path


def cache_root() -> Path:
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpuarray-emulator"


@functools.cache
def libraries() -> Path:
    """The folder that holds the libraries. The first process to ask builds them."""
    folder = cache_root() / _source_key()
    if folder.exists():
        return folder
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                _build(Path(scratch)).rename(folder)
    return folder


def _source_key() -> str:
    key = hashlib.sha256(f"{platform.machine()} {os.path.realpath(compiler())}".encode())
    for path in sorted([Path(__file__).resolve(), *SOURCE.glob("*/*.h"), *SOURCE.glob("*/*.cpp")]):
        key.update(path.name.encode() + path.read_bytes())
    return key.hexdigest()[:16]


def _build(scratch: Path) -> Path:
    def object_of(source: Path) -> Path:
        return scratch / f"{source.parent.name}_{source.stem}.o"

    def compile_one(source: Path) -> None:
        level = "-O3" if source.name in _HOT_FILES else "-Og"
        _run_compiler(*_FLAGS, level, "-c", source, "-o", object_of(source))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_one, SOURCE.glob("*/*.cpp")))

    output = scratch / "output"
    (output / "kernels").mkdir(parents=True)
    for library in _plan():
        sources = sorted(source for pattern in library.sources for source in SOURCE.glob(pattern))
        inputs = [*map(object_of, sources), *(output / file for file in library.needs)]
        options = f"-Wl,-soname,{library.file.name},-z,defs"
        if library.hidden:
            (scratch / "exports").write_text(f"{{ local: {'; '.join(library.hidden)}; }};")
            options += f",--version-script,{scratch / 'exports'}"
        target = output / library.file
        target.parent.mkdir(parents=True, exist_ok=True)
        _run_compiler("-shared", "-pthread", options, *inputs, "-ldl", "-o", target)
    return output


def _run_compiler(*arguments: str | Path) -> None:
    result = subprocess.run([compiler(), *arguments], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"The emulator does not build:\n{result.stderr}")
