"""NumPy arrays among the arguments, which are uploaded for each call."""

from typing import Any

import numpy as np

from gpuarray._core.array import ndarray
from gpuarray._core.transfer import download, upload
from gpuarray._graph.arguments import DEEPEST, is_sequence, was_written, watch_for_writes
from gpuarray._runtime.context import Context
from gpuarray._runtime.dtypes import HostArray


class Uploads:
    def __init__(self, hosts: list[HostArray], context: Context) -> None:
        distinct = list({id(host): host for host in hosts}.values())
        self._arrays: list[tuple[HostArray, ndarray]] = []
        self._containers: list[tuple[Any, Any]] = []
        for host in distinct:
            array = upload(host, context)
            # A write to one copy of shared memory would not show in the other.
            shared = any(np.may_share_memory(host, x) for x in distinct if x is not host)
            array.setflags(write=host.flags.writeable and not shared)
            watch_for_writes(array)
            self._arrays.append((host, array))
        self._stand_ins = {id(host): array for host, array in self._arrays}

    def replace(self, value: Any, depth: int = 0) -> Any:
        """`value` with the uploads in it. Only containers that hold one are copied."""
        if id(value) in self._stand_ins:
            return self._stand_ins[id(value)]
        if depth >= DEEPEST or not (type(value) is dict or is_sequence(value)):
            return value
        old = list(value.values() if type(value) is dict else value)
        new = [self.replace(item, depth + 1) for item in old]
        if all(a is b for a, b in zip(old, new, strict=True)):
            return value
        copy: Any
        if type(value) is dict:
            copy = dict(zip(value, new, strict=True))
        else:
            copy = getattr(type(value), "_make", type(value))(new)
        self._stand_ins[id(value)] = copy
        self._containers.append((value, copy))
        return copy

    def write_back(self) -> None:
        """Carry over to the originals what the function did to their stand-ins."""
        for host, array in self._arrays:
            if was_written(array) and array.flags.writeable:
                host[...] = download(array)
        originals = {id(copy): own for own, copy in (*self._arrays, *self._containers)}
        for own, copy in self._containers:
            if type(own) is list:
                own[:] = [originals.get(id(item), item) for item in copy]
            elif type(own) is dict:
                own.update({name: originals.get(id(item), item) for name, item in copy.items()})
                for name in own.keys() - copy.keys():
                    del own[name]
