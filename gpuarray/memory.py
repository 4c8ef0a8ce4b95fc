"""The memory pool of the default device. Use `with device:` to reach another's."""

import operator as _operator
import typing as _typing

from gpuarray._core.fusion import release_hoards as _release_hoards
from gpuarray._devices import context_of as _context_of

__all__ = ["release", "set_limit", "stats"]


class _Stats(_typing.NamedTuple):
    used: int
    cached: int
    peak: int
    limit: int | None


def stats() -> _Stats:
    """Bytes `.used` by arrays, `.cached` for reuse, used at the `.peak`, and the `.limit`."""
    return _Stats(*_context_of(None).pool.statistics())


def set_limit(nbytes: int | None) -> None:
    """Cap the bytes that the pool holds, used and cached together. None removes the cap."""
    if nbytes is not None and (nbytes := _operator.index(nbytes)) < 0:
        raise ValueError(f"a memory limit cannot be negative: {nbytes}")
    _context_of(None).pool.set_limit(nbytes)


def release() -> None:
    """Give cached memory back to the device."""
    context = _context_of(None)
    _release_hoards(context.queue())
    context.pool.release()
