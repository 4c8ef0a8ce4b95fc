"""Sending arrays between processes, as their bytes and a small header."""

import pickle
from typing import Any

import numpy as np
from distributed.protocol import dask_deserialize, dask_serialize
from distributed.protocol.serialize import families, register_serialization_family

import gpuarray as ga
from gpuarray._routines.pickling import restore_array
from gpuarray._runtime.dtypes import NAMES

_TYPES = {name: dtype for dtype, name in NAMES.items()}


class Chunk:
    """Stands for ndarray in a message. Unpickling it imports this module in the receiver."""


@dask_serialize.register(ga.ndarray)
def _serialize(a: ga.ndarray) -> tuple[dict[str, Any], list[memoryview]]:
    values = a.get()
    order = "C" if values.flags.c_contiguous else "F"
    header: dict[str, Any] = {"dtype": NAMES[a.dtype], "shape": a.shape, "order": order}
    header |= {"device": str(a.device), "is_value": a._is_value}
    # As bytes, since a buffer has no format for bfloat16 or FP8.
    return header, [values.ravel("K").view(np.uint8).data]


@dask_deserialize.register((Chunk, ga.ndarray))
def _deserialize(header: dict[str, Any], frames: list[Any]) -> ga.ndarray:
    data = frames[0] if len(frames) == 1 else b"".join(frames)
    values = np.frombuffer(data, np.uint8).view(_TYPES[header["dtype"]])
    values = values.reshape(header["shape"], order=header["order"])
    return restore_array(values, header["device"], header["is_value"])


_dumps, _loads, _ = families["dask"]


def _dumps_naming_this_module(x: Any, context: Any = None) -> Any:
    """Dask finds the reader by the type, and registers one lazily only for types that it knows."""
    header, frames = _dumps(x, context=context)
    if type(x) is ga.ndarray:
        header["type-serialized"] = pickle.dumps(Chunk)
    return header, frames


register_serialization_family("dask", _dumps_naming_this_module, _loads)
