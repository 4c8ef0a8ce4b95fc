"""Other people's backends, made whole: the host does all that they do not offer."""

import re
from functools import cache
from typing import TYPE_CHECKING

from gpuarray._runtime.backend import Backend
from gpuarray._runtime.errors import DeviceError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from gpuarray import backend

KIND = r"[a-z][a-z0-9_]*"


class Plugin:
    """What a package of ours is to discovery. The entry point is loaded on first use."""

    def __init__(self, entry: "EntryPoint") -> None:
        self._entry = entry

    def anticipate(self, index: int) -> None:
        pass

    def device_count(self) -> int:
        from gpuarray._external.device import their_code

        with their_code(f"the backend {self._entry.value}"):
            return int(self._class().device_count())

    def open_device(self, index: int) -> Backend:
        from gpuarray._external.adapter import ExternalBackend
        from gpuarray._external.device import their_code

        with their_code(f"opening {self._entry.name}:{index}"):
            return ExternalBackend(self._class()(index), self._entry.name, index)

    def _class(self) -> "type[backend.Backend]":
        from gpuarray import backend

        found = self._entry.load()
        if not (isinstance(found, type) and issubclass(found, backend.Backend)):
            raise DeviceError(f"{self._entry.value} is not a subclass of gpuarray.backend.Backend")
        return found


@cache
def plugins() -> dict[str, Plugin]:
    """By their devices' kind. Searching is slow, so only a call that needs them does it."""
    from importlib.metadata import entry_points

    entries = sorted(entry_points(group="gpuarray.backends"), key=lambda entry: entry.name)
    return {entry.name: Plugin(entry) for entry in entries if re.fullmatch(KIND, entry.name)}
