"""Compiled kernels on disk. The cache is disposable: any trouble with it means compiling again."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from gpuarray._kernels.eviction import mark_used, note_written

_DIGEST_BYTES = 32


def compile_cached(source: str, compiler: str, compile_source: Callable[[str], bytes]) -> bytes:
    """`compiler` must tell apart whatever changes the binary: version, options, architecture."""
    directory = private_directory(cache_directory("kernels"))
    if directory is None:
        return compile_source(source)
    path = directory / hashlib.sha256(f"{compiler}\0{source}".encode()).hexdigest()
    binary = _load(path)
    if binary is None:
        binary = compile_source(source)
        write_atomically(path, _digest(path, binary) + binary)
        note_written(path, len(binary), lambda other: _load(other) is not None)
    else:
        mark_used(path)
    return binary


def cache_directory(part: str = "kernels") -> Path:
    if chosen := os.environ.get("GPUARRAY_CACHE_DIR"):
        return Path(os.path.expanduser(chosen), part)
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(base, "gpuarray", part)


def private_directory(directory: Path) -> Path | None:
    """The cache holds code that we run, so it is used only if nobody else can write there."""
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = directory.stat()
    except OSError:
        return None
    return directory if status.st_uid == os.geteuid() and not status.st_mode & 0o022 else None


def _digest(path: Path, binary: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + binary).digest()


def _load(path: Path) -> bytes | None:
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    digest, binary = entry[:_DIGEST_BYTES], entry[_DIGEST_BYTES:]
    return binary if digest == _digest(path, binary) else None


def write_atomically(path: Path, content: bytes) -> None:
    # Renaming a finished file into place keeps other processes from seeing half of one.
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError:
        with contextlib.suppress(OSError):
            draft.unlink()
