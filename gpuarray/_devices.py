"""Finding and opening devices. The only module that imports backends."""

import importlib
import os
import re
import threading
from collections.abc import Iterator
from types import TracebackType
from typing import Any, Self

from gpuarray import _external
from gpuarray._runtime.backend import NO_DLPACK
from gpuarray._runtime.context import Context, enter_scope, leave_scope, scoped_context
from gpuarray._runtime.errors import AbsentError, DeviceError
from gpuarray._runtime.fallback import report_fallback

GPU_KINDS = ("cuda", "hip")  # in order of preference
_OWN_KINDS = (*GPU_KINDS, "cpu")

_opening = threading.RLock()
_opened: dict[tuple[str, int], "Device"] = {}
_process_default: "Device | None" = None
_adopted: "Device | None" = None


class Device:
    """A place for arrays: "cuda:0", "hip:0" or "cpu". The index may be left out.

    Inside `with device:`, new arrays go there, for the calling thread or task alone.
    """

    __module__ = "gpuarray"
    __slots__ = ("_context", "_index", "_kind")
    _context: Context
    _index: int
    _kind: str

    def __new__(cls, name: "str | Device") -> "Device":
        if isinstance(name, Device):
            return name
        try:
            return _open(*_parse(name), for_use=True)
        except AbsentError as error:
            raise DeviceError(*error.args) from None

    @property
    def kind(self) -> str:
        """The backend's name."""
        return self._kind

    @property
    def index(self) -> int:
        return self._index

    @property
    def name(self) -> str:
        """The model."""
        return self._context.capabilities.name

    def __enter__(self) -> Self:
        enter_scope(self._context, None)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None
    ) -> None:
        leave_scope()

    def __str__(self) -> str:
        return self._context.capabilities.label

    def __repr__(self) -> str:
        return f"Device({str(self)!r})"

    def __reduce__(self) -> tuple[type["Device"], tuple[str]]:
        return Device, (str(self),)


def devices() -> list[Device]:
    """Every device that can be used, the best first and `cpu` last."""
    return survey()[0]


def default_device() -> Device:
    """Where new arrays go: the enclosing `with` block's device, GPUARRAY_DEVICE, or the best."""
    device: Device = context_of(None).device
    return device


def context_of(device: Device | str | None) -> Context:
    """The context behind a `device=` argument."""
    if device is not None:
        return Device(device)._context
    return scoped_context() or (_process_default or _choose_default())._context


def adopt(device: Device) -> None:
    """Make it the process's default, and the place for all arrays that arrive from others."""
    global _process_default, _adopted
    _process_default = _adopted = device


def adopted_device() -> Device | None:
    return _adopted


def opened_contexts() -> list[Context]:
    return [device._context for device in list(_opened.values())]


def context_for_dlpack(identity: tuple[int, int]) -> Context:
    """The context of the device that DLPack numbers so. Opens no GPU if `cpu` is meant."""

    if identity[0] == NO_DLPACK:
        raise BufferError("DLPack does not say whose device that is")

    def candidates() -> Iterator[Device]:
        yield from [Device("cpu"), *_opened.values()]
        yield from devices()

    for device in candidates():
        if device._context.capabilities.dlpack_device == identity:
            return device._context
    raise BufferError(f"no usable device has DLPack type {identity[0]} and index {identity[1]}")


def context_for_address(address: int) -> Context:
    """The context of the GPU whose memory that is. An empty array's address of 0 is anywhere."""
    if address == 0:
        return context_of(None)
    for device in [default_device(), *devices()]:
        if device._context.backend.owns(address):
            return device._context
    raise BufferError(f"no usable device has memory at the address {address:#x}")


def survey() -> tuple[list[Device], list[str]]:
    """The usable devices, and for each backend that lacks some, the reason."""
    found, missing = [], []
    for kind in (*GPU_KINDS, *_external_kinds(), "cpu"):
        try:
            _checked_backend(kind, 0)
            for index in range(_backend(kind).device_count()):
                found.append(_open(kind, index, for_use=False))
        except DeviceError as error:
            missing.append(str(error))
    return found, missing


def _open(kind: str, index: int, for_use: bool) -> Device:
    """There is one Device for each. Listing devices opens them without starting them."""
    with _opening:
        if (kind, index) not in _opened:
            if for_use:
                _backend(kind).anticipate(index)
            device = object.__new__(Device)
            device._kind, device._index = kind, index
            device._context = Context(_checked_backend(kind, index).open_device(index), device)
            _opened[kind, index] = device
        return _opened[kind, index]


def _parse(name: object) -> tuple[str, int]:
    if not isinstance(name, str):
        raise TypeError(f"a device is a Device or one of {_valid()}, not {type(name).__name__}")
    match = re.fullmatch(rf"({_external.KIND})(?::([0-9]{{1,9}}))?", name)
    is_known = match and (match[1] in _OWN_KINDS or match[1] in _external_kinds())
    if not match or not is_known or (match[1] == "cpu" and int(match[2] or 0)):
        raise ValueError(f"unknown device {name!r}; valid devices: {_valid()}")
    return match[1], int(match[2] or 0)


def _valid() -> str:
    return "".join(f"'{kind}', '{kind}:N', " for kind in (*GPU_KINDS, *_external_kinds())) + "'cpu'"


def _external_kinds() -> list[str]:
    return [kind for kind in _external.plugins() if kind not in _OWN_KINDS]


def _backend(kind: str) -> Any:
    """A backend is a package with `device_count()`, `open_device(index)` and `anticipate(index)`.

    The last is a hint that the device is about to be used, and raises nothing.
    """
    if kind in _OWN_KINDS:
        return importlib.import_module(f"gpuarray._{kind}")
    return _external.plugins()[kind]


def _checked_backend(kind: str, index: int) -> Any:
    try:
        count = _backend(kind).device_count()
    except DeviceError as error:
        raise type(error)(f"{kind}:{index} is not available: {error}") from None
    if index >= count:
        present = ", ".join(f"{kind}:{i}" for i in range(count)) or f"no {kind} device"
        raise AbsentError(f"{kind}:{index} is not available: this machine has {present}")
    return _backend(kind)


def _choose_default() -> Device:
    global _process_default
    with _opening:
        if _process_default is None:
            name = os.environ.get("GPUARRAY_DEVICE")
            _process_default = _named_by_setting(name) if name else _best_device()
        return _process_default


def _named_by_setting(name: str) -> Device:
    try:
        _parse(name)
    except ValueError as error:
        raise ValueError(f"GPUARRAY_DEVICE: {error}") from None
    return Device(name)


def _best_device() -> Device:
    for kind in GPU_KINDS:
        try:
            return _open(kind, 0, for_use=True)
        except AbsentError:
            continue
        except DeviceError as error:
            report_fallback(
                f"A {kind} device is present but cannot be used: {error}\n", "Using cpu."
            )
    return Device("cpu")
