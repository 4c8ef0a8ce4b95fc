"""The memory pool of the default device. Use `with device:` to reach another's."""

import contextlib as _contextlib
import operator as _operator
import typing as _typing

from gpuarray._core.array import ndarray as _ndarray
from gpuarray._core.fusion import release_hoards as _release_hoards
from gpuarray._core.moving import prefetch as _prefetch
from gpuarray._devices import Device as _Device, context_of as _context_of
from gpuarray._quant.array import QuantizedArray as _QuantizedArray
from gpuarray._runtime.context import set_managed as _set_managed

__all__ = ["managed", "prefetch", "release", "set_limit", "stats"]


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
    context.managed_pool.release()


@_contextlib.contextmanager
def managed() -> _typing.Iterator[None]:
    """Inside `with managed():`, the calling thread's or task's new arrays lie in unified memory.

    Their pages move between the device and the host as they are used, so they may outgrow the
    device. They are outside the pool's statistics and its limit.
    """
    former = _set_managed(True)
    try:
        yield
    finally:
        _set_managed(former)


def prefetch(array: _ndarray | _QuantizedArray, device: _Device | str | None = None) -> None:
    """Start moving a managed array's pages to `device`, by default its own, in stream order.

    The array still belongs to its own device, and work on it runs there.
    """
    if not isinstance(array, _ndarray | _QuantizedArray):
        raise TypeError(f"prefetch takes an array of gpuarray, not {type(array).__name__}")
    target = _context_of(array.device if device is None else device)
    for part in array._stored.parts if isinstance(array, _QuantizedArray) else [array]:
        _prefetch(part, target)
