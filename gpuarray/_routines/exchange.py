"""DLPack, in both directions."""

from typing import Any

from gpuarray._core import dlpack
from gpuarray._core.array import ndarray
from gpuarray._core.foreign import borrow
from gpuarray._devices import Device, context_for_dlpack
from gpuarray._routines.copying import to_device
from gpuarray._runtime.backend import NO_DLPACK

__all__ = ["from_dlpack"]


def from_dlpack(
    x: Any, /, *, device: Device | str | None = None, copy: bool | None = None
) -> ndarray:
    """An array sharing the memory of `x`, on the device where that memory is."""
    shared = x[...] if type(x) is ndarray else borrow(x)
    if device is None or Device(device) is shared.device:
        return shared.copy("K") if copy else shared
    if copy is False:
        raise ValueError(f"moving from {shared.device} to {device} needs a copy")
    return to_device(shared, device)


def to_dlpack(
    a: ndarray,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    exported = a
    if dl_device is not None and tuple(dl_device) != a.__dlpack_device__():
        if copy is False:
            raise BufferError(f"exporting from {a.device} to another device needs a copy")
        exported = to_device(a, context_for_dlpack((int(dl_device[0]), dl_device[1])).device)
    elif copy or a._is_value:
        exported = a.copy("K")
    if exported.__dlpack_device__()[0] == NO_DLPACK:
        raise BufferError(f"no other library can use the memory of {a.device}; export to the host")
    versioned = max_version is not None and max_version[0] >= 1
    return dlpack.to_capsule(exported, stream, versioned, exported is not a)
